"""Peaks in the spectrum of a small image, for the package's own use."""

from functools import lru_cache

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa


@lru_cache(maxsize=8)
def _transform(n: int) -> Array:
    roots = np.exp(-2j * np.pi * np.arange(n) / n)
    waves = roots[np.outer(np.arange(n) - n // 2, np.arange(n)) % n]
    return np.block([[waves.real, -waves.imag], [waves.imag, waves.real]]).astype(np.float32)


def spectral_prominence(image: Array, inner: int, outer: int) -> Array:
    """The power of each frequency of a complex image, as `fftshift` orders them, over the mean power around it.

    "Around" is between the squares with the radii `inner` and `outer`.
    """
    (height, width), out = image.shape, np.empty(image.shape, np.float32)
    parts = np.ascontiguousarray(image, np.complex64).view(np.float32).reshape(height, width, 2)
    isa.core.spectral_prominence(parts, _transform(height), _transform(width), inner, outer, out)
    return out
