"""How far an eye is turned in the picture, in radians clockwise, from four numbers that each network gives.

The first two are cos 2θ and sin 2θ, for the line through the eye's corners. The other two are a vector whose part along
(cos θ, sin θ) is the log odds that the eye is turned by θ and not by θ + π. csrc/eye/geometry.pyx reads them.
"""

import math

LEAST_TILT = math.radians(23)  # matching searches smaller turns, and lids slant by almost that on upright heads
ON_ITS_SIDE_DEG = 25  # from a quarter turn


def wrapped(tilt: float) -> float:
    """The same tilt, from -π to π."""
    return math.remainder(tilt, math.tau)


def undone(tilt: float) -> float:
    """The tilt that is undone: all of it, or none of a small one."""
    return tilt if abs(tilt) > LEAST_TILT else 0.0


def other_tilts_deg(undone_deg: float) -> list[float]:
    """What an older release may have undone instead: nothing or, for an eye on its side, the opposite turn."""
    is_on_its_side = abs(abs(undone_deg) - 90) < ON_ITS_SIDE_DEG
    return [0.0, undone_deg - math.copysign(180, undone_deg)] if is_on_its_side else [0.0]
