"""fastiris inspect"""

import os

import click

from fastiris import inspection
from fastiris.cli import options
from fastiris.errors import NoIrisError
from fastiris.eye.upright import read_image
from fastiris.platforms import open_private


@click.command()
@click.argument("image")
@click.option("-o", "--output", metavar="PNG", required=True, help="The picture to write.")
@click.option("--index", type=click.IntRange(0), help="Which image of a record, from 0.")
@options.model
@options.allow
def inspect(image: str, output: str, index: int | None, model: str | None, allow: frozenset[str]) -> None:
    """Draw what the pipeline makes of an image, or how far it got."""
    pixels = read_image(image, index)
    if os.path.exists(output) and os.path.samefile(image, output):
        raise click.UsageError("the output is the image itself; name another file")
    picture, refusal = inspection.inspect(pixels, model, allow=allow)
    with open_private(output) as file:  # it shows an iris
        picture.save(file, "PNG")
    if refusal:
        raise NoIrisError(f"{image}: {refusal}")
