"""fastiris identify"""

import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any

import click

from fastiris.batch import chunks
from fastiris.cli import options
from fastiris.cli.output import Report
from fastiris.cli.people import Visit, people_in, visits_of
from fastiris.cli.sources import Reader, error_of, of_scheme, path_columns, row_of, templates_in
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.decision import Decision, decide
from fastiris.errors import ConflictError
from fastiris.gallery import Gallery
from fastiris.inputs.files import MAX_PATH_CHARACTERS
from fastiris.inputs.listing import ListedImage, each_image
from fastiris.inputs.manifest import read_ids
from fastiris.search.identification import STRATEGIES

PROBES_TOGETHER = 32

Row = dict[str, Any]
Probe = list[Template]


def _decisions(gallery: Gallery, line: bytes, settings: dict[str, Any]) -> Iterator[tuple[ListedImage, Decision]]:
    path = line.rstrip(b"\r\n").decode(sys.getfilesystemencoding(), "surrogateescape")
    if not path.strip():
        yield ListedImage(path), Decision("unreadable", error="the line is blank; expected the path of a frame")
    elif not os.path.exists(path) and not (path.isprintable() and len(path) <= MAX_PATH_CHARACTERS):
        yield (
            ListedImage(""),
            Decision("unreadable", error="the line is no path; expected paths, not images"),
        )  # so no echo
    else:
        yield from ((entry, decide(gallery, entry, **settings)) for entry in each_image(ListedImage(path)))


def _stream(gallery: Gallery, settings: dict[str, Any], as_json: bool) -> None:
    """Answer each line as it comes. A dropped frame is ordinary in a stream; an unreadable one is a failure."""
    with Report(as_json, {"outcome": 10, "id": 16, "distance": 8, "hint": 14, "path": 0}, None) as report:
        for line in sys.stdin.buffer:
            for entry, decision in _decisions(gallery, line, settings):
                report.count(entry.path, decision.error if decision.outcome == "unreadable" else None)
                values = {name: value for name, value in asdict(decision).items() if name != "error" or value}
                report.show(row_of(entry, **values))


def _probe(visit: Visit, scheme: str | Scheme, grouped: bool, report: Report) -> tuple[Row, Probe]:
    """A person's line of output without its answer, and the templates of their usable images."""
    visit = [(entry, of_scheme(result, scheme)) for entry, result in visit]
    for entry, result in visit:
        if error := error_of(result):
            report.fail(entry.path, error)
    (first, result), probe = visit[0], templates_in(visit)
    row = row_of(ListedImage(first.path) if grouped else first, None if probe else result, id=None, distance=None)
    return row | ({"paths": [entry.path for entry, _ in visit]} if grouped else {}), probe


def _answer(
    gallery: Gallery, batch: list[tuple[Row, Probe]], top: int | None, settings: dict[str, Any], report: Report
) -> None:
    """Fill in the lines of those who have a probe."""
    rows, probes = [row for row, probe in batch if probe], [probe for _, probe in batch if probe]
    for row, found in zip(rows, gallery.identify_many(probes, **settings), strict=True):
        if isinstance(found, ConflictError):
            report.fail(row["path"], found)
            row |= {"error": str(found), "conflict": list(found.ids)}
        elif found:
            row |= {"id": found.id, "distance": found.distance}
    if top:
        for row, closest in zip(rows, gallery.search_many(probes, top, ids=settings["ids"]), strict=True):
            row["candidates"] = [{"id": each.id, "distance": each.distance} for each in closest]


def _ranked(row: Row) -> list[Row]:
    """A table has a line for each candidate."""
    return [
        row | each | {"rank": rank, "answer": "yes" if each["id"] == row["id"] else "no"}
        for rank, each in enumerate(row.get("candidates", ()), 1)
    ] or [row]


@click.command()
@options.gallery
@options.inputs
@click.option("--one-person", is_flag=True, help="All images are one person's, such as two eyes: answer once.")
@click.option("--by-id", is_flag=True, help="The images with one id, as enroll would give it, are one person's.")
@options.id_pattern
@click.option("--top", type=click.IntRange(1), metavar="K", help="Also give the K closest ids, matching or not.")
@click.option("--only", metavar="ID", multiple=True, help="Search this id alone; it may be repeated.")
@click.option("--only-from", metavar="FILE", help="Search these ids alone: one a line, or a CSV column id.")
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
    one_person: bool,
    by_id: bool,
    id_pattern: str | None,
    top: int | None,
    only: tuple[str, ...],
    only_from: str | None,
    file_format: str | None,
    scheduler: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Say whose eye each image shows. The two eyes of one frame count together.

    With - as the INPUT, read paths of camera frames from standard input, and answer each at once.
    """
    by_id = by_id or id_pattern is not None
    if one_person and by_id:
        raise click.UsageError("give --one-person or --by-id, not both")
    settings["ids"] = [*only, *(read_ids(only_from) if only_from else ())] if only or only_from else None
    with Gallery(gallery_path, scheduler=scheduler) as gallery:
        gallery.identify_many([], **settings)  # a missing gallery or a wrong option, before any work
        if "-" in inputs:
            if len(inputs) > 1 or file_format or one_person or by_id or top:
                raise click.UsageError("- must be the only INPUT; it takes images, and answers each alone")
            return _stream(gallery, settings, as_json)
        reader = Reader(gallery.model, gallery.scheme, file_format, scheduler)
        if by_id:
            people = people_in(reader, inputs, id_pattern, need_ids=True, trust_ids=True)
        else:
            people = [reader.entries(inputs)] if one_person else list(chunks(reader.entries(inputs), 1))
        entries = list(chain(*people))
        widths = {**path_columns(entries), **({"rank": 0, "answer": 0} if top else {}), "distance": 8, "id": 0}
        with Report(as_json, widths, len(entries)) as report:
            for visits in chunks(visits_of(reader, people, report), PROBES_TOGETHER):
                batch = [_probe(visit, reader.scheme, one_person or by_id, report) for visit in visits]
                _answer(gallery, batch, top, settings, report)
                for row, _ in batch:
                    for line in [row] if as_json else _ranked(row):
                        report.show(line)
