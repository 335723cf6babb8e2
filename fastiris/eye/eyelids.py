"""The eyelids as parabolas, for callers who want curves rather than the network's map."""

import numpy as np

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary, Eyelid
from fastiris.kernels import imaging
from fastiris.kernels.imaging import Placed
from fastiris.threads import call_lapack

# An upright patch around the iris, in iris radii.
ROWS = np.linspace(-1.4, 1.4, 141, dtype=np.float32)
COLUMNS = np.linspace(-0.9, 0.9, 37, dtype=np.float32)


def fit_eyelids(iris: Boundary, cover: Placed) -> tuple[Eyelid, Eyelid] | None:
    """The upper and the lower lid. One that does not reach the iris lies somewhere beyond it."""
    start, downwards = np.zeros((2, 2, len(COLUMNS)), np.float32)
    start[0] = iris.x + iris.radius * COLUMNS
    start[1] = iris.y
    downwards[1] = iris.radius
    is_open = imaging.sample_rays(cover.pixels[0], start, downwards, ROWS, cover.at) > 128
    seen = is_open.any(0)
    if seen.sum() < 3:
        return None

    def through(heights: Array) -> Eyelid:
        bend, slope, height = call_lapack(np.polyfit, COLUMNS[seen], heights[seen], 2).tolist()
        return Eyelid(iris.x, iris.y + height * iris.radius, slope, bend / iris.radius)

    highest_open = ROWS[is_open.argmax(0)]
    lowest_open = ROWS[::-1][is_open[::-1].argmax(0)]
    return through(highest_open), through(lowest_open)
