"""fastiris dedup"""

from contextlib import closing
from dataclasses import asdict, astuple
from datetime import datetime

import click

from fastiris.cli import options
from fastiris.cli.output import Progress, say_json, say_table, warn
from fastiris.gallery import Gallery
from fastiris.inputs.id_lists import read_pairs

CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S%z")
TIMES = ["%Y-%m-%d", *(f"%Y-%m-%dT{clock}" for clock in CLOCKS), *(f"%Y-%m-%d {clock}" for clock in CLOCKS)]
HEADER = ["id", "other id", "side", "other side", "distance", "enrolled at", "other enrolled at"]


@click.command()
@options.gallery
@click.option("--settled", metavar="FILE", help="Leave out these pairs: a CSV file with the columns id and other_id.")
@click.option(
    "--since",
    type=click.DateTime(TIMES),
    metavar="TIME",
    help="Only pairs with a template that came in since: 2027-01-31.",
)
@options.fpir
@options.threshold
@options.scheduler
@options.as_json
def dedup(
    gallery_path: str,
    settled: str | None,
    since: datetime | None,
    fpir: float,
    threshold: float | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """List the pairs of ids that hold the same eye: which eyes, how close, and when enrolled. Nothing is changed."""
    with Gallery(gallery_path, scheduler=scheduler) as gallery:
        pairs = [] if settled is None else read_pairs(settled, known=gallery)
        with closing(Progress(gallery.pair_count(since), "pair")) as bar:
            found = gallery.duplicates(fpir=fpir, threshold=threshold, progress=bar.update, settled=pairs, since=since)
    if as_json:
        for pair in found:
            say_json(asdict(pair))
    elif found:
        say_table(HEADER, [(pair.id, pair.other_id, *astuple(eyes)) for pair in found for eyes in pair.eyes])
    warn(f"{len(found)} pairs of ids hold the same eye")
