"""The shapes of an eye, in image pixels: x to the right, y down, pixel centres at whole numbers.

Angles run anticlockwise, as seen on a screen, from 3 o'clock.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from fastiris.checks import Array

HIGHEST_HARMONIC = 6


@cache
def directions(n: int) -> Array:
    """The (2, n) unit vectors of `n` evenly spaced angles."""
    angle = np.arange(n) * 2 * np.pi / n
    return np.array([np.cos(angle), -np.sin(angle)], np.float32)


@cache
def fourier_basis(n: int) -> Array:
    """The rows 1, cos θ, sin θ, cos 2θ, sin 2θ, ... at `n` evenly spaced angles."""
    angle = np.arange(n) * 2 * np.pi / n
    waves = [wave(k * angle) for k in range(1, HIGHEST_HARMONIC + 1) for wave in (np.cos, np.sin)]
    return np.array([np.ones(n), *waves], np.float32)


@dataclass(frozen=True)
class Boundary:
    """The edge of a pupil or an iris: a circle, and how the true contour departs from it.

    `harmonics` are the coefficients of cos θ, sin θ, cos 2θ, sin 2θ, ... that add to the radius at angle θ.
    """

    x: float
    y: float
    radius: float
    harmonics: tuple[float, ...] = ()

    def radii(self, n: int) -> Array:
        """The distance from the centre to the contour at `n` evenly spaced angles."""
        return np.array((self.radius, *self.harmonics), np.float32) @ fourier_basis(n)[: 1 + len(self.harmonics)]

    def contour(self, n: int = 512) -> Array:
        """The (2, n) x and y of the contour at `n` evenly spaced angles."""
        return directions(n) * self.radii(n) + np.array(((self.x,), (self.y,)), np.float32)

    def circle(self) -> "Boundary":
        """The nearest circle: to first order, the first harmonic is a shift of the centre."""
        right, up = (*self.harmonics, 0.0, 0.0)[:2]
        return Boundary(self.x + right, self.y - up, self.radius + (right**2 + up**2) / (4 * self.radius))

    def centred(self) -> "Boundary":
        """The same contour, to first order, about the centre of its nearest circle."""
        return replace(self.circle(), harmonics=(0.0, 0.0, *self.harmonics[2:]))

    def adjusted(self, terms: Array) -> "Boundary":
        """This circle, with Fourier terms (1, cos θ, sin θ, ...) added to its radius as shares of it."""
        growth, *harmonics = (terms * self.radius).tolist()
        return Boundary(self.x, self.y, self.radius + growth, tuple(harmonics))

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
