"""Where a replica keeps each row of its source.

A replica cannot use its source's slots: when the source has used one again, the old row must count until the commit
that brings in the new one. The map lies in blocks, so that a sync rewrites only those that change.
"""

from collections.abc import Iterator

import numpy as np

from fastiris.checks import Array
from fastiris.store.damage import DamageError
from fastiris.store.rows import NO_SLOTS
from fastiris.store.transaction import State, Transaction

TABLE = "slot_map"
BLOCK_SLOTS = 500  # so that a block fits a page of SQLite
UNUSED = -1


def _blocks(db: Transaction, source_slots: Array) -> Iterator[tuple[int, Array, Array]]:
    """For each block that has any of these slots: its number, a copy of it, and where in `source_slots` they are."""
    if not len(source_slots):
        return
    order = source_slots.argsort(kind="stable")
    numbers, starts = np.unique(source_slots[order] // BLOCK_SLOTS, return_index=True)
    for number, places in zip(numbers.tolist(), np.split(order, starts[1:]), strict=True):
        block = db.records(TABLE, number, number).get(number)
        yield number, np.full(BLOCK_SLOTS, UNUSED) if block is None else block.copy(), places


def own_slots(db: Transaction, source_slots: Array) -> Array:
    """The rising slots in which the replica has rows of these slots of its source."""
    found = [NO_SLOTS]
    for _, block, places in _blocks(db, source_slots):
        found.append(block[source_slots[places] % BLOCK_SLOTS])
    slots = np.concatenate(found)
    return np.unique(slots[slots != UNUSED])


def source_slots(db: Transaction, end: int) -> Array:
    """For each of the replica's slots below `end`, the slot of its row in the source."""
    slots = np.full(end, UNUSED)
    for number, block in db.records(TABLE).items():
        used = np.flatnonzero(block != UNUSED)
        slots[block[used]] = number * BLOCK_SLOTS + used
    return slots


def check(db: Transaction, state: State) -> None:
    """Raise `DamageError` unless a replica that is in step has a place in its source for each of its rows."""
    if state.is_in_step and np.count_nonzero(source_slots(db, state.high) != UNUSED) != state.count:
        raise lost_track(db)


def lost_track(db: Transaction) -> DamageError:
    return db.damaged("it has lost track of its source's rows")


def assign(db: Transaction, source_slots: Array, slots: Array) -> None:
    """Note the replica's slot for each of some slots of the source."""
    for number, block, places in _blocks(db, source_slots):
        block[source_slots[places] % BLOCK_SLOTS] = slots[places]
        db.write_records(TABLE, {number: block})


def forget(db: Transaction, source_slots: Array) -> None:
    assign(db, source_slots, np.full(len(source_slots), UNUSED))


def clear(db: Transaction) -> None:
    db.clear_records(TABLE)
