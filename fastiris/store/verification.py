"""Read stored columns, and tell a row that is damaged from one that a writer has removed meanwhile."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import filterfalse

import numpy as np

from fastiris.checks import Array
from fastiris.errors import GalleryError
from fastiris.kernels.checksum import checksums, from_tiles, tile_checksums
from fastiris.store import rows
from fastiris.store.damage import damaged
from fastiris.store.formats.layout import FIRST_FILE_ROWS, ROW_CHECKSUMS
from fastiris.store.location import Location
from fastiris.store.rows import Rows
from fastiris.store.segments import Segments, slots_in
from fastiris.store.transaction import State

BLOCK_ROWS = FIRST_FILE_ROWS  # a block is checked the first time that it is scanned whole
LEAST_SHARE_CHECKED_WHOLE = 0.3  # of a piece; then it pays to check all its rows, and so never again


def rows_within(slots: Array, piece: slice) -> Array:
    """Those of some rising slots that lie in a piece, counted from its start."""
    first, last = slots.searchsorted((piece.start, piece.stop))
    return slots[first:last] - piece.start


@dataclass(eq=False, slots=True)
class Verifier:
    """The stored columns of a gallery at one state. Whatever it returns has been checked."""

    location: Location
    state: State
    dead: Array
    segments: Segments

    def column(self, name: str, slots: slice | Array) -> Array:
        """A column as plain rows, at a piece or at rising live slots."""
        if not isinstance(slots, slice):
            stored = self.segments.load_all((name, ROW_CHECKSUMS), slots, mapped=True)
            is_broken = self.segments.layout.differs(name, slots, checksums(stored[name]), stored[ROW_CHECKSUMS])
            self._require_removed(slots, is_broken)
            return stored[name]
        tile_rows = self.segments.layout.checked[name].tile_rows
        if tile_rows == 1:
            return self.tiles(name, slots)
        start = slots.start // tile_rows * tile_rows
        return from_tiles(self.tiles(name, slice(start, slots.stop)))[slots.start - start : slots.stop - start]

    def tiles(self, name: str, piece: slice) -> Array:
        """The tiles of a piece where they lie, checked from the first block that has not been checked before."""
        tiles = self.segments.view(name, piece)
        verified = self.segments.verified[name]
        blocks = range(piece.start // BLOCK_ROWS, -(-piece.stop // BLOCK_ROWS))
        first_unverified = next(filterfalse(verified.__contains__, blocks), blocks.stop)
        start = max(piece.start, BLOCK_ROWS * first_unverified)
        if start < piece.stop:
            tile_rows = self.segments.layout.checked[name].tile_rows
            unverified = tiles[(start - piece.start) // tile_rows :]
            sums = checksums(unverified) if tile_rows == 1 else tile_checksums(unverified)
            self._verify_piece(name, slice(start, piece.stop), sums[: piece.stop - start])
            verified.update(range(-(-start // BLOCK_ROWS), piece.stop // BLOCK_ROWS))
        return tiles

    def rows_for(self, name: str, piece: slice, chosen: Array) -> Array:
        """A plain column at a piece, where it lies. Only the `chosen` live rows, from its start, are checked."""
        if len(chosen) >= LEAST_SHARE_CHECKED_WHOLE * (piece.stop - piece.start):
            return self.tiles(name, piece)
        stored = self.segments.view_at(name, piece, chosen)
        stored_checksums = self.segments.view(ROW_CHECKSUMS, piece).take(chosen, axis=0)
        slots = piece.start + chosen
        is_broken = self.segments.layout.differs(name, slots, checksums(stored, chosen), stored_checksums)
        self._require_removed(slots, is_broken)
        return stored

    def _verify_piece(self, name: str, piece: slice, sums: Array) -> None:
        slots = slots_in(piece)
        is_broken = self.segments.layout.differs(name, slots, sums, self.segments.view(ROW_CHECKSUMS, piece))
        is_broken[rows_within(self.dead, piece)] = False
        self._require_removed(slots, is_broken)

    def _require_removed(self, slots: Array, is_broken: Array) -> None:
        if is_broken.any():
            listed, _ = self._still_live(np.unique(slots[is_broken]))
            if len(listed):
                raise self._damaged_row(int(listed["slot"][0]))

    def live_rows(self, names: Collection[str], slots: Array, mapped: bool) -> tuple[Array, Rows]:
        """The entries and some columns of those rows that are still live, checked against the catalogue too.

        The columns include the holder of the ids.
        """
        stored = self.segments.load_all((ROW_CHECKSUMS, *names), slots, mapped)
        found = self.segments.entries(slots, stored)
        is_broken = self.segments.layout.broken(names, slots, stored)
        listed, has_migrated = self._still_live(slots)  # after the reads, so nothing has touched those that are live
        if len(listed) < len(slots):
            live = slots.searchsorted(listed["slot"])
            stored = rows.taken(stored, live)
            found = found[live]
            is_broken = is_broken[live]
        if has_migrated:
            found["checksum"] = listed["checksum"]
        if is_broken.any() or found.tobytes() != listed.tobytes():
            raise self._damaged_row(int(listed["slot"][is_broken | (found != listed)][0]))
        return listed, stored

    def _still_live(self, slots: Array) -> tuple[Array, bool]:
        """The entries of those slots that have been live until now, and whether the rows have changed their format."""
        layout = self.segments.layout
        with self.location.catalogue.transaction() as db:
            listed = db.entries(slots)
            listed = listed.compress(listed["generation"] <= self.state.generation)
            is_complete = len(listed) == len(slots)
            if is_complete and layout.is_newest:
                return listed, False
            now = db.state()
            if now is None or not now.follows(self.state):
                raise self.location.replaced()
            if not is_complete and now.generation == self.state.generation:
                raise db.damaged("it has lost the entry of a row")
            if not is_complete and not np.isin(listed["slot"], slots).all():
                raise db.damaged("its rows are out of order")
        return listed, now.row_format != layout.format

    def _damaged_row(self, slot: int) -> GalleryError:
        now = self.location.state()
        if now is None or not now.follows(self.state) or self.segments.modified_times() is None:
            return self.location.replaced()
        return damaged(self.location, f"row {slot} is not as it was written")
