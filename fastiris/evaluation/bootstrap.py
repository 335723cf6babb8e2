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

Figure = dict[str, Any]  # a result as nested data, in the form that --json prints


def as_pairs(probes: Array, references: Array, distances: Array, mated: Array | bool) -> Array:
    """Rows of `PAIR`, each standing for itself."""
    pairs = np.empty(len(probes), PAIR)
    pairs["probe"] = probes
    pairs["reference"] = references
    pairs["distance"] = distances
    pairs["mated"] = mated
    pairs["weight"] = 1
    return pairs


@dataclass(frozen=True, eq=False)
class Estimate:
    """A rate over some `trials`, or a difference of rates, and its value in each resample; NaN where that has none."""

    value: float
    resamples: Array
    trials: int
    least_possible: float = 0.0

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resamples - other.resamples, self.trials, least_possible=-1.0)

    def figure(self) -> Figure:
        """The value and its 95% interval. Resamples hold no error that was not seen: the rule of three adds those."""
        known = np.append(self.resamples[~np.isnan(self.resamples)], self.value)
        low, high = np.quantile(known, [0.025, 0.975]).tolist()
        margin = LEAST_ERRORS / self.trials
        low = min(low, self.value - margin)
        high = max(high, self.value + margin)
        return {"value": self.value, "low": max(low, self.least_possible), "high": min(high, 1.0)}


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
        elif isinstance(each, dict) and isinstance(other, dict):
            nested = differences(each, other)
            if nested:
                found[name] = nested
    return found


class Bootstrap:
    """Resamples of the subjects, drawn once.

    `groups[i]` is the group of image i, and `draws[r, g]` is how often resample r takes group g.
    """

    def __init__(self, subjects: Array, seed: int) -> None:
        self.groups = subjects % MOST_GROUPS
        self.n_groups = int(self.groups.max()) + 1
        equal_odds = [1 / self.n_groups] * self.n_groups
        draws = np.random.default_rng(seed).multinomial(self.n_groups, equal_odds, size=RESAMPLES)
        self.draws = draws.astype(np.float64)

    def rate(self, images: Array, hits: Array) -> Estimate:
        """The mean of one value for each of these images."""
        groups = self.groups[images]
        group_hits = np.bincount(groups, weights=hits, minlength=self.n_groups)
        group_sizes = np.bincount(groups, minlength=self.n_groups)
        with np.errstate(invalid="ignore"):  # a resample may hold none of these images
            value = float(group_hits.sum() / group_sizes.sum())
            resamples = (self.draws @ group_hits) / (self.draws @ group_sizes)
        return Estimate(value, resamples, trials=len(images))

    def pair_weights(self, pairs: Array) -> Iterator[Array]:
        """How often each resample holds each pair: as often as its subject, or as the product of its two."""
        first = self.groups[pairs["probe"]]
        second = self.groups[pairs["reference"]]
        second[first == second] = self.n_groups  # an extra group, which every resample takes once
        weights = pairs["weight"].copy()
        for draw in self.draws:
            yield weights * draw.take(first) * np.append(draw, 1).take(second)


def curve_of(pairs: Array) -> ErrorCurve:
    """The error curve of weighted pairs."""
    scores, steps = np.unique(np.append(pairs["distance"], np.inf), return_inverse=True)
    counts = np.bincount(2 * steps[:-1] + pairs["mated"], weights=pairs["weight"], minlength=2 * len(scores))
    return ErrorCurve.of_counts(scores[:-1], mated=counts[1::2], non_mated=counts[::2])


class ErrorRates:
    """The error rates of weighted pairs, with intervals. It gives no rate that the pairs are too few to support."""

    def __init__(self, pairs: Array, bootstrap: Bootstrap) -> None:
        self.curve = curve_of(pairs)
        self.mated = round(pairs["weight"][pairs["mated"]].sum())
        self.non_mated = round(pairs["weight"][~pairs["mated"]].sum())
        compared = self.non_mated * self.curve.fmr[-1]  # a pair that failed could not have matched falsely
        self.least_fmr = LEAST_ERRORS / max(compared, LEAST_ERRORS)
        self._resampled = list(self._resample(pairs, bootstrap))

    @staticmethod
    def _resample(pairs: Array, bootstrap: Bootstrap) -> Iterator[ErrorCurve | None]:
        """The curve bends only at mated scores, so the strangers between two of those share a step."""
        distances = pairs["distance"]
        is_scored = np.isfinite(distances)
        bends = np.unique(distances[pairs["mated"] & is_scored])
        # Odd steps lie on a bend, and even ones between two. The last step holds the pairs that never match.
        steps = np.searchsorted(bends, distances, "left") + np.searchsorted(bends, distances, "right")
        last_step = 2 * len(bends) + 1
        steps[~is_scored] = last_step
        used_steps, steps = np.unique(np.append(steps, last_step), return_inverse=True)
        cells = 2 * steps[:-1] + pairs["mated"]  # two counts for each step: its strangers, and then its mates
        for weights in bootstrap.pair_weights(pairs):
            counts = np.bincount(cells, weights=weights, minlength=2 * len(used_steps))
            strangers = counts[::2]
            mates = counts[1::2]
            if mates.any() and strangers.any():
                yield ErrorCurve.of_counts(used_steps[:-1], mates, strangers)
            else:
                yield None

    def _estimate(self, rate: Callable[[ErrorCurve], float]) -> Estimate:
        resamples = np.array([rate(curve) if curve else np.nan for curve in self._resampled])
        return Estimate(rate(self.curve), resamples, self.mated)

    def eer(self) -> Estimate:
        """The equal error rate."""
        return self._estimate(ErrorCurve.eer)

    def misses_at(self, false_rates: tuple[float, ...]) -> dict[str, Estimate | None]:
        """The share of mates missed at each rate of false matches, or None where the pairs are too few."""
        return {f"{rate:g}": self._misses_at(rate) for rate in false_rates}

    def _misses_at(self, false_rate: float) -> Estimate | None:
        if false_rate < self.least_fmr:
            return None
        return self._estimate(lambda curve: curve.fnmr_at(false_rate))

    def trade_off(self) -> tuple[list[float], list[float]]:
        """Points to plot: the supported rates of false matches, and the misses at each."""
        grid = np.geomspace(self.least_fmr, 1, 80).tolist()
        return grid, [self.curve.fnmr_at(rate) for rate in grid]
