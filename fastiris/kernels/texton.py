"""Nearest textons, and the texton histogram of a strip."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, finite_floats, real_array
from fastiris.errors import InputError
from fastiris.kernels import isa
from fastiris.kernels.gabor import N_FILTERS, checked_pixels, gabor_filters, gabor_tiles
from fastiris.threads import parallel_spans

GROUP = 4  # textons that the kernel scores together
FINEST_STEPS = 200  # 16 bits are used only if the textons' spread covers this many steps of the rounding


@cache
def _gains() -> tuple[Array, float]:
    """Each filter's response to a constant 1, and the largest response to any pixels within ±1."""
    filters = gabor_filters()
    return np.array([kernel.sum() for kernel in filters]), max(float(np.abs(kernel).sum()) for kernel in filters)


def _checked_textons(textons: ArrayLike, size: int) -> Array:
    """The textons in float64, the last one repeated to fill its group: a repeat never wins a tie."""
    array = finite_floats(textons, "textons", 2)[0]
    if not array.size or array.shape[1] != size:
        raise InputError(f"textons has shape {array.shape}; expected at least one row of {size} values")
    return np.concatenate([array, *[array[-1:]] * (-len(array) % GROUP)], dtype=np.float64)


def _grouped(weights: Array, bias: Array) -> tuple[Array, Array]:
    return weights.reshape(-1, GROUP, weights.shape[1]).transpose(0, 2, 1).copy(), bias.reshape(-1, GROUP)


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
    origin = np.median(centres, axis=0).astype(np.float32)  # keeps a common offset from swamping the differences
    centres -= origin
    weights, bias = _grouped(centres.astype(np.float32), -_half_norms(centres).astype(np.float32))
    out = np.empty(len(rows), np.int32)
    parallel_spans(lambda span: isa.core.nearest_texton(rows[span], origin, weights, bias, out[span]), len(rows), 8192)
    return out.reshape(given.shape[:-1])


def texton_map(pixels: ArrayLike, textons: ArrayLike, *, step: int = 1) -> Array:
    """The nearest texton to the Gabor responses of every `step`-th pixel, without storing the responses.

    Distances use 16-bit arithmetic, scaled to the strip's contrast, wherever that is fine enough for these textons.
    """
    floats, low, high = checked_pixels(pixels)
    constant_gains, peak_gain = _gains()
    level = float(floats[::4].mean())
    bound = max(max(high - level, level - low) * peak_gain, 1e-20)
    centres = _checked_textons(textons, N_FILTERS) - level * constant_gains
    half_norms = _half_norms(centres)
    response_scale = 32000 / bound
    largest_score = max(float((bound * np.abs(centres).sum(axis=1) + half_norms).max()), 1e-30)
    texton_scale = min(32000 / max(float(np.abs(centres).max()), 1e-20), 2e9 / (response_scale * largest_score))
    spacing = float(np.sort(np.abs(centres[1:] - centres[:-1]).mean(axis=1))[len(centres) // 2 - 1])
    weights: Array
    bias: Array
    if isa.core.QUICK_16_BIT and spacing * min(response_scale, texton_scale) >= FINEST_STEPS:
        weights = np.rint(centres * texton_scale).astype(np.int16).view(np.int32)
        bias = np.rint(-half_norms * texton_scale * response_scale).astype(np.int32)
    else:
        weights, bias = centres.astype(np.float32), -half_norms.astype(np.float32)
    tiles, shape = gabor_tiles(floats, step, level)
    out = np.empty(shape, np.int32)
    isa.core.texton_map(tiles, *_grouped(weights, bias), response_scale, out)
    return out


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
    out = np.zeros((bands or 1, np.shape(textons)[0]), np.int64)
    isa.core.count_labels(labels, counted.view(np.uint8), out)
    return out if bands else out[0]
