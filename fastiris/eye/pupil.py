"""Trace the pupil: first the oval with the most complete edge, then a free-form contour near it."""

import math

import numpy as np

from fastiris.checks import Array
from fastiris.eye.discs import Disc
from fastiris.eye.geometry import Boundary, fourier_basis
from fastiris.eye.pyramid import Pyramid, saturated
from fastiris.eye.rim import fit_rim, ridges, shade
from fastiris.kernels import curves, imaging

OVAL_ANGLES = 64
OVAL_STEP = 0.025
OVAL_ROWS = (1 + OVAL_STEP * (np.arange(32) - 15.5)).astype(np.float32)
OVALS = 0.035 * np.array(  # Fourier terms: shifts of up to a quarter of the radius, round or squeezed four ways
    [
        (0, right, up, *squeeze)
        for right in range(-7, 8)
        for up in range(-7, 8)
        if math.hypot(right, up) < 7.4
        for squeeze in [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]
    ],
    np.float32,
)
OVAL_SHIFTS = np.rint(OVALS @ fourier_basis(OVAL_ANGLES)[:5] / OVAL_STEP).astype(np.int32)
OVAL_PRIOR = 1 - np.abs(OVALS[:, 3:]).sum(1, keepdims=True)

ANGLES = 128
ROWS = np.linspace(0.68, 1.32, 33, dtype=np.float32)
LEEWAY = 0.15  # an edge this far from the oval, in radii, counts half
RIGID = 2e4
RIDGES = ridges(  # a circle, an oval, then all six harmonics: outliers are gone before the contour can bend to them
    *[[0.2] + [RIGID] * 5] * 2, *[[0.2, 12] + [RIGID] * 4] * 2, *[[0.2, 4, 24, 40, 80, 120]] * 2
)
TOLERANCES = np.array([0.15, 0.1, 0.07, 0.06, 0.05, 0.05], np.float32)
SURELY_INSIDE = 14  # rows of either view
SHARP_RADIUS_PX = 33  # in a smaller pupil the edge is wider than the filter, which grows to match


def _edges(pyramid: Pyramid, disc: Disc, guess: Boundary, angles: int, rows: Array, sigma: float) -> Array:
    """How much brighter it gets outwards at each point of a polar view; nothing on or beside a glint."""
    span = max(disc.around - disc.dark, 1.0)
    view = (pyramid.polar(guess, angles, rows, guess.radius / 30) - disc.dark) / span
    view[:SURELY_INSIDE] = np.minimum.accumulate(view[SURELY_INSIDE - 1 :: -1])[::-1]
    glint = min(max(0.5 + 0.5 * (pyramid.white - disc.dark) / span, 1.25), 2.0)
    near_glint = imaging.separable((view > glint).astype(np.float32), imaging.gaussian(1.2), imaging.gaussian(0.4))
    rise = imaging.rise(round(sigma * min(max(SHARP_RADIUS_PX / guess.radius, 1), 4), 1))
    return imaging.separable(shade(view), rise, imaging.gaussian(0.7)) * (near_glint == 0)


def trace_pupil(pyramid: Pyramid, disc: Disc) -> tuple[Boundary, float]:
    """The pupil's contour, and how clear the edge is along its best half (a lid may hide the other), 0 to 1."""
    edges = saturated(_edges(pyramid, disc, disc.edge, OVAL_ANGLES, OVAL_ROWS, 1.1), 0.2)
    oval, row = divmod(int((curves.sum_curves(edges, OVAL_SHIFTS) * OVAL_PRIOR).argmax()), len(OVAL_ROWS))
    terms = OVALS[oval].copy()
    terms[0] = OVAL_ROWS[row] - 1
    guess = disc.edge.adjusted(terms).circle()
    astray = (ROWS[:, None] - 1 - terms[3:] @ fourier_basis(ANGLES)[3:5]) / LEEWAY
    edges = _edges(pyramid, disc, guess, ANGLES, ROWS, 1.5) * (1.3 / (1 + astray**2))
    contour, clarity = fit_rim(guess, ROWS, edges, RIDGES, TOLERANCES)
    running = np.cumsum(np.concatenate([clarity, clarity]))
    return contour.centred(), float((running[ANGLES // 2 :] - running[: -ANGLES // 2]).max()) / (ANGLES // 2)
