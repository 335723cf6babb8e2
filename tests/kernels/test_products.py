import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris import InputError
from fastiris.kernels.products import best_dot_products, float_product

pytestmark = pytest.mark.usefixtures("tier")


@given(seeds, st.integers(0, 8), st.integers(1, 100), st.integers(1, 210))
def test_float_product(rng, n, k, m):
    left, right = rng.normal(size=(n, k)), rng.normal(size=(k, m))
    np.testing.assert_allclose(float_product(left, right), left @ right, atol=1e-4)


@given(seeds, st.integers(0, 4), st.integers(0, 9), st.integers(1, 210), st.sampled_from([1, 2048]))
def test_best_dot_products(rng, m, n, size, largest):
    probes, records = (rng.integers(-largest, largest + 1, shape, np.int16) for shape in [(m, size), (n, 7, size)])
    products = np.einsum("md,nkd->mnk", probes, records, dtype=np.int64)
    best, which = best_dot_products(probes, records)
    assert np.array_equal(best, products.max(2)) and np.array_equal(which, products.argmax(2))


def test_sizes_that_differ_are_refused():
    with pytest.raises(InputError, match="3 and of 4"):
        float_product(np.ones((2, 3)), np.ones((4, 2)))
