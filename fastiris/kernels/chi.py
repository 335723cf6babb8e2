"""Chi-square distances between histograms."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, finite_floats
from fastiris.errors import InputError
from fastiris.kernels import isa
from fastiris.threads import parallel_spans


def chi_square(a: ArrayLike, b: ArrayLike) -> Array:
    """Qiu's equation 4, Σ (a − b)² / (a + b) over the bins that are not empty in both, for all pairs of rows.

    Parameters
    ----------
    a : (n, d) array
    b : (m, d) array
        Counts or shares; none may be negative.

    Returns
    -------
    (n, m) float32 array

    Examples
    --------
    >>> chi_square([[1, 0, 3]], [[3, 0, 1], [1, 0, 3]]).tolist()
    [[2.0, 0.0]]
    """
    left, left_low, left_high = finite_floats(a, "a", 2)
    right, right_low, right_high = finite_floats(b, "b", 2)
    if left.shape[1] != right.shape[1]:
        raise InputError(f"a has {left.shape[1]} bins and b has {right.shape[1]}; expected the same number")
    if min(left_low, right_low) < 0:
        raise InputError("a histogram holds a negative value; expected counts or shares")
    if len(right) < min(len(left), 32):  # the kernel fills its vectors from the rows of b
        return np.ascontiguousarray(chi_square(right, left).T)
    out = np.empty((len(left), len(right)), np.float32)
    _, exponent = math.frexp(max(left_high, right_high))
    scale = 2.0 ** min(30 - exponent, 120)  # brings the largest count near 2³⁰, and is itself a float32
    least_shared_rows = 64 * (1 + 2**16 // (left.size + 1))  # fewer are not worth handing to another thread

    def fill(span: slice) -> None:
        isa.core.chi_square(left, right[span], scale, out[:, span])

    parallel_spans(fill, len(right), least_shared_rows)
    return out
