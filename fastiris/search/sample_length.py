"""How much of the sieve's sample a probe uses. That changes the cost alone: each length has its own limit.

A longer sample takes longer to count, and leaves fewer strangers to compare in full. The unit of cost is the comparison
of one rotation of a pair.
"""

import math
from functools import lru_cache

from fastiris.kernels import sieve
from fastiris.kernels.hamming import Scoring

SCAN_COST = 0.25  # of each rotation in a full scan
COUNT_COST = 0.15  # of each rotation in the sieve, if a whole code of valid bits were its sample
FETCH_COST = 4.0  # of a row that survives; the probes of a pass share it
USUAL_VALID_SHARE = 0.6  # of a row's bits; a probe that has more shows that its camera gives more
SURVIVORS_VALID_SHARE = 0.85  # of that; rows with few valid bits survive most often
# Neighbouring bits are alike, the more so the more of an iris a sample takes. With so many valid bits, the surplus of
# real strangers has twice the variance of independent bits.
DOUBLING_BITS = 800
LEAST_STEPS = 2


def _surviving_share(scoring: Scoring, limit: float, steps: int, valid_share: float) -> float:
    """The share of strangers' rotations that survive, if this share of a pair's bits is valid."""
    least = sieve.least_surplus(scoring, limit, steps)
    valid = max(round(valid_share * (len(least) - 1)), 1)
    sigma = math.sqrt(valid * (1 + valid / DOUBLING_BITS))
    return math.erfc(least[valid] / sigma / math.sqrt(2)) / 2


@lru_cache(maxsize=1024)
def cheapest_steps(scoring: Scoring, limit: float, *, rotations: int, valid_share: float, probes: int) -> int | None:
    """The steps of the sample for one of some `probes`, of whose bits a share is valid. None if a full scan is less."""
    pair_valid_share = valid_share * SURVIVORS_VALID_SHARE * max(valid_share, USUAL_VALID_SHARE)
    costs: dict[int | None, float] = {None: SCAN_COST * rotations + FETCH_COST / probes}
    for steps in range(LEAST_STEPS, sieve.MOST_STEPS + 1):
        counting = COUNT_COST * rotations * valid_share * sieve.share_of_code(steps)
        survivors = rotations * _surviving_share(scoring, limit, steps, pair_valid_share)
        costs[steps] = counting + survivors + FETCH_COST * min(survivors, 1) / probes
    return min(costs, key=costs.__getitem__)
