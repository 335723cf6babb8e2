"""The shape of the eyelids. Lengths are in iris radii, from the centre of the iris."""

import numpy as np

from fastiris.checks import Array
from training.canvas import Dice


class Lids:
    """The two margins, as heights v at each u. They meet at the corners of the eye."""

    def __init__(self, dice: Dice, middle: float, closed: bool, from_below: bool) -> None:
        self.closed = closed
        self.retracted = not closed and not from_below and dice.chance(0.13)
        self.middle = middle + dice.around(0.25)
        self.half_width = dice.between(1.7, 2.7) + 0.2 * abs(self.middle)
        if closed:
            self._close(dice)
        elif from_below:
            self._open_from_below(dice)
        elif self.retracted:
            self._retract(dice)
        else:
            self._open(dice)
        self.skew = 0.0 if closed else dice.around(0.15)
        self.slant = dice.around(0.03)
        self.roundness = (2, 2) if closed else (dice.between(1.7, 2.5), dice.between(1.7, 2.8))
        plainly_open = not (closed or from_below or self.retracted)
        self.hooded = plainly_open and dice.chance(0.2)  # a fold of skin hangs over the margin
        self.hood_slant = dice.around(0.18)
        self.hood_bend = dice.between(0, 0.15)

    def _open(self, dice: Dice) -> None:
        self.above = dice.between(0.05, 0.6) if dice.chance(0.33) else dice.between(0.55, 1.2)
        self.below = dice.between(0.5, 1.25)
        self.corners = dice.between(0.05, 0.6) * min(self.below, 1)

    def _open_from_below(self, dice: Dice) -> None:
        """The lower lid is almost straight, and hides more of the iris than the upper one."""
        self.above = dice.between(0.6, 1.2)
        self.below = dice.between(0.3, 0.85)
        self.corners = self.below + dice.between(-0.25, 0.15)

    def _retract(self, dice: Dice) -> None:
        """One lid or both are clear of the iris."""
        self.above = dice.between(0.9, 2.2) if dice.chance(0.85) else dice.between(0.5, 0.9)
        self.below = dice.between(0.9, 2.2)
        self.corners = dice.between(0.05, 0.5)
        self.half_width += dice.between(0.3, 1.2)

    def _close(self, dice: Dice) -> None:
        self.below = dice.between(0.1, 0.9)
        gap = dice.between(0, 0.3) if dice.chance(0.3) else 0
        self.above = gap - self.below
        self.corners = self.below - dice.between(-0.2, 0.8)

    def across(self, u: Array) -> Array:
        """-1 at one corner and 1 at the other."""
        return (u - self.middle) / self.half_width

    def upper(self, u: Array) -> Array:
        across = self.across(u)
        arch = (1 - abs(across) ** self.roundness[0]) * (1 + self.skew * across.clip(-1, 1))
        margin = self.corners + self.slant * u - (self.above + self.corners) * arch
        if self.hooded:
            return np.maximum(margin, u * (self.hood_slant + u * self.hood_bend) - 0.85 * self.above)
        return margin

    def lower(self, u: Array) -> Array:
        arch = 1 - abs(self.across(u)) ** self.roundness[1]
        return self.corners + self.slant * u + (self.below - self.corners) * arch
