"""Which of one person's templates are worth adding: those that are good enough, new, and the best of their eye."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, compress

import numpy as np

from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.enrolment.person import EyeGroup, best_first, eyes_to_add, group_eyes, is_stray, quality_of
from fastiris.errors import NoIrisError
from fastiris.store import Snapshot

KEPT_PER_EYE = 3
SAME_BYTES = 0.97  # one image gives all but a few of the same bytes on another instruction set


@dataclass(frozen=True)
class Selection:
    """What an id takes of an offer.

    Attributes
    ----------
    added, added_by_eye : list
        The templates to add: in the order of the offer, and for each eye with the best first.
    known : list of Template
        Those that it holds already.
    other_held_eyes : list
        If it gains an eye: the templates of each eye that it had before, best first.
    """

    added: list[Template] = field(default_factory=list)
    added_by_eye: list[list[Template]] = field(default_factory=list)
    known: list[Template] = field(default_factory=list)
    other_held_eyes: list[list[Template]] = field(default_factory=list)


def usable(templates: list[Template], min_quality: float) -> list[Template]:
    """Those of at least this quality. None at all is an error."""
    good = [template for template in templates if quality_of(template) >= min_quality]
    if not good:
        best = max(map(quality_of, templates))
        raise NoIrisError(f"the quality is {best:.1f}, below {min_quality:g}: take another image", "low_quality")
    return good


def _are_new(held: Sequence[Template], offered: Sequence[Template]) -> list[bool]:
    """For each offered template, whether its image is neither held nor offered before it."""
    records = np.array([template.record for template in chain(held, offered)])
    flags = []
    for i in range(len(held), len(records)):
        same_bytes = (records[:i] == records[i]).mean(1)
        flags.append(not (same_bytes >= SAME_BYTES).any())
    return flags


def held_among(templates: Sequence[Template], held: Sequence[Template]) -> list[Template]:
    """Those whose image is held, and not merely offered twice."""
    return [template for template in templates if _are_new(held, [template]) == [False]]


def without_known(snapshot: Snapshot, ids: list[str], templates: list[Template]) -> tuple[list[str], list[Template]]:
    """The ids and templates, less those that the id holds already."""
    offered = defaultdict(list)
    for name, template in zip(ids, templates, strict=True):
        offered[name].append(template)
    flags = {name: iter(_are_new(snapshot.templates_of(name), own)) for name, own in offered.items()}
    is_new = [next(flags[name]) for name in ids]
    return list(compress(ids, is_new)), list(compress(templates, is_new))


def _trusted_eyes(held: list[Template], offered: list[Template], scheme: Scheme, keep: int | None) -> list[EyeGroup]:
    """The eyes of templates whose id is not in doubt. Where only the best are wanted, a blink is not among them."""
    groups = list(group_eyes(held, offered, scheme))
    if keep is None:
        return groups
    eyes = [group for group in groups if group.held]
    for group in groups:
        if not group.held and not is_stray(group, eyes, scheme):
            eyes.append(group)
    return eyes


def _best_of(eye: EyeGroup, new_objects: set[int], keep: int | None) -> list[Template]:
    """The new templates that are among the best of their eye. What is held is never displaced."""
    ranked = best_first(eye.held + [template for template in eye.new if id(template) in new_objects])
    return [template for template in ranked[:keep] if id(template) in new_objects]


def select(
    name: str, held: list[Template], offered: list[Template], scheme: Scheme, keep: int | None, trust_ids: bool
) -> Selection:
    """What an id that has the `held` templates takes of those `offered`; `ConflictError` if they are not its own."""
    offered = list({id(template): template for template in offered}.values())  # one object may be given twice
    is_new = _are_new(held, offered)
    new = list(compress(offered, is_new))
    known = [template for template, flag in zip(offered, is_new, strict=True) if not flag]
    states_a_new_side = {template.side for template in offered} - {None, *(template.side for template in held)}
    if not new and not states_a_new_side:
        return Selection(known=known)
    eyes = _trusted_eyes(held, offered, scheme, keep) if trust_ids else eyes_to_add(name, held, offered, scheme)
    new_objects = set(map(id, new))
    added_by_eye = [_best_of(eye, new_objects, keep) for eye in eyes]
    added_objects = set(map(id, chain(*added_by_eye)))
    gains_an_eye = any(not eye.held for eye in eyes)
    return Selection(
        added=[template for template in new if id(template) in added_objects],
        added_by_eye=added_by_eye,
        known=known,
        other_held_eyes=[eye.held for eye in group_eyes(held, [], scheme)] if gains_an_eye else [],
    )
