import eye_twins
import numpy as np
import pytest
from generators import images, seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris import Boundary
from fastiris.eye.pyramid import Pyramid

pytestmark = pytest.mark.usefixtures("tier")


@given(seeds, st.integers(0, 12), st.sampled_from([1, 7, 128]))
def test_a_contour(rng, harmonics, n):
    squeeze = complex(*rng.uniform(-0.2, 0.2, 2))
    boundary = Boundary(*rng.uniform(20, 300, 3), harmonics=tuple(rng.normal(size=harmonics)), squeeze=squeeze)
    x, y = boundary.contour(n)
    np.testing.assert_allclose(x + 1j * y, eye_twins.contour(boundary, n), atol=1e-3)
    assert boundary.squeezed(3 - 2j) == pytest.approx(eye_twins.squeezed(squeeze, 3 - 2j))


def test_a_boundary_with_too_many_harmonics_is_refused():
    with pytest.raises(ValueError, match="at most 12 harmonics"):
        Boundary(0, 0, 9, harmonics=(0.1,) * 13).contour()


@given(seeds, images, st.sampled_from([0.3, 1.99, 2, 5, 1000]))
def test_a_view_of_the_pyramid(rng, image, step_px):
    centre = complex(*rng.uniform(0, 40, 2))
    expected = eye_twins.sample_level(image, eye_twins.grid(centre, step_px, (5, 9)), step_px)
    np.testing.assert_allclose(Pyramid(image).view(centre, step_px, (5, 9)), expected, atol=0.05)
