import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fastiris.eye.banding import LOG, RULE
from fastiris.kernels import isa
from fastiris.kernels.spectrum import transform

pytestmark = pytest.mark.usefixtures("tier")


def square_sums(power, radius):
    side = 2 * radius + 1
    return side**2 * ndimage.uniform_filter(power, side, mode=("nearest", "wrap"))


def plain_slopes(logs):
    slopes = np.diff(logs, axis=1)[:-1] + 1j * np.diff(logs, axis=0)[:, :-1]
    return slopes / (abs(slopes) + RULE["edge"])


def prominence_and_power(logs):
    """Slow waves have no prominence."""
    power = abs(np.fft.fftshift(np.fft.fft2(plain_slopes(logs)))) ** 2
    around = (square_sums(power, 4) - square_sums(power, 1)) / (9**2 - 3**2)
    y, x = np.indices(power.shape)
    cycles = np.maximum(abs(y - len(power) // 2), abs(x - power.shape[1] // 2))
    return power / around * (cycles >= RULE["least_cycles"]), power


@given(seeds, st.integers(13, 70), st.integers(13, 70), st.sampled_from([0, 3, 30]))
def test_the_peak_is_the_most_powerful_of_the_waves_that_stand_out(rng, height, width, depth):
    y, x = np.indices((height + 1, width + 1))
    stripes = np.sin(y * rng.uniform(-3, 3) + x * rng.uniform(-3, 3))
    pixels = np.uint8(rng.normal(120, 4, y.shape) + depth * stripes)
    logs = LOG[pixels]
    prominence, power = prominence_and_power(logs.astype(float))
    transforms = transform(height), transform(width)

    for least_peak in (3, 0.99 * prominence.max(), 1.01 * prominence.max()):
        finder = isa.core.StripeFinder(LOG, {**RULE, "least_peak": least_peak})
        peak = finder.peak(logs, *transforms)
        standing_out = power[prominence > least_peak]
        assert (peak >= 0) == bool(len(standing_out)) == finder.is_striped(pixels, *transforms)
        if peak >= 0:
            assert power.flat[peak] == pytest.approx(standing_out.max(), rel=1e-3)

    parts = np.empty((2, height, width), np.float32)
    finder.saturated_slopes(logs, parts)
    np.testing.assert_allclose(parts[0] + 1j * parts[1], plain_slopes(logs), atol=1e-5)
