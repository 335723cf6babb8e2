import io
from functools import cache

import pytest
from PIL import Image

from fastiris import synthetic


@pytest.fixture(scope="session")
def photo():
    """photo(identity, capture) is the file of a generated eye."""

    @cache
    def file_of(identity, capture=0):
        file = io.BytesIO()
        Image.fromarray(synthetic.eye(identity, capture).image).save(file, "BMP")
        return file.getvalue()

    return file_of
