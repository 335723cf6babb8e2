"""Kernels on stored rows. The checksum is part of the gallery's format, so it must never change."""

from functools import lru_cache

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa
from fastiris.kernels.sieve import TILE_ROWS


@lru_cache(maxsize=16)
def _keys(words: int) -> Array:
    """An odd 32-bit factor for each word of a row."""
    index = np.arange(1, words + 1, dtype=np.uint64)
    scrambled = index**3 * np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
    return (scrambled >> np.uint64(32)).astype(np.uint32) | np.uint32(1)


def checksums(rows: Array, chosen: Array | None = None) -> Array:
    """One uint64 for each contiguous uint8 row, whose length is a multiple of 4; or for those at int64 indices."""
    out = np.empty(len(rows if chosen is None else chosen), np.uint64)
    isa.core.checksums(rows, chosen, _keys(rows.shape[1] // 4), out)
    return out


def gather(rows: Array, chosen: Array, out: Array) -> None:
    """``out[:] = rows[chosen]``, for indices that are within the rows."""
    isa.core.gather(rows, chosen.astype(np.int64, copy=False), out)


def tile_checksums(tiles: Array) -> Array:
    """``checksums(from_tiles(tiles))``, without the copy."""
    out = np.empty(len(tiles) * TILE_ROWS, np.uint64)
    isa.core.tile_checksums(tiles, _keys(tiles.shape[1] // TILE_ROWS // 4), out)
    return out


def _transposed(blocks: Array) -> Array:
    out = np.empty((len(blocks), blocks.shape[2], blocks.shape[1]), np.uint8)
    isa.core.transpose_blocks(blocks, out)
    return out


def _turned(tiles: Array) -> Array:
    """From tiles of bytes to tiles of bits, or back."""
    out = np.empty(tiles.shape, np.uint8)
    isa.core.turn_tiles(tiles.reshape(-1), out.reshape(-1))
    return out


def to_tiles(rows: Array) -> Array:
    """Rows, whose length is a multiple of 8, as (tiles, bytes). Zeros fill the last tile."""
    width = rows.shape[1]
    spare = -len(rows) % TILE_ROWS
    if spare:
        rows = np.concatenate([rows, np.zeros((spare, width), np.uint8)])
    byte_tiles = _transposed(rows.reshape(-1, TILE_ROWS, width))
    return _turned(byte_tiles).reshape(-1, TILE_ROWS * width)


def from_tiles(tiles: Array) -> Array:
    """The rows of tiles."""
    width = tiles.shape[1] // TILE_ROWS
    byte_tiles = _turned(tiles).reshape(-1, width, TILE_ROWS)
    return _transposed(byte_tiles).reshape(-1, width)
