import math

import pytest

from fastiris import InputError
from fastiris.evaluation import CostModel


def test_the_cost_model():
    paper = CostModel(45, 660, 1.1, 0.95, 5)
    assert (round(paper.break_even()), round(paper.saving(10_000), 2)) == (1579, 0.63)
    assert paper.time_with(paper.break_even()) == pytest.approx(paper.time_without(paper.break_even()))
    assert CostModel(45, 660, 1.1, 1, 5, [14.3, 12.2, 30.5, 25.6, 17.4]).penetration == pytest.approx(0.224, abs=5e-4)
    assert CostModel(1, 1, 1, 0.9, 1).break_even() == math.inf
    with pytest.raises(InputError):
        CostModel(45, 660, 1.1, 95, 5)
