"""The search descriptor: texton histograms of eight parts of the iris, whitened against within-eye variation."""

import numpy as np

from fastiris.checks import Array
from fastiris.eye.strip import TEXTURE_LIMIT, Strip
from fastiris.kernels.texton import count_labels, label_pixels

N_TEXTONS = 64
BANDS, SIDES = 4, 2
HISTOGRAM_SIZE = BANDS * SIDES * N_TEXTONS
DESCRIPTOR_SIZE = BANDS * N_TEXTONS
DESCRIPTOR_SCALE = 400  # a difference of root shares beyond 0.3 is all but unknown, and is cut to fit an int8
STEP = 2  # every fourth pixel loses a tenth of the mates on a difficult camera; every pixel gains nothing
_BINS = (np.arange(40, dtype=np.int64)[:, None] // 10 * SIDES + (np.arange(256) + 64) // 128 % 2) * N_TEXTONS
COUNT_SCALE = 6  # a count is stored as 6·√count: its noise is then the same at every size, and 1,280 fits a byte
PRIOR_COUNT = 1.0  # in each bin, so that a hidden part looks ordinary rather than empty


def histograms(strip: Strip, textons: Array) -> Array:
    """The counts of each texton in four bands of the left and the right half, as 512 bytes."""
    labels = label_pixels(strip.texture, -TEXTURE_LIMIT, TEXTURE_LIMIT, textons, STEP)
    counts = count_labels(labels, strip.mask[::STEP, ::STEP], _BINS, HISTOGRAM_SIZE)
    return (COUNT_SCALE * np.sqrt(counts) + 0.5).astype(np.uint8)


def _counts(stored: Array) -> Array:
    return np.square(stored * np.float32(1 / COUNT_SCALE)).reshape(len(stored), BANDS * SIDES, N_TEXTONS)


def whole_histograms(stored: Array) -> Array:
    """Qiu's histograms of the whole iris, each summing to 1."""
    counts = _counts(stored).sum(1)
    return counts / np.maximum(counts.sum(1, keepdims=True), 1)


def root_shares(stored: Array) -> Array:
    """What is whitened: the square root of each texton's share of its part."""
    counts = _counts(stored) + PRIOR_COUNT
    return np.sqrt(counts / counts.sum(2, keepdims=True)).reshape(len(stored), HISTOGRAM_SIZE)


def side_differences(stored: Array) -> Array:
    """The int8 descriptors that take part in a distance: in each band, the right half's root shares less the left's.

    What a camera or its focus does to textons it does to both halves. So strangers' descriptors are unrelated on any
    camera, which whitened ones are not, and nothing here is fitted.
    """
    halves = root_shares(stored).reshape(len(stored), BANDS, SIDES, N_TEXTONS)
    differences = np.rint((halves[:, :, 0] - halves[:, :, 1]) * DESCRIPTOR_SCALE)
    return differences.clip(-127, 127).astype(np.int8).reshape(len(stored), DESCRIPTOR_SIZE)


def discriminants(features: Array, eyes: Array, size: int) -> Array:
    """Fisher's projection: the `size` directions along which eyes differ most, scaled to unit spread within an eye.

    The mean within-eye variance is added to every direction, since few eyes estimate it poorly.
    """
    centred = features.astype(np.float64) - features.mean(0)
    centres = np.zeros((eyes.max() + 1, features.shape[1]))
    np.add.at(centres, eyes, centred)
    within = centred - (centres / np.maximum(np.bincount(eyes), 1)[:, None])[eyes]
    spread, axes = np.linalg.eigh(within.T @ within / len(within))
    whitening = axes / np.sqrt(spread + spread.mean() + 1e-12)
    whitened = centred @ whitening
    return whitening @ np.linalg.eigh(whitened.T @ whitened)[1][:, ::-1][:, :size]
