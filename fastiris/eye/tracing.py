"""Make the network's ellipses exact, by following each edge in the image itself. See csrc/eye/tracing.pyx.

An edge is sought in a polar view, whose rows lie on either side of the guess.
"""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

import math
from typing import NamedTuple

import numpy as np

from fastiris.eye.geometry import Boundary, fourier_basis
from fastiris.eye.outline import Outline
from fastiris.eye.pyramid import Pyramid
from fastiris.kernels import imaging, isa
from fastiris.kernels.prepared import per_tier

ANGLES = 128
ALONG_THE_EDGE = imaging.gaussian(0.9)
# How far off the ovalness of each edge may be: the pupil's by its pixels, the limbus's because lids hide half of it.
PUPIL_ERROR_PX = 0.8
LIMBUS_ERROR = 0.025


class EdgeStyle(NamedTuple):
    """Where an edge is looked for, and how the evidence for it is weighed."""

    reach: float  # from the guess, in iris radii
    filter_rows: float  # the σ of the filter across the edge
    reversal: float  # where the inside is this many times as bright as the outside, the edge is sought in the negative
    knee: float  # if not 0, brightness is clipped to the two sides', and the first rise out of the dark counts most
    widest_filter: float = 5.0  # in a small image the filter grows to span a pixel, up to so many rows
    leeway: float = 7  # an edge this many rows from the guess counts half
    least_step: float = 0.04  # a smaller share of the brightness is no full edge
    step_penalty: float = 0.15  # for a path that moves to the next row
    lash_weight: float = 2  # these two say how fast lashes and glare hide an edge
    glare_weight: float = 3


class Round(NamedTuple):
    """One round of the robust fit of a contour."""

    tolerance: float  # a point that is so many rows from the contour has no say in the next round
    penalties: tuple[float, ...]  # on the radius, and on each harmonic


# A pupil may be lighter than the iris: a cataract, red-eye, or a lamp on the lens's axis. A sclera is never darker.
PUPIL = EdgeStyle(reach=0.12, filter_rows=1.5, reversal=1.08, knee=0.5)
LIMBUS = EdgeStyle(reach=0.16, filter_rows=2.5, reversal=math.inf, knee=0)

RIGID = 2e4  # a penalty that no evidence outweighs
OVAL = (0.2, 0.5, 8, RIGID, RIGID, RIGID, RIGID)
FREE = (0.2, 0.5, 3, 24, 40, 80, 120)
# Outliers are gone before the pupil's contour can bend to them.
PUPIL_FIT = (Round(5, OVAL), Round(4, OVAL), Round(2.7, FREE), Round(2.7, FREE))
LIMBUS_FIT = tuple(Round(tolerance, (0.5, 0.5, 8)) for tolerance in (6, 4, 4))


class Edge(NamedTuple):
    """A traced edge. `clarity` is from 0 to 1; `blur` is the σ of a Gaussian that would make a sharp step as steep."""

    boundary: Boundary
    clarity: float
    blur: float  # in iris radii


def _tracer(style: EdgeStyle, fit: tuple[Round, ...]) -> isa.core.EdgeTracer:
    ridges = [np.repeat(each.penalties, 2)[1:] for each in fit]  # a harmonic has a cosine and a sine
    return isa.core.EdgeTracer(
        style=style._asdict(),
        basis=fourier_basis(ANGLES),
        along_the_edge=ALONG_THE_EDGE,
        ridges=np.array(ridges, np.float32),
        tolerances=np.array([each.tolerance for each in fit], np.float32),
    )


@per_tier()
def _tracers() -> tuple[isa.core.EdgeTracer, isa.core.EdgeTracer]:
    return _tracer(PUPIL, PUPIL_FIT), _tracer(LIMBUS, LIMBUS_FIT)


def trace(pyramid: Pyramid, found: Outline) -> tuple[Edge, Edge]:
    """The pupil and the limbus. The ovalness that they share is put down to the gaze, or to the pixels' shape."""
    traced = isa.core.trace_edges(pyramid.levels, found, *_tracers(), PUPIL_ERROR_PX, LIMBUS_ERROR)
    pupil, limbus = [Edge(Boundary(*fields), clarity, blur) for fields, clarity, blur in traced]
    return pupil, limbus
