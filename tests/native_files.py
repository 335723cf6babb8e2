"""Template files as other systems write them."""

import numpy as np
from PIL import Image
from scipy.io import savemat

SHAPES = {"osiris": (384, 512), "usit": (10240,), "masek": (20, 480)}


def write(system, folder, name, code, mask):
    """Save a template as the system does, and return the paths for read_template."""
    if system == "masek":
        savemat(folder / f"{name}.png.mat", {"template": code * 1.0, "mask": ~mask * 1.0})
        return (folder / f"{name}.png.mat",)
    ends, arrays = ("code.png", "mask.png"), [np.packbits(bits)[None] for bits in (code, mask)]
    if system == "osiris":
        ends, arrays = ("code.bmp", "mano.bmp"), [np.uint8(bits) * 255 for bits in (code, mask[:64])]
    for end, array in zip(ends, arrays, strict=True):
        Image.fromarray(array).save(folder / f"{name}_{end}")
    return tuple(folder / f"{name}_{end}" for end in ends)
