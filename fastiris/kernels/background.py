"""The background of Ma's enhancement, for the package's own use."""

from functools import lru_cache

import numpy as np
from PIL import Image

from fastiris.checks import Array
from fastiris.kernels import isa


@lru_cache(maxsize=16)
def _bicubic(size: int, side: int) -> tuple[Array, Array]:
    """Pillow's bicubic expansion of the blocks along an axis, as a (size, blocks) matrix and its transpose."""
    blocks = -(-size // side)
    identity = Image.fromarray(np.eye(blocks, dtype=np.float32))
    matrix = np.array(identity.resize((blocks, size), Image.Resampling.BICUBIC))
    return matrix, matrix.T.copy()


def subtract_background(pixels: Array, side: int) -> Array:
    """Contiguous uint8 pixels, less the bicubic expansion of the means of their side×side blocks, plus 128."""
    height, width = pixels.shape
    down, _ = _bicubic(height, side)
    _, across = _bicubic(width, side)
    out = np.empty_like(pixels)
    isa.core.subtract_background(pixels, side, down, across, out)
    return out
