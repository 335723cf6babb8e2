"""Run a small U-Net, and read its maps. See csrc/network.pxi."""

import math
from collections.abc import Mapping

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.kernels import isa

CHANNEL_BLOCK = 16


class Network:
    """A chain of convolutions of one grey picture, from the arrays that `training` exports.

    Layer i has ``weights{i}`` as (row, column, input, output), ``bias{i}``, and ``wiring[i]`` as (stride, skip). Where
    skip is not -1, the layer reads the one before it doubled in size, plus that earlier one.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        plan, parameters = [], []
        for number, (stride, skip) in enumerate(arrays["wiring"].tolist()):
            weights, bias = arrays[f"weights{number}"], arrays[f"bias{number}"]
            size, _, inputs, self.outputs = weights.shape
            table = np.vstack([weights.reshape(-1, self.outputs), bias])
            table = np.pad(table, ((0, 0), (0, -self.outputs % CHANNEL_BLOCK)))
            plan.append((size, stride, skip, inputs, table.shape[1]))
            parameters.append(table.ravel())
        self._plan, self._parameters = np.array(plan, np.int32), np.concatenate(parameters, dtype=np.float32)
        self._padded_outputs = plan[-1][-1]
        self.side_multiple: int = math.prod(stride for _, stride, *_ in plan)
        self.cell_px: int = self.side_multiple >> sum(skip >= 0 for _, _, skip, *_ in plan)

    def __call__(self, picture: Array) -> Array:
        """The (rows, columns, outputs) answers for the cells of a contiguous float32 picture."""
        height, width = picture.shape
        if height % self.side_multiple or width % self.side_multiple or not picture.size:
            raise InputError(f"the picture has shape {picture.shape}; expected multiples of {self.side_multiple}")
        out = np.empty((height // self.cell_px, width // self.cell_px, self._padded_outputs), np.float32)
        isa.core.run_network(picture, self._plan, self._parameters, out)
        return out[..., : self.outputs]


def standardise(view: Array, shadow_floor: float, least_spread: float) -> Array:
    """Turn contiguous float32 brightness, in place, into its logarithm with a mean of 0 and a spread near 1.

    `shadow_floor` times the mean is added before the logarithm, and `least_spread` to the spread that divides it.
    """
    if view.size % CHANNEL_BLOCK:
        raise InputError(f"the picture has shape {view.shape}; expected a multiple of {CHANNEL_BLOCK} pixels")
    isa.core.standardise(view, shadow_floor, least_spread)
    return view


def unfold_chances(answers: Array, count: int) -> Array:
    """`count` maps of chances from 0 to 255, where each cell's answers begin with 2×2 logits for each."""
    out = np.empty((count, 2 * answers.shape[0], 2 * answers.shape[1]), np.uint8)
    isa.core.unfold_chances(answers, out)
    return out


def disc_moments(chances: Array, stray: int) -> tuple[float, ...]:
    """The sums of w times 1, x, y, x², y², xy and w, where w rises from 0 at `stray` to 1 at 255 − `stray`."""
    return isa.core.disc_moments(chances, stray)
