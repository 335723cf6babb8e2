"""K-means, for Qiu's textons (Euclidean) and categories (chi-square)."""

from __future__ import annotations  # so that numpy.random loads only when it is used

from collections.abc import Callable

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.kernels import chi_square, nearest_texton

MOST_ROUNDS = 100
SETTLED_SHARE = 0.002  # stop when fewer points than this change their centre
CATEGORY_RESTARTS = 8


def _kmeans(
    points: Array,
    k: int,
    distance: Callable[[Array], Array],
    nearest: Callable[[Array], Array],
    rng: np.random.Generator,
) -> Array:
    """Lloyd's algorithm from a k-means++ start. `distance` is from all points to one centre."""
    centres, closest = np.empty((k, points.shape[1]), np.float32), np.ones(len(points))
    for i in range(k):
        if not closest.any():
            raise InputError(f"the strips give only {i} different points for {k} clusters; give more varied strips")
        centres[i] = points[rng.choice(len(points), p=closest / closest.sum())]
        closest = np.minimum(closest if i else np.inf, distance(centres[i]).astype(np.float64))
    labels, columns = np.full(len(points), -1), np.ascontiguousarray(points.T, np.float64)
    for _ in range(MOST_ROUNDS):
        before, labels = labels, nearest(centres)
        sizes = np.bincount(labels, minlength=k)
        sums = np.array([np.bincount(labels, column, k) for column in columns]).T
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
        if np.mean(labels != before) < SETTLED_SHARE:
            break
    return centres


def learn_textons(vectors: Array, k: int, rng: np.random.Generator) -> Array:
    """The centres of the Gabor response vectors (Qiu's figure 3)."""
    if len(vectors) < k:
        raise InputError(f"{k} textons need at least as many valid pixels; the strips have {len(vectors)}")
    return _kmeans(vectors, k, lambda c: ((vectors - c) ** 2).sum(1), lambda cs: nearest_texton(vectors, cs), rng)


def nearest_category(histograms: Array, centres: Array) -> Array:
    """The category, from 1, whose centre is nearest by Qiu's equation 4."""
    return chi_square(centres, histograms).argmin(0) + 1


def learn_categories(histograms: Array, k: int, rng: np.random.Generator) -> Array:
    """The centres of `k` categories of histograms (Qiu's section 3.3): the tightest of several starts."""
    if len(histograms) < k:
        raise InputError(f"{k} categories need at least {k} images; there are {len(histograms)}")
    tries = [
        _kmeans(
            histograms,
            k,
            lambda c: chi_square([c], histograms)[0],
            lambda cs: nearest_category(histograms, cs) - 1,
            rng,
        )
        for _ in range(CATEGORY_RESTARTS)
    ]
    return min(tries, key=lambda centres: float(chi_square(centres, histograms).min(0).sum()))
