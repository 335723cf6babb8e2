"""Nearest textons, and the texton histogram of a strip."""

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, finite_floats, real_array
from fastiris.errors import InputError
from fastiris.kernels import isa, texton_weights
from fastiris.kernels.gabor import checked_pixels, gabor_tiles
from fastiris.threads import parallel_spans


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
    origin, weights, bias = texton_weights.for_vectors(textons, rows.shape[1])
    out = np.empty(len(rows), np.int32)
    parallel_spans(lambda span: isa.core.nearest_texton(rows[span], origin, weights, bias, out[span]), len(rows), 8192)
    return out.reshape(given.shape[:-1])


def label_pixels(pixels: Array, low: float, high: float, textons: Array, step: int) -> Array:
    """`texton_map`, for the package's own contiguous float32 pixels, which are known to lie from `low` to `high`."""
    key, level = (textons.tobytes(), textons.dtype.str, textons.shape), float(np.float32((low + high) / 2))
    if isa.core.QUICK_16_BIT and (scaled := texton_weights.for_16_bits(key, level, max(high - level, level - low))):
        gain, axes, weights, bias = scaled
        tiles, shape = gabor_tiles(pixels, step, level, gain)
        out = np.empty(shape, np.int32)
        isa.core.texton_map_16(tiles, axes, weights, bias, out)
    else:
        tiles, shape = gabor_tiles(pixels, step, level)
        out = np.empty(shape, np.int32)
        isa.core.texton_map_float(tiles, *texton_weights.for_floats(key, level), out)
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
    >>> from fastiris.kernels import gabor_responses
    >>> flat = gabor_responses(np.full((2, 3), 9))[0, 0]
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
    >>> from fastiris.kernels import gabor_responses
    >>> flat = gabor_responses(np.full((2, 3), 9))[0, 0]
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
