"""Peaks in the spectrum of a small image, for the package's own use."""

from functools import lru_cache

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa


@lru_cache(maxsize=8)
def _transform(n: int) -> Array:
    """The Fourier transform of n points as a real matrix; see csrc/eye/spectrum.pyx."""
    roots = np.exp(-2j * np.pi * np.arange(n) / n)
    frequencies = np.arange(n) - n // 2
    waves = roots[np.outer(frequencies, np.arange(n)) % n]
    return np.block([[waves.real, -waves.imag], [waves.imag, waves.real]]).astype(np.float32)


def spectral_prominence(image: Array, inner: int, outer: int) -> Array:
    """The power of each frequency of a complex image, as `fftshift` orders them, over the mean power around it.

    "Around" is between the squares with the radii `inner` and `outer`.
    """
    height, width = image.shape
    out = np.empty(image.shape, np.float32)
    parts = np.ascontiguousarray(image, np.complex64).view(np.float32).reshape(height, width, 2)
    isa.core.spectral_prominence(parts, _transform(height), _transform(width), inner, outer, out)
    return out
