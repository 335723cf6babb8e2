import numpy as np
import pytest
import twins
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris import kernels

pytestmark = pytest.mark.usefixtures("tier")


@given(seeds, st.integers(1, 9), st.integers(1, 256))
def test_box_dimension(rng, n, levels):
    blocks = rng.integers(256 - levels, 256, (n, 32, 32), np.uint8)
    blocks[:, :16, 16:] //= 3
    np.testing.assert_allclose(kernels.box_dimension(blocks), twins.box_dimension(blocks), atol=1e-12)


def test_box_dimension_of_a_plane_and_of_a_full_volume():
    chessboard = np.indices((32, 32)).sum(0) % 2 * 255
    np.testing.assert_allclose(kernels.box_dimension([np.zeros((32, 32)), chessboard]), [2, 3])


def test_no_blocks_have_no_dimensions():
    assert kernels.box_dimension(np.empty((0, 32, 32), np.uint8)).shape == (0,)
