import numpy as np
import pytest
import twins
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris import kernels

pytestmark = pytest.mark.usefixtures("tier")


@given(seeds, st.integers(0, 40), st.integers(0, 150), st.integers(0, 67), st.sampled_from([1e-20, 1e-3, 1, 1e12]))
def test_chi_square(rng, n, m, bins, scale):
    a, b = (rng.poisson(1, (rows, bins)) * scale for rows in (n, m))
    np.testing.assert_allclose(kernels.chi_square(a, b), twins.chi_square(a, b), rtol=1e-5)
