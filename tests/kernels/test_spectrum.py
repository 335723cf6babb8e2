import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fastiris.kernels.spectrum import spectral_prominence

pytestmark = pytest.mark.usefixtures("tier")


@given(seeds, st.integers(1, 70), st.integers(1, 70))
def test_spectral_prominence(rng, height, width):
    image = rng.normal(size=(height, width)) + 1j * rng.normal(size=(height, width))
    power = np.abs(np.fft.fftshift(np.fft.fft2(image))) ** 2
    wide, narrow = (side**2 * ndimage.uniform_filter(power, side, mode=("nearest", "wrap")) for side in (9, 3))
    np.testing.assert_allclose(spectral_prominence(image, 1, 4), power / ((wide - narrow) / 72), rtol=1e-3, atol=1e-3)
