"""Adding the evidence of a person's two eyes, on the scale of one.

A distance stands for the chance p that a stranger comes as close. Two eyes are independent, so Fisher's method gives
the chance of both: q (1 − ln q) for the product q of the two. That goes back to a distance, and the thresholds stay.
"""

import math

import numpy as np

from fastiris.checks import Array
from fastiris.codes.scheme import DEFAULT_FMR, TAIL_WEIGHT, Scheme, tail_depth

UNRELATED_FMR = 1e-3  # two templates that are closer than this may show one eye, whose evidence must not count twice
LOG_TAIL_WEIGHT = math.log(TAIL_WEIGHT)


def chances(probes: int, references: int) -> int:
    """How many chances a stranger gets from so many templates: one for each pair, and as many again for couples."""
    pairs = probes * references
    return 2 * pairs if min(probes, references) > 1 else pairs


def spread_of(scheme: Scheme) -> float:
    """The standard deviation of strangers' distances that the scheme's thresholds allow for."""
    return (scheme.chance - scheme.threshold_at()) / tail_depth(DEFAULT_FMR)


def _surprise(scheme: Scheme, distances: Array) -> Array:
    """−ln p."""
    depth = np.maximum(scheme.chance - distances, 0) / spread_of(scheme)
    return np.maximum(depth * depth / 2 - LOG_TAIL_WEIGHT, 0)


def _distance(scheme: Scheme, surprise: Array) -> Array:
    """The inverse of `_surprise`."""
    depth = np.sqrt(2 * np.maximum(surprise + LOG_TAIL_WEIGHT, 0))
    return np.maximum(scheme.chance - spread_of(scheme) * depth, 0)


def fused(scheme: Scheme, one: Array, other: Array, ways: float = 1) -> Array:
    """The distance of two eyes together. `ways` is how many couples were tried for each single pair."""
    total = _surprise(scheme, one) + _surprise(scheme, other)
    return _distance(scheme, total - np.log1p(total) - math.log(ways))


def two_eye_distances(scheme: Scheme, tables: Array) -> Array:
    """From (..., 2, 2) distances between two people's two eyes: the closest, helped by the other eyes' if it can be."""
    pairs = tables.reshape(*tables.shape[:-2], 4)
    closest_pair = pairs.argmin(-1)[..., None]
    closest = np.take_along_axis(pairs, closest_pair, -1)[..., 0]
    other_eyes = np.take_along_axis(pairs, 3 - closest_pair, -1)[..., 0]  # the opposite corner of the table
    return np.minimum(closest, fused(scheme, closest, other_eyes))


def _needed_total(scheme: Scheme, limit: float) -> float:
    """The sum of two eyes' surprises that a couple within `limit` has at least."""
    needed = float(_surprise(scheme, np.array(limit)))
    total = needed
    for _ in range(3):  # rises towards the total that gives `needed`
        total = needed + math.log1p(total)
    return total


def better_eye_limit(scheme: Scheme, limit: float) -> float:
    """For a couple to be within `limit`, its closer eye must be within this."""
    return float(_distance(scheme, np.array(_needed_total(scheme, limit) / 2)))


def other_eye_limits(scheme: Scheme, limit: float, distances: Array) -> Array:
    """For a couple to be within `limit` with one eye at each of some distances, the other must be within these."""
    return _distance(scheme, _needed_total(scheme, limit) - _surprise(scheme, distances))
