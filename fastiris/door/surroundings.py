"""Is the face still there? A shut eye often passes for no eye, but the brow and the cheek around it stay."""

from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.door.looks import Look

NEAREST = 1.2  # iris radii from the eye's centre; nearer, the lid changes everything
FURTHEST = 3.0
LEAST_BLOCKS = 12
LEAST_CORRELATION = 0.75


class Surroundings(NamedTuple):
    """Which of a frame's blocks lie around an eye, and their greys. They are far too coarse to show a face."""

    where: Array
    greys: Array

    @classmethod
    def of(cls, look: Look) -> "Surroundings":
        iris = look.fitness.eyes[0].iris
        block_px = len(look.pixels) / max(len(look.blocks), 1)
        y, x = (np.indices(look.blocks.shape) + 0.5) * block_px
        radii = np.hypot(x - iris.x, y - iris.y) / iris.radius
        where = (radii > NEAREST) & (radii < FURTHEST)
        return cls(where, look.blocks[where])

    def remain_in(self, look: Look) -> bool:
        if look.blocks.shape != self.where.shape or len(self.greys) < LEAST_BLOCKS:
            return False
        before = self.greys - self.greys.mean()
        now = look.blocks[self.where] - look.blocks[self.where].mean()
        return bool(before @ now > LEAST_CORRELATION * np.linalg.norm(before) * np.linalg.norm(now))
