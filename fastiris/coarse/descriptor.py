"""The search descriptor: texton histograms of eight parts of the iris, whitened against within-eye variation.

See csrc/papers/histograms.pyx.
"""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

import numpy as np

from fastiris.checks import Array
from fastiris.eye.strip import STRIP_SHAPE, TEXTURE_LIMIT, Strip
from fastiris.kernels import isa
from fastiris.kernels.prepared import per_tier
from fastiris.kernels.texton_weights import labeller
from fastiris.threads import call_lapack

N_TEXTONS = 64
BANDS = 4  # along the radius
SIDES = 2  # the right and the left half
HISTOGRAM_SIZE = BANDS * SIDES * N_TEXTONS
DESCRIPTOR_SIZE = BANDS * N_TEXTONS
DESCRIPTOR_SCALE = 400  # a difference of root shares beyond 0.3 is all but unknown, and is cut to fit an int8
STEP = 2  # every fourth pixel loses a tenth of the mates on a difficult camera; every pixel gains nothing
COUNT_SCALE = 6  # a count is stored as 6·√count: its noise is then the same at every size, and 1,280 fits a byte
PRIOR_COUNT = 1  # in each bin, so that a hidden part looks ordinary rather than empty


def _first_bins() -> Array:
    """For each counted pixel of a strip, the first bin of the part that it lies in."""
    rows = STRIP_SHAPE[0] // STEP
    columns = STRIP_SHAPE[1] // STEP
    band = np.arange(rows) // (rows // BANDS)
    # Columns start at 3 o'clock, in the middle of the right half.
    side = (np.arange(columns) + columns // 4) // (columns // SIDES) % SIDES
    part = band[:, None] * SIDES + side
    return (part * N_TEXTONS).astype(np.int32)


FIRST_BINS = _first_bins()


@per_tier()
def stored_form() -> isa.core.StoredHistograms:
    """What stores counts, and derives all else from them."""
    return isa.core.StoredHistograms(COUNT_SCALE, PRIOR_COUNT, DESCRIPTOR_SCALE)


def texture_labeller(textons: Array) -> isa.core.TextonLabeller:
    """What finds the nearest of these textons in the texture of a strip."""
    return labeller(textons, -TEXTURE_LIMIT, TEXTURE_LIMIT)


def histograms(strip: Strip, textons: Array) -> Array:
    """The counts of each texton in four bands of the left and the right half, as 512 bytes."""
    counts = np.empty(HISTOGRAM_SIZE, np.int32)
    texture_labeller(textons).count(strip.texture, strip.mask, STEP, FIRST_BINS, counts)
    stored = np.empty(HISTOGRAM_SIZE, np.uint8)
    stored_form().store(counts, stored)
    return stored


def whole_histograms(stored: Array) -> Array:
    """Qiu's histograms of the whole iris, each summing to 1."""
    out = np.empty((len(stored), N_TEXTONS), np.float32)
    stored_form().whole_histograms(np.ascontiguousarray(stored), out)
    return out


def categories(stored: Array, centres: Array) -> Array:
    """The category, from 1, whose centre is nearest to each whole histogram."""
    out = np.empty(len(stored), np.int32)
    stored_form().categories(np.ascontiguousarray(stored), np.ascontiguousarray(centres), out)
    return out.astype(np.int64)


def root_shares(stored: Array) -> Array:
    """What is whitened: the square root of each texton's share of its part."""
    out = np.empty((len(stored), HISTOGRAM_SIZE), np.float32)
    stored_form().root_shares(np.ascontiguousarray(stored), out)
    return out


def side_differences(stored: Array) -> Array:
    """The int8 descriptors that take part in a distance: in each band, the right half's root shares less the left's.

    What a camera or its focus does to textons it does to both halves. So strangers' descriptors are unrelated on any
    camera, which whitened ones are not, and nothing here is fitted.
    """
    out = np.empty((len(stored), DESCRIPTOR_SIZE), np.int8)
    stored_form().side_differences(np.ascontiguousarray(stored), out)
    return out


def discriminants(features: Array, eyes: Array, size: int) -> Array:
    """Fisher's projection: the `size` directions along which eyes differ most, scaled to unit spread within an eye.

    The mean within-eye variance is added to every direction, since few eyes estimate it poorly.
    """
    centred = features.astype(np.float64) - features.mean(axis=0)
    sums = np.zeros((eyes.max() + 1, features.shape[1]))
    np.add.at(sums, eyes, centred)
    eye_means = sums / np.maximum(np.bincount(eyes), 1)[:, None]
    within_eye = centred - eye_means[eyes]
    variances, axes = call_lapack(np.linalg.eigh, within_eye.T @ within_eye / len(within_eye))
    whitening = axes / np.sqrt(variances + variances.mean() + 1e-12)

    whitened = centred @ whitening
    _, directions = call_lapack(np.linalg.eigh, whitened.T @ whitened)
    widest_first = directions[:, ::-1]
    return whitening @ widest_first[:, :size]
