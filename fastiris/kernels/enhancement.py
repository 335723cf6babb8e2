"""Ma's enhancement, for the package's own use. See csrc/papers/enhancement.pyx."""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

import numpy as np
from PIL import Image

from fastiris.checks import Array
from fastiris.kernels import isa
from fastiris.kernels.prepared import per_tier

BLOCK_SIDE = 16  # of the background
REGION_SIDE = 32  # of the equalisation


def _bicubic(size: int) -> Array:
    """Pillow's bicubic expansion of the blocks along an axis, as a (size, blocks) matrix."""
    blocks = -(-size // BLOCK_SIDE)
    identity = Image.fromarray(np.eye(blocks, dtype=np.float32))
    return np.array(identity.resize((blocks, size), Image.Resampling.BICUBIC))


@per_tier(maxsize=16)
def enhancer(height: int, width: int) -> isa.core.Enhancer:
    """It subtracts the bicubic expansion of the blocks' means from pixels of this shape, and equalises each region."""
    return isa.core.Enhancer(_bicubic(height), _bicubic(width).T.copy(), BLOCK_SIDE, REGION_SIDE)
