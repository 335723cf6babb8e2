"""How bright each tissue is, as a share of the camera's range."""

from training.canvas import Dice


class Shades:
    """In infrared the iris is nearly as pale as the sclera. In daylight it may be black."""

    def __init__(self, dice: Dice) -> None:
        self.daylight = dice.chance(0.48)
        self.overexposed = not self.daylight and dice.chance(0.2)
        if self.daylight:
            self._in_daylight(dice)
        elif self.overexposed:
            self._overexposed(dice)
        else:
            self._in_infrared(dice)
        self.hair = dice.scale(0.04, 0.45) * min(self.skin, 1, 3 * self.iris)
        if self.overexposed and dice.chance(0.5):
            self.hair = dice.between(0.4, 0.8)
        self.light_pupil = dice.chance(0.1) and self.iris < 0.7  # a cataract, red-eye, or a lamp on the lens's axis
        if self.light_pupil:
            self.pupil = min(self.iris * dice.scale(1.12, 2.5) + dice.at_times(dice.between(0, 0.5), 0.5), 1.1)

    def _in_daylight(self, dice: Dice) -> None:
        self.iris = dice.scale(0.05, 0.65)
        self.sclera = max(min(self.iris * dice.scale(1.5, 9), dice.between(0.7, 1.2)), 1.2 * self.iris)
        self.skin = self.sclera * (dice.scale(0.55, 1.3) if dice.chance(0.85) else dice.scale(0.2, 0.6))
        self.pupil = self.iris * (dice.between(0.4, 0.92) if dice.chance(0.55) else dice.between(0.05, 0.5))

    def _in_infrared(self, dice: Dice) -> None:
        self.iris = dice.between(0.18, 0.8)
        self.sclera = self.iris * (dice.scale(1.06, 1.35) if dice.chance(0.65) else dice.scale(1.3, 2.6))
        self.skin = self.sclera * dice.scale(0.72, 1.7)
        self.pupil = self.iris * (dice.between(0.3, 0.8) if dice.chance(0.2) else dice.between(0, 0.4))

    def _overexposed(self, dice: Dice) -> None:
        """All is nearly white but the pupil."""
        self.iris = dice.between(0.52, 0.88)
        self.sclera = dice.between(max(1.15 * self.iris, 0.75), 1.35)
        self.skin = dice.between(0.9, 1.5)
        self.pupil = dice.between(0.05, 0.4)
