"""Qiu's fusion of a match score with coarse evidence, weighted for each user (Jain and Ross 2002)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array
from fastiris.errors import InputError

WEIGHTS = np.linspace(0, 0.6, 13)  # of the coarse evidence; the match score has the rest


def total_error(scores: Array, mated: Array) -> float:
    """The least sum of the false match and false non-match rates at any threshold."""
    mates, strangers = np.sort(scores[mated]), np.sort(scores[~mated])
    accepted = np.searchsorted(strangers, mates, "right") / len(strangers)
    return min(float((accepted + 1 - np.searchsorted(mates, mates, "right") / len(mates)).min()), 1.0)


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
        a, b = np.asarray(match, float)[~same], np.asarray(coarse, float)[~same]
        return cls((a.mean(), b.mean()), (a.std() + 1e-3, b.std() + 1e-3)).for_user(match, coarse, same)

    def for_user(self, match: ArrayLike, coarse: ArrayLike, mated: ArrayLike) -> "Fusion":
        """The weight with the least total error on one user's `match`, `coarse` and `mated`; of equals, the nearest."""
        same = np.asarray(mated, np.bool_)
        if same.all() or not same.any():
            return self
        options = [
            replace(self, weight=float(weight)) for weight in sorted(WEIGHTS, key=lambda w: abs(w - self.weight))
        ]
        return min(options, key=lambda option: total_error(option.fuse(match, coarse), same))

    def fuse(self, match: ArrayLike, coarse: ArrayLike) -> Array:
        """`match` and `coarse` as one distance, in deviations from a stranger's, so one threshold serves all users."""
        a = (np.asarray(match, float) - self.means[0]) / self.spreads[0]
        b = (np.asarray(coarse, float) - self.means[1]) / self.spreads[1]
        return ((1 - self.weight) * a + self.weight * b) / np.hypot(1 - self.weight, self.weight)
