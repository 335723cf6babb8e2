"""Which slots each change has filled or freed, so that a replica is sent those alone.

The log names slots, and holds nothing of the rows in them. A record is the mark and the number of erasures before the
change, and then the start and the stop of each run of slots.
"""

from dataclasses import dataclass

import numpy as np

from fastiris.checks import Array
from fastiris.store.lineage import Bookmark
from fastiris.store.rows import NO_SLOTS
from fastiris.store.transaction import State, Transaction

TABLE = "changes"


@dataclass(frozen=True)
class Changes:
    """All that has happened since a bookmark."""

    slots: Array  # rising; each has been filled or freed, or both
    first_erasure: int  # the number of the first record of the log of erasures that is new


def _runs(slots: Array) -> Array:
    """The start and the stop of each run of some rising slots, one after another."""
    if not len(slots):
        return NO_SLOTS
    gaps = np.flatnonzero(np.diff(slots) > 1)
    starts = np.append(slots[0], slots[gaps + 1])
    stops = np.append(slots[gaps], slots[-1]) + 1
    return np.column_stack([starts, stops]).reshape(-1)


def append(db: Transaction, before: State, added: Array, removed: Array) -> None:
    """Note the change that follows a state."""
    record = np.concatenate([[before.mark, before.erasure_count], _runs(added), _runs(removed)])
    db.write_records(TABLE, {before.generation + 1: record})


def since(db: Transaction, state: State, bookmark: Bookmark) -> Changes | None:
    """The changes that lead from a bookmark to a state. None if the log does not show that way."""
    if bookmark.uuid != state.uuid or not 0 < bookmark.generation <= state.generation:
        return None
    if bookmark.generation == state.generation:
        return Changes(NO_SLOTS, state.erasure_count) if bookmark.mark == state.mark else None
    if not state.has_history:
        return None
    records = list(db.records(TABLE, bookmark.generation + 1, state.generation).values())
    if len(records) < state.generation - bookmark.generation:
        return None
    mark, first_erasure = records[0][:2].tolist()
    if mark != bookmark.mark:
        return None
    is_changed = np.zeros(state.high, np.bool_)
    for record in records:
        for start, stop in record[2:].reshape(-1, 2).tolist():
            is_changed[start:stop] = True
    return Changes(np.flatnonzero(is_changed), first_erasure)
