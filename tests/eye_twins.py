"""Plain NumPy versions of the geometry and the sampling that all stages of an extraction share."""

import cmath
import math
from functools import cache

import numpy as np
from scipy import ndimage

from fastiris import synthetic
from fastiris.eye.networks import EXPOSURE
from fastiris.kernels.imaging import IN_PLACE


@cache
def drawn_eye(identity, **options):
    """Generated once for all tiers."""
    return synthetic.eye(identity, **options)


def sample(pixels, points, at=IN_PLACE):
    """The pixels, interpolated, at points x + iy of the image that they are placed in."""
    moved = at.axis * points + at.origin
    return ndimage.map_coordinates(pixels.astype(float), [moved.imag, moved.real], order=1, mode="nearest")


def halve(image):
    height = image.shape[0] // 2
    width = image.shape[1] // 2
    return (image[: 2 * height, : 2 * width].reshape(height, 2, width, 2).sum((1, 3)) + 2) // 4


def sample_level(image, points, spacing_px):
    """From the coarsest level of the pyramid whose pixels are no larger than `spacing_px`."""
    while spacing_px >= 2 and min(image.shape) >= 4:
        image = halve(image)
        points = (points - 0.5 - 0.5j) / 2
        spacing_px /= 2
    return sample(image, points)


def grid(centre, axis, shape):
    """The points of a picture around `centre`, in which `axis` is one step to the right."""
    y, x = np.indices(shape)
    return centre + axis * (x - (shape[1] - 1) / 2 + 1j * (y - (shape[0] - 1) / 2))


def standardise(view):
    logarithm = np.log(view + EXPOSURE["shadow_floor"] * (view.mean(dtype=float) + 1))
    return np.float32((logarithm - logarithm.mean()) / (logarithm.std() + EXPOSURE["least_spread"]))


def read_tilt(double_cos, double_sin, up_cos, up_sin):
    tilt = math.atan2(double_sin, double_cos) / 2
    return tilt, (complex(up_cos, up_sin) * cmath.rect(1, -tilt)).real


def squeezed(squeeze, z):
    return (z + squeeze * np.conjugate(z)) / (1 + abs(squeeze))


def contour(boundary, n):
    """As points x + iy."""
    angles = np.arange(n) * math.tau / n
    radii = np.full(n, float(boundary.radius))
    for number, term in enumerate(boundary.harmonics):
        wave = np.sin if number % 2 else np.cos
        radii += term * wave((number // 2 + 1) * angles)
    return complex(boundary.x, boundary.y) + squeezed(boundary.squeeze, radii * np.exp(-1j * angles))


def smoothed(plane, down, across, wrap):
    filtered = ndimage.correlate1d(plane, down, 0, float, "nearest")
    return ndimage.correlate1d(filtered, across, 1, mode="wrap" if wrap else "nearest")
