"""An eye image at every scale, so that each step can look at it with the detail it needs."""

import math

import numpy as np

from fastiris.checks import Array
from fastiris.errors import NoIrisError
from fastiris.eye.geometry import Boundary, directions
from fastiris.kernels import imaging

SMALLEST_SIDE_PX = 8
SURVEY_PIXELS = 24_000  # enough to find the darkest and the brightest part of a frame
SHADOW_FLOOR = 0.12  # added to brightness before its logarithm, as a share of the range, so that noise stays small


def _content(image: Array) -> tuple[slice, slice]:
    """The rows and columns inside any plain margin: its edge would pass for a limbus, and its black for a pupil's."""
    sides = image[0], image[-1], image[:, 0], image[:, -1]
    if not any(side[0] == side[-1] and (side == side[0]).all() for side in sides):
        return slice(0, None), slice(0, None)
    rows, columns = (np.flatnonzero(image.max(axis) != image.min(axis)) for axis in (1, 0))
    if min(len(rows), len(columns)) < 4 * SMALLEST_SIDE_PX:
        return slice(0, None), slice(0, None)
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


class Pyramid:
    """`plain[k]` is the image at 1/2^k of its size; `matte[k]` also has its glints removed, more so at each level.

    Plain margins are cut off: the levels start at the (x, y) `origin`. The methods take positions in the whole image.
    """

    def __init__(self, image: Array) -> None:
        if min(image.shape) < 4 * SMALLEST_SIDE_PX:
            raise NoIrisError(
                f"the image is only {image.shape[1]}×{image.shape[0]} pixels; an iris must be about 80 across",
                "too_small",
            )
        rows, columns = _content(image)
        image, self.origin = (
            np.ascontiguousarray(image[rows, columns]),
            np.array([[columns.start], [rows.start]], np.float32),
        )
        self.plain, self.matte = [image, imaging.halve(image)], [image]
        self.matte.append(imaging.despeckle(self.plain[1]))
        while min(self.plain[-1].shape) >= 2 * SMALLEST_SIDE_PX:
            self.plain.append(imaging.halve(self.plain[-1]))
            self.matte.append(imaging.despeckle(imaging.halve(self.matte[-1])))
        survey = next((level for level in self.matte if level.size <= SURVEY_PIXELS), self.matte[-1])
        self.black, self.white = float(survey.min()), float(survey.max())
        self.floor = SHADOW_FLOOR * max(self.white - self.black, 1.0)

    def holds(self, x: float) -> bool:
        """Whether the column x is in the frame."""
        return 0 <= x - self.origin.item(0) < self.plain[0].shape[1]

    def log(self, values: Array) -> Array:
        """Brightness on a scale where equal steps are equal ratios, whatever the camera's gain and black level."""
        return np.log(np.maximum(values - np.float32(self.black - self.floor), np.float32(self.floor)))

    def sample(self, start: Array, course: Array, along: Array, spacing_px: float, *, matte: bool = False) -> Array:
        """Sample along rays, from the coarsest level whose pixels are no larger than `spacing_px`."""
        level = min(max(math.floor(math.log2(spacing_px)), 0), len(self.plain) - 1)
        start = start - self.origin
        if level:
            start, course = (start + 0.5) * 0.5**level - 0.5, course * 0.5**level
        return imaging.sample_rays((self.matte if matte else self.plain)[level], start, course, along)

    def polar(self, around: Boundary, n: int, along: Array, spacing_px: float, *, matte: bool = False) -> Array:
        """Sample at `n` angles, and at the multiples `along` of the boundary's radius."""
        start = np.empty((2, n), np.float32)
        start[0], start[1] = around.x, around.y
        return self.sample(start, directions(n) * np.float32(around.radius), along, spacing_px, matte=matte)


def saturated(steps: Array, scale: float) -> Array:
    """Steps brought within ±1, so that a long faint edge outweighs a short strong one."""
    return steps / (np.abs(steps) + np.float32(scale))


def quantile(values: Array, share: float) -> float:
    """The value that `share` of the values lie below; several times quicker than NumPy's on small arrays."""
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])
