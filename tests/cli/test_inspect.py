"""fastiris inspect"""

import numpy as np
from PIL import Image

import fastiris


def test_inspect(command, eye_folder, tmp_path):
    Image.new("L", (200, 200), 180).save(tmp_path / "blank.png")
    for image, status, colours in (
        (eye_folder / "eye001/0.png", 0, [True, True]),
        (tmp_path / "blank.png", 2, [False, False]),
    ):
        assert command("inspect", image, "-o", tmp_path / "out.png").exit_code == status
        picture = np.array(Image.open(tmp_path / "out.png"))[:420, :500]
        drawn = (fastiris.inspection.PUPIL_COLOUR, fastiris.inspection.EYELID_COLOUR)
        assert [(picture == colour).all(2).any() for colour in drawn] == colours
    assert command("inspect", tmp_path / "blank.png", "-o", tmp_path / "blank.png").exit_code == 2
    assert Image.open(tmp_path / "blank.png").size == (200, 200)
