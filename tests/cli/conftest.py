import shutil

import numpy as np
import pytest
from PIL import Image

import fastiris


@pytest.fixture(scope="session")
def gallery(eye_folder, tmp_path_factory):
    """The eyes 0 to 5. Not to be changed."""
    path = tmp_path_factory.mktemp("g")
    fastiris.Gallery(path).add(
        [f"eye{i:03}" for i in range(6)], [fastiris.extract(eye_folder / f"eye{i:03}/0.png") for i in range(6)]
    )
    return path


@pytest.fixture
def place(eye_folder, tmp_path, monkeypatch):
    """Work in an empty folder, and put images in it: place({"ada/1.png": (eye, capture)})."""
    monkeypatch.chdir(tmp_path)

    def put(images):
        for name, (eye, capture) in images.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(eye_folder / f"eye{eye:03}/{capture}.png", tmp_path / name)

    return put


@pytest.fixture
def two_eyes(eye_folder):
    """A frame with two eyes side by side, of which the first is the person's right."""

    def save(path, right, left, capture):
        pixels = [fastiris.read_image(eye_folder / f"eye{eye:03}/{capture}.png") for eye in (right, left)]
        Image.fromarray(np.hstack(pixels)).save(path)

    return save
