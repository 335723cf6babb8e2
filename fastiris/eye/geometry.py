"""The shapes of an eye, in image pixels: x to the right, y down, pixel centres at whole numbers.

Angles run anticlockwise, as seen on a screen, from 3 o'clock. A boundary's arithmetic is in csrc/eye/geometry.pyx.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa

HIGHEST_HARMONIC = 6


@cache
def fourier_basis(n: int) -> Array:
    """The rows 1, cos θ, sin θ, cos 2θ, sin 2θ, ... at `n` evenly spaced angles."""
    angle = np.arange(n) * 2 * np.pi / n
    rows = [np.ones(n)]
    for harmonic in range(1, HIGHEST_HARMONIC + 1):
        rows += [np.cos(harmonic * angle), np.sin(harmonic * angle)]
    return np.array(rows, np.float32)


@dataclass(frozen=True)
class Boundary:
    """The edge of a pupil or an iris: a circle, how the true contour departs from it, and how the camera squeezed it.

    Parameters
    ----------
    x, y, radius : float
        In pixels. For an eye that is seen from the side, the radius is the longer one.
    harmonics : tuple of float
        The coefficients of cos θ, sin θ, cos 2θ, sin 2θ, ... that add to the radius at angle θ, as seen from the front.
    squeeze : complex
        Takes the point z = x + iy of that contour, from its centre, to (z + squeeze · z̄) / (1 + abs(squeeze)) in the
        image. It is negative for an eye that looks sideways, and positive for one that looks up or down.

    Examples
    --------
    >>> Boundary(100, 80, 30).contour(4).round().tolist()
    [[130.0, 100.0, 70.0, 100.0], [80.0, 50.0, 80.0, 110.0]]
    """

    x: float
    y: float
    radius: float
    harmonics: tuple[float, ...] = ()
    squeeze: complex = 0

    @property
    def aspect(self) -> float:
        """The short axis over the long one, as far as the squeeze goes: the cosine of the gaze's angle."""
        return (1 - abs(self.squeeze)) / (1 + abs(self.squeeze))

    def contour(self, n: int = 512) -> Array:
        """The (2, n) x and y of the contour at `n` evenly spaced angles."""
        out = np.empty((2, n), np.float32)
        isa.core.contour(self, fourier_basis(n), out)
        return out

    def squeezed(self, z: complex) -> complex:
        """An offset as seen from the front, in the image."""
        return isa.core.squeezed_offset(self.squeeze, z)

    def offset(self, other: "Boundary") -> float:
        """The distance between two centres."""
        return math.hypot(self.x - other.x, self.y - other.y)


@dataclass(frozen=True)
class Eyelid:
    """The margin of an eyelid: the parabola through (x, y) with this slope and curvature there."""

    x: float
    y: float
    slope: float
    bend: float

    def height(self, x: Array) -> Array:
        """The y of the margin at each x."""
        run = x - self.x
        return self.y + run * (self.slope + run * self.bend)
