"""Intervals from resampling subjects, since the images of one person are not independent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastiris.checks import Array
from fastiris.evaluation.metrics import ErrorCurve

RESAMPLES = 200
MOST_GROUPS = 256  # more subjects are resampled in this many groups, which bounds the memory
LEVELS = 8192  # distances from 0 to 1 are rounded up to this many steps
FMR_POINTS = (1e-2, 1e-3, 1e-4, 1e-5)

Figure = dict[str, Any]


class Bootstrap:
    """`groups[i]` is the group of image i; `draws[r, g]` is how often resample r takes group g."""

    def __init__(self, subjects: Array, seed: int) -> None:
        self.groups = subjects % MOST_GROUPS
        self.size = int(self.groups.max()) + 1
        self.draws = np.random.default_rng(seed).multinomial(self.size, [1 / self.size] * self.size, RESAMPLES) * 1.0

    def rate(self, images: Array, hits: Array) -> Figure:
        """The mean of one value for each of these images, with its 95% interval."""
        good, total = (np.bincount(self.groups[images], weights, self.size) for weights in (hits, None))
        sizes = self.draws @ total
        return interval(
            good.sum() / total.sum() if len(images) else None, (self.draws @ good)[sizes > 0] / sizes[sizes > 0]
        )


def interval(value: float | None, resampled: Any) -> Figure:
    """A figure and the middle 95% of its resamples."""
    if value is None or not len(resampled):
        return {"value": value, "low": None, "high": None}
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return {"value": float(value), "low": low, "high": high}


class ScoreCounts:
    """How many mated and non-mated pairs of each group fall on each step: all that error rates need, in fixed space."""

    def __init__(self, bootstrap: Bootstrap) -> None:
        self.bootstrap, self.counts = bootstrap, np.zeros((2, bootstrap.size, LEVELS + 1), np.uint32)

    def add(self, image: int, scores: Array, mated: Array) -> None:
        """Count pairs under the group of `image`. A score of 1 or more never matches."""
        steps = np.ceil(np.clip(scores, 0, 1) * LEVELS).astype(np.intp)
        for counts, chosen in zip(self.counts[:, self.bootstrap.groups[image]], (mated, ~mated), strict=True):
            counts += np.bincount(steps[chosen], minlength=LEVELS + 1).astype(np.uint32)

    def curve(self) -> ErrorCurve:
        return ErrorCurve.of_counts(np.arange(LEVELS) / LEVELS, *self.counts.sum(1))

    def summary(self) -> Figure | None:
        """The rates with their intervals, and the points to plot; None if a kind of pair is missing."""
        totals = self.counts.sum(1)
        if not totals.any(1).all():
            return None
        used = np.append(np.flatnonzero(totals[:, :-1].any(0)), LEVELS)
        resampled = self.bootstrap.draws @ self.counts[..., used]
        whole = self.curve()
        curves = [
            ErrorCurve.of_counts(used[:-1] / LEVELS, a, b)
            for a, b in zip(*resampled, strict=True)
            if a.any() and b.any()
        ]

        def figure(rate: Callable[[ErrorCurve], float]) -> Figure:
            return interval(rate(whole), [rate(curve) for curve in curves])

        grid = np.geomspace(max(1 / totals[1].sum(), 1e-7), 1, 60)
        return {
            "mated_pairs": int(totals[0].sum()),
            "non_mated_pairs": int(totals[1].sum()),
            "eer": figure(ErrorCurve.eer),
            "fnmr_at_fmr": {f"{fmr:g}": figure(lambda curve, fmr=fmr: curve.fnmr_at(fmr)) for fmr in FMR_POINTS},  # type: ignore[misc]
            "det": {"fmr": grid.tolist(), "fnmr": [whole.fnmr_at(fmr) for fmr in grid]},
            "distributions": dict(
                zip(("mated", "non_mated"), totals[:, :-1].reshape(2, 256, -1).sum(2).tolist(), strict=True)
            ),
        }
