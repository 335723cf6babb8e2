"""Draw scenes and train a network on them. The same seed and counts give the same weights on the same machine."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from tqdm import trange

from fastiris.checks import Array
from training import lessons, networks, scenes
from training.canvas import Dice
from training.fakes import lessons as fake_lessons
from training.muon import Muon

START_FOLDER = Path(__file__).with_name("start")  # the weights of release 0.2, which its own recipe gives
BATCH = 32
CALIBRATION_BATCH = 256
ADAM_RATE = 0.008
MUON_RATE = 0.025
WARM_UP_STEPS = 400
COOL_DOWN = 0.7  # the share of the steps over which the rates fall to 0


@dataclass(frozen=True)
class Recipe:
    """How a network is made. Without weights to `start` from, it starts from nothing."""

    layers: tuple[networks.Layer, ...]
    draw: Callable[[Dice], Any]
    example: Callable[[Dice, Any], tuple[Array, ...]]
    loss: Callable[..., torch.Tensor]
    drawings: int
    steps: int
    start: Path | None = None


RECIPES = {
    "finder": Recipe(
        layers=networks.FINDER,
        draw=scenes.draw_frame,
        example=lessons.finder_example,
        loss=lessons.finder_loss,
        drawings=45_000,
        steps=20_000,
        start=START_FOLDER / "finder.npz",
    ),
    "outliner": Recipe(
        layers=networks.OUTLINER,
        draw=scenes.draw_close_up,
        example=lessons.outliner_example,
        loss=lessons.outliner_loss,
        drawings=45_000,
        steps=20_000,
        start=START_FOLDER / "outliner.npz",
    ),
    "inspector": Recipe(
        layers=fake_lessons.LAYERS,
        draw=fake_lessons.draw,
        example=fake_lessons.example,
        loss=fake_lessons.loss,
        drawings=2_800,
        steps=12_000,
    ),
}


def _batch(recipe: Recipe, drawn: list[Any], dice: Dice, size: int) -> list[torch.Tensor]:
    """The pictures of some examples, and then each part of the truth about them."""
    examples = [recipe.example(dice, drawn[number]) for number in dice.rng.integers(len(drawn), size=size)]
    pictures, *truth = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
    return [pictures.contiguous(memory_format=torch.channels_last), *truth]


def train(recipe: Recipe, seed: int = 0) -> dict[str, Array]:
    """The arrays of the trained network."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    drawn = [recipe.draw(Dice(seed, 0, number)) for number in trange(recipe.drawings, desc="drawing")]
    network = networks.Network(recipe.layers)
    dice = Dice(seed, 1)
    if recipe.start:
        with np.load(recipe.start) as arrays:
            network.start_from(arrays, _batch(recipe, drawn, dice, CALIBRATION_BATCH)[0])

    hidden = [each for each in network.blocks[1:-1].parameters() if each.ndim == 4]
    hidden_ids = {id(each) for each in hidden}
    others = [each for each in network.parameters() if id(each) not in hidden_ids]
    muon = Muon(hidden, decay=0.04)
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    mean_losses = torch.zeros(1)
    progress = trange(recipe.steps, desc="training")
    for step in progress:
        pictures, *truth = _batch(recipe, drawn, dice, BATCH)
        losses = recipe.loss(network(pictures), *truth)
        network.zero_grad()
        torch.autograd.backward(losses.sum())

        left = 1 - (step + 0.5) / recipe.steps
        pace = min((step + 1) / WARM_UP_STEPS, 1, left / COOL_DOWN)
        adam.param_groups[0]["lr"] = ADAM_RATE * pace
        adam.step()
        muon.step(MUON_RATE * pace)
        mean_losses = mean_losses + (losses.detach() - mean_losses) / min(step + 1, 200)
        progress.set_postfix_str(" ".join(f"{loss:.4f}" for loss in mean_losses.tolist()), refresh=False)
    return network.export()
