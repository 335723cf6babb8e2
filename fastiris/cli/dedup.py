"""fastiris dedup"""

from contextlib import closing

import click

from fastiris.cli import options
from fastiris.cli.output import Progress, say_json, say_table, warn
from fastiris.gallery import Gallery


@click.command()
@options.gallery
@options.fpir
@options.threshold
@options.scheduler
@options.as_json
def dedup(gallery_path: str, fpir: float, threshold: float | None, scheduler: str | None, as_json: bool) -> None:
    """List the pairs of ids that hold the same eye. Nothing is changed."""
    with (
        Gallery(gallery_path, scheduler=scheduler) as gallery,
        closing(Progress(len(gallery) * (len(gallery) - 1) // 2, "pair")) as bar,
    ):
        found = gallery.duplicates(fpir=fpir, threshold=threshold, progress=bar.update)
    if as_json:
        for pair in found:
            say_json(vars(pair))
    elif found:
        say_table(["id", "other id", "distance"], [(pair.id, pair.other_id, pair.distance) for pair in found])
    warn(f"{len(found)} pairs of ids hold the same eye")
