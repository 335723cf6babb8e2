import eye_twins
import numpy as np
import pytest

from fastiris.eye import enlargement
from fastiris.eye.enlargement import POINTS, WAVES
from fastiris.eye.pyramid import Pyramid

pytestmark = pytest.mark.usefixtures("tier")


def plain_peaks(image, iris, downwards, lines, width):
    span_px = enlargement.SPAN_RADII * iris.radius
    along = (np.arange(POINTS) + 0.5) / POINTS - 0.5
    aside = (np.arange(lines)[:, None] * 0.618 + 0.02 * np.sin(np.arange(lines)[:, None] ** 2)) % 1 - 0.5
    offsets = aside + 1j * along if downwards else along + 1j * aside
    profiles = eye_twins.sample_level(image, complex(iris.x, iris.y) + span_px * offsets, span_px / POINTS)
    tapered_slopes = np.diff(profiles) * np.cos(np.pi * along[1:])
    spectra = tapered_slopes @ np.exp(-2j * np.pi * np.outer(along[1:], np.arange(WAVES)))
    phases = spectra / (abs(spectra) + enlargement.FAINT * abs(spectra[:, 3:12]).mean() + 1e-3)
    agreement = phases.T @ phases / lines
    slower, faster = np.indices(agreement.shape)
    strengths = []
    for count in enlargement.COUNTS:
        is_mirrored = (slower + faster == count) & (slower < faster) & (faster - slower <= width * count)
        strengths.append(abs(agreement[is_mirrored].mean()))
    return np.convolve(strengths, enlargement.SURROUNDINGS, "valid")


@pytest.mark.parametrize(("downwards", "lines", "width"), [(False, 20, 0.35), (True, 80, 0.7), (False, 1, 0.7)])
def test_the_peaks_of_an_enlarged_eye(downwards, lines, width):
    eye = eye_twins.drawn_eye(1)
    image = eye.image[::4, ::4].repeat(4, 0).repeat(4, 1)
    peaks, highest = enlargement._peaks(Pyramid(image), eye.iris, downwards, lines, width)
    np.testing.assert_allclose(peaks, plain_peaks(image, eye.iris, downwards, lines, width), atol=2e-3)
    assert highest == peaks.max() > enlargement.SUSPICIOUS
