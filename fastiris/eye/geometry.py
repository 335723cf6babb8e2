"""The shapes of an eye, in image pixels: x to the right, y down, pixel centres at whole numbers.

Angles run anticlockwise, as seen on a screen, from 3 o'clock.
"""

import cmath
import math
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

import numpy as np

from fastiris.checks import Array
from fastiris.kernels.imaging import Placement

HIGHEST_HARMONIC = 6
TERMS = 1 + 2 * HIGHEST_HARMONIC


@cache
def fourier_basis(n: int) -> Array:
    """The rows 1, cos θ, sin θ, cos 2θ, sin 2θ, ... at `n` evenly spaced angles."""
    angle = np.arange(n) * 2 * np.pi / n
    rows = [np.ones(n)]
    for harmonic in range(1, HIGHEST_HARMONIC + 1):
        rows += [np.cos(harmonic * angle), np.sin(harmonic * angle)]
    return np.array(rows, np.float32)


@cache
def _contour_basis(n: int) -> Array:
    """A row of ones, the Fourier basis times cos θ, and the same times sin θ."""
    basis = fourier_basis(n)
    return np.vstack([basis[:1], basis * basis[1], basis * basis[2]])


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

    @property
    def elongation(self) -> complex:
        """The squeeze that would explain all of the contour's ovalness, to first order."""
        cosine, sine = (*self.harmonics[2:], 0.0, 0.0)[:2]
        return self.squeeze + complex(cosine, -sine) / self.radius

    def contour(self, n: int = 512) -> Array:
        """The (2, n) x and y of the contour at `n` evenly spaced angles."""
        return contours([self], n)

    def adjusted(self, terms: list[float]) -> "Boundary":
        """With Fourier terms (1, cos θ, sin θ, ...) added to the radius. The first harmonic moves the centre."""
        pairs = zip_longest(terms, (0.0, *self.harmonics), fillvalue=0.0)
        growth, right, up, *finer = [added + own for added, own in pairs]
        shift = self.squeezed(complex(right, -up))
        radius = self.radius + growth + (right**2 + up**2) / (4 * self.radius)
        return Boundary(self.x + shift.real, self.y + shift.imag, radius, (0.0, 0.0, *finer), self.squeeze)

    def with_squeeze(self, squeeze: complex) -> "Boundary":
        """The same contour to first order, with so much of its ovalness put down to the camera."""
        radius = self.radius * (1 + abs(squeeze)) / (1 + abs(self.squeeze))
        own = (self.elongation - squeeze) * radius
        harmonics = (0.0, 0.0, own.real, -own.imag, *self.harmonics[4:])
        return Boundary(self.x, self.y, radius, harmonics, squeeze)

    def squeezed(self, z: complex) -> complex:
        """An offset as seen from the front, in the image."""
        return (z + self.squeeze * z.conjugate()) / (1 + abs(self.squeeze))

    def offset(self, other: "Boundary") -> float:
        """The distance between two centres."""
        return math.hypot(self.x - other.x, self.y - other.y)


def contours(boundaries: list[Boundary], n: int) -> Array:
    """The x and the y of each boundary at `n` evenly spaced angles, as rows."""
    rows = []
    for each in boundaries:
        terms = [each.radius, *each.harmonics]
        terms += [0.0] * (TERMS - len(terms))
        right = each.squeezed(1)
        up = each.squeezed(-1j)
        for centre, by_cosine, by_sine in ((each.x, right.real, up.real), (each.y, right.imag, up.imag)):
            cosine_terms = [by_cosine * term for term in terms]
            sine_terms = [by_sine * term for term in terms]
            rows.append([centre, *cosine_terms, *sine_terms])
    return np.array(rows, np.float32) @ _contour_basis(n)


def grid(x: float, y: float, step_px: float, shape: tuple[int, int], turn: float = 0.0) -> Placement:
    """The way from a picture to the image that it is cut from: around (x, y), turned clockwise by `turn` radians."""
    axis = cmath.rect(step_px, turn)
    rows, columns = shape
    diagonal = axis * complex(columns - 1, rows - 1)
    return Placement(axis, complex(x, y) - diagonal / 2)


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
