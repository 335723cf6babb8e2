"""The second look, an elastic match of fastiris codes, for the package's own use. See csrc/matching/elastic.pyx."""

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
    """One value a pair in each field. The kernel fills a struct with the same fields, in the same order."""

    evidence: Array  # the best path's surplus of agreeing bits, in standard deviations of a stranger's
    inner_evidence: Array  # the same for the inner radii alone
    variance: Array  # of a stranger's surplus, per valid bit
    valid: Array  # the bits that are valid in both masks; fine ones count twice
    turn: Array  # in angles
    cosine: Array  # of the two descriptors
    shared_grain: Array  # how far both textures run the same way in the image


def second_look(
    record: Array, descriptor: Array, records: Array, descriptors: Array, chosen: Array, leeway: Leeway
) -> Findings:
    """Match one template elastically with the `chosen` rows, each of which is contiguous."""
    out = np.empty((len(chosen), len(Findings._fields)))
    rows = chosen.astype(np.int64, copy=False)
    isa.core.second_look(record, descriptor, records, descriptors, chosen=rows, leeway=leeway._asdict(), out=out)
    return Findings(*out.T)
