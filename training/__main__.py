"""Rebuild the shipped weights: python -m training"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from fastiris.eye.networks import WEIGHTS_FOLDER
from training.train import RECIPES, train


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(RECIPES)))
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), default=WEIGHTS_FOLDER)
@click.option("--seed", default=0, show_default=True)
@click.option("--share", default=1.0, show_default=True, help="Of the drawings and the steps, for a quick trial.")
def main(names: tuple[str, ...], output: Path, seed: int, share: float) -> None:
    """Train the named networks, or all, on one core, and save them as OUTPUT/NAME.npz."""
    output.mkdir(parents=True, exist_ok=True)
    for name in names or RECIPES:
        recipe = RECIPES[name]
        recipe = replace(recipe, drawings=round(share * recipe.drawings), steps=round(share * recipe.steps))
        np.savez_compressed(output / f"{name}.npz", **train(recipe, seed))  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
