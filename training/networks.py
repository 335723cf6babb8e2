"""The two networks in PyTorch, and their export to the arrays that `fastiris.kernels.network` runs."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from fastiris.checks import Array


class Layer(NamedTuple):
    """A convolution of the layer before it or, with `skip`, of that layer doubled in size plus layer number `skip`."""

    channels: int
    size: int = 3
    stride: int = 1
    skip: int = -1


FINDER = (
    Layer(16, size=5, stride=2),
    Layer(32, stride=2),
    Layer(32, stride=2),
    Layer(32),
    Layer(48, stride=2),
    Layer(48),
    Layer(32),
    Layer(32, skip=3),
    Layer(6, size=1),  # for each cell of 8×8 pixels: open eye, closed eye, x, y, radius, tilt
)
OUTLINER = (
    Layer(16, size=5, stride=2),
    Layer(32, stride=2),
    Layer(48, stride=2),
    Layer(48),
    Layer(64, stride=2),
    Layer(64),
    Layer(48),
    Layer(32, skip=3),
    Layer(32, skip=1),
    Layer(32, size=1),
    Layer(22, size=1),  # for each cell of 4×4 pixels: 2×2 values of each of five maps, then eye or not, and tilt
)


class Network(nn.Module):
    """A small U-Net. Every layer but the last is normalised and rectified."""

    def __init__(self, layers: tuple[Layer, ...]) -> None:
        super().__init__()
        self.layers, self.blocks, inputs = layers, nn.ModuleList(), 1
        for number, layer in enumerate(layers, 1):
            last = number == len(layers)
            convolution = nn.Conv2d(inputs, layer.channels, layer.size, layer.stride, layer.size // 2, bias=last)
            finish = [] if last else [nn.BatchNorm2d(layer.channels), nn.ReLU(inplace=True)]
            self.blocks.append(nn.Sequential(convolution, *finish))
            inputs = layer.channels
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        outputs: list[torch.Tensor] = []
        for layer, block in zip(self.layers, self.blocks, strict=True):
            if layer.skip >= 0:
                x = nn.functional.interpolate(x, scale_factor=2.0) + outputs[layer.skip]
            x = block(x)
            outputs.append(x)
        return x

    def export(self) -> dict[str, Array]:
        """Half-precision weights as (row, column, input, output), with the normalisation folded in."""
        arrays = {"wiring": np.array([(layer.stride, layer.skip) for layer in self.layers], np.int32)}
        self.eval()
        for number, block in enumerate(self.blocks):
            convolution, *finish = block.children()
            fused = nn.utils.fuse_conv_bn_eval(convolution, finish[0]) if finish else convolution  # type: ignore
            arrays[f"weights{number}"] = fused.weight.detach().permute(2, 3, 1, 0).half().numpy()  # type: ignore
            arrays[f"bias{number}"] = fused.bias.detach().numpy().copy()  # type: ignore
        self.train()
        return arrays
