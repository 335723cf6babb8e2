"""Find the eyelids: the parabolas that follow an edge, and part what looks like iris from what does not."""

import numpy as np

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary, Eyelid
from fastiris.eye.pyramid import Pyramid, saturated
from fastiris.kernels import curves, imaging

# An upright patch around the iris, in iris radii.
ROW_STEP = 0.025
ROWS = ((np.arange(112) - 55.5) * ROW_STEP).astype(np.float32)
COLUMNS = np.linspace(-1.15, 1.15, 64, dtype=np.float32)
DOWNWARDS = np.array([[0], [1]], np.float32).repeat(len(COLUMNS), 1)
FROM_CENTRE = np.hypot(ROWS[:, None], COLUMNS)
WITHIN_LIMBUS = FROM_CENTRE < 0.9
OFF_LIMBUS = np.clip(np.abs(FROM_CENTRE - 1) / 0.08, 0.3, 1)  # the limbus itself is no lid
SELDOM_HIDDEN = slice(48, 76)  # beside and just below the pupil
APEX_ROWS, REACHED_ROWS = 64, 88  # a lid's apex may just pass the centre; its ends may dip further

SHAPES = np.array([(slope, bend) for slope in np.arange(-7, 8) * 0.05 for bend in np.arange(11) * 0.05])
SHIFTS = np.rint(SHAPES @ [COLUMNS, COLUMNS**2] / ROW_STEP).astype(np.int32)
EDGE_SCALE = 0.12
FOREIGN_SPREADS = 3.0  # brightness this far from the iris's own is surely something else
FOREIGN_BIAS = 0.35  # hiding a pixel that is less foreign than this counts against a lid
REGION_WEIGHT = 0.08  # of a hidden pixel, against a pixel of edge


def find_eyelids(pyramid: Pyramid, pupil: Boundary, iris: Boundary) -> tuple[Eyelid, Eyelid]:
    """The upper and the lower lid. One that does not reach the iris lies somewhere beyond it."""
    start = np.empty((2, len(COLUMNS)), np.float32)
    start[0], start[1] = iris.x + iris.radius * COLUMNS, iris.y
    patch = pyramid.log(pyramid.sample(start, DOWNWARDS * iris.radius, ROWS, iris.radius / 35, matte=True))
    x, y, radius = (pupil.x - iris.x) / iris.radius, (pupil.y - iris.y) / iris.radius, pupil.radius / iris.radius
    off_pupil = (ROWS[:, None] - y) ** 2 + (COLUMNS - x) ** 2 > (radius + 0.075) ** 2
    ring = off_pupil & WITHIN_LIMBUS
    own = np.sort(patch[SELDOM_HIDDEN][ring[SELDOM_HIDDEN]] if ring[SELDOM_HIDDEN].any() else patch, axis=None)
    low, level, high = (float(own[len(own) * quarter // 4]) for quarter in (1, 2, 3))
    spread = (high - low) / 1.35 + 0.03
    foreign = (np.minimum(((patch - level) / (FOREIGN_SPREADS * spread)) ** 2, 1) - FOREIGN_BIAS) * ring
    edges = saturated(imaging.separable(patch, imaging.rise(1.2), imaging.gaussian(1.0), wrap=False), EDGE_SCALE)
    edges *= off_pupil * OFF_LIMBUS
    return _best_lid(iris, edges, foreign, 1), _best_lid(iris, edges[::-1], foreign[::-1], -1)


def _best_lid(iris: Boundary, edges: Array, foreign: Array, sign: int) -> Eyelid:
    """The lid that comes in from the first row; `sign` is 1 if that is the top. Its edge may rise or fall."""
    hidden = np.cumsum(foreign[:REACHED_ROWS] * REGION_WEIGHT, axis=0)
    along_edge = curves.sum_curves(np.ascontiguousarray(edges[:REACHED_ROWS]), SHIFTS, APEX_ROWS)
    curve, row = divmod(int((np.abs(along_edge) + curves.sum_curves(hidden, SHIFTS, APEX_ROWS)).argmax()), APEX_ROWS)
    slope, bend = SHAPES[curve].tolist()
    return Eyelid(iris.x, iris.y + sign * float(ROWS[row]) * iris.radius, sign * slope, sign * bend / iris.radius)
