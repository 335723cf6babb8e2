"""fastiris evaluate"""

import os
import shlex
from collections.abc import Sequence
from typing import Any

import click

from fastiris import evaluation
from fastiris.cli import options
from fastiris.cli.output import Report, require_folder, say, say_json, say_table, text
from fastiris.cli.sources import Reader, Result
from fastiris.codes.registry import ENCODERS
from fastiris.compat.formats import FORMATS
from fastiris.errors import InputError, import_extra
from fastiris.evaluation.lineup import Outcome
from fastiris.evaluation.reporting.tables import summary, tables
from fastiris.evaluation.run import name_of_data
from fastiris.evaluation.samples import names_of
from fastiris.inputs.listing import ListedImage
from fastiris.inputs.template_files import SUFFIX

TERMINAL_PAIRS = 3  # of each list of the worst; the report and --json have more


class RecordedCommand(click.Command):
    """A command that keeps its own line, for the report."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["line"] = shlex.join(["fastiris", str(self.name), *args])
        return super().parse_args(ctx, args)


def _one_eye(result: Result) -> Outcome:
    if not isinstance(result, list):
        return result
    if len(result) > 1:
        return InputError("it holds several eyes, and here a file must be one")
    return result[0]


def _read(reader: Reader, entries: Sequence[ListedImage]) -> dict[str, Outcome]:
    """The template or the error of each entry, by the entry's name."""
    outcomes = [_one_eye(result) for _, result in reader.read(entries)]
    return dict(zip(names_of(entries), outcomes, strict=True))


def _require_outputs(files: Sequence[str | None], folder: str | None, inputs: Sequence[str]) -> None:
    """Find out before the work that a result cannot be written, or would replace what it is made from."""
    for path in filter(None, files):
        require_folder(path)
        if os.path.exists(path) and any(os.path.exists(each) and os.path.samefile(path, each) for each in inputs):
            raise click.UsageError(f"{text(path)} is an input; write to another file")
    if folder and os.path.isfile(folder):
        raise click.UsageError(f"{text(folder)} is a file; --plots takes a folder")


def _show(figures: dict[str, Any]) -> None:
    say(f"{text(summary(figures))}; 95% intervals in brackets")
    for table in tables(figures):
        say(f"\n{text(table.title)}")
        say_table(table.header, table.rows[:TERMINAL_PAIRS] if table.section == "worst" else table.rows)


@click.command(cls=RecordedCommand)
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("--probes", metavar="INPUT", multiple=True, help="Compare these with the other inputs as a gallery.")
@click.option("--pairs", metavar="FILE.csv", help="Compare only these pairs: the columns probe and reference.")
@click.option("--scheme", "schemes", type=click.Choice(list(ENCODERS)), multiple=True, help="Extract in this scheme.")
@options.file_format
@click.option(
    "--templates",
    "others",
    type=(click.Choice(list(FORMATS), case_sensitive=False), str),
    metavar="FORMAT FOLDER",
    multiple=True,
    help="Also another system's templates of the inputs, in files of the same names.",
)
@click.option("--scores", metavar="FILE.csv", multiple=True, help="Also a matcher's scores: probe, reference, score.")
@click.option("--papers/--no-papers", default=None, help="The papers' experiments; on if no system or pairs are named.")
@click.option("--save-scores", metavar="FILE.csv", help="Write every pair's score.")
@click.option("--report", "report_path", metavar="FILE.html", help="Write one self-contained page with the plots.")
@click.option("--plots", metavar="FOLDER", help="Write each plot as an SVG file.")
@click.option("--pictures", is_flag=True, help="Put sample strips, which are biometric data, in the report.")
@click.option("--name", help="What the report calls the data.")
@options.model
@options.id_pattern
@options.seed
@options.allow
@options.as_json
def evaluate(
    inputs: tuple[str, ...],
    probes: tuple[str, ...],
    schemes: tuple[str, ...],
    file_format: str | None,
    others: tuple[tuple[str, str], ...],
    papers: bool | None,
    report_path: str | None,
    plots: str | None,
    pictures: bool,
    name: str | None,
    id_pattern: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Measure recognition on labelled samples, for one system or several side by side. An id is one eye.

    --probes, --scheme, --templates and --scores can each be given several times.
    """
    if pictures and not report_path:
        raise click.UsageError("--pictures needs --report")
    tables_read = list(settings["scores"])
    if settings["pairs"]:
        tables_read.append(settings["pairs"])
    _require_outputs([report_path, settings["save_scores"]], plots, [*inputs, *probes, *tables_read])
    if report_path or plots:
        import_extra("matplotlib", "report")
        import_extra("jinja2", "report")

    reader = Reader(settings["model"], file_format=file_format, allow=settings["allow"])
    gallery = reader.entries(inputs, id_pattern, need_ids=True) if inputs else []
    searched = reader.entries(probes, id_pattern, need_ids=True) if probes else []
    entries = gallery + searched
    are_templates = file_format or any(entry.path.lower().endswith(SUFFIX) for entry in entries)
    if papers is None:
        papers = pictures or not (are_templates or schemes or others or probes or tables_read)
    if are_templates and (schemes or papers or not inputs):
        raise click.UsageError("templates as inputs have no images for --scheme or the papers; see --templates")

    templates = {}
    extracted = set()
    if are_templates:
        templates[file_format or "templates"] = _read(reader, entries)
    else:
        extracted = set(schemes or ["fastiris"])
        if papers:
            extracted.add("fastiris")
    for other_format, folder in others:
        is_name_taken = other_format in templates or other_format in schemes
        label = f"{other_format} ({folder})" if is_name_taken else other_format
        other_reader = Reader(file_format=other_format)
        templates[label] = _read(other_reader, other_reader.entries([folder]))
    n_systems = len(extracted) + len(templates)

    with Report(as_json, {}, len(entries) * n_systems) as report:
        result = evaluation.evaluate(
            gallery,
            probes=searched,
            schemes=[] if are_templates else schemes or None,
            templates=templates,
            id_pattern=id_pattern,
            papers=papers,
            on_result=lambda entry, error: report.count(entry.path, error),
            **settings,
        )
        result.figures["data"] = name or name_of_data(inputs + probes) or result.figures["data"]
        result.figures["command"] = click.get_current_context().meta["line"]
        if report_path:
            evaluation.write_report(result, report_path, pictures=pictures)
        if plots:
            evaluation.write_plots(result, plots)
        if as_json:
            say_json(result.figures)
        else:
            _show(result.figures)
