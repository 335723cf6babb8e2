"""A quick look at a camera frame, to drop the hopeless ones for a small part of the cost of segmenting them."""

import numpy as np

from fastiris.checks import Array
from fastiris.eye.discs import candidates
from fastiris.eye.geometry import directions
from fastiris.eye.pyramid import SMALLEST_SIDE_PX, Pyramid, quantile
from fastiris.kernels import imaging

MOST_PIXELS = 100_000  # a larger frame is halved first, so a pupil must span about a twentieth of its width
LEAST_DISC_SCORE = 125  # of 240; real pupils score more, even under a heavy lid
ANGLES = 16
ROWS = np.linspace(0.55, 1.45, 31, dtype=np.float32)
LEAST_EDGE_SHARE = 0.38  # of the rise across all those rows, within a tenth of the radius


def screen(image: Array) -> str | None:
    """Why a frame is not worth extracting, "no_eye" or "blurred"; or None if it is."""
    while image.size > MOST_PIXELS and min(image.shape) >= 8 * SMALLEST_SIDE_PX:
        image = imaging.halve(image)
    if min(image.shape) < 4 * SMALLEST_SIDE_PX:
        return "no_eye"
    discs = candidates(Pyramid(image), 2, LEAST_DISC_SCORE)
    if not discs:
        return "no_eye"
    start = np.array([(disc.x, disc.y) for disc in discs], np.float32).T.repeat(ANGLES, 1)
    view = imaging.sample_rays(image, start, np.hstack([directions(ANGLES) * disc.radius for disc in discs]), ROWS)
    view = np.minimum.accumulate(view[::-1])
    shares = (view[:-3] - view[3:]).max(0) / (view[0] - view[-1] + 8)
    sharpest = max(quantile(each, 0.55) for each in shares.reshape(-1, ANGLES))
    return None if sharpest >= LEAST_EDGE_SHARE else "blurred"
