"""Seeded random inputs for property tests."""

import numpy as np
from hypothesis import strategies as st
from scipy import ndimage

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
images = st.builds(
    lambda rng, h, w: rng.integers(0, 256, (h, w), np.uint8), seeds, st.integers(2, 30), st.integers(2, 150)
)


def textured(rng, shape, contrast=40):
    noise = ndimage.gaussian_filter(rng.normal(size=shape), 1.5)
    return np.clip(128 + contrast * noise / noise.std(), 0, 255).astype(np.uint8)
