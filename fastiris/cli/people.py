"""Which of a command's images are one person's, and whether its inputs agree on who an id is."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeAlias, TypeVar

from fastiris.cli.sources import Reader, Result, templates_in
from fastiris.enrolment.person import can_be_one_person
from fastiris.errors import InputError
from fastiris.inputs import manifest
from fastiris.inputs.listing import ListedImage

T = TypeVar("T")

SAMPLED_IDS = 8
SAMPLED_IMAGES = 4
REMEDY = (
    "If each INPUT is one person, give the folder above them, or use --id; if each counts its own people, enrol them "
    "in separate galleries and merge those with --prefix; if the ids are right, pass --trust-ids"
)

PersonImages: TypeAlias = list[ListedImage]  # those that one INPUT has under one id
PersonResults: TypeAlias = list[tuple[ListedImage, Result]]  # a person's images, each with what it gave


def by_person(results: Iterator[tuple[ListedImage, Result]], people: Sequence[PersonImages]) -> Iterator[PersonResults]:
    """Hand out, person by person, what everyone's images gave as one batch."""
    return (list(islice(results, len(images))) for images in people)


def _origin(path: str, id_pattern: str | None) -> str:
    """What an id is unique within. A loose file's stem is unique within its folder, and a pattern sees whole paths."""
    _, suffix = os.path.splitext(path)
    if os.path.isdir(path) or suffix.lower() in manifest.SUFFIXES:
        return path
    if id_pattern:
        return ""
    return os.path.dirname(path) or "."


def _sample(items: list[T], size: int) -> list[T]:
    """At most `size` of them, evenly spread."""
    return items[:: max(math.ceil(len(items) / size), 1)]


def _are_one_person(reader: Reader, first: PersonImages, second: PersonImages) -> bool | None:
    """Whether two inputs' images can be one person's; None if there is nothing to compare."""
    first_templates = templates_in(reader.read(_sample(first, SAMPLED_IMAGES)))
    second_templates = templates_in(reader.read(_sample(second, SAMPLED_IMAGES)))
    schemes = {template.scheme for template in first_templates + second_templates}
    if not first_templates or not second_templates or len(schemes) > 1:
        return None
    return can_be_one_person(first_templates, second_templates)


def _require_agreement(reader: Reader, by_id: dict[str, dict[str, PersonImages]]) -> None:
    """Refuse the whole run if the ids that inputs share are mostly different people, as with ada/1.png and bo/1.png.

    Each id is guarded again when it is enrolled, but by then the first input's people would have their wrong ids.
    """
    shared = [name for name, by_origin in by_id.items() if name and len(by_origin) > 1]
    local_reader = replace(reader, scheduler=None)
    verdicts = {}
    for name in _sample(shared, SAMPLED_IDS):
        first_images, second_images, *_ = by_id[name].values()
        verdicts[name] = _are_one_person(local_reader, first_images, second_images)
    agreeing = [name for name, verdict in verdicts.items() if verdict is True]
    clashing = [name for name, verdict in verdicts.items() if verdict is False]
    if len(clashing) > len(agreeing):
        first, second, *_ = by_id[clashing[0]]
        raise InputError(
            f"{first} and {second} give the id {clashing[0]!r} to different eyes, so nothing was done. {REMEDY}"
        )


def people_in(
    reader: Reader, inputs: Sequence[str], id_pattern: str | None, need_ids: bool, trust_ids: bool
) -> list[PersonImages]:
    """The images of each id in each input."""
    by_id: dict[str, dict[str, PersonImages]] = defaultdict(lambda: defaultdict(list))
    for path in inputs:
        origin = _origin(path, id_pattern)
        for entry in reader.entries([path], id_pattern, need_ids):
            by_id[entry.id][origin].append(entry)
    if not trust_ids:
        _require_agreement(reader, by_id)
    return [images for by_origin in by_id.values() for images in by_origin.values()]
