"""fastiris identify"""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import click

from fastiris.audit import AuditLog
from fastiris.batch import chunks
from fastiris.cli import options
from fastiris.cli.output import Report
from fastiris.cli.people import people_in
from fastiris.cli.sources import Reader, decision_columns, error_of, of_scheme, path_columns, result_of, row_of
from fastiris.decision import Decision, decide, decide_who
from fastiris.errors import IncompatibleError
from fastiris.gallery import Gallery
from fastiris.inputs.files import MAX_PATH_CHARACTERS
from fastiris.inputs.id_lists import read_ids
from fastiris.inputs.listing import ListedImage, each_image
from fastiris.pipeline import Extraction, templates_of
from fastiris.search.identification import STRATEGIES

PEOPLE_PER_SEARCH = 32  # they share each pass over the gallery
STREAM_WIDTHS = {"outcome": 10, "id": 16, "distance": 8, "hint": 14, "path": 0}

Row = dict[str, Any]


def _decide_line(gallery: Gallery, line: bytes, settings: dict[str, Any]) -> Iterator[tuple[ListedImage, Decision]]:
    """A decision for each image of the file that a line names."""
    path = line.rstrip(b"\r\n").decode(sys.getfilesystemencoding(), "surrogateescape")
    looks_like_a_path = path.isprintable() and len(path) <= MAX_PATH_CHARACTERS
    if not path.strip():
        yield ListedImage(path), Decision("unreadable", error="the line is blank; expected the path of a frame")
    elif not looks_like_a_path and not os.path.exists(path):  # it may be an image, so it is not echoed
        yield ListedImage(""), Decision("unreadable", error="the line is no path; expected paths, not images")
    else:
        for entry in each_image(ListedImage(path)):
            yield entry, decide(gallery, entry, **settings)


def _answer_stream(gallery: Gallery, settings: dict[str, Any], audit: AuditLog, as_json: bool) -> None:
    """Answer each line as it comes. A dropped frame is ordinary in a stream; an unreadable one is a failure."""
    with Report(as_json, STREAM_WIDTHS, None) as report:
        for line in sys.stdin.buffer:
            for entry, decision in _decide_line(gallery, line, settings):
                report.count(entry.path, decision.error if decision.outcome == "unreadable" else None)
                if decision.id is not None:
                    audit.named(decision.id)
                report.show(row_of(entry, **decision_columns(decision)))


class _Subject(NamedTuple):
    """The images that get one answer: what became of those that could be read, and the errors that were reported."""

    entries: list[ListedImage]
    extractions: list[Extraction]
    errors: list[str]


def _read_subjects(reader: Reader, people: list[list[ListedImage]], report: Report) -> Iterator[_Subject]:
    """Read everyone's images as one batch. Each image that gives no template for this gallery is a failure."""
    files = report.advancing(reader.extract(list(chain.from_iterable(people))))
    for entries in people:
        subject = _Subject(entries, extractions=[], errors=[])
        for entry, extracted in islice(files, len(entries)):
            error = error_of(of_scheme(result_of(extracted), reader.scheme))
            if error is not None:
                report.fail(entry.path, error)
                subject.errors.append(str(error))
            if isinstance(extracted, list) and not isinstance(error, IncompatibleError):
                subject.extractions.extend(extracted)
        yield subject


@dataclass(frozen=True)
class _Answerer:
    """Makes the lines of output. If images `are_grouped`, a line is a person's and lists all their paths."""

    gallery: Gallery
    settings: dict[str, Any]
    top: int | None
    are_grouped: bool
    report: Report
    audit: AuditLog

    def rows(self, subjects: list[_Subject]) -> list[Row]:
        readable = [subject.extractions for subject in subjects if subject.extractions]
        decisions = iter(decide_who(readable, partial(self.gallery.identify_many, **self.settings)))
        rows = []
        for subject in subjects:
            decision = next(decisions) if subject.extractions else Decision("unreadable", error=subject.errors[0])
            if decision.id is not None:
                self.audit.named(decision.id)
            rows.append(self._row(subject, decision))
        if self.top:
            self._add_candidates(subjects, rows, self.top)
        return rows

    def _row(self, subject: _Subject, decision: Decision) -> Row:
        first = subject.entries[0]
        if decision.error and decision.error not in subject.errors:
            self.report.fail(first.path, decision.error)
        if not self.are_grouped:
            return row_of(first, **decision_columns(decision))
        paths = [entry.path for entry in subject.entries]
        return row_of(ListedImage(first.path), **decision_columns(decision), paths=paths)

    def _add_candidates(self, subjects: list[_Subject], rows: list[Row], top: int) -> None:
        probes = [templates_of(subject.extractions) for subject in subjects]
        rankings = iter(self.gallery.search_many(filter(None, probes), top, ids=self.settings["ids"]))
        for row, probe in zip(rows, probes, strict=True):
            if probe:
                row["candidates"] = [{"id": each.id, "distance": each.distance} for each in next(rankings)]


def _table_lines(row: Row) -> list[Row]:
    """A table has a line for each candidate."""
    lines = []
    for rank, candidate in enumerate(row.get("candidates", ()), 1):
        answer = "yes" if candidate["id"] == row["id"] else "no"
        lines.append({**row, **candidate, "rank": rank, "answer": answer})
    return lines or [row]


def _table_widths(entries: list[ListedImage], top: int | None) -> dict[str, int]:
    widths = path_columns(entries)
    if top:
        widths |= {"rank": 0, "answer": 0}
    return widths | {"distance": 8, "id": 0}


def _ids_to_search(gallery: Gallery, only: tuple[str, ...], only_from: str | None) -> list[str] | None:
    """None stands for all."""
    if only_from:
        return [*only, *read_ids(only_from, known=gallery)]
    return list(only) or None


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
@options.allow
@options.audit_log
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
    allow: frozenset[str],
    audit: AuditLog,
    as_json: bool,
    **settings: Any,
) -> None:
    """Say whose eye each image shows. The two eyes of one frame count together.

    With - as the INPUT, read paths of camera frames from standard input, and answer each at once.
    """
    by_id = by_id or id_pattern is not None
    if one_person and by_id:
        raise click.UsageError("give --one-person or --by-id, not both")
    with Gallery(gallery_path, scheduler=scheduler) as gallery:
        settings["ids"] = _ids_to_search(gallery, only, only_from)
        gallery.identify_many([], **settings)  # a missing gallery or a wrong option, before any work
        if "-" in inputs:
            if len(inputs) > 1 or file_format or one_person or by_id or top:
                raise click.UsageError("- must be the only INPUT; it takes images, and answers each alone")
            _answer_stream(gallery, settings | {"allow": allow}, audit, as_json)
            return
        reader = Reader(gallery.model, gallery.scheme, file_format, scheduler, allow=allow)
        if by_id:
            people = people_in(reader, inputs, id_pattern, need_ids=True, trust_ids=True)
        elif one_person:
            people = [reader.entries(inputs)]
        else:
            people = [[entry] for entry in reader.entries(inputs)]
        entries = list(chain.from_iterable(people))
        with Report(as_json, _table_widths(entries, top), len(entries)) as report:
            answerer = _Answerer(gallery, settings, top, are_grouped=one_person or by_id, report=report, audit=audit)
            for subjects in chunks(_read_subjects(reader, people, report), PEOPLE_PER_SEARCH):
                for row in answerer.rows(subjects):
                    for line in [row] if as_json else _table_lines(row):
                        report.show(line)
