"""Long streaks in a strip's texture, for the package's own use. See csrc/eye/streaks.pyx."""

from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa


class StreakRule(NamedTuple):
    """A streak lies beyond ±`level`, within the rows, and has a bounding box whose diagonal passes `least_length`."""

    level: float
    least_length: int
    margin: int
    first_row: int
    last_row: int


def mask_streaks(texture: Array, mask: Array, rule: StreakRule) -> Array:
    """A copy of the bool mask without the streaks of the float32 texture, and a margin around them."""
    narrowed = mask.copy()
    isa.core.mask_streaks(texture, rule._asdict(), narrowed.view(np.uint8))
    return narrowed
