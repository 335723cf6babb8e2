"""Kernels on stored rows. The checksum is part of the gallery's format, so it must never change."""

from functools import lru_cache

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa


@lru_cache(maxsize=16)
def _keys(words: int) -> Array:
    index = np.arange(1, words + 1, dtype=np.uint64)
    return (index**3 * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.uint32) | np.uint32(1)


def checksums(rows: Array) -> Array:
    """One uint64 for each contiguous uint8 row, whose length is a multiple of 4."""
    out = np.empty(len(rows), np.uint64)
    isa.core.checksums(rows, _keys(rows.shape[1] // 4), out)
    return out


def gather(rows: Array, chosen: Array, out: Array) -> None:
    """``out[:] = rows[chosen]``, for indices that are within the rows."""
    isa.core.gather(rows, chosen.astype(np.int64, copy=False), out)
