"""The box-counting dimension of image blocks."""

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, grey_levels
from fastiris.errors import InputError
from fastiris.kernels import isa


def box_dimension(blocks: ArrayLike) -> Array:
    """The fractal dimension of each block, by Yu's equations 1 to 3, with boxes s×s×s for s = 2, 4, 8 and 16.

    Parameters
    ----------
    blocks : (n, 32, 32) uint8 array

    Returns
    -------
    (n,) float64 array

    Examples
    --------
    >>> box_dimension(np.full((1, 32, 32), 7, np.uint8)).tolist()
    [2.0]
    """
    # A strip's blocks take about a microsecond, so the usual argument goes straight to the kernel's own check.
    try:
        return isa.core.box_dimension(blocks, np.empty)
    except (TypeError, ValueError, BufferError):
        array = grey_levels(blocks, "blocks", 3)
    if array.shape[1:] != (32, 32):
        raise InputError(f"blocks has shape {array.shape}; expected (n, 32, 32)")
    return isa.core.box_dimension(array, np.empty)
