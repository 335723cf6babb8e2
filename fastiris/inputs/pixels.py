"""From any ordinary array of pixels to 8-bit grey."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, real_array
from fastiris.errors import InputError
from fastiris.kernels import imaging

MAX_PIXELS = 80_000_000
RED_PREFERENCE = 1.25  # melanin passes red best; the margin keeps near ties from flipping between captures
SURVEY_PIXELS = 40_000  # enough to compare the channels by
SMALLEST_SURVEY_SIDE = 16
DARK_SHARE = 0.3  # of a picture: where its iris is likely to be
HOT_SHARE = 0.005  # of the pixels: room for hot ones, a stuck column, or a row that holds the camera's counters


def check_size(height: int, width: int, name: str) -> None:
    """Refuse an image that is empty or past the limit."""
    if not 0 < height * width <= MAX_PIXELS:
        raise InputError(f"{name} has {width}×{height} pixels; expected 1 to {MAX_PIXELS:,}: crop it around the eye")


def lies_below(values: Array, limit: float) -> bool:
    """Whether all values but a few hot pixels are below `limit`."""
    return bool(np.count_nonzero(values >= limit) <= HOT_SHARE * values.size)


def _extremes(values: Array) -> tuple[float, float]:
    low = float(values.min())
    high = float(values.max())
    if not np.isfinite(high - low):
        raise InputError("the image holds NaN or infinity; replace those pixels")
    return low, high


def _spare_bits(values: Array, high: float) -> int:
    """By how much the smallest even bit depth that holds the values exceeds 8."""
    depth = max(2 * math.ceil(int(high).bit_length() / 2), 8)
    while depth > 8 and lies_below(values, 2 ** (depth - 2)):
        depth -= 2
    return depth - 8


def _eight_bits(values: Array) -> Array:
    """Scale by the smallest usual range that holds the values, so 10 or 12 bits stored in 16 keep their contrast."""
    if values.dtype == np.uint8:
        return values
    low, high = _extremes(values)
    if low < -0.25 * abs(high):  # signed or standardised, not just overshoot from resampling
        gain = 255 / max(high - low, 1e-300)
        return np.rint((values.astype(np.float64) - low) * gain).astype(np.uint8)
    if values.dtype.kind in "fb" and lies_below(values, 320):  # floats up to 1 or up to 255, with some overshoot
        white = 1 if lies_below(values, 2) else 255
        return np.rint(np.clip(values, 0, white).astype(np.float32) * (255 / white)).astype(np.uint8)
    return np.clip(values * 0.5 ** _spare_bits(values, high), 0, 255).astype(np.uint8)


def negative(values: Array) -> Array:
    """Deep pixels with black and white exchanged, within the range that they use."""
    if values.dtype.kind == "f":
        return 255 - _eight_bits(values)
    _, high = _extremes(values)
    black = (256 << _spare_bits(values, high)) - 1
    return np.maximum(black - values.astype(np.int64), 0)


def _clearest_channel(colour: Array) -> Array:
    """The channel with the most texture in the darker part of the picture, where an iris is."""
    channels = [np.ascontiguousarray(colour[..., i]) for i in range(3)]
    red, green, blue = channels
    is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
    if is_grey or min(red.shape) < SMALLEST_SURVEY_SIDE:
        return red
    small = [imaging.halve(channel) for channel in channels]
    while small[0].size > SURVEY_PIXELS and min(small[0].shape) >= SMALLEST_SURVEY_SIDE:
        small = [imaging.halve(channel) for channel in small]
    survey = np.array(small, np.int16)
    brightness = survey.sum(0)[2:, 2:]
    dark = brightness <= np.quantile(brightness, DARK_SHARE)
    steps = np.abs(survey[:, 2:, 2:] - survey[:, :-2, 2:]) + np.abs(survey[:, 2:, 2:] - survey[:, 2:, :-2])
    texture = np.log1p(steps[:, dark]).mean(1)  # a geometric mean, so that a few strong edges do not decide
    return channels[int(np.argmax(np.expm1(texture) * [RED_PREFERENCE, 1, 1]))]


def to_grey(pixels: ArrayLike) -> Array:
    """An (H, W) or (H, W, channels) array of any real dtype, as contiguous (H, W) uint8. Alpha is ignored."""
    array = real_array(pixels, "the image")
    if array.ndim != 2 and not (array.ndim == 3 and 1 <= array.shape[2] <= 4):
        raise InputError(f"the image has shape {array.shape}; expected (H, W), or (H, W, 1 to 4) with channels last")
    check_size(array.shape[0], array.shape[1], "the image")
    if array.ndim == 3 and array.shape[2] >= 3:
        return _clearest_channel(_eight_bits(array[..., :3]))
    return np.ascontiguousarray(_eight_bits(array if array.ndim == 2 else array[..., 0]))
