"""The second look at fastiris codes, for the package's own use. See csrc/elastic.pxi."""

from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa


class Leeway(NamedTuple):
    """How freely the sectors move. Costs are in standard deviations of a stranger's surplus."""

    slip_cost: float
    lift_cost: float
    height_cost: float
    least_variance: float
    least_evidence: float
    inner_radii: int
    phase_per_angle: float


class Findings(NamedTuple):
    """One value a pair in each. Evidence is in standard deviations of a stranger's surplus, and `turn` in angles."""

    evidence: Array
    inner_evidence: Array
    variance: Array
    valid: Array
    turn: Array
    cosine: Array
    shared_grain: Array


def second_look(
    record: Array, descriptor: Array, records: Array, descriptors: Array, chosen: Array, leeway: Leeway
) -> Findings:
    """Match one template elastically with the `chosen` rows, each of which is contiguous."""
    out = np.empty((len(chosen), len(Findings._fields)))
    rows = chosen.astype(np.int64, copy=False)
    isa.core.second_look(record, descriptor, records, descriptors, rows, leeway._asdict(), out)
    return Findings(*out.T)
