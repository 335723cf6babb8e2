import numpy as np
import pytest
from generators import seeds, textured
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fastiris import Strip
from fastiris.codes.schemes import fastiris as scheme
from fastiris.kernels import imaging

pytestmark = pytest.mark.usefixtures("tier")


def filtered(values, down, across):
    rows = ndimage.correlate1d(values.astype(float), down, axis=0, mode="nearest")[scheme.FIRST_ROW :: 4][:16]
    return ndimage.correlate1d(rows, across, axis=1, mode="wrap")[:, ::4].T


def twin(strip):
    """The code and the mask, as [angle, filter, radius]."""
    code, mask = [], []
    for down, (*parts, core) in scheme.filters():
        covered = filtered(strip.mask, imaging.gaussian(scheme.RADIAL_SIGMA_PX), core) > scheme.LEAST_COVER
        for part in parts:
            responses = filtered(strip.texture, down, part)
            sizes = np.abs(responses) * covered
            code.append(responses > 0)
            mask.append(sizes > scheme.FRAGILE * sizes.sum() / (covered.sum() + 1) + 1e-6)
    return np.stack(code, 1), np.stack(mask, 1)


@given(seeds, st.sampled_from([0, 60, 110, 256]))
def test_the_code_of_a_strip(rng, hidden_below):
    strip = Strip(textured(rng, (80, 512)), textured(rng, (20, 128)).repeat(4, 0).repeat(4, 1) >= hidden_below)
    code, mask = scheme.FASTIRIS.unpack(scheme.encode(strip))
    expected_code, expected_mask = twin(strip)
    assert (mask != expected_mask).sum() <= 2 and np.array_equal(code[mask], expected_code[mask])
