"""open-iris's matching score for any of its settings, on lists of (rows, columns, ...) bool arrays."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import nearest_first, scaled_scoring
from fastiris.codes.schemes.open_iris import open_iris_gain
from fastiris.errors import InputError
from fastiris.kernels import hamming, planes

Norm = tuple[float, float] | None  # the mean and the gradient, if the score is normalised
Bits = tuple[Sequence[Array], Sequence[Array]]  # a template's codes and masks


@lru_cache(maxsize=64)
def _plan(bits: int, columns: int, shift: int, norm: Norm, by_halves: bool) -> tuple[Array, hamming.Scoring]:
    shifts = nearest_first(min(shift, columns // 2)) * (bits // columns)
    if norm is None:
        return shifts, hamming.plain_scoring(bits)
    valid = hamming.bit_counts(bits)
    mean, gradient = norm
    gain = open_iris_gain(valid, gradient, by_halves)
    return shifts, scaled_scoring(gain, valid, mean, 1, halves=mean if by_halves else None)


def _counts(probe: Bits, reference: Bits, shift: int, weights: Sequence[Array | float]) -> Array:
    """The weights of the differing and the valid bits, as [rotation, which, half]."""
    total = np.zeros(())
    for *arrays, weight in zip(*probe, *reference, weights, strict=False):
        table = np.broadcast_to(np.asarray(weight, np.float64), arrays[0].shape)
        columns = planes.weighted_counts(*arrays, table / table.mean(), nearest_first(shift))  # type: ignore[call-arg]
        halves = np.split(columns, [columns.shape[2] // 2], axis=2)
        total = total + np.stack([half.sum(2) for half in halves], axis=2)
    return total


def _from_counts(counts: Array, norm: Norm, by_halves: bool) -> float:
    """The formula of the scoring kernel, for counts that are not whole numbers."""

    def score(differing: Array, valid: Array) -> Array:
        share = differing / np.where(valid == 0, 1, valid)
        if norm is None:
            return share
        mean, gradient = norm
        return np.maximum(mean - (mean - share) * open_iris_gain(valid, gradient, by_halves), 0)

    has_valid_bits = counts[:, 1].sum(1) != 0
    differing, valid = counts[has_valid_bits].transpose(1, 0, 2)
    scores = score(differing.sum(1), valid.sum(1))
    if norm and by_halves:
        halves = (score(differing, valid) * valid).sum(1) / valid.sum(1)
        scores = (scores + np.where(valid[:, 1] > 0, halves, norm[0])) / 2
    return float(np.fmin.reduce(scores, initial=1.0))


def distance(
    probe: Bits, reference: Bits, shift: int, norm: Norm, by_halves: bool, weights: Sequence[Array] | None
) -> float:
    """The least score over the rotations, and at most 1."""
    arrays = [*probe[0], *probe[1], *reference[0], *reference[1]]
    if not len(probe[0]) or not len(reference[0]):
        raise InputError("a template has no iris codes")
    code_count = len(probe[0])
    shape = arrays[0].shape
    bits = arrays[0].size * code_count
    are_alike = len(arrays) == 4 * code_count and all(array.shape == shape for array in arrays)
    can_be_packed = bits > 0 and shape[0] % 8 == 0 and bits % (2 * hamming.ROW_ALIGNMENT_BITS) == 0
    if weights or not are_alike or not can_be_packed:
        counts = _counts(probe, reference, shift, weights or [1.0] * code_count)
        return _from_counts(counts, norm, by_halves)
    shifts, scoring = _plan(bits, shape[1], shift, norm, by_halves)
    rows = planes.pack_planes(arrays, 4).reshape(2, -1)  # the probe's, and the reference's
    rotated = hamming.Probe(hamming.rotations(rows[0], bits, shifts))
    return hamming.scan([rotated], rows[1:], scoring)[0].item()
