"""Which of a command's images are one person's, and whether its inputs agree on who an id is."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from fastiris.cli.output import Report
from fastiris.cli.sources import Reader, Result, templates_in
from fastiris.enrolment.person import eyes_to_add
from fastiris.errors import ConflictError, InputError
from fastiris.inputs import manifest
from fastiris.inputs.listing import ListedImage

SAMPLED_IDS = 8
SAMPLED_IMAGES = 4
REMEDY = (
    "If each INPUT is one person, give the folder above them, or use --id; if each counts its own people, enrol them "
    "in separate galleries and merge those with --prefix; if the ids are right, pass --trust-ids"
)

Person = list[ListedImage]  # the images that one INPUT has under one id
Visit = list[tuple[ListedImage, Result]]  # a person's images, each with what it gave


def visits_of(reader: Reader, people: Sequence[Person], report: Report) -> Iterator[Visit]:
    """Read everyone's images as one batch, and hand them out by person."""
    results = report.advancing(reader.read([entry for person in people for entry in person]))
    return (list(islice(results, len(person))) for person in people)


def _origin(path: str, id_pattern: str | None) -> str:
    """What an id is unique within. A loose file's stem is unique within its folder, and a pattern sees whole paths."""
    if os.path.isdir(path) or os.path.splitext(path)[1].lower() in manifest.SUFFIXES:
        return path
    return "" if id_pattern else os.path.dirname(path) or "."


def _sample(items: Sequence[object], size: int) -> slice:
    return slice(None, None, -(-len(items) // size) or 1)


def _same_person(reader: Reader, first: Person, second: Person) -> bool | None:
    """Whether two inputs' images can be one person's; None if there is nothing to compare."""
    held, new = (templates_in(reader.read(person[_sample(person, SAMPLED_IMAGES)])) for person in (first, second))
    if not held or not new or len({template.scheme for template in held + new}) > 1:
        return None
    try:
        eyes_to_add(first[0].id, held, new, held[0].scheme)
    except ConflictError:
        return False
    return True


def _require_agreement(reader: Reader, by_id: dict[str, dict[str, Person]]) -> None:
    """Refuse the whole run if the ids that inputs share are mostly different people, as with ada/1.png and bo/1.png.

    Each id is guarded again when it is enrolled, but by then the first input's people would have their wrong ids.
    """
    shared = [name for name, origins in by_id.items() if len(origins) > 1]
    local = replace(reader, scheduler=None)
    verdicts = {
        name: _same_person(local, *list(by_id[name].values())[:2]) for name in shared[_sample(shared, SAMPLED_IDS)]
    }
    clashing = [name for name, same in verdicts.items() if same is False]
    if len(clashing) > sum(map(bool, verdicts.values())):
        first, second, *_ = by_id[clashing[0]]
        raise InputError(
            f"{first} and {second} give the id {clashing[0]!r} to different eyes, so nothing was done. {REMEDY}"
        )


def people_in(
    reader: Reader, inputs: Sequence[str], id_pattern: str | None, need_ids: bool, trust_ids: bool
) -> list[Person]:
    """The images of each id in each input."""
    by_id: dict[str, dict[str, Person]] = defaultdict(lambda: defaultdict(list))
    for path in inputs:
        origin = _origin(path, id_pattern)
        for entry in reader.entries([path], id_pattern, need_ids):
            by_id[entry.id][origin].append(entry)
    if not trust_ids:
        _require_agreement(reader, {name: origins for name, origins in by_id.items() if name})
    return [person for origins in by_id.values() for person in origins.values()]
