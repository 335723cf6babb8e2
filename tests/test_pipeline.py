import numpy as np
import pytest
from PIL import Image

import fastiris
from fastiris import InputError, compare, extract, synthetic

EYE = synthetic.eye(3, rotation_deg=0)


@pytest.mark.parametrize("angle", [-16, -11, 0, 16])
def test_rotation(angle):
    turned = np.array(Image.fromarray(EYE.image).rotate(angle, Image.Resampling.BICUBIC, fillcolor=170))
    result = compare(extract(EYE.image), extract(turned))
    assert result.is_match and result.rotation_deg == pytest.approx(angle, abs=2.9)


def test_each_step_can_be_called_alone():
    strip = fastiris.normalize(EYE.image, fastiris.segment(EYE.image))
    assert np.array_equal(fastiris.encode(strip).record, extract(EYE.image).record)
    assert compare(fastiris.encode(strip.pixels[::2]), extract(EYE.image)).is_match
    with pytest.raises(InputError, match="transpose"):
        fastiris.encode(strip.pixels.T)
    assert abs(fastiris.enhance(strip)[:32, :32].mean() - 128) < 8


def test_every_tier_makes_a_matching_template(tier, captures):
    assert compare(extract(synthetic.eye(0, 0).image), captures[0][0]).distance < 0.01
