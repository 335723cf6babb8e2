"""fastiris verify"""

import os
from collections.abc import Sequence
from dataclasses import asdict

import click

from fastiris.cli import options
from fastiris.cli.output import named, say, say_json, warn
from fastiris.cli.sources import Reader, error_of, templates_in
from fastiris.codes.matching import compare
from fastiris.codes.template import Template
from fastiris.errors import NoIrisError
from fastiris.inputs.listing import ListedImage, each_image


def _templates(reader: Reader, entries: Sequence[ListedImage]) -> list[Template]:
    """One person's eyes. An image without a usable iris is passed over, if another has one."""
    results = list(reader.read(entries))
    templates = templates_in(results)
    for entry, result in results:
        if error := error_of(result):
            if not (templates and isinstance(error, NoIrisError)):
                raise type(error)(named(entry.path, error))
            warn(named(entry.path, error))
    return templates


@click.command()
@click.argument("a")
@click.argument("others", metavar="B...", nargs=-1, required=True)
@click.option("--id", "name", metavar="ID", help="A is a gallery, and the INPUTs after it claim this id.")
@click.option("--fmr", default=1e-6, show_default=True, help="The share of strangers that may be accepted.")
@options.threshold
@options.file_format
@options.scheme
@options.model
@options.as_json
def verify(
    a: str,
    others: tuple[str, ...],
    name: str | None,
    fmr: float,
    threshold: float | None,
    file_format: str | None,
    scheme: str | None,
    model: str | None,
    as_json: bool,
) -> None:
    """Do the files A and B show the same person? Exits with 1 if not.

    \b
    fastiris verify A B
    fastiris verify GALLERY INPUT... --id ID

    The evidence of two eyes, in a frame, a record or several INPUTs, adds up.
    """
    if name is None:
        if len(others) > 1 or os.path.isdir(a):
            raise click.UsageError("give two files, or a gallery and INPUTs with --id")
        reader, subjects = Reader(model, scheme or "fastiris", file_format), {"a": a, "b": others[0]}
        first, second = (_templates(reader, each_image(ListedImage(path))) for path in subjects.values())
        result = compare(first, second, fmr=fmr, threshold=threshold)
    else:
        from fastiris.gallery import Gallery  # two files are compared sooner without it

        with Gallery(a, model=model, scheme=scheme) as gallery:
            reader, subjects = Reader(gallery.model, gallery.scheme, file_format), {"id": name}
            result = gallery.verify(name, _templates(reader, reader.entries(others)), fmr=fmr, threshold=threshold)
    if as_json:
        say_json(subjects | asdict(result))
    else:
        turned = f", turned by {result.rotation_deg:.1f} degrees" if result.is_match else ""
        verdict = "match" if result.is_match else "no match"
        say(f"{verdict}: distance {result.distance:.4f} (threshold {result.threshold:.4f}){turned}")
    if not result.is_match:
        raise click.exceptions.Exit(1)
