"""Error rates. Scores are distances, and a pair matches if its distance is at most the threshold, ties included."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array
from fastiris.errors import InputError


def _accepted_shares(counts: Array) -> Array:
    """The share of the pairs that match below the first score and at each one. The last count never matches."""
    return np.append(0, np.cumsum(counts[:-1])) / counts.sum()


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """The false match and false non-match rates at rising thresholds; the first accepts nothing.

    An infinite distance, as of a refused image, matches at no threshold. Make one with `ErrorCurve.of`.

    Attributes
    ----------
    thresholds, fmr, fnmr : arrays

    Examples
    --------
    >>> curve = ErrorCurve.of([0.1, 0.2, 0.3, 0.45], [0.4, 0.5, 0.5, 0.5])
    >>> curve.eer(), curve.fnmr_at(0.0), curve.rates_at(0.45)
    (0.25, 0.25, (0.25, 0.0))
    """

    thresholds: Array
    fmr: Array
    fnmr: Array

    @classmethod
    def of(cls, mated: ArrayLike, non_mated: ArrayLike) -> "ErrorCurve":
        """From the distances of the `mated` and of the `non_mated` pairs."""
        mates = np.ravel(mated)
        strangers = np.ravel(non_mated)
        scores, steps = np.unique(np.concatenate([mates, strangers, [np.inf]]), return_inverse=True)
        if np.isnan(scores[-1]):
            raise InputError("a distance is NaN; give a failed comparison the distance inf")
        mate_counts = np.bincount(steps[: len(mates)], minlength=len(scores))
        stranger_counts = np.bincount(steps[len(mates) : -1], minlength=len(scores))
        return cls.of_counts(scores[:-1], mate_counts, stranger_counts)

    @classmethod
    def of_counts(cls, scores: Array, mated: Array, non_mated: Array) -> "ErrorCurve":
        """From how many `mated` and `non_mated` pairs have each of the rising `scores`, and how many never match."""
        if not mated.sum() or not non_mated.sum():
            raise InputError("error rates need both mated and non-mated pairs")
        return cls(
            thresholds=np.append(-np.inf, scores), fmr=_accepted_shares(non_mated), fnmr=1 - _accepted_shares(mated)
        )

    def eer(self) -> float:
        """Where the two rates are equal, on the straight line between the thresholds on either side."""
        gap = self.fmr - self.fnmr
        if gap[-1] < 0:
            return float(self.fnmr[-1])
        after = int(np.argmax(gap >= 0))
        either_side = slice(after - 1, after + 1)
        return float(np.interp(0, gap[either_side], self.fnmr[either_side]))

    def fnmr_at(self, fmr: float) -> float:
        """The least false non-match rate at a threshold whose false match rate is at most `fmr`."""
        return float(self.fnmr[np.searchsorted(self.fmr, fmr, "right") - 1])

    def rates_at(self, threshold: float) -> tuple[float, float]:
        """The false match and the false non-match rate at a `threshold`."""
        at = np.searchsorted(self.thresholds, threshold, "right") - 1
        return float(self.fmr[at]), float(self.fnmr[at])


def mate_ranks(mate: Array, others: Array) -> Array:
    """Each mate's place, from 1, among the distances in its row of `others`. A tie counts against the mate."""
    ahead = (others <= mate[:, None]).sum(axis=1)
    return np.where(np.isfinite(mate), 1 + ahead, np.inf)


def share_within(values: ArrayLike, limits: ArrayLike) -> Array:
    """The share of the values that are at most each limit: a CMC from ranks, or hit rates from penetrations."""
    return np.searchsorted(np.sort(values), limits, "right") / np.size(values)
