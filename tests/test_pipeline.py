import gc
import weakref

import numpy as np
import pytest
from PIL import Image

import fastiris
from fastiris import InputError, compare, extract, synthetic
from fastiris.inputs.images import Frame
from fastiris.pipeline import ExtractionOptions, extractions_of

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


@pytest.mark.parametrize("scheme", ["fastiris", "open-iris"])
@pytest.mark.parametrize("flaws", [{}, {"blur_px": 4}, {"blur_px": 7}, {"opening": 0}])
def test_an_extraction_does_not_keep_its_image_alive(flaws, scheme):
    pixels = synthetic.eye(1, **flaws).image.copy()
    image = weakref.ref(pixels)
    (extraction,) = extractions_of(Frame(pixels), ExtractionOptions(scheme=scheme))
    del pixels
    gc.collect()
    assert image() is None
    assert (extraction.template is None) != (extraction.refusal is None)
    assert bool(extraction.refusal or extraction.doubt) == bool(flaws)


def test_every_tier_makes_a_matching_template(tier, captures):
    assert compare(extract(synthetic.eye(0, 0).image), captures[0][0]).distance < 0.01
