"""The second look, an elastic match of fastiris codes, for the package's own use. See csrc/matching/elastic.pyx."""

from typing import NamedTuple, TypedDict

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa


class Settings(TypedDict):
    """How sectors move and evidence is weighed. The unit is the standard deviation of a stranger's surplus."""

    slip_cost: float  # of a half step along the angle, from one sector to the next
    lift_cost: float  # of a step along the radius
    height_cost: float  # of each radius by which a sector is lifted
    squeeze_cost: float  # of following the course of a squeeze
    least_variance: float
    usual_variance: int  # an estimate starts from this variance, as if `usual_bits` had shown it
    usual_bits: int
    texton_weight: float  # of the descriptors' cosine
    usual_grain: float  # each unit of shared grain beyond it raises the variance by `grain_weight` times itself
    grain_weight: float
    most_grain_cost: float
    mates_inner_evidence: float  # for each root of the inner radii's valid bits
    inner_doubt: float  # they rule a match out if they are so much likelier for strangers, as the logarithm of a ratio
    enough_inner_evidence: float  # no more is needed, however many bits they have
    inner_leverage: float  # each unit of inner evidence beyond what is needed lets so much more of the whole count
    evidence_to_examine: float  # for the exact variance, the squeezes, the grain and the exact turn
    evidence_to_check_inner: float
    clear_inner_evidence: float  # so much needs no exact variance
    evidence_to_match: float
    phase_per_angle: float


class Findings(NamedTuple):
    """One value a pair in each field. The kernel fills a struct with the same fields, in the same order.

    A pair that is too weak to examine has a rough variance and a whole turn. What was not measured is 0.
    """

    evidence: Array  # all things considered
    code_evidence: Array  # the best path's surplus of agreeing bits, in standard deviations of a stranger's
    inner_evidence: Array  # the same for the inner half of the radii, matched on their own
    variance: Array  # of a stranger's surplus, per valid bit
    turn: Array  # in angles
    shared_grain: Array  # how far both textures run the same way in the image


def second_look(
    record: Array, descriptor: Array, records: Array, descriptors: Array, chosen: Array, settings: Settings
) -> Findings:
    """Match one template elastically with the `chosen` rows, each of which is contiguous."""
    out = np.empty((len(chosen), len(Findings._fields)))
    rows = chosen.astype(np.int64, copy=False)
    isa.core.second_look(record, descriptor, records, descriptors, chosen=rows, settings=settings, out=out)
    return Findings(*out.T)
