"""Run a small U-Net, and read its maps. See csrc/eye/network.pyx and network_maps.pyx."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.kernels import isa

CHANNEL_BLOCK = 16
LARGEST_PAIRED_INPUT = 4095


class _Layer(NamedTuple):
    """A row of the plan, which the kernel reads as its struct Layer."""

    size: int
    stride: int
    skip: int
    inputs: int
    outputs: int
    paired: bool


class Moments(NamedTuple):
    """The sums over a map of a weight w times 1, x, y, x², y², xy and w."""

    area: float
    x: float
    y: float
    xx: float
    yy: float
    xy: float
    squares: float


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
        padding = -outputs % CHANNEL_BLOCK
        parameters.append(np.pad(bits, ((0, 0), (0, padding))))
        plan.append(_Layer(size, stride, skip, inputs, outputs=outputs + padding, paired=paired))
    return np.array(plan, np.int32), np.concatenate(parameters, axis=None).view(np.float32)


class Network:
    """A chain of convolutions of one grey picture, from the arrays that `training` exports.

    Layer i has ``weights{i}`` as (row, column, input, output), ``bias{i}``, and ``wiring[i]`` as (stride, skip). Where
    skip is not -1, the layer reads the one before it doubled in size, plus that earlier one.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = dict(arrays)
        self._layouts: dict[bool, tuple[Array, Array]] = {}  # by whether the tier multiplies in pairs
        strides, skips = arrays["wiring"].T.tolist()
        self.outputs = len(arrays[f"bias{len(strides) - 1}"])
        self.side_multiple: int = math.prod(strides)
        doublings = len(skips) - skips.count(-1)
        self.cell_px: int = self.side_multiple >> doublings

    def __call__(self, picture: Array) -> Array:
        """The (rows, columns, outputs) answers for the cells of a contiguous float32 picture."""
        height, width = picture.shape
        if height % self.side_multiple or width % self.side_multiple or not picture.size:
            raise InputError(f"the picture has shape {picture.shape}; expected multiples of {self.side_multiple}")
        paired = isa.core.QUICK_16_BIT
        if paired not in self._layouts:
            self._layouts[paired] = _laid_out(self._arrays, paired)
        channels = self.outputs + -self.outputs % CHANNEL_BLOCK
        out = np.empty((height // self.cell_px, width // self.cell_px, channels), np.float32)
        plan, parameters = self._layouts[paired]
        isa.core.run_network(picture, plan, parameters, out)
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


def disc_moments(chances: Array, stray: int) -> Moments:
    """The moments of a weight that rises from 0 at a chance of `stray` to 1 at 255 − `stray`."""
    return Moments._make(isa.core.disc_moments(chances, stray))
