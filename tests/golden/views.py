"""Generated eyes as other cameras see them, for the archive's writer and for the tests alike."""

import numpy as np
from PIL import Image

from fastiris import synthetic

# By how much the width and the height of the image are scaled.
VIEWS = {
    "front": (1, 1),
    "wide-pixels": (1.08, 1),
    "tall-pixels": (1, 1.08),
    "gaze-aside": (0.82, 1),  # by 35°
    "gaze-down": (1, 0.87),  # by 30°
}
VIEWED_EYES = range(40, 45)


def seen(view, identity, capture):
    image = Image.fromarray(synthetic.eye(identity, capture).image)
    width_scale, height_scale = VIEWS[view]
    size = round(image.width * width_scale), round(image.height * height_scale)
    return np.asarray(image.resize(size, Image.LANCZOS))
