"""Qiu's fusion of a match score with coarse evidence, weighted for each user (Jain and Ross 2002)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array
from fastiris.errors import InputError

WEIGHTS = np.linspace(0, 0.6, 13)  # of the coarse evidence; the match score has the rest
LEAST_SPREAD = 1e-3  # is added to each spread, since all strangers may have one coarse distance


def total_error(scores: Array, mated: Array) -> float:
    """The least sum of the false match and false non-match rates at any threshold."""
    mates = np.sort(scores[mated])  # their scores are the only thresholds worth trying
    strangers = np.sort(scores[~mated])
    strangers_accepted = np.searchsorted(strangers, mates, "right") / len(strangers)
    mates_accepted = np.searchsorted(mates, mates, "right") / len(mates)
    errors = strangers_accepted + 1 - mates_accepted
    return min(float(errors.min()), 1.0)  # to accept nobody costs 1


@dataclass(frozen=True)
class Fusion:
    """A weighted sum of two distances, each standardised by the strangers' distribution.

    Each method takes, for each pair, the `match` distance and a `coarse` one: 0 or 1 for the same or another category,
    or else the chi-square distance of the histograms. Make one with `Fusion.fit`.

    Examples
    --------
    >>> match, coarse, mated = [0.30, 0.44, 0.43, 0.47], [0, 0, 1, 1], [True, True, False, False]
    >>> fusion = Fusion.fit(match, coarse, mated).for_user(match, coarse, mated)
    >>> fusion.fuse(match, coarse).argsort().tolist()
    [0, 1, 2, 3]
    """

    means: tuple[float, float]
    spreads: tuple[float, float]
    weight: float = 0.0

    @classmethod
    def fit(cls, match: ArrayLike, coarse: ArrayLike, mated: ArrayLike) -> "Fusion":
        """Learn the scales of `match` and `coarse`, and one weight for all users, from which pairs are `mated`."""
        same = np.asarray(mated, np.bool_)
        if same.all() or not same.any():
            raise InputError("fusion needs both mated and non-mated pairs to learn from")
        strangers_match = np.asarray(match, float)[~same]
        strangers_coarse = np.asarray(coarse, float)[~same]
        unweighted = cls(
            means=(strangers_match.mean(), strangers_coarse.mean()),
            spreads=(strangers_match.std() + LEAST_SPREAD, strangers_coarse.std() + LEAST_SPREAD),
        )
        return unweighted.for_user(match, coarse, same)

    def for_user(self, match: ArrayLike, coarse: ArrayLike, mated: ArrayLike) -> "Fusion":
        """The weight with the least total error on one user's `match`, `coarse` and `mated`; of equals, the nearest."""
        same = np.asarray(mated, np.bool_)
        if same.all() or not same.any():
            return self
        nearest_first = sorted(WEIGHTS, key=lambda weight: abs(weight - self.weight))
        options = [replace(self, weight=float(weight)) for weight in nearest_first]
        return min(options, key=lambda option: total_error(option.fuse(match, coarse), same))

    def fuse(self, match: ArrayLike, coarse: ArrayLike) -> Array:
        """`match` and `coarse` as one distance, in deviations from a stranger's, so one threshold serves all users."""
        standard_match = (np.asarray(match, float) - self.means[0]) / self.spreads[0]
        standard_coarse = (np.asarray(coarse, float) - self.means[1]) / self.spreads[1]
        match_weight = 1 - self.weight
        weighted = match_weight * standard_match + self.weight * standard_coarse
        return weighted / np.hypot(match_weight, self.weight)
