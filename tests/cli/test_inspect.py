"""fastiris inspect"""

import numpy as np
from PIL import Image

import fastiris


def test_inspect(command, eye_folder, tmp_path):
    y, x = np.indices((200, 200))
    Image.fromarray(np.uint8(np.where(np.hypot(x - 99, y - 99) < 30, 20, 180) + x % 2)).save(tmp_path / "disc.png")
    for image, status, colours in (
        (eye_folder / "eye001/0.png", 0, [True, True]),
        (tmp_path / "disc.png", 2, [True, False]),
    ):
        assert command("inspect", image, "-o", tmp_path / "out.png").exit_code == status
        picture = np.array(Image.open(tmp_path / "out.png"))[:420, :500]
        assert [
            (picture == colour).all(2).any() for colour in (fastiris.inspection.PUPIL, fastiris.inspection.LID)
        ] == colours
    assert command("inspect", tmp_path / "disc.png", "-o", tmp_path / "disc.png").exit_code == 2
    assert Image.open(tmp_path / "disc.png").size == (200, 200)
