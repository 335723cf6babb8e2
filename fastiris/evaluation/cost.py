"""When does coarse classification pay? Qiu's equations 5 and 6."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fastiris.errors import InputError


@dataclass(frozen=True)
class CostModel:
    """The mean time of a search that stops at the mate, with and without categories.

    Parameters
    ----------
    t1, t2, t3 : float
        The times of feature extraction, coarse classification and one match, in any one unit.
    ccr : float
        The correct classification rate, from 0 to 1.
    n_categories : int
        The number of categories.
    shares : sequence of float, optional
        The measured sizes of the categories, as counts or shares, if they are not equal.

    Examples
    --------
    >>> paper = CostModel(45, 660, 1.1, 0.95, 5)
    >>> round(paper.break_even()), round(paper.saving(10_000), 2)
    (1579, 0.63)
    >>> round(paper.time_without(10_000)), round(paper.time_with(10_000))
    (5545, 2025)
    """

    t1: float
    t2: float
    t3: float
    ccr: float
    n_categories: int = 5
    shares: Sequence[float] | None = None

    def __post_init__(self) -> None:
        has_times = self.t1 >= 0 and self.t2 >= 0 and self.t3 > 0
        has_categories = 0 <= self.ccr <= 1 and self.n_categories >= 1
        if not (has_times and has_categories):
            raise InputError(f"{self}: expected times of at least 0, t3 above 0, a ccr from 0 to 1, and a category")
        if self.shares is None:
            return
        if not (len(self.shares) == self.n_categories and min(self.shares) >= 0 and sum(self.shares) > 0):
            raise InputError(f"shares is {self.shares}; expected {self.n_categories} sizes, one for each category")

    @property
    def penetration(self) -> float:
        """The share of the gallery that a search has to go through. A probe falls in a large category more often."""
        sizes = [1.0] * self.n_categories if self.shares is None else self.shares
        squared_sizes = sum(size**2 for size in sizes)
        when_classified_right = self.ccr * squared_sizes / sum(sizes) ** 2
        return float(when_classified_right + 1 - self.ccr)  # a probe in the wrong category goes through everything

    def time_without(self, n: float) -> float:
        """Equation 5: the time among `n` templates, without categories."""
        return self.t1 + 0.5 * n * self.t3

    def time_with(self, n: float) -> float:
        """Equation 6: the time among `n` templates, with categories."""
        return self.t1 + self.t2 + self.penetration * 0.5 * n * self.t3

    def break_even(self) -> float:
        """The gallery size above which classification saves time; infinite if it never does."""
        gain = 0.5 * self.t3 * (1 - self.penetration)
        return self.t2 / gain if gain > 1e-12 * self.t3 else math.inf

    def saving(self, n: float) -> float:
        """The share of the time that classification saves among `n` templates; negative below the break-even."""
        if not n > 0:
            raise InputError(f"n is {n}; expected a gallery size above 0")
        return 1 - self.time_with(n) / self.time_without(n)
