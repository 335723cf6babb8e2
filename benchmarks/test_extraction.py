"""A whole extraction against the rival's texton histogram alone. Real sets need FASTIRIS_DATA."""

import os

import datasets
import pytest
import rivals

import fastiris
from fastiris.evaluation.speed.stages import stage_times


@pytest.fixture(scope="module", params=["generated", "interval", "lamp"])
def images(request):
    if request.param == "generated":
        return request.param, [fastiris.synthetic.eye(i).image for i in range(20)]
    if "FASTIRIS_DATA" not in os.environ:
        pytest.skip("FASTIRIS_DATA is not set")
    return request.param, [fastiris.read_image(entry) for entry in datasets.entries(request.param)[::16]]


@pytest.mark.parametrize("runner", ["fastiris", "opencv+numpy histogram"])
def test_extraction(race, runner, images, strip, textons, capsys):
    name, arrays = images
    if runner == "fastiris":
        templates = race(
            f"Array to template, {name}", runner, lambda: list(map(fastiris.extract, arrays)), per=len(arrays)
        )
        assert all(template.category for template in templates)
        with capsys.disabled():
            print(f"\n{name}:")
            for stage, times in stage_times(arrays[:64]).items():
                print(f"  {stage}: {times['median_ms']:.3f} ms")
    else:
        rival = rivals.TextonHistogram(textons, strip.shape)
        assert race(f"Array to template, {name}", runner, lambda: rival.numpy(strip)).sum() == strip.size
