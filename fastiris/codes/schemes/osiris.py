"""The scheme of OSIRIS 4.1, with its shipped application points."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array
from fastiris.codes.bits import CUSTOMARY_THRESHOLD, LEAST_SHARE, BitScheme, spread_bytes
from fastiris.kernels import hamming
from fastiris.kernels.hamming import Probe, Scoring

POINT_ROWS = np.arange(6, 49, 6)
POINT_COLUMNS = np.arange(7, 512, 16)
POINT_BITS = 6 * len(POINT_ROWS) * len(POINT_COLUMNS)
POINT_SIZE = hamming.row_size(POINT_BITS)


@dataclass(frozen=True, kw_only=True)
class OsirisScheme(BitScheme):
    """(plane, row, column). The probe's code moves under 256 fixed points, and its mask does not.

    A record is the row of the points, which is all that a reference needs, and then the points' rows in full.
    """

    @property
    def record_size(self) -> int:
        return POINT_SIZE + 512 * 6

    @cached_property
    def scoring(self) -> Scoring:
        return hamming.plain_scoring(POINT_BITS, math.ceil(LEAST_SHARE * POINT_BITS))

    def checked(self, code: ArrayLike, mask: ArrayLike | None) -> tuple[Array, Array]:
        """Also take the planes stacked as in OSIRIS's file, and one mask for all of them."""
        if np.shape(code) == (384, 512):
            code = np.reshape(code, self.shape)
        if mask is not None and np.shape(mask) == self.shape[1:]:
            mask = np.broadcast_to(mask, self.shape)
        return super().checked(code, mask)

    def pack(self, code: Array, mask: Array) -> Array:
        code = code[:, POINT_ROWS].transpose(2, 0, 1)
        mask = mask[:, POINT_ROWS].transpose(2, 0, 1)
        points = hamming.pack_rows(code[POINT_COLUMNS].ravel(), mask[POINT_COLUMNS].ravel())
        return np.concatenate([points, np.packbits(code, axis=None, bitorder="little")])

    def unpack(self, record: Array) -> tuple[Array, Array]:
        """Only the points' rows of the code, and the points of the mask, are kept."""
        code, mask = np.zeros((2, 512, 6, 64), np.bool_)
        code[..., POINT_ROWS] = np.unpackbits(record[POINT_SIZE:], bitorder="little").reshape(512, 6, 8)
        _, valid_points = hamming.unpack_rows(record[:POINT_SIZE], POINT_BITS)
        mask[np.ix_(POINT_COLUMNS, np.arange(6), POINT_ROWS)] = valid_points.reshape(-1, 6, 8)
        return code.transpose(1, 2, 0), mask.transpose(1, 2, 0)

    def prepare(self, record: Array) -> Probe:
        variants = np.tile(record[:POINT_SIZE], (len(self.shifts), 1))
        under_points = (POINT_COLUMNS - self.shifts[:, None]) % 512
        columns = record[POINT_SIZE:].reshape(512, 6)[under_points]
        variants[:, : POINT_BITS // 8] = columns.reshape(len(self.shifts), -1)
        return Probe(variants)

    @cached_property
    def short_bytes(self) -> Array:
        return spread_bytes(POINT_BITS // 8)


OSIRIS = OsirisScheme(name="osiris", version="4.1", shape=(6, 64, 512), max_shift=10, threshold=CUSTOMARY_THRESHOLD)
