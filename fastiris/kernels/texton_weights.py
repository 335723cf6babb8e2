"""Textons in the forms that csrc/papers/texton.pyx takes: grouped, and for 16 bits also projected and scaled."""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, finite_floats
from fastiris.errors import InputError
from fastiris.kernels import gabor, isa
from fastiris.kernels.gabor import N_FILTERS
from fastiris.kernels.prepared import per_tier
from fastiris.threads import call_lapack, prepared_once

_Key: TypeAlias = tuple[bytes, str, tuple[int, ...]]  # an array of textons, in a form that a cache can hold

GROUP = 4  # textons that the kernel scores together
# 16 bits are used only if the textons' spacing covers this many steps of the weights, and of the noisier responses.
LEAST_WEIGHT_STEPS = 200
LEAST_RESPONSE_STEPS = 600
# Learned textons lie in few dimensions. They are compared along this many axes if what that leaves out of a texton is
# under this share of the way to its nearest neighbour; it moves about one pixel in 1,000.
AXES = 16
MOST_LEFT_OUT = 0.015
# A score is a product plus a bias, and must fit an int32.
LARGEST_PRODUCT = 1.5e9
LARGEST_BIAS = 0.6e9
LARGEST_16_BIT_WEIGHT = 32000


def _checked_textons(textons: ArrayLike, size: int) -> Array:
    array = finite_floats(textons, "textons", 2)[0]
    if not array.size or array.shape[1] != size:
        raise InputError(f"textons has shape {array.shape}; expected at least one row of {size} values")
    return array.astype(np.float64)


def _grouped(values: Array) -> Array:
    """From [texton, ...] to [group, ..., member]. The last texton fills its group: a repeat never wins a tie."""
    repeats = np.repeat(values[-1:], -len(values) % GROUP, axis=0)
    filled = np.concatenate([values, repeats])
    return np.moveaxis(filled.reshape(-1, GROUP, *values.shape[1:]), 1, -1).copy()


def _half_norms(textons: Array) -> Array:
    return 0.5 * np.einsum("ij,ij->i", textons, textons)


@dataclass(frozen=True)
class _Dictionary:
    """Textons as a kernel wants them. A score is ``weights · terms / scale + bias + level * bias_per_level``."""

    weights: Array
    scale: float
    bias: Array
    bias_per_level: Array
    axes: Array | None  # with these, the weights apply to the terms' coordinates
    spacing: float  # the usual difference between two textons, in one component


def _middle(values: Array) -> Array:
    """The lower median along the first axis; `np.median` would cost a program's start several milliseconds."""
    return np.sort(values, axis=0)[(len(values) - 1) // 2]


def _for_terms(weights: Array) -> Array:
    """From rows of weights for the responses to those for the separable terms."""
    return (weights.reshape(-1, 8) @ gabor.TERMS_TO_RESPONSES).reshape(weights.shape)


def _peak_sums(weights: Array) -> Array:
    """For each row of weights, a bound on the weighted sum of the responses to samples within ±1."""
    _, largest_responses = gabor.term_gains()
    return np.abs(_for_terms(weights)) @ largest_responses


def _in_pairs(weights: Array) -> Array:
    """Grouped int16 weights, two components to an int32."""
    return _grouped(np.rint(weights).astype(np.int16, order="C").view(np.int32))


def _principal_axes(centres: Array) -> Array | None:
    """`AXES` orthonormal rows that hold the textons, if there are such, and enough textons for that to save work."""
    if not 2 * AXES <= len(centres) <= 256:
        return None
    variances, axes = call_lapack(np.linalg.eigh, centres.T @ centres / len(centres))
    half_norms = _half_norms(centres)
    squares = 2 * (half_norms[:, None] + half_norms - centres @ centres.T)
    to_neighbour = _middle(np.sort(squares, axis=1)[:, 1])
    return axes.T[-AXES:] if variances[:-AXES].sum() < MOST_LEFT_OUT**2 * to_neighbour else None


@prepared_once(maxsize=8)
def _dictionary(key: _Key, in_16_bits: bool) -> _Dictionary:
    data, dtype, shape = key
    textons = _checked_textons(np.frombuffer(data, dtype).reshape(shape), N_FILTERS)
    # An origin keeps a common offset from swamping the differences. Axes fit best through the mean; floats are also
    # for textons with an outlier.
    origin = textons.mean(0) if in_16_bits else _middle(textons)
    centres = textons - origin
    half_norms = _half_norms(centres)
    differences = np.abs(centres - np.roll(centres, 1, axis=0))
    spacing = float(_middle(differences.mean(axis=1)))
    weights = _for_terms(centres)
    scale = 1.0
    axes = _principal_axes(centres) if in_16_bits else None
    if axes is not None:
        coordinates = np.einsum("ij,kj->ik", centres, axes)  # unlike BLAS, einsum keeps equal textons equal
        centres = np.einsum("ik,kj->ij", coordinates, axes)
        # A coordinate is stored in the unit that just keeps it, and its axis's own elements, within 16 bits.
        units = np.maximum(_peak_sums(axes), 2.001 * np.abs(_for_terms(axes)).max(1))
        axes = _in_pairs(_for_terms(axes) / units[:, None] * 2**16)
        weights = coordinates * units
    if in_16_bits:
        largest_product = _peak_sums(centres).max() * gabor.LARGEST_16_BIT_SAMPLE * gabor.GAIN_OF_16_BIT_TAPS
        unit_for_products = float(largest_product / LARGEST_PRODUCT)
        unit_for_weights = float(np.abs(weights).max() / LARGEST_16_BIT_WEIGHT)
        scale = 1 / max(unit_for_products, unit_for_weights, 1e-20)
    responses_to_constant, _ = gabor.term_gains()
    return _Dictionary(
        weights=_in_pairs(weights * scale) if in_16_bits else _grouped(weights.astype(np.float32)),
        scale=scale,
        bias=_grouped(-half_norms - (centres * origin).sum(1)),
        bias_per_level=_grouped((_for_terms(centres) * responses_to_constant).sum(1)),
        axes=axes,
        spacing=spacing,
    )


def _labeller_in_16_bits(key: _Key, level: float, amplitude: float) -> isa.core.TextonLabeller | None:
    """For pixels within `amplitude` of `level`, or None if 16 bits are too coarse."""
    dictionary = _dictionary(key, True)
    bias = (dictionary.bias + level * dictionary.bias_per_level) * (dictionary.scale * gabor.GAIN_OF_16_BIT_TAPS)
    unit_for_samples = amplitude / gabor.LARGEST_16_BIT_SAMPLE
    unit_for_bias = float(np.abs(bias).max()) / LARGEST_BIAS
    gain = 1 / max(unit_for_samples, unit_for_bias, 1e-20)
    weight_steps = dictionary.spacing * dictionary.scale
    response_steps = dictionary.spacing * gain * gabor.GAIN_OF_16_BIT_TAPS
    if weight_steps < LEAST_WEIGHT_STEPS or response_steps < LEAST_RESPONSE_STEPS:
        return None
    bank = gabor.gabor_bank(level, gain)
    return isa.core.TextonLabeller(bank, dictionary.axes, dictionary.weights, bias=(bias * gain).astype(np.int32))


def _labeller_in_floats(key: _Key, level: float) -> isa.core.TextonLabeller:
    dictionary = _dictionary(key, False)
    bias = (dictionary.bias + level * dictionary.bias_per_level).astype(np.float32)
    bank = gabor.gabor_bank(level)
    return isa.core.TextonLabeller(bank, None, dictionary.weights.view(np.int32), bias=bias.view(np.int32))


@per_tier(maxsize=8)
def _labeller(key: _Key, low: float, high: float) -> isa.core.TextonLabeller:
    level = float(np.float32((low + high) / 2))
    amplitude = max(high - level, level - low)
    in_16_bits = _labeller_in_16_bits(key, level, amplitude) if isa.core.QUICK_16_BIT else None
    return in_16_bits or _labeller_in_floats(key, level)


def labeller(textons: Array, low: float, high: float) -> isa.core.TextonLabeller:
    """What finds the nearest of these textons, for contiguous float32 pixels that lie from `low` to `high`."""
    return _labeller((textons.tobytes(), textons.dtype.str, textons.shape), low, high)


def for_vectors(textons: ArrayLike, size: int) -> tuple[Array, Array, Array]:
    """The origin, weights and bias for float vectors of `size` values."""
    centres = _checked_textons(textons, size)
    origin = _middle(centres).astype(np.float32)  # keeps a common offset from swamping the differences
    centres -= origin
    return origin, _grouped(centres.astype(np.float32)), _grouped(-_half_norms(centres).astype(np.float32))
