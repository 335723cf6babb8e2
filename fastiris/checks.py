"""Argument checks that the whole package shares."""

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastiris.errors import InputError

Array: TypeAlias = NDArray[Any]

LARGEST_VALUE = 1e15  # sums of squares of such values still fit a float32
LARGEST_WHOLE_NUMBER = 2**62  # where a caller names no limit; it leaves room in an int64


def real_array(value: ArrayLike, name: str, ndim: int | None = None) -> Array:
    """`value` as an array of real numbers, with `ndim` dimensions if that is given."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} has dtype {array.dtype}; expected real numbers")
    if ndim is not None and array.ndim != ndim:
        raise InputError(f"{name} has shape {array.shape}; expected {ndim} dimensions")
    return array


def finite_floats(value: ArrayLike, name: str, ndim: int) -> tuple[Array, float, float]:
    """`value` as aligned, contiguous float32, with its least and its greatest element."""
    array = real_array(value, name, ndim)
    low = float(array.min()) if array.size else 0.0
    high = float(array.max()) if array.size else 0.0
    if not -LARGEST_VALUE <= low <= high <= LARGEST_VALUE:
        raise InputError(f"{name} holds NaN, infinity or a value beyond ±{LARGEST_VALUE:g}; replace those values")
    floats = np.ascontiguousarray(array, np.float32)
    if not floats.flags.aligned:
        floats = floats.copy()
    return floats, low, high


def grey_levels(value: ArrayLike, name: str, ndim: int) -> Array:
    """`value` as contiguous uint8, provided that this changes no element."""
    array = real_array(value, name, ndim)
    if array.dtype != np.uint8 and array.size:
        fits_a_byte = 0 <= array.min() <= array.max() <= 255
        if not (fits_a_byte and np.all(array % 1 == 0)):
            raise InputError(f"{name} has dtype {array.dtype} and values that are not whole numbers from 0 to 255")
    return np.ascontiguousarray(array, np.uint8)


def whole_number(value: Any, name: str, least: int = 1, most: int = LARGEST_WHOLE_NUMBER) -> int:
    """`value` as an int within the limits."""
    if not hasattr(value, "__index__") or not least <= operator.index(value) <= most:
        limits = f"of at least {least}" if most == LARGEST_WHOLE_NUMBER else f"from {least} to {most}"
        raise InputError(f"{name} is {value!r}; expected a whole number {limits}")
    return operator.index(value)
