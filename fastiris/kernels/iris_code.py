"""The kernel of the fastiris scheme's encoder, for the package's own use. See csrc/matching/iris_code.pyx."""

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa


def iris_code(
    texture: Array,
    mask: Array,
    first_row: int,
    mask_down: Array,
    scales: list[tuple[Array, Array]],
    least_cover: float,
    fragile: float,
) -> Array:
    """The packed code and mask of a strip that is 512 wide, from filters of at most 65 taps."""
    out = np.empty((2, 128, 2 * len(scales), 2), np.uint8)  # [code or mask, angle, filter, byte]
    texture = np.ascontiguousarray(texture)
    is_iris = np.ascontiguousarray(mask).view(np.uint8)
    isa.core.iris_code(texture, is_iris, first_row, mask_down, scales, least_cover, fragile, out)
    return out.ravel()
