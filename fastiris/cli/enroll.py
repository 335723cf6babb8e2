"""fastiris enroll"""

import click

from fastiris.batch import chunks
from fastiris.cli import options
from fastiris.cli.output import Report, warn
from fastiris.cli.sources import entries_of, path_columns, row_of, templates_of
from fastiris.codes.template import Template
from fastiris.errors import FastIrisError, InputError
from fastiris.gallery import Gallery
from fastiris.inputs.listing import Entry
from fastiris.store.rows import id_bytes

COMMIT_EVERY = 256  # images; an interrupted run keeps what it has printed


def _with_valid_id(entry: Entry, result: Template | FastIrisError) -> Template | FastIrisError:
    try:
        id_bytes(entry.id)
    except InputError as error:
        return error
    return result


@click.command()
@options.gallery
@options.inputs
@options.id_pattern
@options.file_format
@options.scheme
@options.model
@options.scheduler
@options.as_json
def enroll(
    gallery_path: str,
    inputs: tuple[str, ...],
    id_pattern: str | None,
    file_format: str | None,
    scheme: str | None,
    model: str | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Add images to a gallery, creating it if need be.

    An image's id is its folder below the INPUT, or else its name. What an id already holds is not added again.
    """
    entries, added = entries_of(inputs, id_pattern, file_format, need_ids=True), 0
    widths = {**path_columns(entries), "id": max(len(entry.id) for entry in entries), "quality": 7}
    with Gallery(gallery_path, model=model, scheme=scheme) as gallery, Report(as_json, widths, len(entries)) as report:

        def counted(entry: Entry, result: Template | FastIrisError) -> tuple[Entry, Template | FastIrisError]:
            result = _with_valid_id(entry, result)
            report.count(entry.path, None if isinstance(result, Template) else result)
            return entry, result

        for batch in chunks(
            (counted(*each) for each in templates_of(entries, gallery, file_format, scheduler)), COMMIT_EVERY
        ):
            good = [(entry.id, result) for entry, result in batch if isinstance(result, Template)]
            added += gallery.add([name for name, _ in good], [template for _, template in good], skip_known=True)
            for entry, result in batch:
                quality = getattr(result, "quality", None)
                report.show(row_of(entry, result, id=entry.id, quality=quality and round(quality)))
        known = len(entries) - added - report.failures
        warn(f"{added} added, {known} already there, {report.failures} failed; the gallery holds {len(gallery)}")
