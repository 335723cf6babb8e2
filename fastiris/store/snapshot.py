"""A gallery at one moment: all that a search sees of the store. Rows are checked before they count."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import TYPE_CHECKING

import numpy as np

from fastiris.checks import Array
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.errors import GalleryError
from fastiris.kernels.checksum import checksums, from_tiles, tile_checksums, to_tiles
from fastiris.kernels.sieve import TILE_ROWS
from fastiris.store import format_1, rows
from fastiris.store.catalogue import State
from fastiris.store.damage import damaged
from fastiris.store.layout import FIRST_ROWS, MOST_ROWS, binding, layout_of
from fastiris.store.rows import Rows
from fastiris.store.segments import BATCH_ROWS, Segments, slots_in
from fastiris.threads import spans

if TYPE_CHECKING:
    from fastiris.store.reader import Store

BLOCK_ROWS = FIRST_ROWS  # a block is checked the first time that it is scanned whole
DERIVED_BYTES = 2**29  # of the scanned columns that format 1 lacks are kept: enough for a million rows


@dataclass(frozen=True)
class Batch:
    """Whole rows at rising slots."""

    slots: Array
    generations: Array
    rows: Rows


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The live slots are those below `end` that are not in `dead`.

    A row may be removed, and its slot reused, while it is read. That is no damage, and `resolve` discards it as a hit.
    """

    store: "Store"
    state: State
    scheme: Scheme
    dead: Array
    segments: Segments
    derived: dict[tuple[str, int, int], Array]  # what is worked out once for each state, by name and range of slots

    @property
    def count(self) -> int:
        """The number of live rows."""
        return self.state.count

    @property
    def end(self) -> int:
        """The end of the slots."""
        return self.state.high

    @property
    def generation(self) -> int:
        """The number of changes so far. Each row has that of the change that added it."""
        return self.state.generation

    def reference(self) -> "SnapshotReference":
        """What another process needs to open this very snapshot. It can be pickled."""
        return SnapshotReference(self.store.opener(), self.state, self.dead)

    def pieces(self, start: int, stop: int, size: int = MOST_ROWS) -> Iterator[slice]:
        """Cut a range of slots into pieces that `read` takes: at the ends of files and at multiples of `size`."""
        return self.segments.pieces(start, stop, size)

    def dead_in(self, piece: slice) -> Array:
        """The dead rows of a piece, counted from its start."""
        first, last = self.dead.searchsorted((piece.start, piece.stop))
        return self.dead[first:last] - piece.start

    def live_in(self, piece: slice) -> Array:
        """The live slots of a piece."""
        return np.delete(slots_in(piece), self.dead_in(piece))

    def read(self, column: str, slots: slice | Array) -> Array:
        """A column at a piece, dead rows included, or at rising live slots.

        The columns are id, generation, the fields of `rows.FACTS`, descriptor, histograms, codes, short and sieve.
        """
        if column == "generation":
            return self.segments.seals(self.segments.load("seals", slots))["generation"]
        if column in rows.FACTS.fields:  # type: ignore[operator]
            if self.segments.layout.format == 1 and column in format_1.ABOUT.fields:  # type: ignore[operator]
                return self._stored("about", slots).view(format_1.ABOUT)[column][:, 0]
            return self.read("facts", slots).view(rows.FACTS)[column][:, 0]
        if column in self.segments.layout.sealed:
            data = self._stored(column, slots)
        elif derive := layout_of(self.scheme).sealed[column].derive:
            data = derive(self._stored("codes", slots))
        else:
            data = format_1.column(column, self._stored("about", slots), self.store.model)
        return data.view(rows.ID)[:, 0] if column == "id" else data.view(np.int8) if column == "descriptor" else data

    def tiles(self, column: str, piece: slice) -> Array:
        """A tiled column at a piece that starts with a tile, as (tiles, bytes). The last may have rows to spare."""
        if column in self.segments.layout.sealed:
            return self._scanned(column, piece)
        width = layout_of(self.scheme).sealed[column].width
        if piece.stop * width > DERIVED_BYTES:
            return to_tiles(self.read(column, piece))
        count = -(-min(self.end, DERIVED_BYTES // width) // TILE_ROWS)
        tiles = self.derived.setdefault((column, 0, self.end), np.empty((count, TILE_ROWS * width), np.uint8))
        is_made = self.derived.setdefault((f"{column} is made", 0, self.end), np.zeros(count, np.bool_))
        start, stop = piece.start // TILE_ROWS, -(-piece.stop // TILE_ROWS)
        if not is_made[start:stop].all():
            first = start + int(is_made[start:stop].argmin())
            tiles[first:stop] = to_tiles(self.read(column, slice(first * TILE_ROWS, min(stop * TILE_ROWS, self.end))))
            is_made[first:stop] = True
        return tiles[start:stop]

    def resolve(self, slots: Iterable[int]) -> dict[int, str]:
        """The ids of hits whose rows are whole and agree with the catalogue, without those removed meanwhile."""
        names: dict[int, str] = {}
        for batch in self.batches(np.array(sorted(set(slots)), np.int64), ("id", "codes"), mapped=True):
            names.update(zip(batch.slots.tolist(), map(bytes.decode, rows.ids_in(batch.rows)), strict=True))
        return names

    def slots_of(self, id: str) -> Array:
        """The rising slots of an id, with those that have its hash and an id that cannot be read."""
        encoded, layout = rows.id_bytes(id), self.segments.layout
        if not len(slots := self.slots_that_may_hold([encoded])):
            return slots
        holder = layout.holder("id")
        stored = self.segments.load_all((holder, "seals"), slots, mapped=True)
        own = np.array([each == encoded for each in layout.ids_in(stored)])
        if not own.all():
            own |= self._broken(holder, slots, checksums(stored[holder]), stored["seals"])
        return slots[own]

    def slots_that_may_hold(self, ids: Iterable[bytes]) -> Array:
        """The rising slots of some ids, and of a few others with the same hashes."""
        with self.store.catalogue.transaction() as db:
            slots = db.slots_with(set(map(rows.id_hash, ids)), self.generation)
            if len(slots) and not 0 <= slots[0] <= slots[-1] < self.end:
                raise db.damaged("its index names rows that do not exist")
        return slots

    def templates(self, slots: Array) -> list[Template]:
        """The templates at rising live slots, without those removed meanwhile."""
        return [
            each for batch in self.batches(slots, mapped=True) for each in rows.to_templates(self.scheme, batch.rows)
        ]

    def batches(self, slots: Array, columns: Sequence[str] = (), mapped: bool = False) -> Iterator[Batch]:
        """Copies of the rows at rising live slots, without those removed meanwhile.

        They are checked against their seals and the catalogue. `columns` include "id", and by default a whole template.
        A few scattered rows are quicker `mapped`; a pass over many would fill the memory.
        """
        for span in spans(len(slots), BATCH_ROWS):
            yield self._batch(slots[span], columns or list(rows.column_widths(self.scheme)), mapped)

    def _batch(self, slots: Array, columns: Sequence[str], mapped: bool) -> Batch:
        layout = self.segments.layout
        stored = self.segments.load_all({"seals", *map(layout.holder, columns)}, slots, mapped)
        seals, found = self.segments.seals(stored["seals"]), self.segments.entries(slots, stored)
        bound, broken = binding(slots, seals["generation"]), np.zeros(len(slots), np.bool_)
        for name in stored.keys() - {"seals"}:
            broken |= checksums(stored[name]) + bound != seals["checksums"][:, layout.seal_index[name]]
        listed, has_migrated = self._still_live(slots)  # after the reads: nothing has touched those that are live
        if len(listed) < len(slots):
            live = slots.searchsorted(listed["slot"])
            stored, found, broken = rows.taken(stored, live), found[live], broken[live]
        if has_migrated:
            found["checksum"] = listed["checksum"]
        if broken.any() or found.tobytes() != listed.tobytes():
            raise self._damaged_row(int(listed["slot"][broken | (found != listed)][0]))
        wanted = {
            name: stored[name] if name in stored else format_1.column(name, stored["about"], self.store.model)
            for name in columns
        }
        return Batch(listed["slot"], listed["generation"], wanted)

    def _still_live(self, slots: Array) -> tuple[Array, bool]:
        """The entries of those slots that have been live until now, and whether the gallery has changed its format."""
        with self.store.catalogue.transaction() as db:
            listed, is_old = db.entries(slots), self.segments.layout.format == 1
            listed = listed.compress(listed["generation"] <= self.generation)
            if len(listed) == len(slots) and not is_old:
                return listed, False
            now = db.state()
            if now is None or now.uuid != self.state.uuid or now.generation < self.generation:
                raise self.store.replaced()
            if now.generation == self.generation and len(listed) < len(slots):
                raise db.damaged("it has lost the entry of a row")
            if len(listed) < len(slots) and not np.isin(listed["slot"], slots).all():
                raise db.damaged("its rows are out of order")
        return listed, now.format != self.segments.layout.format

    def _damaged_row(self, slot: int) -> GalleryError:
        if self.store.snapshot().segments is not self.segments:
            return self.store.replaced()
        return damaged(self.store, f"row {slot} is not as it was written")

    def _broken(self, column: str, slots: Array, sums: Array, stored_seals: Array) -> Array:
        """Which rows' checksums do not fit their seals."""
        seals = self.segments.seals(stored_seals)
        sealed = seals["checksums"][:, self.segments.layout.seal_index[column]]
        return sums + binding(slots, seals["generation"]) != sealed

    def _verify(self, column: str, slots: slice | Array, sums: Array, stored_seals: Array) -> None:
        numbers = slots_in(slots) if isinstance(slots, slice) else slots
        broken = self._broken(column, numbers, sums, stored_seals)
        if isinstance(slots, slice):
            broken[self.dead_in(slots)] = False
        if broken.any() and len(listed := self._still_live(numbers[broken])[0]):
            raise self._damaged_row(int(listed["slot"][0]))

    def _stored(self, column: str, slots: slice | Array) -> Array:
        """A stored column as plain rows, checked against their seals."""
        if not isinstance(slots, slice):
            stored = self.segments.load_all((column, "seals"), slots, mapped=True)
            self._verify(column, slots, checksums(stored[column]), stored["seals"])
            return stored[column]
        size = self.segments.layout.sealed[column].tile_rows
        if size == 1:
            return self._scanned(column, slots)
        start = slots.start // size * size
        return from_tiles(self._scanned(column, slice(start, slots.stop)))[slots.start - start : slots.stop - start]

    def _scanned(self, column: str, piece: slice) -> Array:
        """The tiles of a piece where they lie, checked from the first block that has not been checked before."""
        tiles, verified = self.segments.view(column, piece), self.segments.verified[column]
        blocks = range(piece.start // BLOCK_ROWS, -(-piece.stop // BLOCK_ROWS))
        start = max(piece.start, BLOCK_ROWS * next(filterfalse(verified.__contains__, blocks), blocks.stop))
        if start < piece.stop:
            size = self.segments.layout.sealed[column].tile_rows
            sums = (checksums if size == 1 else tile_checksums)(tiles[(start - piece.start) // size :])
            rest = slice(start, piece.stop)
            self._verify(column, rest, sums[: piece.stop - start], self.segments.view("seals", rest))
            verified.update(range(-(-start // BLOCK_ROWS), piece.stop // BLOCK_ROWS))
        return tiles


@dataclass(frozen=True, eq=False)
class SnapshotReference:
    """A snapshot on its way to another process."""

    open_store: Callable[[], "Store"]
    state: State
    dead: Array

    def open(self) -> Snapshot:
        present = self.open_store().snapshot()
        if present.state.uuid != self.state.uuid or present.generation < self.state.generation:
            raise GalleryError(f"a worker sees another or an older copy of {present.store}; all must share one folder")
        return (
            present if present.state == self.state else replace(present, state=self.state, dead=self.dead, derived={})
        )
