"""An image at every scale, so that each step can look at it with the detail it needs."""

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa

SMALLEST_SIDE_PX = 2  # to interpolate between


def square_around(image: Array, x: float, y: float, radius_px: float) -> Array:
    """As much of the square around a circle as lies in the image."""
    top = max(round(y - radius_px), 0)
    bottom = max(round(y + radius_px), 0)
    left = max(round(x - radius_px), 0)
    right = max(round(x + radius_px), 0)
    return image[top:bottom, left:right]


class Pyramid:
    """An image, and its compiled `levels`, each half the size of the last. Only one thread may use it at a time."""

    def __init__(self, image: Array) -> None:
        self.image = image
        self.levels = isa.core.Levels(np.ascontiguousarray(image))

    def view(self, centre: complex, step_px: float, shape: tuple[int, int]) -> Array:
        """An upright float32 picture around the point x + iy. Beyond the frame, its last pixels go on."""
        out = np.empty(shape, np.float32)
        self.levels.view(centre, step_px, out)
        return out
