"""Nearest textons, and the texton histogram of a strip."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, finite_floats, real_array
from fastiris.errors import InputError
from fastiris.kernels import gabor, isa
from fastiris.kernels.gabor import N_FILTERS, checked_pixels, gabor_tiles
from fastiris.threads import parallel_spans

_Key: TypeAlias = tuple[bytes, str, tuple[int, ...]]  # an array of textons, in a form that a cache can hold

GROUP = 4  # textons that the kernel scores together
# 16 bits are used only if the textons' spacing covers this many steps of the weights, and of the noisier responses.
LEAST_WEIGHT_STEPS, LEAST_RESPONSE_STEPS = 200, 600
# Learned textons lie in few dimensions. They are compared along this many axes if what that leaves out of a texton is
# under this share of the way to its nearest neighbour; it moves about one pixel in 1,000.
AXES, MOST_LEFT_OUT = 16, 0.015
LARGEST_PRODUCT, LARGEST_BIAS = 1.5e9, 0.6e9  # together they fit an int32


def _checked_textons(textons: ArrayLike, size: int) -> Array:
    array = finite_floats(textons, "textons", 2)[0]
    if not array.size or array.shape[1] != size:
        raise InputError(f"textons has shape {array.shape}; expected at least one row of {size} values")
    return array.astype(np.float64)


def _grouped(values: Array) -> Array:
    """From [texton, ...] to [group, ..., member]. The last texton fills its group: a repeat never wins a tie."""
    filled = np.concatenate([values, *[values[-1:]] * (-len(values) % GROUP)])
    return np.moveaxis(filled.reshape(-1, GROUP, *values.shape[1:]), 1, -1).copy()


def _half_norms(textons: Array) -> Array:
    return 0.5 * np.einsum("ij,ij->i", textons, textons)


def nearest_texton(vectors: ArrayLike, textons: ArrayLike) -> Array:
    """The index of the nearest texton to each vector, by Euclidean distance in float32; the first of equals.

    Parameters
    ----------
    vectors : (..., d) array
    textons : (k, d) array

    Examples
    --------
    >>> nearest_texton([[0, 1], [9, 9]], [[10, 10], [0, 0]]).tolist()
    [1, 0]
    """
    given = real_array(vectors, "vectors")
    if given.ndim < 2 or not given.shape[-1]:
        raise InputError(f"vectors has shape {given.shape}; expected one vector in each row")
    rows = finite_floats(given.reshape(-1, given.shape[-1]), "vectors", 2)[0]
    centres = _checked_textons(textons, rows.shape[1])
    origin = _middle(centres).astype(np.float32)  # keeps a common offset from swamping the differences
    centres -= origin
    weights, bias = _grouped(centres.astype(np.float32)), _grouped(-_half_norms(centres).astype(np.float32))
    out = np.empty(len(rows), np.int32)
    parallel_spans(lambda span: isa.core.nearest_texton(rows[span], origin, weights, bias, out[span]), len(rows), 8192)
    return out.reshape(given.shape[:-1])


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
    return np.abs(_for_terms(weights)) @ gabor.term_gains()[1]


def _in_pairs(weights: Array) -> Array:
    return _grouped(np.rint(weights).astype(np.int16, order="C").view(np.int32))


def _principal_axes(centres: Array) -> Array | None:
    """`AXES` orthonormal rows that hold the textons, if there are such, and enough textons for that to save work."""
    if not 2 * AXES <= len(centres) <= 256:
        return None
    variances, axes = np.linalg.eigh(centres.T @ centres / len(centres))
    half_norms = _half_norms(centres)
    squares = 2 * (half_norms[:, None] + half_norms - centres @ centres.T)
    to_neighbour = _middle(np.sort(squares, axis=1)[:, 1])
    return axes.T[-AXES:] if variances[:-AXES].sum() < MOST_LEFT_OUT**2 * to_neighbour else None


@lru_cache(maxsize=8)
def _dictionary(key: _Key, in_16_bits: bool) -> _Dictionary:
    data, dtype, shape = key
    textons = _checked_textons(np.frombuffer(data, dtype).reshape(shape), N_FILTERS)
    # An origin keeps a common offset from swamping the differences. Axes fit best through the mean; floats are also
    # for textons with an outlier.
    origin = textons.mean(0) if in_16_bits else _middle(textons)
    centres = textons - origin
    half_norms, spacing = _half_norms(centres), float(_middle(np.abs(centres - np.roll(centres, 1, axis=0)).mean(1)))
    weights, scale = _for_terms(centres), 1.0
    axes = _principal_axes(centres) if in_16_bits else None
    if axes is not None:
        coordinates = np.einsum("ij,kj->ik", centres, axes)  # unlike BLAS, einsum keeps equal textons equal
        centres = np.einsum("ik,kj->ij", coordinates, axes)
        # A coordinate is stored in the unit that just keeps it, and its axis's own elements, within 16 bits.
        units = np.maximum(_peak_sums(axes), 2.001 * np.abs(_for_terms(axes)).max(1))
        axes, weights = _in_pairs(_for_terms(axes) / units[:, None] * 2**16), coordinates * units
    if in_16_bits:
        largest_product = _peak_sums(centres).max() * gabor.LARGEST_16_BIT_SAMPLE * gabor.GAIN_OF_16_BIT_TAPS
        scale = 1 / max(float(largest_product / LARGEST_PRODUCT), float(np.abs(weights).max() / 32000), 1e-20)
    return _Dictionary(
        weights=_in_pairs(weights * scale) if in_16_bits else _grouped(weights.astype(np.float32)),
        scale=scale,
        bias=_grouped(-half_norms - (centres * origin).sum(1)),
        bias_per_level=_grouped((_for_terms(centres) * gabor.term_gains()[0]).sum(1)),
        axes=axes,
        spacing=spacing,
    )


@lru_cache(maxsize=8)
def _scaled_to_16_bits(key: _Key, level: float, amplitude: float) -> tuple[_Dictionary, float, Array] | None:
    """The dictionary, gain and bias for pixels within `amplitude` of `level`, or None if 16 bits are too coarse."""
    dictionary = _dictionary(key, True)
    bias = (dictionary.bias + level * dictionary.bias_per_level) * (dictionary.scale * gabor.GAIN_OF_16_BIT_TAPS)
    gain = 1 / max(amplitude / gabor.LARGEST_16_BIT_SAMPLE, float(np.abs(bias).max()) / LARGEST_BIAS, 1e-20)
    if (
        dictionary.spacing * dictionary.scale < LEAST_WEIGHT_STEPS
        or dictionary.spacing * gain * gabor.GAIN_OF_16_BIT_TAPS < LEAST_RESPONSE_STEPS
    ):
        return None
    return dictionary, gain, (bias * gain).astype(np.int32)


def label_pixels(pixels: Array, low: float, high: float, textons: Array, step: int) -> Array:
    """`texton_map`, for the package's own contiguous float32 pixels, which are known to lie from `low` to `high`."""
    key, level = (textons.tobytes(), textons.dtype.str, textons.shape), float(np.float32((low + high) / 2))
    if isa.core.QUICK_16_BIT and (scaled := _scaled_to_16_bits(key, level, max(high - level, level - low))):
        dictionary, gain, bias = scaled
        tiles, shape = gabor_tiles(pixels, step, level, gain)
        out = np.empty(shape, np.int32)
        isa.core.texton_map_16(tiles, dictionary.axes, dictionary.weights, bias, out)
    else:
        dictionary, (tiles, shape) = _dictionary(key, False), gabor_tiles(pixels, step, level)
        out, bias = np.empty(shape, np.int32), dictionary.bias + level * dictionary.bias_per_level
        isa.core.texton_map_float(tiles, dictionary.weights, bias.astype(np.float32), out)
    return out


def count_labels(labels: Array, mask: Array, first_bins: Array, size: int) -> Array:
    """The package's own ``bincount((first_bins + labels)[mask])``, for int64 bins that all stay below `size`."""
    out = np.zeros(size, np.int64)
    isa.core.count_labels(labels, mask.view(np.uint8), first_bins, out)
    return out


def texton_map(pixels: ArrayLike, textons: ArrayLike, *, step: int = 1) -> Array:
    """The nearest texton to the Gabor responses of every `step`-th pixel, without storing the responses.

    It uses 16-bit arithmetic, scaled to the strip's contrast, wherever that is fine enough for these textons. At most
    one pixel in 200 then gets another texton, which is all but as near.

    Parameters
    ----------
    pixels : (H, W) array
    textons : (k, 40) array
    step : int
        Label only every `step`-th row and column.

    Returns
    -------
    int32 array

    Examples
    --------
    >>> flat = gabor.gabor_responses(np.full((2, 3), 9))[0, 0]
    >>> texton_map(np.full((2, 3), 9), [0 * flat, flat]).tolist()
    [[1, 1, 1], [1, 1, 1]]
    """
    return label_pixels(*checked_pixels(pixels), real_array(textons, "textons", 2), step)


def texton_histogram(
    pixels: ArrayLike, textons: ArrayLike, mask: ArrayLike | None = None, *, step: int = 1, bands: int | None = None
) -> Array:
    """Count the pixels of a strip that are nearest to each texton (Qiu's figure 4).

    Parameters
    ----------
    pixels : (H, W) array
    textons : (k, 40) array
    mask : (H, W) bool array, optional
        Only pixels that are True are counted.
    step : int
        Count only every `step`-th row and column.
    bands : int, optional
        Count separately in this many bands of rows.

    Returns
    -------
    (k,) or (bands, k) int64 array

    Examples
    --------
    >>> flat = gabor.gabor_responses(np.full((2, 3), 9))[0, 0]
    >>> texton_histogram(np.full((2, 3), 9), [0 * flat, flat]).tolist()
    [0, 6]
    """
    labels = texton_map(pixels, textons, step=step)
    if mask is None:
        counted = np.ones(labels.shape, np.bool_)
    else:
        counted = real_array(mask, "mask", 2)
        if counted.shape != np.shape(pixels):
            raise InputError(f"mask has shape {counted.shape}; expected that of the pixels, {np.shape(pixels)}")
        if counted.dtype != np.bool_:
            counted = finite_floats(counted, "mask", 2)[0] != 0
        counted = counted[::step, ::step]
    if bands is not None and not 1 <= bands <= len(labels):
        raise InputError(f"bands is {bands}; expected 1 to {len(labels)}")
    count, rows = np.shape(textons)[0], np.arange(len(labels), dtype=np.int64)[:, None]
    first_bins = np.broadcast_to(rows * (bands or 1) // len(labels) * count, labels.shape)
    counts = count_labels(labels, counted, first_bins, (bands or 1) * count)
    return counts.reshape(bands, count) if bands else counts
