"""Did a pupil narrow as a living one does, and when did it begin?

A size is the logarithm of the pupil's width over the iris's, which does not change as a picture is waved or tilted.
Times are in seconds from the lamp's step. After a latency, a living pupil falls towards a new size:

    size(t) = level − depth · (1 − exp(−max(t − onset, 0) / time constant)) + drift + error of measurement

Every curve of a grid is fitted by generalised least squares, since the drift and the error last for many frames. The
curves that fit nearly as well as the best one are what may have happened.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary
from fastiris.threads import call_lapack

# Lids hide the top and the bottom of the limbus, so widths are taken in these directions from the line of the lids.
WIDTH_ANGLES = np.radians([-20, 0, 20])
CONTOUR_POINTS = 64

ONSETS_S = np.arange(-0.4, 0.9, 0.02)
JUMP_S = 0.01  # the time constant of one picture that is exchanged for another
MUSCLE_TIME_CONSTANTS_S = [0.15, 0.22, 0.33, 0.5, 0.75, 1.1]  # recorded pupils take 0.6 to 0.9
TIME_CONSTANTS_S = np.array([JUMP_S, *MUSCLE_TIME_CONSTANTS_S])

# Standard deviations of what the curve does not explain, and how long each lasts.
DRIFT = 0.012
DRIFT_S = 0.6
LEAST_SCATTER = 0.002
SCATTER_PER_FALL = 0.045  # no real pupil follows the formula exactly
LASTING_ERROR_S = 0.25  # it is as large as the scatter from frame to frame
UNKNOWN_LEVEL = 1.0

OUTLIER = 3.5  # times the scatter, from the neighbours' median
NEIGHBOURS = 7
LEAST_SIZES = 8
LEAST_NARROWING = 0.045  # an unlit pupil drifts by up to 0.04
# Differences of χ² between two curves.
LEAST_SIGNIFICANCE = 12.0  # from no narrowing at all
LEAST_LEAD = 2.0  # over a jump
EQUALLY_GOOD = 4.0
WORST_FIT = 1.8  # χ² for each size; a staircase of several pictures fits worse


class Response(NamedTuple):
    """A pupil's narrowing: the likeliest time of its onset, and the earliest and the latest that it can have had."""

    onset_s: float
    earliest_s: float
    latest_s: float


def _width(edge: Boundary, tilt: float) -> float:
    directions = np.column_stack([np.cos(WIDTH_ANGLES + tilt), np.sin(WIDTH_ANGLES + tilt)])
    return float(np.ptp(directions @ edge.contour(CONTOUR_POINTS), axis=1).mean())


def pupil_size(pupil: Boundary, iris: Boundary, tilt: float) -> float:
    """The size, for an eye whose lids are turned clockwise by `tilt` radians."""
    return math.log(_width(pupil, tilt) / _width(iris, tilt))


def _scatter(sizes: Array) -> float:
    """The standard deviation from frame to frame, by second differences, which a smooth curve leaves alone."""
    typical_bend = float(np.median(np.abs(np.diff(sizes, 2))))
    return max(typical_bend / (0.6745 * math.sqrt(6)), LEAST_SCATTER)


def _without_outliers(times_s: Array, sizes: Array) -> tuple[Array, Array]:
    """A blink gives wild sizes. A size on a steady slope is the median of its neighbours, and stays."""
    padded = np.pad(sizes, NEIGHBOURS // 2, mode="reflect")
    medians = np.median(sliding_window_view(padded, NEIGHBOURS), axis=1)
    is_kept = np.abs(sizes - medians) <= OUTLIER * _scatter(sizes)
    return times_s[is_kept], sizes[is_kept]


def _whitener(times_s: Array, sizes: Array) -> Array:
    """The matrix that turns all but the curve into independent errors with a variance of 1."""
    apart_s = np.abs(times_s - times_s[:, None])
    scatter = _scatter(sizes)
    covariance = np.eye(len(sizes)) * (scatter**2 + (SCATTER_PER_FALL * np.ptp(sizes)) ** 2)
    covariance += scatter**2 * np.exp(-apart_s / LASTING_ERROR_S)
    covariance += DRIFT**2 * (1 + apart_s / DRIFT_S) * np.exp(-apart_s / DRIFT_S)
    covariance += UNKNOWN_LEVEL**2
    lower = call_lapack(np.linalg.cholesky, covariance)
    return call_lapack(np.linalg.inv, lower)


def _fit(times_s: Array, sizes: Array) -> tuple[float, Array, Array]:
    """The χ² of no narrowing; and for each time constant and onset, the χ² and how far the curve has fallen by now."""
    whitener = _whitener(times_s, sizes)
    since_onset = np.maximum(times_s - ONSETS_S[:, None], 0)
    falls = 1 - np.exp(-since_onset / TIME_CONSTANTS_S[:, None, None])
    shapes = falls @ whitener.T
    target = whitener @ (sizes[0] - sizes)
    products = shapes @ target
    depths = np.maximum(products, 0) / ((shapes**2).sum(-1) + 1e-9)
    unexplained = float(target @ target)
    return unexplained, unexplained - depths * products, depths * falls[..., -1]


def response_in(times_s: Array, sizes: Array) -> Response | None:
    """The narrowing that the sizes show, or None unless it is deep, gradual and beyond doubt."""
    if len(sizes) < LEAST_SIZES:
        return None
    times_s, sizes = _without_outliers(times_s, sizes)
    if len(sizes) < LEAST_SIZES or np.ptp(sizes) < LEAST_NARROWING:
        return None
    misfit_of_none, misfits, narrowings = _fit(times_s, sizes)
    misfit_of_jump = misfits[0].min()
    of_muscles = misfits[1:]
    best = of_muscles.min()
    narrowing = narrowings[1:].flat[of_muscles.argmin()]
    variance = max(best / len(sizes), 1.0)  # the errors may be larger than they were taken to be

    is_deep = narrowing >= LEAST_NARROWING and misfit_of_none - best >= LEAST_SIGNIFICANCE * variance
    is_gradual = misfit_of_jump - best >= LEAST_LEAD * variance and variance <= WORST_FIT
    if not (is_deep and is_gradual):
        return None
    by_onset = of_muscles.min(0)
    onsets_s = ONSETS_S[by_onset - best <= EQUALLY_GOOD * variance]
    return Response(round(float(ONSETS_S[by_onset.argmin()]), 2), float(onsets_s[0]), float(onsets_s[-1]))
