"""Run a small U-Net. See csrc/network.pxi."""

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
