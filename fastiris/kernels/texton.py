"""Nearest textons, and the texton histogram of a strip."""

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, finite_floats, real_array
from fastiris.errors import InputError
from fastiris.kernels import isa, texton_weights
from fastiris.kernels.gabor import checked_pixels, gabor_tiles
from fastiris.threads import parallel_spans

LEAST_SHARED_VECTORS = 8192  # fewer are not worth handing to another thread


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

    def fill(span: slice) -> None:
        isa.core.nearest_texton(rows[span], origin, weights, bias, out[span])

    parallel_spans(fill, len(rows), LEAST_SHARED_VECTORS)
    return out.reshape(given.shape[:-1])


def label_pixels(pixels: Array, low: float, high: float, textons: Array, step: int) -> Array:
    """`texton_map`, for the package's own contiguous float32 pixels, which are known to lie from `low` to `high`."""
    key = (textons.tobytes(), textons.dtype.str, textons.shape)
    level = float(np.float32((low + high) / 2))
    amplitude = max(high - level, level - low)
    scaled = texton_weights.for_16_bits(key, level, amplitude) if isa.core.QUICK_16_BIT else None
    if scaled is not None:
        tiles, shape = gabor_tiles(pixels, step, level, scaled.gain)
        out = np.empty(shape, np.int32)
        isa.core.texton_map_16(tiles, scaled.axes, scaled.weights, scaled.bias, out)
    else:
        weights, bias = texton_weights.for_floats(key, level)
        tiles, shape = gabor_tiles(pixels, step, level)
        out = np.empty(shape, np.int32)
        isa.core.texton_map_float(tiles, weights, bias, out)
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
    texton_count = np.shape(textons)[0]
    band_count = bands or 1
    band_of_row = np.arange(len(labels), dtype=np.int64) * band_count // len(labels)
    first_bins = np.broadcast_to(band_of_row[:, None] * texton_count, labels.shape)
    counts = count_labels(labels, counted, first_bins, band_count * texton_count)
    return counts.reshape(bands, texton_count) if bands else counts
