import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fastiris.kernels.streaks import StreakRule, mask_streaks

pytestmark = pytest.mark.usefixtures("tier")


def plain_streaks(texture, rule):
    grid = texture * ((np.arange(len(texture)) >= rule.first_row) & (np.arange(len(texture)) <= rule.last_row))[:, None]
    streaks = np.zeros(texture.shape, bool)
    for sign in (1, -1):
        labels, _ = ndimage.label(sign * grid[::2, ::2] > rule.level, np.ones((3, 3)))
        for label, box in enumerate(ndimage.find_objects(labels), 1):
            if 2 * np.hypot(*(side.stop - side.start for side in box)) > rule.least_length:
                streaks[::2, ::2] |= labels == label
    return ndimage.maximum_filter(streaks, 2 * rule.margin + 1, mode="constant")


@given(seeds, st.integers(2, 30), st.integers(0, 3), st.integers(0, 50))
def test_the_kernel_equals_its_twin_wherever_the_seam_is(rng, length, margin, turn):
    texture = ndimage.gaussian_filter(rng.standard_normal((40, 100), np.float32), 2) * 8
    texture[:, -6:] = texture[:, :6] = 0
    mask, rule = rng.random(texture.shape) < 0.9, StreakRule(1.0, length, margin, 3, 33)
    found = mask_streaks(np.roll(texture, 2 * turn, 1), np.roll(mask, 2 * turn, 1), rule)
    assert np.array_equal(np.roll(found, -2 * turn, 1), mask & ~plain_streaks(texture, rule))
