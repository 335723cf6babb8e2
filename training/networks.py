"""The two networks in PyTorch, and their export to the arrays that `fastiris.kernels.network` runs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from fastiris.checks import Array

FILTER_NORM = 2.5  # normalisation makes a filter's length free, and this one suits the rates of learning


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
    Layer(9, size=1),  # for each cell of 8×8 pixels: open eye, closed eye, x, y, radius, and four of the tilt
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
    Layer(25, size=1),  # for each cell of 4×4 pixels: 2×2 values of each of five maps, eye or not, and four of the tilt
)


class Network(nn.Module):
    """A small U-Net. Every layer but the last is normalised and rectified."""

    def __init__(self, layers: tuple[Layer, ...]) -> None:
        super().__init__()
        self.layers = layers
        self.blocks = nn.ModuleList()
        inputs = 1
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

    @torch.no_grad()
    def start_from(self, arrays: Mapping[str, Array], pictures: torch.Tensor) -> None:
        """Take on exported arrays, so as to answer as they do on `pictures`. Answers that they lack start at 0."""
        for number, block in enumerate(self.blocks):
            convolution, *finish = block.children()
            weights = torch.from_numpy(arrays[f"weights{number}"]).float().permute(3, 2, 0, 1)
            bias = torch.from_numpy(arrays[f"bias{number}"])
            if finish:
                self._unfold(convolution, finish[0], weights, bias)
            else:
                for parameter, values in zip(convolution.parameters(), (weights, bias), strict=True):
                    parameter.zero_()[: len(values)] = values
        self(pictures)

    @staticmethod
    def _unfold(convolution: Any, normalisation: Any, weights: torch.Tensor, bias: torch.Tensor) -> None:
        """Set a convolution, and have its normalisation undo itself on the next batch."""
        scale = weights.flatten(1).norm(dim=1) / FILTER_NORM + 1e-6
        convolution.weight[:] = weights / scale[:, None, None, None]

        def calibrate(_: nn.Module, inputs: tuple[torch.Tensor]) -> None:
            normalisation.weight[:] = scale * inputs[0].std((0, 2, 3))
            normalisation.bias[:] = scale * inputs[0].mean((0, 2, 3)) + bias
            hook.remove()

        hook = normalisation.register_forward_pre_hook(calibrate)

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
