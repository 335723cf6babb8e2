"""From a command's inputs to templates."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from fastiris.batch import map_images
from fastiris.coarse.model import ModelLike
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import MAGIC, Template
from fastiris.compat.formats import FORMATS
from fastiris.decision import Decision
from fastiris.errors import FastIrisError
from fastiris.inputs import template_files
from fastiris.inputs.files import PathLike, opened, read_all
from fastiris.inputs.listing import ListedImage, is_image, list_inputs
from fastiris.pipeline import Extraction, ExtractionOptions, chief_refusal, extractions_of, templates_of

Extracted: TypeAlias = list[Extraction] | FastIrisError  # what became of a file's eyes, or why it cannot be read
Result: TypeAlias = list[Template] | FastIrisError  # a template for each eye of a file, or why it has none


def _is_wanted(name: str) -> bool:
    return is_image(name) or name.lower().endswith(template_files.SUFFIX)


def _is_template_file(path: str) -> bool:
    """By its name, or else by its first bytes. A pipe is not looked into, since that would use it up."""
    if _is_wanted(path) or not os.path.isfile(path):
        return path.lower().endswith(template_files.SUFFIX)
    with opened(path) as file:
        return file.read(len(MAGIC)) == MAGIC


def read_template(path: PathLike) -> Template:
    """The template in a file that `fastiris extract` wrote."""
    with opened(path) as file:
        return Template.from_bytes(read_all(file, template_files.MAX_FILE_BYTES))


def _extractions_in(entry: ListedImage, file_format: str | None, options: ExtractionOptions) -> list[Extraction]:
    if file_format is not None:
        return [Extraction(FORMATS[file_format].read(entry).with_side(entry.side))]
    if _is_template_file(entry.path):
        template = read_template(entry)
        return [Extraction(template.with_side(template.side or entry.side))]
    return extractions_of(entry, options)


def result_of(extracted: Extracted) -> Result:
    """A file's templates, or why it has none."""
    if isinstance(extracted, FastIrisError):
        return extracted
    return templates_of(extracted) or chief_refusal(extracted)


@dataclass(frozen=True)
class Reader:
    """How a command finds its inputs and makes templates of them."""

    model: ModelLike = None
    scheme: str | Scheme = "fastiris"
    file_format: str | None = None
    scheduler: str | None = None
    side: str | None = None  # for the images that have none
    allow: frozenset[str] = frozenset()

    def entries(
        self, inputs: Sequence[str], id_pattern: str | None = None, need_ids: bool = False
    ) -> list[ListedImage]:
        """The images and template files of the inputs."""
        if self.file_format is None:
            found = list_inputs(inputs, id_pattern, need_ids=need_ids, wanted=_is_wanted)
        else:
            kind = FORMATS[self.file_format]
            found = list_inputs(inputs, id_pattern, need_ids=need_ids, wanted=kind.wanted, stem=kind.stem)
        if self.side is None:
            return found
        return [replace(entry, side=entry.side or self.side) for entry in found]

    def extract(self, entries: Sequence[ListedImage]) -> Iterator[tuple[ListedImage, Extracted]]:
        """Each entry with its `Extraction`s, in order, from every core or from the cluster."""
        options = ExtractionOptions(self.model, self.scheme, self.allow)
        extract_file = partial(_extractions_in, file_format=self.file_format, options=options)
        return zip(entries, map_images(extract_file, entries, self.scheduler), strict=True)

    def read(self, entries: Sequence[ListedImage]) -> Iterator[tuple[ListedImage, Result]]:
        """`extract`, for a command that needs only the templates."""
        return ((entry, result_of(extracted)) for entry, extracted in self.extract(entries))


def of_scheme(result: Result, scheme: str | Scheme) -> Result:
    """A file of another scheme or version fails alone, and not with its batch."""
    if isinstance(result, FastIrisError) or isinstance(scheme, str):  # a name, until a gallery has templates
        return result
    try:
        for template in result:
            scheme.require(template.scheme)
    except FastIrisError as error:
        return error
    return result


def templates_in(results: Iterable[tuple[ListedImage, Result]]) -> list[Template]:
    """The templates of the files that have any."""
    templates: list[Template] = []
    for _, result in results:
        if isinstance(result, list):
            templates += result
    return templates


def error_of(result: object) -> FastIrisError | None:
    return result if isinstance(result, FastIrisError) else None


def row_of(entry: ListedImage, result: object = None, **values: Any) -> dict[str, Any]:
    """A line of output. An image within a record also has its place there, and a failed one its error."""
    row: dict[str, Any] = {"path": entry.path}
    if entry.image_index is not None:
        row["index"] = entry.image_index
        row["eye"] = entry.eye or None
    row.update(values)
    if error_of(result):
        row["error"] = str(result)
    return row


def eye_columns(template: Template) -> dict[str, Any]:
    """The columns that describe an eye."""
    quality = None if template.quality is None else round(template.quality)
    return {"side": template.side, "quality": quality}


def decision_columns(decision: Decision) -> dict[str, Any]:
    """The columns of a decision. `error` and `conflict` are there only when they say something."""
    columns = dict(vars(decision))
    del columns["eyes"]  # their places are for a screen
    for name in ("error", "conflict"):
        if not columns[name]:
            del columns[name]
    return columns


def path_columns(entries: Sequence[ListedImage]) -> dict[str, int]:
    """The first columns of a table, with their widths."""
    widths = {"path": max(len(entry.path) for entry in entries)}
    if any(entry.eye for entry in entries):
        widths["eye"] = 7
    return widths
