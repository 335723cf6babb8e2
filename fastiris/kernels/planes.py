"""Kernels on codes that are still unpacked (rows, columns, ...) bool arrays, for the package's own use."""

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.kernels import isa


def pack_planes(planes: list[Array], codes: int) -> Array:
    """Pack arrays of one shape, with a multiple of 8 rows, into `codes` strings, column by column."""
    rows = len(planes[0])
    out = np.empty((codes, planes[0].size // rows, len(planes) // codes * rows // 8), np.uint8)
    isa.core.pack_planes([np.ascontiguousarray(plane, np.bool_) for plane in planes], out)
    return out


def weighted_counts(a_code: Array, a_mask: Array, b_code: Array, b_mask: Array, weights: Array, shifts: Array) -> Array:
    """[shift, differing or valid, column of b]: the summed weights, with a rolled by each shift along its columns."""
    if not a_code.shape == a_mask.shape == b_code.shape == b_mask.shape == weights.shape or not weights.size:
        raise InputError(
            f"a code has shape {a_code.shape}; its mask, the other code and the weights must have the same"
        )
    rows, columns = weights.shape[:2]
    a_code, a_mask, b_code, b_mask = (
        np.not_equal(a, 0, order="C").reshape(rows, -1).view(np.uint8) for a in (a_code, a_mask, b_code, b_mask)
    )
    depth, out = b_code.shape[1] // columns, np.zeros((len(shifts), 2, b_code.shape[1]))
    table = np.ascontiguousarray(weights, np.float64).reshape(rows, -1)
    isa.core.weighted_counts(
        np.tile(a_code, 2), np.tile(a_mask, 2), b_code, b_mask, table, -shifts.astype(np.int64) % columns * depth, out
    )
    return sum(out[..., part::depth] for part in range(depth))  # type: ignore[return-value]
