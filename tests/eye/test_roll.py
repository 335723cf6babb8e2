"""A record's roll angle is undone, whichever sign its writer gave it."""

import numpy as np
import pytest
from image_files import record
from PIL import Image

import fastiris
from fastiris import read_image, synthetic

GREY = synthetic.eye(1).image


def rolled(edition, roll_deg, sign):
    tilted = np.array(Image.fromarray(GREY).rotate(roll_deg, Image.Resampling.BICUBIC, fillcolor=150))
    return record(edition, [tilted], roll=round(sign * roll_deg % 360 / 360 * 65535))


@pytest.mark.parametrize(("edition", "sign"), [(2005, 1), (2005, -1), (2011, 1), (2011, -1)])
@pytest.mark.parametrize("roll_deg", [-15, 40, -70, 90, -90, 135, 180])
def test_the_roll_angle_is_undone(edition, sign, roll_deg):
    level = fastiris.extract(rolled(edition, roll_deg, sign))
    result = fastiris.compare(level, fastiris.extract(GREY))
    assert result.is_match
    assert abs(result.rotation_deg) < 3


def test_without_an_eye_the_angle_is_taken_as_stated():
    ramp = np.tile(np.arange(64, dtype=np.uint8), (48, 1))
    assert np.array_equal(read_image(record(2011, [ramp], roll=0x4000)), np.rot90(ramp, -1))
