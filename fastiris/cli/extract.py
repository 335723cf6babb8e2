"""fastiris extract"""

import zlib
from itertools import chain
from pathlib import Path

import click

from fastiris.cli import options
from fastiris.cli.output import Report
from fastiris.cli.people import people_in
from fastiris.cli.sources import Reader, error_of, eye_columns, path_columns, row_of
from fastiris.codes.template import Template
from fastiris.errors import InputError, naming
from fastiris.inputs.listing import Entry
from fastiris.inputs.template_files import SUFFIX, Folders, safe_name
from fastiris.platforms import make_private_folder, replacing_privately

MOST_STEM_CHARACTERS = 40


def _write(folder: Path, folders: Folders, entry: Entry, template: Template) -> Path:
    """Write a template where its path gives its id, and never over another one."""
    content, stem = template.to_bytes(), Path(entry.path).stem
    place, name = folders.of(entry.id or stem), safe_name(stem[:MOST_STEM_CHARACTERS])
    name += f"-{template.side}" if template.side else ""
    choices = [f"{place}/{name}", f"{place}/{name}-{zlib.crc32(content[:-4]):08x}"]
    for choice in [place, *choices] if place == name else choices:
        path = folder / (choice + SUFFIX)
        with naming(path):
            if not path.exists():
                make_private_folder(path.parent)
                with replacing_privately(path) as file:
                    file.write(content)
            if path.read_bytes() == content:
                return path
    raise InputError(f"{path} exists, and holds another template")


@click.command()
@options.inputs
@click.option("-o", "--output", metavar="FOLDER", required=True, help="Where to write, for the owner only.")
@options.id_pattern
@options.trust_ids
@options.file_format
@options.scheme
@options.model
@options.scheduler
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
    as_json: bool,
) -> None:
    """Write a template file for each eye. As an INPUT, the FOLDER gives the same ids as the images did."""
    reader, folders = Reader(model, scheme or "fastiris", file_format, scheduler), Folders()
    entries = list(chain.from_iterable(people_in(reader, inputs, id_pattern, need_ids=False, trust_ids=trust_ids)))
    make_private_folder(output)
    with Report(as_json, {**path_columns(entries), "side": 5, "quality": 7, "template": 0}, len(entries)) as report:
        for entry, result in reader.read(entries):
            failure, rows = error_of(result), []
            try:
                for template in result if isinstance(result, list) else ():
                    path = _write(Path(output), folders, entry, template)
                    rows.append(row_of(entry, id=entry.id, **eye_columns(template), template=str(path)))
            except InputError as error:
                failure = error
            report.count(entry.path, failure)
            for row in rows + ([row_of(entry, failure, id=entry.id, template=None)] if failure else []):
                report.show(row)
