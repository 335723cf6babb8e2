"""Refuse, for schemes whose scores must stay as they are, the images under which strangers would pass their thresholds.

Our own score allows for blur and grain, and leaves out what the mask hides. Ma's and open-iris's hardly do.
"""

import numpy as np

from fastiris.codes.schemes import fastiris
from fastiris.eye.normalization import ALONG, Segmentation, rubber_sheet
from fastiris.eye.plausibility import refusal
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.strip import Strip

# The variance of our code against itself, raised by its grain, is about 9 for a sharp eye. From about twice that,
# open-iris's strangers match too often.
MOST_VARIANCE = 17.0
GRAIN_WEIGHT = 10.0
MOST_OVERLAID = 0.15  # of the iris's lower half between the lids, under glare or lashes; few real eyes have more
LOWER_HALF = np.s_[4:70, 256:]


def require_plain_view(strip: Strip, found: Segmentation | None) -> None:
    """Raise `NoIrisError` unless the iris is sharp, and nearly free of glare and lashes below the pupil."""
    itself = fastiris.against_itself(fastiris.encode(strip))
    variance = itself.variance.item() * (1 + GRAIN_WEIGHT * itself.shared_grain.item())
    if variance > MOST_VARIANCE:
        raise refusal("blurred", "it is too blurred or streaked for this scheme, whose score cannot allow for that")
    if found is None or found.image is None:
        return
    _, between_lids = rubber_sheet(Pyramid(found.image), found, ALONG)
    overlaid = between_lids & ~strip.mask
    if np.count_nonzero(overlaid[LOWER_HALF]) > MOST_OVERLAID * np.count_nonzero(between_lids[LOWER_HALF]):
        raise refusal("occluded", "glare or lashes cover too much of it for this scheme")
