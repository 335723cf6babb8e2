"""Nearest textons, and the texton histogram of a strip."""

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, finite_floats, real_array
from fastiris.errors import InputError
from fastiris.kernels import isa, texton_weights
from fastiris.kernels.gabor import checked_pixels, filtered_shape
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
    floats, low, high = checked_pixels(pixels)
    labeller = texton_weights.labeller(real_array(textons, "textons", 2), low, high)
    out = np.empty(filtered_shape(floats, step), np.int32)
    labeller.label(floats, step, out)
    return out


def _counted_pixels(mask: ArrayLike | None, shape: tuple[int, ...]) -> Array:
    """A caller's mask as contiguous bools."""
    if mask is None:
        return np.ones(shape, np.bool_)
    counted = real_array(mask, "mask", 2)
    if counted.shape != shape:
        raise InputError(f"mask has shape {counted.shape}; expected that of the pixels, {shape}")
    if counted.dtype != np.bool_:
        counted = finite_floats(counted, "mask", 2)[0] != 0
    return np.ascontiguousarray(counted)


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
    floats, low, high = checked_pixels(pixels)
    centres = real_array(textons, "textons", 2)
    labeller = texton_weights.labeller(centres, low, high)
    counted = _counted_pixels(mask, floats.shape)
    rows, columns = filtered_shape(floats, step)
    if bands is not None and not 1 <= bands <= rows:
        raise InputError(f"bands is {bands}; expected 1 to {rows}")
    band_count = bands or 1
    band_of_row = np.arange(rows) * band_count // rows
    first_bins = (band_of_row * len(centres)).astype(np.int32).repeat(columns)
    counts = np.empty(band_count * len(centres), np.int32)
    labeller.count(floats, counted, step, first_bins, counts)
    return counts.astype(np.int64).reshape((bands, -1) if bands else -1)
