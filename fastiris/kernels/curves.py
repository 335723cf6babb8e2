"""The kernels that find and fit curves, for the package's own use. See csrc/curves.pxi; arrays are float32."""

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa


def sum_curves(evidence: Array, shifts: Array, rows: int | None = None) -> Array:
    """The evidence along each curve of a family (int32 ``shifts[curve, column]``), placed at each of the first rows."""
    out = np.empty((len(shifts), rows or len(evidence)), np.float32)
    isa.core.sum_curves(evidence, shifts, out)
    return out


def trace_ring(evidence: Array, penalty: float) -> tuple[Array, Array]:
    """The row, and the evidence there, of the best closed path in each column."""
    position, strength = np.empty((2, evidence.shape[1]), np.float32)
    isa.core.trace_ring(evidence, penalty, position, strength)
    return position, strength


def robust_fit(basis: Array, values: Array, weights: Array, ridges: Array, tolerances: Array) -> tuple[Array, Array]:
    """The coefficients of up to 32 terms, and what is left of each point's weight once outliers are discounted."""
    coefficients, trust = np.empty(len(basis), np.float32), np.empty(len(values), np.float32)
    isa.core.robust_fit(basis, values, weights, ridges, tolerances, coefficients, trust)
    return coefficients, trust
