"""fastiris verify"""

import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import click

from fastiris.audit import AuditLog
from fastiris.cli import options
from fastiris.cli.output import FAILED, named, say, say_json, warn
from fastiris.cli.sources import Reader, decision_columns
from fastiris.codes.matching import Comparison, compare
from fastiris.codes.scheme import DEFAULT_FMR
from fastiris.decision import Verification, decide_claim, decide_same
from fastiris.errors import FastIrisError
from fastiris.inputs.listing import ListedImage, each_image
from fastiris.pipeline import Extraction, chief_refusal, templates_of

EXIT_STATUSES = {"match": 0, "no_match": 1}  # by the outcome; any other is a failure


def _read_person(reader: Reader, entries: Sequence[ListedImage]) -> list[Extraction]:
    """What became of one person's images. One without a usable iris gets a warning, and an unreadable one an error."""
    person: list[Extraction] = []
    for entry, extracted in reader.extract(entries):
        if isinstance(extracted, FastIrisError):
            raise type(extracted)(named(entry.path, extracted))
        if not templates_of(extracted):
            warn(named(entry.path, chief_refusal(extracted)))
        person += extracted
    return person


def _sentence(comparison: Comparison) -> str:
    figures = f"distance {comparison.distance:.4f} (threshold {comparison.threshold:.4f})"
    if comparison.is_match:
        return f"match: {figures}, turned by {comparison.rotation_deg:.1f} degrees"
    return f"no match: {figures}"


def _show(subjects: dict[str, Any], verification: Verification, as_json: bool) -> None:
    decision, comparison = verification
    if decision.error:
        warn(f"cannot tell: {decision.error}")
    if as_json:
        columns = decision_columns(decision)
        del columns["id"]  # the claimed one is among the subjects
        figures = {"is_match": False} if comparison is None else asdict(comparison)
        say_json(subjects | columns | figures)
    elif comparison is not None and not decision.error:
        say(_sentence(comparison))


@click.command()
@click.argument("a")
@click.argument("others", metavar="B...", nargs=-1, required=True)
@click.option("--id", "name", metavar="ID", help="A is a gallery, and the INPUTs after it claim this id.")
@click.option("--fmr", default=DEFAULT_FMR, show_default=True, help="The share of strangers that may be accepted.")
@options.threshold
@options.file_format
@options.scheme
@options.model
@options.allow
@options.audit_log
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
    allow: frozenset[str],
    audit: AuditLog,
    as_json: bool,
) -> None:
    """Do the files A and B show the same person? Exits with 1 if not, and with 2 if they are too poor to tell.

    \b
    fastiris verify A B
    fastiris verify GALLERY INPUT... --id ID

    The evidence of two eyes, in a frame, a record or several INPUTs, adds up.
    """
    if name is None:
        if len(others) > 1 or os.path.isdir(a):
            raise click.UsageError("give two files, or a gallery and INPUTs with --id")
        subjects = {"a": a, "b": others[0]}
        reader = Reader(model, scheme or "fastiris", file_format, allow=allow)
        first = _read_person(reader, each_image(ListedImage(a)))
        second = _read_person(reader, each_image(ListedImage(others[0])))
        verification = decide_same(first, second, partial(compare, fmr=fmr, threshold=threshold))
    else:
        from fastiris.gallery import Gallery  # two files are compared sooner without it

        subjects = {"id": name}
        with Gallery(a, model=model, scheme=scheme) as gallery:
            reader = Reader(gallery.model, gallery.scheme, file_format, allow=allow)
            person = _read_person(reader, reader.entries(others))
            verification = decide_claim(person, partial(gallery.verify, name, fmr=fmr, threshold=threshold))
        if verification.decision.outcome == "match":
            audit.named(name)
    _show(subjects, verification, as_json)
    raise click.exceptions.Exit(EXIT_STATUSES.get(verification.decision.outcome, FAILED))
