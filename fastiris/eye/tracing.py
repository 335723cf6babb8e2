"""Make the network's ellipses exact, by following each edge in the image itself. Lengths are in iris radii."""

import math
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary, contours, fourier_basis
from fastiris.eye.outline import Outline
from fastiris.eye.pyramid import Pyramid
from fastiris.kernels import curves, imaging
from fastiris.kernels.curves import EdgeStyle, Fit

ANGLES = 128
ROWS = np.arange(-16, 17, dtype=np.float32)  # of a polar view, from the guess
ALONG_THE_EDGE = imaging.gaussian(0.9)
WIDEST_FILTER = 5.0  # rows; in a small image the filter grows to span a pixel
RIGID = 2e4  # a penalty that no evidence outweighs
# How far off the ovalness of each edge may be: the pupil's by its pixels, the limbus's because lids hide half of it.
PUPIL_ERROR_PX = 0.8
LIMBUS_ERROR = 0.025


def _fit(*rounds: tuple[float, list[float]]) -> Fit:
    """Each round has a tolerance in rows, and penalties on the radius and on each harmonic."""
    ridges = np.array([np.repeat(penalties, 2)[1:] for _, penalties in rounds], np.float32)
    return Fit(fourier_basis(ANGLES), ridges, np.array([tolerance for tolerance, _ in rounds], np.float32))


class Search(NamedTuple):
    """How one of the two edges is looked for."""

    reach: float
    filter_rows: float
    style: EdgeStyle
    fit: Fit


OVAL = [0.2, 0.5, 8, RIGID, RIGID, RIGID, RIGID]
FREE = [0.2, 0.5, 3, 24, 40, 80, 120]
# A pupil may be lighter than the iris: a cataract, red-eye, or a lamp on the lens's axis. A sclera is never darker.
PUPIL = Search(
    reach=0.12,
    filter_rows=1.5,
    style=EdgeStyle(
        leeway=7, least_step=0.04, reversal=1.08, knee=0.5, step_penalty=0.15, lash_weight=2, glare_weight=3
    ),
    fit=_fit((5, OVAL), (4, OVAL), (2.7, FREE), (2.7, FREE)),  # outliers are gone before the contour can bend to them
)
LIMBUS = Search(
    reach=0.16,
    filter_rows=2.5,
    style=PUPIL.style._replace(reversal=math.inf, knee=0),
    fit=_fit(*[(tolerance, [0.5, 0.5, 8]) for tolerance in (6, 4, 4)]),
)


class Edge(NamedTuple):
    """A traced edge. `clarity` is from 0 to 1; `blur` is the σ of a Gaussian that would make a sharp step as steep."""

    boundary: Boundary
    clarity: float
    blur: float


def _trace(pyramid: Pyramid, guess: Boundary, found: Outline, search: Search) -> Edge:
    row_px = min(search.reach * found.iris.radius, guess.radius / 2) / float(ROWS[-1])
    rays: Array = contours([guess, Boundary(0, 0, row_px, squeeze=guess.squeeze)], ANGLES)
    filter_rows = max(search.filter_rows, min(round(1 / row_px, 1), WIDEST_FILTER))
    image = pyramid.level(row_px * search.filter_rows)
    taps = (imaging.rise(filter_rows), ALONG_THE_EDGE)
    terms, (clarity, slope) = curves.trace_edge(
        image, found.cover, rays, along=ROWS, taps=taps, style=search.style, fit=search.fit
    )
    blur = row_px / found.iris.radius / (math.sqrt(2 * math.pi) * max(slope, 1 / len(ROWS)))
    return Edge(guess.adjusted([term * row_px for term in terms.tolist()]), clarity, blur)


def _shared_ovalness(pupil: Boundary, limbus: Boundary) -> complex:
    """A mean of the two, each weighted by how well it is measured, and shrunk to 0 where it could be mere error."""
    pupil_weight = (pupil.radius / PUPIL_ERROR_PX) ** 2
    limbus_weight = LIMBUS_ERROR**-2
    mean = (pupil_weight * pupil.elongation + limbus_weight * limbus.elongation) / (pupil_weight + limbus_weight)
    significance = abs(mean) ** 2 * (pupil_weight + limbus_weight)
    return mean * significance**2 / (1 + significance**2)


def trace(pyramid: Pyramid, found: Outline) -> tuple[Edge, Edge]:
    """The pupil and the limbus. The ovalness that they share is put down to the gaze, or to the pixels' shape."""
    pupil = _trace(pyramid, found.pupil, found, PUPIL)
    limbus = _trace(pyramid, found.iris, found, LIMBUS)
    squeeze = _shared_ovalness(pupil.boundary, limbus.boundary)
    return (
        pupil._replace(boundary=pupil.boundary.with_squeeze(squeeze)),
        limbus._replace(boundary=limbus.boundary.with_squeeze(squeeze)),
    )
