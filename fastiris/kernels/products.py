"""Products of matrices that stay on the calling thread, for the package's own use."""

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.kernels import isa


def _require_same_size(size: int, other_size: int) -> None:
    if size != other_size or not size:
        raise InputError(f"vectors of {size} and of {other_size} values cannot be multiplied")


def float_product(left: Array, right: Array) -> Array:
    """``left @ right`` in float32."""
    _require_same_size(left.shape[1], len(right))
    out = np.zeros((len(left), right.shape[1]), np.float32)
    isa.core.float_product(np.ascontiguousarray(left, np.float32), np.ascontiguousarray(right, np.float32), out)
    return out


def best_dot_products(probes: Array, records: Array) -> tuple[Array, Array]:
    """Of (m, d) int16 probes with (n, k, d) records: the (m, n) largest of the k products, and the first such."""
    _require_same_size(probes.shape[1], records.shape[2])
    best = np.empty((len(probes), len(records)), np.int32)
    which = np.empty(best.shape, np.int64)
    isa.core.best_dot_products(probes, records, best, which)
    return best, which
