"""Draw scenes and train a network on them. The same seed and counts give the same weights on the same machine."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from tqdm import trange

from fastiris.checks import Array
from training import lessons, networks, scenes
from training.canvas import Dice
from training.muon import Muon

BATCH = 32
ADAM_RATE, MUON_RATE = 0.008, 0.025
WARM_UP, COOL_DOWN = 0.02, 0.7  # shares of the steps


@dataclass(frozen=True)
class Recipe:
    layers: tuple[networks.Layer, ...]
    draw: Callable[[Dice], scenes.Scene]
    example: Callable[[Dice, scenes.Scene], tuple[Array, ...]]
    loss: Callable[..., torch.Tensor]
    drawings: int
    steps: int


RECIPES = {
    "finder": Recipe(networks.FINDER, scenes.draw_frame, lessons.finder_example, lessons.finder_loss, 35_000, 9_000),
    "outliner": Recipe(
        networks.OUTLINER, scenes.draw_close_up, lessons.outliner_example, lessons.outliner_loss, 50_000, 20_000
    ),
}


def train(recipe: Recipe, seed: int = 0) -> dict[str, Array]:
    """The arrays of a network that is trained from nothing."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    drawn = [recipe.draw(Dice(seed, 0, number)) for number in trange(recipe.drawings, desc="drawing")]
    network, dice = networks.Network(recipe.layers), Dice(seed, 1)
    hidden = [each for each in network.blocks[1:-1].parameters() if each.ndim == 4]
    muon = Muon(hidden, decay=0.04)
    others = [each for each in network.parameters() if all(each is not other for other in hidden)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    mean_losses = torch.zeros(1)
    for step in (progress := trange(recipe.steps, desc="training")):
        examples = [recipe.example(dice, drawn[number]) for number in dice.rng.integers(len(drawn), size=BATCH)]
        pictures, *truth = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
        losses = recipe.loss(network(pictures.contiguous(memory_format=torch.channels_last)), *truth)
        network.zero_grad()
        torch.autograd.backward(losses.sum())

        done = (step + 0.5) / recipe.steps
        pace = min(done / WARM_UP, 1, (1 - done) / COOL_DOWN)
        adam.param_groups[0]["lr"] = ADAM_RATE * pace
        adam.step()
        muon.step(MUON_RATE * pace)
        mean_losses = mean_losses + (losses.detach() - mean_losses) / min(step + 1, 200)
        progress.set_postfix_str(" ".join(f"{loss:.4f}" for loss in mean_losses.tolist()), refresh=False)
    return network.export()
