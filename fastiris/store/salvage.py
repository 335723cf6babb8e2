"""Which rows of a damaged gallery are intact and were live.

A row vouches for itself with its seals, and an erased one is blank, so the rows alone are enough. What is left of the
catalogue adds which slots were free, and a second witness for rows whose seals are damaged.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from fastiris.checks import Array
from fastiris.store import rows
from fastiris.store.catalogue import Catalogue, Transaction
from fastiris.store.damage import DamageError
from fastiris.store.layout import catalogue_checksums
from fastiris.store.rows import Rows
from fastiris.store.segments import ENTRY, Segments
from fastiris.store.writer import NO_SLOTS

T = TypeVar("T")


class Remains:
    """What can still be read of a catalogue."""

    def __init__(self, old: Catalogue | None) -> None:
        self._old = old
        self.state = state = self._read(Transaction.state, None)
        self.model = self._read(lambda db: db.model(state), None) if state else None
        dead = self._read(lambda db: db.dead(state), None) if state else None
        self.knows_the_dead = dead is not None
        self.free = self._read(lambda db: db.listed("free"), NO_SLOTS) if dead is None else dead
        self.dirty = self._read(lambda db: db.listed("dirty"), NO_SLOTS)

    def _read(self, part: Callable[[Transaction], T], otherwise: T) -> T:
        if self._old and self._old.exists():
            with suppress(DamageError), self._old.transaction() as db:
                return part(db)
        return otherwise

    def entries(self, slots: Array) -> Array:
        """An entry for each slot of a piece; its generation is 0 where there is none."""
        found, entries = self._read(lambda db: db.entries(slots), np.empty(0, ENTRY)), np.zeros(len(slots), ENTRY)
        found = found[(slots[0] <= found["slot"]) & (found["slot"] <= slots[-1])]
        entries[found["slot"] - slots[0]] = found
        return entries

    def were_dead(self, slots: Array, is_listed: Array) -> Array:
        dead = np.isin(slots, self.free)
        if not self.knows_the_dead:
            dead = (dead | np.isin(slots, self.dirty)) & ~is_listed
        return dead | (slots >= self.state.high) if self.state else dead

    def came_later(self, slots: Array, generations: Array) -> Array:
        """The rows that were added after this catalogue was copied, unlike those of an add that it saw begin."""
        if self.state is None:
            return np.zeros(len(slots), np.bool_)
        begun = np.isin(slots, self.dirty) | ((self.state.high <= slots) & (slots < self.state.reserved))
        return (generations > self.state.generation) & ~(begun & (generations == self.state.generation + 1))


@dataclass(frozen=True)
class Verdict:
    """For each row of a piece."""

    generations: Array
    is_used: Array
    is_kept: Array
    is_lost: Array
    came_later: Array
    lost_ids: list[str]


def judge(segments: Segments, slots: Array, stored: Rows, remains: Remains) -> Verdict:
    layout, listed = segments.layout, remains.entries(slots)
    seals, is_listed = segments.seals(stored["seals"]), listed["generation"] > 0
    is_used = np.any([column.any(1) for column in stored.values()], axis=0)

    def sealed_at(generations: Array) -> Array:
        return segments.seals(layout.completed(stored, slots, generations)["seals"])

    fits = sealed_at(seals["generation"])["checksums"] == seals["checksums"]
    is_sealed = fits[:, [layout.seal_index[name] for name in layout.essential]].all(1)
    is_vouched_for = is_listed & (catalogue_checksums(sealed_at(listed["generation"])) == listed["checksum"])
    generations = np.where(is_vouched_for, listed["generation"], seals["generation"].view(np.int64))
    # An old copy of a row file can hold someone who was erased, in a slot that has been used again since.
    is_outdated = (generations < listed["generation"]) & (catalogue_checksums(seals) != listed["checksum"])

    was_dead, came_later = remains.were_dead(slots, is_listed), is_sealed & remains.came_later(slots, generations)
    is_kept = (is_sealed | is_vouched_for) & ~is_outdated & (~was_dead | came_later)
    is_lost = ~is_kept & ~was_dead & (is_listed | is_used | remains.knows_the_dead)

    ids, has_sealed_id = layout.ids_in(stored), fits[:, layout.seal_index[layout.holder("id")]] & ~is_outdated
    lost_ids = [
        ids[i].decode(errors="replace")
        for i in np.flatnonzero(is_lost)
        if ids[i] and (has_sealed_id[i] or (is_listed[i] and rows.id_hash(ids[i]) == listed["id_hash"][i]))
    ]
    return Verdict(generations, is_used, is_kept, is_lost, came_later, lost_ids)
