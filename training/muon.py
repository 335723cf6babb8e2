"""The Muon optimiser (Keller Jordan, 2024). PyTorch's own takes no convolutions, and needs bfloat16 to be quick."""

from collections.abc import Iterable

import torch

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # a quintic that drives every singular value towards 1


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix


class Muon:
    """Steps along the orthogonalised momentum, so that rare features learn as fast as common ones."""

    def __init__(self, weights: Iterable[torch.Tensor], decay: float) -> None:
        self.weights = list(weights)
        self.decay = decay
        self.momenta = [torch.zeros_like(each) for each in self.weights]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weights, momentum in zip(self.weights, self.momenta, strict=True):
            assert weights.grad is not None
            momentum.lerp_(weights.grad, 1 - MOMENTUM)
            ahead = weights.grad.lerp(momentum, MOMENTUM)
            weights.mul_(1 - rate * self.decay)
            weights.sub_(_orthogonalised(ahead.flatten(1)).view(weights.shape), alpha=rate)
