import random

import pytest

import fastiris
from fastiris.door import challenge


@pytest.fixture
def gallery(captures):
    """ada has the eye 1, bo the eye 2, and cy the eyes 3 and 4."""
    gallery = fastiris.Gallery()
    gallery.add(["ada", "bo", "cy", "cy"], [captures[identity][0] for identity in (1, 2, 3, 4)])
    return gallery


@pytest.fixture(autouse=True)
def seeded_lamp(monkeypatch):
    monkeypatch.setattr(challenge, "chance", random.Random(1))
