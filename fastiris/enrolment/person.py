"""The guards of enrolment: an id is one person, and a person has two eyes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fastiris.codes.matching import distances
from fastiris.codes.scheme import DEFAULT_FMR, Scheme
from fastiris.codes.template import Template
from fastiris.errors import ConflictError

WRONG_LINK_RATE = 1e-4  # the chance that some pair among an id's templates makes two eyes look like one
ANCHORS = 6  # how many of an eye's templates the others are compared with
TELLING_QUALITY = 25  # in near infrared, the images that match no other of their own eye score less
OWN_ID = "give each person an id of their own"


def quality_of(template: Template) -> float:
    """Another system's template, which has no score, is taken to be good."""
    return 100.0 if template.quality is None else template.quality


@dataclass(frozen=True)
class Eye:
    """Templates that match each other: those that the id holds, and those that are offered, best first."""

    held: list[Template]
    new: list[Template]

    @property
    def side(self) -> str | None:
        """Unknown too where its templates disagree."""
        sides = {template.side for template in self.held + self.new} - {None}
        return sides.pop() if len(sides) == 1 else None

    @property
    def is_distinct(self) -> bool:
        """Whether it is surely an eye of its own, and not a poor image of another."""
        return max(map(quality_of, self.held + self.new)) >= TELLING_QUALITY


def _split_off_eye(rest: list[int], templates: Sequence[Template], limit: float) -> tuple[list[int], list[int]]:
    """Of some indices, those of the first one's eye, and the others."""
    eye, rest = rest[:1], rest[1:]
    for anchor in range(ANCHORS):
        if anchor == len(eye) or not rest:
            break
        alike = distances([templates[eye[anchor]]], [templates[i] for i in rest])[0] <= limit
        eye += (i for i, linked in zip(rest, alike, strict=True) if linked)
        rest = [i for i, linked in zip(rest, alike, strict=True) if not linked]
    return sorted(eye), rest


def group_eyes(held: Sequence[Template], new: Sequence[Template], scheme: Scheme) -> Iterator[Eye]:
    """Sort templates into eyes by what they match, whatever their sides say. The best new template's eye is first."""
    templates = [*sorted(new, key=quality_of, reverse=True), *sorted(held, key=quality_of, reverse=True)]
    pairs = max(len(templates) * (len(templates) - 1) // 2, 1)
    limit, rest = scheme.threshold_at(max(WRONG_LINK_RATE / pairs, DEFAULT_FMR)), list(range(len(templates)))
    while rest:
        eye, rest = _split_off_eye(rest, templates, limit)
        yield Eye([templates[i] for i in eye if i >= len(new)], [templates[i] for i in eye if i < len(new)])


def _obstacle(id: str, eyes: list[Eye], another: Eye, recognised: bool) -> str | None:
    """Why a person with these eyes cannot have another."""
    if another.side and another.side in (eye.side for eye in eyes):
        return f"{id!r} would hold two different {another.side} eyes"
    if sum(eye.is_distinct for eye in eyes) >= 2 or (len(eyes) >= 2 and not another.is_distinct):
        return f"{id!r} would hold more than two different eyes"
    if not recognised and not another.side:
        return f"{id!r} holds an eye that matches none of the new ones, and no side says that they are its other eye"
    return None


def eyes_to_add(
    id: str, held: Sequence[Template], new: Sequence[Template], scheme: Scheme, remedy: str = OWN_ID
) -> list[Eye]:
    """The eyes that the new templates show, if they and the held ones are one person's; or else `ConflictError`.

    An eye that matches nothing held must come with one that does, or with a side that is still free. A poor template
    that fits nowhere is left out.
    """
    found = list(group_eyes(held, new, scheme))
    eyes = [eye for eye in found if eye.held]
    recognised = not held or any(eye.new for eye in eyes)
    for another in (eye for eye in found if not eye.held):
        obstacle = _obstacle(id, eyes, another, recognised)
        if obstacle is None:
            eyes.append(another)
        elif another.is_distinct or not recognised:
            raise ConflictError(f"{obstacle}: {remedy}", (id,))
    return [eye for eye in eyes if eye.new]


def require_same_person(id: str, held: Sequence[Template], incoming: Sequence[Template], scheme: Scheme) -> None:
    """Raise `ConflictError` if an id means one person here and another where the templates come from."""
    if scheme.threshold is None:
        raise ConflictError(
            f"both galleries have the id {id!r}, and their scheme has no threshold to tell whether it is one person: "
            "give a prefix, or open the gallery with a scheme from fastiris.calibrate",
            (id,),
        )
    eyes_to_add(id, held, incoming, scheme, "give a prefix, or rename one of the two people")


def require_joinable(id: str, held: Sequence[Template], incoming: Sequence[Template], scheme: Scheme) -> None:
    """Raise `ConflictError` if a rename onto an id would give it the eyes of two people."""
    eyes_to_add(id, held, incoming, scheme, "keep the two ids apart")
