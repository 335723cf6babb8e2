"""The shipped networks, and what they are shown. `training` builds them from drawn eyes, by these same terms."""

from pathlib import Path

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa, network
from fastiris.threads import prepared_once

WEIGHTS_FOLDER = Path(__file__).with_name("weights")
THUMBNAIL_SHAPE = (64, 80)  # the finder learns from pictures of this shape
CELL_PX = 8  # and answers for each square of this side
CLOSE_UP_SIDE = 80  # the outliner sees a square of this side
CLOSE_UP_RADIUS_PX = 28  # with an iris of about this radius
MAPS = ("pupil", "iris", "opening", "lashes", "glare")  # its answers, at half that resolution
EXPOSURE = {
    "shadow_floor": 0.15,  # of the mean brightness; added before the logarithm, so that noise in the dark stays small
    "least_spread": 0.05,  # of log brightness, so that a blank view stays blank
}


@prepared_once()
def shipped(name: str) -> network.Network:
    """The "finder", the "outliner" or the "inspector"."""
    with np.load(WEIGHTS_FOLDER / f"{name}.npz") as arrays:
        return network.Network(arrays)


def standardise(view: Array) -> Array:
    """Turn a float32 view, in place, into what the networks read, whatever the camera's gain and contrast."""
    isa.core.standardise(view, EXPOSURE)
    return view
