"""From a command's inputs to templates."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from fastiris.batch import map_images
from fastiris.coarse.model import ModelLike, as_model, default_model
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import MAGIC, Template
from fastiris.compat.formats import FORMATS
from fastiris.errors import FastIrisError
from fastiris.inputs import template_files
from fastiris.inputs.files import PathLike, opened, read_all
from fastiris.inputs.listing import ListedImage, is_image, list_inputs
from fastiris.pipeline import extract_eyes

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
    with opened(path) as file:
        return Template.from_bytes(read_all(file, template_files.MAX_FILE_BYTES))


def _templates_in(
    entry: ListedImage, file_format: str | None, model: ModelLike, scheme: str | Scheme
) -> list[Template]:
    if file_format is not None:
        return [FORMATS[file_format].read(entry).with_side(entry.side)]
    if _is_template_file(entry.path):
        template = read_template(entry)
        return [template.with_side(template.side or entry.side)]
    return extract_eyes(entry, model=model, scheme=scheme)


@dataclass(frozen=True)
class Reader:
    """How a command finds its inputs and makes templates of them."""

    model: ModelLike = None
    scheme: str | Scheme = "fastiris"
    file_format: str | None = None
    scheduler: str | None = None
    side: str | None = None  # for the images that have none

    def entries(
        self, inputs: Sequence[str], id_pattern: str | None = None, need_ids: bool = False
    ) -> list[ListedImage]:
        if self.file_format is None:
            found = list_inputs(inputs, id_pattern, need_ids=need_ids, wanted=_is_wanted)
        else:
            kind = FORMATS[self.file_format]
            found = list_inputs(inputs, id_pattern, need_ids=need_ids, wanted=kind.wanted, stem=kind.stem)
        return [replace(entry, side=entry.side or self.side) for entry in found] if self.side else found

    def read(self, entries: Sequence[ListedImage]) -> Iterator[tuple[ListedImage, Result]]:
        model = as_model(self.model)
        sent = None if model is default_model() else model  # a cluster's workers have the shipped one
        read = partial(_templates_in, file_format=self.file_format, model=sent, scheme=self.scheme)
        return zip(entries, map_images(read, entries, self.scheduler), strict=True)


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
    return [template for _, result in results if isinstance(result, list) for template in result]


def error_of(result: object) -> FastIrisError | None:
    return result if isinstance(result, FastIrisError) else None


def row_of(entry: ListedImage, result: object = None, **values: Any) -> dict[str, Any]:
    """A line of output. An image within a record also has its place there, and a failed one its error."""
    place = {} if entry.image_index is None else {"index": entry.image_index, "eye": entry.eye or None}
    return {"path": entry.path, **place, **values, **({"error": str(result)} if error_of(result) else {})}


def eye_columns(template: Template) -> dict[str, Any]:
    return {"side": template.side, "quality": template.quality and round(template.quality)}


def path_columns(entries: Sequence[ListedImage]) -> dict[str, int]:
    """The first columns of a table, with their widths."""
    return {
        "path": max(len(entry.path) for entry in entries),
        **({"eye": 7} if any(each.eye for each in entries) else {}),
    }
