"""Fit a contour to the rim of a dark disc, seen in a polar view whose rows are multiples of a guessed radius."""

import numpy as np

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary, fourier_basis
from fastiris.kernels import curves

STEP_PENALTY = 0.15  # in units of a full edge
KNEE = 0.5  # the first rise out of the dark counts most, so that lashes and shadows beside the pupil stay outside it


def ridges(*rounds: list[float]) -> Array:
    """For each round of a robust fit, from a penalty on each harmonic to one on each Fourier term."""
    return np.array([[1e-3, *np.repeat(penalties, 2)] for penalties in rounds], np.float32)


def shade(view: Array) -> Array:
    """Weigh a view that is 0 inside the disc and 1 around it."""
    view = np.minimum(np.maximum(view, 0), 1)
    return view * np.float32(1 + KNEE) / (view + np.float32(KNEE))


def fit_rim(
    guess: Boundary, rows: Array, evidence: Array, penalties: Array, tolerances: Array
) -> tuple[Boundary, Array]:
    """The contour through the evidence (1 for a full edge), and how well it lies on an edge at each angle."""
    position, strength = curves.trace_ring(evidence, STEP_PENALTY)
    departures = position * (rows[1] - rows[0]) + (rows[0] - 1)
    weights = np.minimum(np.maximum(strength, 0), 1) ** 2
    basis = fourier_basis(len(weights))[: penalties.shape[1]]
    terms, trust = curves.robust_fit(basis, departures, weights, penalties, tolerances)
    return guess.adjusted(terms), np.sqrt(trust)
