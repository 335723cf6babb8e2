"""Intervals from resampling subjects, since the images of one person are not independent.

Every system meets the same resamples, so the difference between two systems has a paired interval.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastiris.checks import Array
from fastiris.evaluation.metrics import ErrorCurve

RESAMPLES = 200
MOST_GROUPS = 4096  # more subjects are resampled in this many groups, which bounds the memory
# The rule of three: no error in n trials says only that the rate is below 3/n, with 95% confidence.
LEAST_ERRORS = 3
# `weight` is how many pairs a row stands for.
PAIR = np.dtype([("probe", "i4"), ("reference", "i4"), ("distance", "f8"), ("mated", "?"), ("weight", "f8")])

Figure = dict[str, Any]


def as_pairs(probes: Array, references: Array, distances: Array, mated: Array | bool) -> Array:
    """Rows of `PAIR`, each standing for itself."""
    pairs = np.empty(len(probes), PAIR)
    pairs["probe"], pairs["reference"], pairs["distance"] = probes, references, distances
    pairs["mated"], pairs["weight"] = mated, 1
    return pairs


@dataclass(frozen=True, eq=False)
class Estimate:
    """A rate over some `trials`, or a difference of rates, and its value in each resample; NaN where that has none."""

    value: float
    resamples: Array
    trials: int
    least: float = 0.0

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resamples - other.resamples, self.trials, least=-1.0)

    def figure(self) -> Figure:
        """The value and its 95% interval. Resamples hold no error that was not seen: the rule of three adds those."""
        known = np.append(self.resamples[~np.isnan(self.resamples)], self.value)
        low, high = np.quantile(known, [0.025, 0.975]).tolist()
        margin = LEAST_ERRORS / self.trials
        low, high = min(low, self.value - margin), max(high, self.value + margin)
        return {"value": self.value, "low": max(low, self.least), "high": min(high, 1.0)}


def plain(figures: Any) -> Any:
    """Nested figures with each `Estimate` as its value and interval."""
    if isinstance(figures, dict):
        return {name: plain(each) for name, each in figures.items()}
    if isinstance(figures, list):
        return [plain(each) for each in figures]
    return figures.figure() if isinstance(figures, Estimate) else figures


def differences(figures: Figure, baseline: Figure) -> Figure:
    """Each estimate that both hold, less the baseline's."""
    found: Figure = {}
    for name, each in figures.items():
        other = baseline.get(name)
        if isinstance(each, Estimate) and isinstance(other, Estimate):
            found[name] = each - other
        elif isinstance(each, dict) and isinstance(other, dict) and (below := differences(each, other)):
            found[name] = below
    return found


class Bootstrap:
    """`groups[i]` is the group of image i; `draws[r, g]` is how often resample r takes group g."""

    def __init__(self, subjects: Array, seed: int) -> None:
        self.groups = subjects % MOST_GROUPS
        self.size = int(self.groups.max()) + 1
        self.draws = np.random.default_rng(seed).multinomial(self.size, [1 / self.size] * self.size, RESAMPLES) * 1.0

    def rate(self, images: Array, hits: Array) -> Estimate:
        """The mean of one value for each of these images."""
        good, total = (np.bincount(self.groups[images], weights, self.size) for weights in (hits, None))
        with np.errstate(invalid="ignore"):
            return Estimate(float(good.sum() / total.sum()), (self.draws @ good) / (self.draws @ total), len(images))

    def pair_weights(self, pairs: Array) -> Iterator[Array]:
        """How often each resample holds each pair: as often as its subject, or as the product of its two."""
        first, second = self.groups[pairs["probe"]], self.groups[pairs["reference"]]
        second[first == second] = self.size
        weights = pairs["weight"].copy()
        for draw in self.draws:
            yield weights * draw.take(first) * np.append(draw, 1).take(second)


def curve_of(pairs: Array) -> ErrorCurve:
    """The error curve of weighted pairs."""
    scores, steps = np.unique(np.append(pairs["distance"], np.inf), return_inverse=True)
    counts = np.bincount(2 * steps[:-1] + pairs["mated"], pairs["weight"], 2 * len(scores))
    return ErrorCurve.of_counts(scores[:-1], counts[1::2], counts[::2])


class Errors:
    """The error rates of weighted pairs, with intervals. It gives no rate that the pairs are too few to support."""

    def __init__(self, pairs: Array, bootstrap: Bootstrap) -> None:
        self.curve = curve_of(pairs)
        self.mated, self.non_mated = (round(pairs["weight"][pairs["mated"] == kind].sum()) for kind in (True, False))
        compared = self.non_mated * self.curve.fmr[-1]  # a pair that failed could not have matched falsely
        self.least_fmr = LEAST_ERRORS / max(compared, LEAST_ERRORS)
        self._resampled = list(self._resample(pairs, bootstrap))

    @staticmethod
    def _resample(pairs: Array, bootstrap: Bootstrap) -> Iterator[ErrorCurve | None]:
        """The curve bends only at mated scores, so the strangers between two of those share a step."""
        distances, mated = pairs["distance"], pairs["mated"]
        bends = np.unique(distances[mated & np.isfinite(distances)])
        never = 2 * len(bends) + 1
        steps = np.searchsorted(bends, distances, "left") + np.searchsorted(bends, distances, "right")
        used, steps = np.unique(np.append(np.where(np.isfinite(distances), steps, never), never), return_inverse=True)
        cells = 2 * steps[:-1] + mated
        for weights in bootstrap.pair_weights(pairs):
            counts = np.bincount(cells, weights, 2 * len(used))
            mates, strangers = counts[1::2], counts[::2]
            yield ErrorCurve.of_counts(used[:-1], mates, strangers) if mates.any() and strangers.any() else None

    def _estimate(self, rate: Callable[[ErrorCurve], float]) -> Estimate:
        resamples = np.array([rate(curve) if curve else np.nan for curve in self._resampled])
        return Estimate(rate(self.curve), resamples, self.mated)

    def eer(self) -> Estimate:
        return self._estimate(ErrorCurve.eer)

    def misses_at(self, false_rates: tuple[float, ...]) -> dict[str, Estimate | None]:
        """The share of mates missed at each rate of false matches."""
        return {f"{rate:g}": self._misses_at(rate) if rate >= self.least_fmr else None for rate in false_rates}

    def _misses_at(self, false_rate: float) -> Estimate:
        return self._estimate(lambda curve: curve.fnmr_at(false_rate))

    def trade_off(self) -> tuple[list[float], list[float]]:
        """Points to plot: the supported rates of false matches, and the misses at each."""
        grid = np.geomspace(self.least_fmr, 1, 80).tolist()
        return grid, [self.curve.fnmr_at(rate) for rate in grid]
