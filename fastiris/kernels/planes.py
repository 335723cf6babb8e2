"""Kernels on codes that are still unpacked (rows, columns, ...) bool arrays, for the package's own use."""

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.kernels import isa


def pack_planes(planes: list[Array], codes: int) -> Array:
    """Pack arrays of one shape, with a multiple of 8 rows, into `codes` strings, column by column."""
    rows = len(planes[0])
    columns = planes[0].size // rows
    bytes_per_column = len(planes) // codes * rows // 8
    out = np.empty((codes, columns, bytes_per_column), np.uint8)
    isa.core.pack_planes([np.ascontiguousarray(plane, np.bool_) for plane in planes], out)
    return out


def _as_bytes(bits: Array) -> Array:
    """Contiguous rows of 0 and 1."""
    return np.not_equal(bits, 0, order="C").reshape(len(bits), -1).view(np.uint8)


def weighted_counts(a_code: Array, a_mask: Array, b_code: Array, b_mask: Array, weights: Array, shifts: Array) -> Array:
    """[shift, differing or valid, column of b]: the summed weights, with a rolled by each shift along its columns."""
    if not a_code.shape == a_mask.shape == b_code.shape == b_mask.shape == weights.shape or not weights.size:
        raise InputError(
            f"a code has shape {a_code.shape}; its mask, the other code and the weights must have the same"
        )
    rows, columns = weights.shape[:2]
    depth = weights.size // (rows * columns)
    out = np.zeros((len(shifts), 2, columns * depth))
    isa.core.weighted_counts(
        a_code=np.tile(_as_bytes(a_code), 2),  # twice, so that a roll is a choice of where to start
        a_mask=np.tile(_as_bytes(a_mask), 2),
        b_code=_as_bytes(b_code),
        b_mask=_as_bytes(b_mask),
        weights=np.ascontiguousarray(weights, np.float64).reshape(rows, -1),
        starts=-shifts.astype(np.int64) % columns * depth,
        out=out,
    )
    return sum(out[..., part::depth] for part in range(depth))  # type: ignore[return-value]
