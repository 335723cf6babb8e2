"""fastiris extract"""

import os
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click

from fastiris.cli import options
from fastiris.cli.output import Report
from fastiris.cli.people import PersonResults, by_person, people_in
from fastiris.cli.sources import Reader, error_of, eye_columns, path_columns, read_template, row_of, templates_in
from fastiris.codes.template import Template
from fastiris.enrolment.person import eyes_to_add
from fastiris.errors import FastIrisError, InputError, naming
from fastiris.inputs.listing import ListedImage
from fastiris.inputs.template_files import SUFFIX, Folders, safe_name
from fastiris.platforms import make_private_folder, replacing_privately

MOST_STEM_CHARACTERS = 40


class _Output:
    """A folder of template files, whose paths give their ids."""

    def __init__(self, folder: str) -> None:
        make_private_folder(folder)
        self._folder = Path(folder)
        self._folders = Folders()

    def _place(self, entry: ListedImage) -> str:
        return self._folders.of(entry.id or Path(entry.path).stem)

    def require_same_person(self, entry: ListedImage, new: list[Template]) -> None:
        """Refuse to put another person's eyes with those that the entry's id has here already."""
        place = self._place(entry)
        paths = [self._folder / (place + SUFFIX), *(self._folder / place).glob(f"*{SUFFIX}")]
        if not entry.id or not new:
            return
        held = [read_template(path) for path in paths if os.path.isfile(path)]
        if held:
            eyes_to_add(entry.id, held, new, new[0].scheme, "name another folder, or pass --trust-ids")

    def write(self, entry: ListedImage, template: Template) -> Path:
        """Write a template, unless it is there already, and never over another one."""
        content = template.to_bytes()
        place = self._place(entry)
        name = safe_name(Path(entry.path).stem[:MOST_STEM_CHARACTERS])
        if template.side:
            name += f"-{template.side}"
        choices = [f"{place}/{name}", f"{place}/{name}-{zlib.crc32(content[:-4]):08x}"]
        if place == name:
            choices.insert(0, place)
        for choice in choices:
            path = self._folder / (choice + SUFFIX)
            with naming(path):
                if not path.exists():
                    for above in reversed(Path(choice).parents):
                        make_private_folder(self._folder / above)
                    with replacing_privately(path) as file:
                        file.write(content)
                if path.read_bytes() == content:
                    return path
        raise InputError(f"{path} exists, and holds another template")


def _written(
    output: _Output, results: PersonResults, trust_ids: bool
) -> Iterator[tuple[ListedImage, FastIrisError | dict[str, Any]]]:
    """For each eye of a person, its columns once it is written; or for an image, why it gave no file."""
    try:
        if not trust_ids:
            output.require_same_person(results[0][0], templates_in(results))
    except FastIrisError as error:
        results = [(entry, error_of(result) or error) for entry, result in results]
    for entry, result in results:
        if isinstance(result, FastIrisError):
            yield entry, result
            continue
        for template in result:
            try:
                yield entry, eye_columns(template) | {"template": str(output.write(entry, template))}
            except InputError as error:
                yield entry, error


@click.command()
@options.inputs
@click.option("-o", "--output", metavar="FOLDER", required=True, help="Where to write, for the owner only.")
@options.id_pattern
@options.trust_ids
@options.file_format
@options.scheme
@options.model
@options.scheduler
@options.allow
@options.as_json
def extract(
    inputs: tuple[str, ...],
    output: str,
    id_pattern: str | None,
    trust_ids: bool,
    file_format: str | None,
    scheme: str | None,
    model: str | None,
    scheduler: str | None,
    allow: frozenset[str],
    as_json: bool,
) -> None:
    """Write a template file for each eye. As an INPUT, the FOLDER gives the same ids as the images did."""
    reader = Reader(model, scheme or "fastiris", file_format, scheduler, allow=allow)
    people = people_in(reader, inputs, id_pattern, need_ids=False, trust_ids=trust_ids)
    entries = list(chain(*people))
    files = _Output(output)
    with Report(as_json, {**path_columns(entries), "side": 5, "quality": 7, "template": 0}, len(entries)) as report:
        for results in by_person(report.advancing(reader.read(entries)), people):
            for entry, result in _written(files, results, trust_ids):
                if isinstance(result, FastIrisError):
                    report.fail(entry.path, result)
                    report.show(row_of(entry, result, id=entry.id, template=None))
                else:
                    report.show(row_of(entry, id=entry.id, **result))
