"""Masked Hamming distances over rotations. A row is a packed code followed by its packed mask, 1 = valid."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, grey_levels
from fastiris.errors import InputError
from fastiris.kernels import isa
from fastiris.threads import parallel_spans, spans

ROW_ALIGNMENT_BITS = 512
MAX_BITS = 2**20
SLICED_MAX_BITS = 2**16 - 1  # the sliced kernel counts in 16 bits
LEAST_SHARED_ROWS = 1024  # fewer are not worth handing to another thread
SLICED_CHUNK_BITS = 2048  # it can stop halfway through a code only between two chunks
SLICED_LEAST_ROWS = 256  # fewer rows do not repay a probe's plan
SLICED_LEAST_VARIANTS = 6  # fewer variants do not repay the transposition
SLICED_PROBES = 4  # probes that share a transposition; more would push their sums out of the second-level cache
TILED_LEAST_ROWS = 12  # fewer rows do not repay the tiled kernel's copy of the variants
TILED_LEAST_VARIANTS = 3  # the side of a tile
TILED_PROBES = 4  # probes that share one reading of the rows; their variants stay in the second-level cache


def row_size(bits: int) -> int:
    """The bytes in a row that holds a code of `bits` bits and its mask."""
    padded_bits = bits + -bits % ROW_ALIGNMENT_BITS
    return 2 * padded_bits // 8


def pack_rows(code: Array, mask: Array) -> Array:
    """Pack codes and their masks into rows of bytes, padded with masked bits to a multiple of 512.

    Parameters
    ----------
    code, mask : (..., bits) bool array
        In `mask`, True is valid.

    Examples
    --------
    >>> pack_rows(np.zeros((3, 1000), bool), np.ones((3, 1000), bool)).shape
    (3, 256)
    """
    *batch, bits = code.shape
    rows = np.zeros((*batch, 2, row_size(bits) // 2), np.uint8)
    filled = (bits + 7) // 8
    for half, source in enumerate((code, mask)):
        rows[..., half, :filled] = np.packbits(source, axis=-1, bitorder="little")
    return rows.reshape(*batch, row_size(bits))


def unpack_rows(rows: Array, bits: int) -> tuple[Array, Array]:
    """The codes and the masks that `pack_rows` packed.

    Parameters
    ----------
    rows : (..., size) uint8 array
    bits : int
        The length of a code.

    Examples
    --------
    >>> unpack_rows(pack_rows(np.array([True, False]), np.array([True, True])), 2)
    (array([ True, False]), array([ True,  True]))
    """
    halves = rows.reshape(*rows.shape[:-1], 2, rows.shape[-1] // 2)
    both = np.unpackbits(halves, axis=-1, count=bits, bitorder="little").view(np.bool_)
    return both[..., 0, :], both[..., 1, :]


def rotations(row: Array, bits: int, shifts: Array) -> Array:
    """A row's code and mask of `bits` bits, rolled as by ``np.roll`` by each of the int64 `shifts`."""
    out = np.empty((len(shifts), row_size(bits)), np.uint8)
    isa.core.rotations(row, bits, shifts, out)
    return out


class _PerTier:
    """Keeps a compiled object, which belongs to the tier that made it."""

    _made: tuple[Any, Any] = (None, None)  # the tier and its object, as one value, since threads share it

    def _compiled(self, name: str, *arguments: Any) -> Any:
        tier, compiled = self._made
        if tier is not isa.core:
            compiled = getattr(isa.core, name)(*arguments)
            self._made = (isa.core, compiled)
        return compiled


class Scoring(_PerTier):
    """How D differing bits among V valid ones become a score from 0 to 1: ``offset[V] + D / divisor[V]``.

    Fewer than `least` valid bits score 1, and no score is below ``floor * D``. With `halves`, the score is averaged
    with those of the two halves of the code as open-iris does it, and `halves` stands in for them where the second half
    has no valid bit.
    """

    def __init__(
        self, offset: Array, divisor: Array, least: int = 1, floor: float = 0, halves: float | None = None
    ) -> None:
        self.offset = offset
        self.divisor = divisor
        self.least = least
        self.by_halves = halves is not None
        self.bits = len(offset) - 1
        table = np.stack([offset, divisor], axis=1, dtype=np.float64)
        self._arguments = (table, least, floor, halves)

    def most_differing(self, limit: float) -> Array:
        """For each V, the greatest share of differing bits that scores at most `limit` on the whole code."""
        return (limit - self.offset) * self.divisor / np.maximum(np.arange(self.bits + 1), 1)

    @property
    def can_be_sliced(self) -> bool:
        if self.by_halves and self.bits % (2 * SLICED_CHUNK_BITS):
            return False
        return self.bits <= SLICED_MAX_BITS

    @property
    def compiled(self) -> Any:
        return self._compiled("Scoring", *self._arguments)


def bit_counts(bits: int) -> Array:
    """Every V that a row of `bits` bits can give, as floats to build a `Scoring` from; 1 stands in for 0."""
    return np.maximum(np.arange(4 * row_size(bits) + 1.0), 1)


@lru_cache(maxsize=8)
def plain_scoring(bits: int, least: int = 1) -> Scoring:
    """The share of valid bits that differ."""
    counts = bit_counts(bits)
    return Scoring(offset=np.zeros_like(counts), divisor=counts, least=least)


class Probe(_PerTier):
    """The variants of one probe (its rotations, as rows), prepared once for any number of scans."""

    def __init__(self, variants: Array) -> None:
        self.variants = variants

    @property
    def plan(self) -> Any:
        return self._compiled("SlicedPlan", self.variants, self.variants.shape[1] // 2)


def worth_planning(rows: int) -> bool:
    """Whether a probe that meets so many rows repays its plan for the sliced kernel."""
    return rows >= SLICED_LEAST_ROWS


def _repays_slices(probes: Sequence[Probe], rows: Array, scoring: Scoring, planned: bool) -> bool:
    if len(rows) < (isa.core.SLICE_ROWS // 2 if planned else SLICED_LEAST_ROWS):
        return False
    enough_variants = len(probes[0].variants) * len(probes) >= SLICED_LEAST_VARIANTS
    return enough_variants and scoring.can_be_sliced and not isa.core.TILES_BEAT_SLICES


def scan(probes: Sequence[Probe], rows: Array, scoring: Scoring, planned: bool = False) -> tuple[Array, Array]:
    """`masked_hamming` for several probes of one shape, on this thread and without checks.

    Each row is contiguous, and may be longer than a variant. `planned` says that the probes meet many more rows than
    these, so that planning pays however few these are.
    """
    scores = np.empty((len(probes), len(rows)))
    best = np.empty(scores.shape, np.int32)
    if _repays_slices(probes, rows, scoring, planned):
        for span in spans(len(probes), SLICED_PROBES):
            plans = [probe.plan for probe in probes[span]]
            isa.core.hamming_sliced(plans, rows, scoring.compiled, scores[span], best[span])
    elif len(rows) >= TILED_LEAST_ROWS and len(probes[0].variants) >= TILED_LEAST_VARIANTS and isa.core.COUNTS_QUICKLY:
        for span in spans(len(probes), TILED_PROBES):
            group = [probe.variants for probe in probes[span]]
            isa.core.hamming_tiled(group, rows, scoring.compiled, scores[span], best[span])
    else:
        for i, probe in enumerate(probes):
            isa.core.hamming_rows(probe.variants, rows, scoring.compiled, scores[i], best[i])
    return scores, best


def masked_hamming(variants: ArrayLike, rows: ArrayLike) -> tuple[Array, Array]:
    """Compare the variants of a probe with every row, and keep each row's best.

    Parameters
    ----------
    variants : (v, size) uint8 array
    rows : (n, size) uint8 array
        Both as `pack_rows` makes them.

    Returns
    -------
    scores : (n,) float64 array
        The share of differing bits among those valid in both masks; 1 where there are none.
    best : (n,) int32 array
        The first variant that gives the score.

    Examples
    --------
    >>> codes = np.array([[0, 0, 1, 1], [0, 1, 1, 0], [0, 1, 1, 1]], bool)
    >>> rows = pack_rows(codes, np.ones_like(codes))
    >>> [each.tolist() for each in masked_hamming(rows[:2], rows[1:])]
    [[0.0, 0.25], [1, 0]]
    """
    probe = Probe(grey_levels(variants, "variants", 2))
    gallery = grey_levels(rows, "rows", 2)
    bits = 4 * gallery.shape[1]
    if not len(probe.variants) or probe.variants.shape[1] != gallery.shape[1]:
        raise InputError(f"variants has shape {probe.variants.shape}; expected rows of {gallery.shape[1]} bytes")
    if bits % ROW_ALIGNMENT_BITS or not 0 < bits <= MAX_BITS:
        raise InputError(f"a row has {gallery.shape[1]} bytes; make rows of up to {MAX_BITS} bits with pack_rows")
    scores = np.empty(len(gallery))
    best = np.empty(len(gallery), np.int32)

    def fill(span: slice) -> None:
        scores[None, span], best[None, span] = scan([probe], gallery[span], plain_scoring(bits))

    parallel_spans(fill, len(gallery), LEAST_SHARED_ROWS)
    return scores, best
