"""Run a small U-Net. See csrc/eye/network.pyx."""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

from collections.abc import Mapping
from types import ModuleType
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.kernels import isa

OUTPUT_GROUP = 16
LARGEST_PAIRED_INPUT = 4095


class _Layer(NamedTuple):
    """A row of the plan, which the kernel reads as its struct Layer."""

    size: int
    stride: int
    skip: int
    inputs: int
    outputs: int
    paired: bool


def _in_pairs(weights: Array) -> tuple[Array, Array]:
    """(input, output) weights as int16, two inputs to a float32's bits; and their unit for each output."""
    sizes = np.abs(weights)
    unit_for_weights = sizes.max(axis=0) / 2**14  # each weight must fit 16 bits
    unit_for_sums = sizes.sum(axis=0) * LARGEST_PAIRED_INPUT / 2**30  # and each sum 32
    units = np.maximum(unit_for_weights, unit_for_sums) + np.float32(1e-12)
    whole_weights = np.rint(weights / units).astype(np.int16)
    pairs = whole_weights.reshape(-1, 2, len(units)).transpose(0, 2, 1)
    return np.ascontiguousarray(pairs).view(np.float32)[..., 0], units


def _laid_out(arrays: Mapping[str, Array], pairs_are_quick: bool) -> tuple[Array, Array]:
    """The plan and the parameters that the kernel reads."""
    plan = []
    parameters = []
    for number, (stride, skip) in enumerate(arrays["wiring"].tolist()):
        weights = arrays[f"weights{number}"].astype(np.float32)
        bias = arrays[f"bias{number}"]
        size, _, inputs, outputs = weights.shape
        weights = weights.reshape(-1, outputs)
        units = np.ones(outputs, np.float32)
        paired = pairs_are_quick and number > 0  # the picture has one channel, and may be negative
        if paired:
            weights, units = _in_pairs(weights)
        bits = np.vstack([each.astype(np.float32).view(np.int32) for each in (weights, units, bias)])
        padding = -outputs % OUTPUT_GROUP
        groups = np.pad(bits, ((0, 0), (0, padding))).reshape(len(bits), -1, OUTPUT_GROUP)
        parameters.append(groups.transpose(1, 0, 2))
        plan.append(_Layer(size, stride, skip, inputs, outputs=outputs + padding, paired=paired))
    return np.array(plan, np.int32), np.concatenate(parameters, axis=None).view(np.float32)


class Network:
    """A chain of convolutions of one grey picture, from the arrays that `training` exports.

    Layer i has ``weights{i}`` as (row, column, input, output), ``bias{i}``, and ``wiring[i]`` as (stride, skip). Where
    skip is not -1, the layer reads the one before it doubled in size, plus that earlier one.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = dict(arrays)
        self._by_tier: dict[ModuleType, isa.core.Network] = {}
        self.outputs = len(arrays[f"bias{len(arrays['wiring']) - 1}"])

    @property
    def compiled(self) -> isa.core.Network:
        """As the stages of an extraction take it."""
        if isa.core not in self._by_tier:
            self._by_tier[isa.core] = isa.core.Network(*_laid_out(self._arrays, isa.core.QUICK_16_BIT))
        return self._by_tier[isa.core]

    def __call__(self, picture: Array) -> Array:
        """The (rows, columns, outputs) answers for the cells of a contiguous float32 picture."""
        network = self.compiled
        height, width = picture.shape
        if height % network.side_multiple or width % network.side_multiple or not picture.size:
            raise InputError(f"the picture has shape {picture.shape}; expected multiples of {network.side_multiple}")
        out = np.empty((height // network.cell_px, width // network.cell_px, network.channels), np.float32)
        network.answer(picture, out)
        return out[..., : self.outputs]
