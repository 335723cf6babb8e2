"""The rules of enrolment: an id is one person, and a person has two eyes, one on each side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

from fastiris.codes.matching import distances
from fastiris.codes.people import UNRELATED_FMR
from fastiris.codes.scheme import DEFAULT_FMR, Scheme
from fastiris.codes.template import Template
from fastiris.errors import ConflictError

WRONG_LINK_RATE = 1e-4  # the chance that some pair among an id's templates makes two eyes look like one
ANCHORS = 6  # how many of an eye's templates the others are compared with
TELLING_QUALITY = 25  # in near infrared, the images that are like no other of their own eye score less
OWN_ID = "give each person an id of their own"


def quality_of(template: Template) -> float:
    """Another system's template, which has no score, is taken to be good."""
    return 100.0 if template.quality is None else template.quality


def best_first(templates: Sequence[Template]) -> list[Template]:
    return sorted(templates, key=quality_of, reverse=True)


def _sides_of(templates: Sequence[Template]) -> set[str]:
    return {template.side for template in templates if template.side}


@dataclass(frozen=True)
class EyeGroup:
    """Templates that match each other: those that the id holds, and those that are offered, each best first."""

    held: list[Template]
    new: list[Template]

    @property
    def best(self) -> Template:
        return max(self.held + self.new, key=quality_of)

    @property
    def side(self) -> str | None:
        """Unknown too where its templates disagree."""
        sides = _sides_of(self.held + self.new)
        return sides.pop() if len(sides) == 1 else None

    @property
    def is_given_both_sides(self) -> bool:
        """Whether the new templates make it a left eye and a right one."""
        return len(_sides_of(self.held + self.new)) > 1 and len(_sides_of(self.held)) < 2

    @property
    def is_distinct(self) -> bool:
        """Whether it is good enough to be surely an eye of its own, and not a poor image of another."""
        return quality_of(self.best) >= TELLING_QUALITY


def _split_off_eye(rest: list[int], templates: Sequence[Template], limit: float) -> tuple[list[int], list[int]]:
    """Of some indices, those of the first one's eye, and the others."""
    eye = rest[:1]
    rest = rest[1:]
    for anchor in range(ANCHORS):
        if anchor == len(eye) or not rest:
            break
        (to_anchor,) = distances([templates[eye[anchor]]], [templates[i] for i in rest])
        eye += compress(rest, to_anchor <= limit)
        rest = list(compress(rest, to_anchor > limit))
    return sorted(eye), rest


def group_eyes(held: Sequence[Template], new: Sequence[Template], scheme: Scheme) -> Iterator[EyeGroup]:
    """Sort templates into eyes by what they match, whatever their sides say. The best new template's eye is first."""
    templates = best_first(new) + best_first(held)
    pairs = max(len(templates) * (len(templates) - 1) // 2, 1)
    limit = scheme.threshold_at(max(WRONG_LINK_RATE / pairs, DEFAULT_FMR))
    rest = list(range(len(templates)))
    while rest:
        eye, rest = _split_off_eye(rest, templates, limit)
        yield EyeGroup(
            held=[templates[i] for i in eye if i >= len(new)],
            new=[templates[i] for i in eye if i < len(new)],
        )


def is_stray(group: EyeGroup, eyes: Sequence[EyeGroup], scheme: Scheme) -> bool:
    """Whether new templates that match none of a person's `eyes` are but bad images of one, such as a blink.

    They are if they are poor beside a good eye and state no other side, or if all of them are loosely like one.
    """
    for eye in eyes:
        if group.side and eye.side and group.side != eye.side:
            continue
        if eye.is_distinct and not group.is_distinct and group.side in (None, eye.side):
            return True
        if distances([eye.best], group.new).max() <= scheme.threshold_at(UNRELATED_FMR):
            return True
    return False


def _obstacle(id: str, eyes: list[EyeGroup], another: EyeGroup, is_recognised: bool) -> str | None:
    """Why a person with these eyes cannot have another."""
    distinct_eyes = [eye for eye in eyes if eye.is_distinct]
    if another.side and another.side in (eye.side for eye in eyes):
        return f"{id!r} would hold two different {another.side} eyes"
    if len(distinct_eyes) >= 2 or (len(eyes) >= 2 and not another.is_distinct):
        return f"{id!r} would hold more than two different eyes"
    if not is_recognised and not another.side:
        return f"{id!r} holds an eye that matches none of the new ones, and no side says that they are its other eye"
    return None


def _accepted_eyes(id: str, groups: list[EyeGroup], scheme: Scheme, remedy: str) -> list[EyeGroup]:
    if any(group.is_given_both_sides for group in groups):
        raise ConflictError(f"{id!r} would hold one eye as both its left and its right: correct the sides", (id,))
    eyes = [group for group in groups if group.held]
    is_recognised = not eyes or any(eye.new for eye in eyes)
    for another in (group for group in groups if not group.held):
        obstacle = _obstacle(id, eyes, another, is_recognised)
        if obstacle and not is_recognised:
            raise ConflictError(f"{obstacle}: {remedy}", (id,))
        if is_stray(another, eyes, scheme):
            continue
        if obstacle is None:
            eyes.append(another)
        elif another.is_distinct:
            raise ConflictError(f"{obstacle}: {remedy}", (id,))
    return eyes


def eyes_to_add(
    id: str, held: Sequence[Template], new: Sequence[Template], scheme: Scheme, remedy: str = OWN_ID
) -> list[EyeGroup]:
    """The eyes that the new templates show, if they and the held ones are one person's; or else `ConflictError`.

    An eye that matches nothing held must come with one that does, or with a side that is still free. A bad image that
    matches nothing is left out.
    """
    eyes = _accepted_eyes(id, list(group_eyes(held, new, scheme)), scheme, remedy)
    return [eye for eye in eyes if eye.new]


def can_be_one_person(first: Sequence[Template], second: Sequence[Template]) -> bool:
    """Whether an id that holds the `first` templates would take the `second`."""
    try:
        eyes_to_add("", first, second, first[0].scheme)
    except ConflictError:
        return False
    return True


def require_joinable(id: str, held: Sequence[Template], incoming: Sequence[Template], scheme: Scheme) -> None:
    """Raise `ConflictError` if a rename onto an id breaks the rules of an enrolment under it."""
    if scheme.threshold is None:
        _require_common_code(id, held, incoming)
    else:
        eyes_to_add(id, held, incoming, scheme, "keep the two ids apart")


def require_same_person(id: str, held: Sequence[Template], incoming: Sequence[Template], scheme: Scheme) -> None:
    """Raise `ConflictError` unless an id surely means one person here and where the templates come from.

    That takes an eye in common. A free side is not enough, since nobody has said that two sites' id 1 is one person.
    """
    if scheme.threshold is None:
        _require_common_code(id, held, incoming)
        return
    remedy = "give a prefix, or rename one of the two people"
    eyes = _accepted_eyes(id, list(group_eyes(held, incoming, scheme)), scheme, remedy)
    if not any(eye.held and eye.new for eye in eyes):
        raise ConflictError(f"both galleries have the id {id!r}, but no eye of it in common: {remedy}", (id,))


def _require_common_code(id: str, held: Sequence[Template], incoming: Sequence[Template]) -> None:
    """Without a threshold, only the very same code shows two templates to be of one eye."""
    codes = {template.record.tobytes() for template in held}
    if not any(template.record.tobytes() in codes for template in incoming):
        raise ConflictError(
            f"{id!r} holds other templates, and their scheme has no threshold to tell whether it is one person: "
            "choose another id or a prefix, trust the ids, or open the gallery with a scheme from fastiris.calibrate",
            (id,),
        )
