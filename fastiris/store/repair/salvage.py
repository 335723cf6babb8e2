"""What can still be learnt from the catalogue and the witness of a damaged gallery."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from fastiris.checks import Array
from fastiris.codes.registry import restore
from fastiris.store import erasures, witness
from fastiris.store.catalogue import Catalogue
from fastiris.store.damage import DamageError
from fastiris.store.formats import layout_of
from fastiris.store.rows import NO_SLOTS
from fastiris.store.transaction import ARRIVAL, ENTRY, Transaction

T = TypeVar("T")


class SalvagedCatalogue:
    """The parts of a catalogue that can be read. Without a catalogue, it knows only what the witness does."""

    def __init__(self, path: Path, old: Catalogue | None) -> None:
        self._old = old
        self.witness = witness.read(path)
        self.state = state = self._read(Transaction.state, None)
        self.dirty = self._read(lambda db: db.listed("dirty"), NO_SLOTS)
        self.model = None
        self.arrivals = None
        self.is_outdated = False
        dead = None
        own_log = erasures.NO_RECORDS
        if state:
            self.model = self._read(lambda db: db.model(state), None)
            self.arrivals = self._read(lambda db: db.arrivals(state), None)
            layout = layout_of(restore(state.scheme), state.row_format)
            self.is_outdated = witness.is_catalogue_outdated(path, state, layout, self.dirty, thorough=True)
            dead = self._read(lambda db: db.dead(state), None)
            own_log = self._read(lambda db: db.salvaged_erasure_log(state), erasures.NO_RECORDS)
        self.knows_the_dead = dead is not None
        self.free = self._read(lambda db: db.listed("free"), NO_SLOTS) if dead is None else dead
        self.erasure_log = erasures.joined(own_log, witness.read_erasures(path))
        self._erasures = self.erasure_log[self.erasure_log["is_erased"] != 0]

    def _read(self, part: Callable[[Transaction], T], otherwise: T) -> T:
        if self._old and self._old.exists():
            with suppress(DamageError), self._old.transaction() as db:
                return part(db)
        return otherwise

    @property
    def is_surely_current(self) -> bool:
        return self.state is not None and self.witness.confirms(self.state) and not self.is_outdated

    def entries(self, slots: Array) -> Array:
        """An entry for each slot of a piece. Its generation is 0 where there is none."""
        found = self._read(lambda db: db.entries(slots), np.empty(0, ENTRY))
        found = found[(slots[0] <= found["slot"]) & (found["slot"] <= slots[-1])]
        entries = np.zeros(len(slots), ENTRY)
        entries[found["slot"] - slots[0]] = found
        return entries

    def were_dead(self, slots: Array, is_listed: Array) -> Array:
        is_dead = np.isin(slots, self.free)
        if not self.knows_the_dead:
            is_dead = (is_dead | np.isin(slots, self.dirty)) & ~is_listed
        if self.state:
            is_dead |= slots >= self.state.high
        return is_dead

    def came_later(self, generations: Array) -> Array:
        """For each row, whether it was added after this catalogue was copied."""
        if self.state is None or not self.is_outdated:
            return np.zeros(len(generations), np.bool_)
        return generations > self.state.generation

    def erasures_in(self, slots: Array) -> Array:
        """The records of the erasures that emptied slots of a piece."""
        emptied = self._erasures["slot"]
        return self._erasures[(slots[0] <= emptied) & (emptied <= slots[-1])]

    def known_arrivals(self) -> tuple[Array, int]:
        """The arrivals, and the last generation up to which they are complete."""
        if self.state is None or self.arrivals is None:
            return np.empty(0, ARRIVAL), 0
        return self.arrivals, self.state.generation
