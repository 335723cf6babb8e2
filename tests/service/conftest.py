import io
from functools import cache

import pytest
from PIL import Image
from service_client import Client

from fastiris import Gallery, synthetic
from fastiris.service.app import create_app
from fastiris.service.operations import Settings
from fastiris.service.tokens import Tokens


@pytest.fixture(scope="session")
def photo():
    """photo(identity, capture) is the file of a generated eye."""

    @cache
    def file_of(identity, capture=0):
        file = io.BytesIO()
        Image.fromarray(synthetic.eye(identity, capture).image).save(file, "BMP")
        return file.getvalue()

    return file_of


@pytest.fixture
def gallery(tmp_path):
    with Gallery(tmp_path / "gallery") as opened:
        yield opened


@pytest.fixture
def client(gallery, photo):
    """A service that holds ada."""
    with Client(create_app(gallery, Tokens("full", "door"), Settings())) as client:
        assert client.ask("enroll", photo(1), id="ada").json() == {"id": "ada", "added": 1}
        yield client
