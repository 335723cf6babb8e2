"""Keep the tiles of a column that the files lack, once they have been derived."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.kernels.checksum import to_tiles
from fastiris.kernels.sieve import TILE_ROWS

Derived: TypeAlias = dict[tuple[str, int, int], Array]  # what is worked out once a state, by name and range of slots

MAX_KEPT_BYTES = 2**29  # enough for a million rows


def _tile_count(row_count: int) -> int:
    return -(-row_count // TILE_ROWS)


def derived_tiles(
    derived: Derived, name: str, piece: slice, *, width: int, end: int, read: Callable[[slice], Array]
) -> Array:
    """The tiles of a piece of a column. `read` derives its rows, which have `width` bytes and stop at `end`."""
    if piece.stop * width > MAX_KEPT_BYTES:
        return to_tiles(read(piece))
    count = _tile_count(min(end, MAX_KEPT_BYTES // width))
    tiles = derived.setdefault((name, 0, end), np.empty((count, TILE_ROWS * width), np.uint8))
    is_made = derived.setdefault((f"{name} is made", 0, end), np.zeros(count, np.bool_))
    start = piece.start // TILE_ROWS
    stop = _tile_count(piece.stop)
    if not is_made[start:stop].all():
        first = start + int(is_made[start:stop].argmin())
        tiles[first:stop] = to_tiles(read(slice(first * TILE_ROWS, min(stop * TILE_ROWS, end))))
        is_made[first:stop] = True
    return tiles[start:stop]
