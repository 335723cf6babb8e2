"""The Fourier transform of a small image, for the package's own use. See csrc/eye/spectrum.pyx."""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

import math

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa
from fastiris.kernels.prepared import per_tier


def _real_pass(sources: Array, cycles: Array) -> tuple[Array, Array]:
    """The sources and the weights of real rows, for the sums of complex rows that are each turned back by `cycles`."""
    weights = np.exp(-2j * np.pi * cycles)
    both_parts = np.tile(np.hstack([sources, sources + len(sources)]), (2, 1))
    real_weights = np.block([[weights.real, -weights.imag], [weights.imag, weights.real]])
    return both_parts.astype(np.int32), real_weights.astype(np.float32)


@per_tier(maxsize=16)
def transform(points: int) -> isa.core.Transform:
    """Cooley and Tukey's transform with two factors. Its frequencies are in the order of `fftshift`.

    The first pass transforms each comb of evenly spaced points, and the second joins the combs.
    """
    combs = max(factor for factor in range(1, math.isqrt(points) + 1) if points % factor == 0)
    teeth = points // combs
    rows = np.arange(points)[:, None]

    comb, comb_frequency = np.divmod(rows, teeth)
    each_tooth = np.arange(teeth)
    first = _real_pass(comb + combs * each_tooth, comb_frequency * each_tooth / teeth)

    frequency = rows - points // 2
    each_comb = np.arange(combs)
    second = _real_pass(each_comb * teeth + frequency % teeth, frequency * each_comb / points)
    return isa.core.Transform(*first, *second)
