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


def _first_centres(points: Array, k: int, distances_to: Callable[[Array], Array], rng: np.random.Generator) -> Array:
    """K-means++: each centre is a point, drawn with odds in proportion to its distance from the centres before it."""
    centres = np.empty((k, points.shape[1]), np.float32)
    odds = np.ones(len(points))
    for i in range(k):
        if not odds.any():
            raise InputError(f"the strips give only {i} different points for {k} clusters; give more varied strips")
        centres[i] = points[rng.choice(len(points), p=odds / odds.sum())]
        distances = distances_to(centres[i]).astype(np.float64)
        odds = distances if i == 0 else np.minimum(odds, distances)
    return centres


def _settled_centres(points: Array, centres: Array, nearest_centres: Callable[[Array], Array]) -> Array:
    """Lloyd's algorithm: move each centre to the mean of its points, until few points change their centre."""
    labels = np.full(len(points), -1)
    columns = np.ascontiguousarray(points.T, np.float64)
    for _ in range(MOST_ROUNDS):
        previous_labels = labels
        labels = nearest_centres(centres)
        sizes = np.bincount(labels, minlength=len(centres))
        sums = np.array([np.bincount(labels, weights=column, minlength=len(centres)) for column in columns]).T
        has_points = sizes > 0
        centres[has_points] = sums[has_points] / sizes[has_points, None]
        if np.mean(labels != previous_labels) < SETTLED_SHARE:
            break
    return centres


def learn_textons(vectors: Array, k: int, rng: np.random.Generator) -> Array:
    """The centres of the Gabor response vectors (Qiu's figure 3)."""
    if len(vectors) < k:
        raise InputError(f"{k} textons need at least as many valid pixels; the strips have {len(vectors)}")

    def distances_to(centre: Array) -> Array:
        return ((vectors - centre) ** 2).sum(axis=1)

    def nearest_centres(centres: Array) -> Array:
        return nearest_texton(vectors, centres)

    start = _first_centres(vectors, k, distances_to, rng)
    return _settled_centres(vectors, start, nearest_centres)


def nearest_category(histograms: Array, centres: Array) -> Array:
    """The category, from 1, whose centre is nearest by Qiu's equation 4."""
    return chi_square(centres, histograms).argmin(axis=0) + 1


def learn_categories(histograms: Array, k: int, rng: np.random.Generator) -> Array:
    """The centres of `k` categories of histograms (Qiu's section 3.3): the tightest of several starts."""
    if len(histograms) < k:
        raise InputError(f"{k} categories need at least {k} images; there are {len(histograms)}")

    def distances_to(centre: Array) -> Array:
        return chi_square([centre], histograms)[0]

    def nearest_centres(centres: Array) -> Array:
        return nearest_category(histograms, centres) - 1

    def total_distance(centres: Array) -> float:
        return float(chi_square(centres, histograms).min(axis=0).sum())

    tries = []
    for _ in range(CATEGORY_RESTARTS):
        start = _first_centres(histograms, k, distances_to, rng)
        tries.append(_settled_centres(histograms, start, nearest_centres))
    return min(tries, key=total_distance)
