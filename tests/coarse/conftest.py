import numpy as np
import pytest
from scipy import ndimage


@pytest.fixture(scope="module")
def textures():
    """Twelve strips of three kinds: fine, coarse and streaked."""
    rng, kinds = np.random.default_rng(0), np.arange(12) % 3
    noise = [ndimage.gaussian_filter(rng.normal(size=(80, 512)), [1, 4, (6, 1)][kind]) for kind in kinds]
    return np.array([np.clip(128 + 25 * each / each.std(), 0, 255) for each in noise], np.uint8), kinds
