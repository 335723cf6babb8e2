"""The kernel that traces a closed edge, for the package's own use. See csrc/eye/curves.pyx.

Its arrays are float32.
"""

from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa
from fastiris.kernels.imaging import Placed


class EdgeStyle(NamedTuple):
    """How the evidence for an edge is weighed; csrc/eye/curves.pyx explains each field."""

    leeway: float
    least_step: float
    reversal: float
    knee: float
    step_penalty: float
    lash_weight: float
    glare_weight: float


class Fit(NamedTuple):
    """A robust fit of up to 32 rows of `basis`: for each round, a positive penalty on each term, and a tolerance."""

    basis: Array
    ridges: Array
    tolerances: Array


def trace_edge(
    image: Placed, maps: Placed, rays: Array, along: Array, taps: tuple[Array, Array], style: EdgeStyle, fit: Fit
) -> tuple[Array, tuple[float, float]]:
    """Follow the edge at which brightness changes along some rays, where the maps of opening, lashes and glare show it.

    `rays` has the x and y of the guess, then of the way outwards; `along` has at least 8 rows and the guess in the
    middle; `taps` filter along and across the rays. Returns the terms of the edge's departure from the guess, in rows;
    and its clarity from 0 to 1, and the share of its step that it climbs in a row.
    """
    terms = np.empty(fit.ridges.shape[1], np.float32)
    down, across = taps
    clarity_and_slope = isa.core.trace_edge(
        image=image.pixels,
        image_at=image.at.numbers(),
        maps=maps.pixels,
        maps_at=maps.at.numbers(),
        rays=rays,
        along=along,
        down=down,
        across=across,
        style=style._asdict(),
        basis=fit.basis,
        ridges=fit.ridges,
        tolerances=fit.tolerances,
        coefficients=terms,
    )
    return terms, clarity_and_slope
