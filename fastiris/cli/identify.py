"""fastiris identify"""

import os
import sys
from dataclasses import asdict
from typing import Any

import click

from fastiris.batch import chunks
from fastiris.camera import decide
from fastiris.cli import options
from fastiris.cli.output import Report
from fastiris.cli.sources import entries_of, path_columns, row_of, templates_of
from fastiris.codes.template import Template
from fastiris.gallery import STRATEGIES, Gallery
from fastiris.inputs.listing import Entry, each_image

PROBES_TOGETHER = 32


def _stream(gallery: Gallery, settings: dict[str, Any], as_json: bool) -> None:
    """Answer each line as it comes. A dropped frame is ordinary in a stream; an unreadable one is a failure."""
    with Report(as_json, {"outcome": 10, "id": 16, "distance": 8, "path": 0}, None) as report:
        for line in sys.stdin.buffer:
            path = os.fsdecode(line.rstrip(b"\r\n"))
            for entry in each_image(Entry(path)) if path.strip() else ():
                decision = asdict(decide(gallery, entry, **settings))
                error = decision.pop("error")
                report.count(path, error if decision["outcome"] == "unreadable" else None)
                report.show(row_of(entry, **decision, **({"error": error} if error else {})))


@click.command()
@options.gallery
@options.inputs
@options.fpir
@options.threshold
@click.option("--budget", type=float, help="Compare in full only this share of the gallery, such as 0.01.")
@click.option(
    "--strategy", type=click.Choice(STRATEGIES), default="ranked", show_default=True, help="The order of search."
)
@options.file_format
@options.scheduler
@options.as_json
def identify(
    gallery_path: str,
    inputs: tuple[str, ...],
    file_format: str | None,
    scheduler: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Say whose eye each image shows.

    With - as the INPUT, read paths of camera frames from standard input, and answer each at once.
    """
    with Gallery(gallery_path, scheduler=scheduler) as gallery:
        gallery.identify_many([], **settings)  # a missing gallery or a wrong option, before any work
        if "-" in inputs:
            if len(inputs) > 1 or file_format:
                raise click.UsageError("- must be the only INPUT, and takes images")
            return _stream(gallery, settings, as_json)
        entries = entries_of(inputs, None, file_format, need_ids=False)
        with Report(as_json, {**path_columns(entries), "distance": 8, "id": 0}, len(entries)) as report:
            for batch in chunks(templates_of(entries, gallery, file_format, scheduler), PROBES_TOGETHER):
                answers = iter(
                    gallery.identify_many([each for _, each in batch if isinstance(each, Template)], **settings)
                )
                for entry, result in batch:
                    found = next(answers) if isinstance(result, Template) else None
                    report.count(entry.path, None if isinstance(result, Template) else result)
                    report.show(row_of(entry, result, id=found and found.id, distance=found and found.distance))
