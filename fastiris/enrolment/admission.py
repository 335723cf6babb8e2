"""Decide what of an enrolment goes into a gallery. The caller holds the writer's lock, so the decision stays true."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, compress

import numpy as np

from fastiris.checks import whole_number
from fastiris.codes.matching import distances
from fastiris.codes.scheme import Scheme, checked_rate
from fastiris.codes.template import Template
from fastiris.enrolment.person import EyeGroup, eyes_to_add, group_eyes, quality_of
from fastiris.errors import ConflictError, FastIrisError, InputError, NoIrisError
from fastiris.ids import checked_id
from fastiris.search.limits import identification_limit
from fastiris.search.nearest import ids_within
from fastiris.search.scanning import Scanner
from fastiris.store.snapshot import Snapshot

KEPT_PER_EYE = 3
SAME_BYTES = 0.97  # one image gives all but a few of the same bytes on another instruction set
DUPLICATES = ("refuse", "report", "ignore")


@dataclass
class Admission:
    """What became of one person's templates.

    Attributes
    ----------
    added, known : list of Template
        Those that went in, and those that the id held already. Any others were not among the best of their eye,
        or were too poor to place.
    other_ids : tuple of str
        The other ids that hold one of the eyes, closest first.
    error : FastIrisError or None
        Why nothing was added.
    """

    id: str
    added: list[Template] = field(default_factory=list)
    known: list[Template] = field(default_factory=list)
    other_ids: tuple[str, ...] = ()
    error: FastIrisError | None = None


@dataclass(frozen=True)
class Rules:
    """The options of `Gallery.enroll_many`."""

    keep: int | None
    duplicates: str
    trust_ids: bool
    fpir: float

    def __post_init__(self) -> None:
        checked_rate(self.fpir, "fpir")
        if self.keep is not None:
            whole_number(self.keep, "keep")
        if self.duplicates not in DUPLICATES:
            raise InputError(f"duplicates is {self.duplicates!r}; expected one of {', '.join(DUPLICATES)}")


def usable(templates: list[Template], min_quality: float) -> list[Template]:
    """Those of at least this quality. None at all is an error."""
    if not (good := [template for template in templates if quality_of(template) >= min_quality]):
        best = max(map(quality_of, templates))
        raise NoIrisError(f"the quality is {best:.1f}, below {min_quality:g}: take another image", "low_quality")
    return good


def _are_new(held: Sequence[Template], offered: Sequence[Template]) -> list[bool]:
    """For each offered template, whether its image is neither held nor offered before it."""
    records = np.array([template.record for template in chain(held, offered)])
    return [not ((records[:i] == records[i]).mean(1) >= SAME_BYTES).any() for i in range(len(held), len(records))]


def without_known(snapshot: Snapshot, ids: list[str], templates: list[Template]) -> tuple[list[str], list[Template]]:
    """The ids and templates, less those that the id holds already."""
    offered = defaultdict(list)
    for name, template in zip(ids, templates, strict=True):
        offered[name].append(template)
    flags = {name: iter(_are_new(snapshot.templates(snapshot.slots_of(name)), own)) for name, own in offered.items()}
    new = [next(flags[name]) for name in ids]
    return list(compress(ids, new)), list(compress(templates, new))


def _best(eye: EyeGroup, new: set[int], keep: int | None) -> list[Template]:
    """The new templates that are among the best of their eye. What is held is never displaced."""
    ranked = sorted(eye.held + [each for each in eye.new if id(each) in new], key=quality_of, reverse=True)
    return [each for each in ranked[:keep] if id(each) in new]


def _choose(
    admission: Admission, held: list[Template], offered: list[Template], scheme: Scheme, rules: Rules
) -> list[Template]:
    """Fill in what one person adds, and return the templates to look for under other ids."""
    offered = list({id(template): template for template in offered}.values())  # one object may be given twice
    flags = _are_new(held, offered)
    new = list(compress(offered, flags))
    admission.known = [template for template, is_new in zip(offered, flags, strict=True) if not is_new]
    if not new:
        return []
    eyes = group_eyes(held, offered, scheme) if rules.trust_ids else eyes_to_add(admission.id, held, offered, scheme)
    chosen = [_best(eye, set(map(id, new)), rules.keep) for eye in eyes]
    kept = set(map(id, chain(*chosen)))
    admission.added = [template for template in new if id(template) in kept]
    probes_per_eye = {"refuse": KEPT_PER_EYE, "report": 1, "ignore": 0}[rules.duplicates]
    return [template for best in chosen for template in best[:probes_per_eye]]


def _find_duplicates(
    snapshot: Snapshot, scheme: Scheme, admissions: list[Admission], probes: list[list[Template]], rules: Rules
) -> None:
    """Look for each person's eyes in the gallery, and among those admitted before them."""
    flat = list(chain(*probes))
    if not flat:
        return
    owners = np.repeat(np.arange(len(probes)), [len(own) for own in probes])
    limit = identification_limit(scheme, snapshot.count + len(flat), rules.fpir / max(map(len, probes)), None)
    holders: list[list[tuple[float, str]]] = [[] for _ in admissions]
    for owner, candidates in zip(owners, ids_within(Scanner(snapshot), flat, limit), strict=True):
        holders[owner] += ((each.distance, each.id) for each in candidates)
    among = distances(flat, flat)
    for index, (admission, found) in enumerate(zip(admissions, holders, strict=True)):
        own = among[owners == index]
        for row, column in zip(*np.nonzero((own <= limit) & (owners < index)), strict=True):
            if (earlier := admissions[owners[column]]).added:
                found.append((own[row, column], earlier.id))
        admission.other_ids = tuple(dict.fromkeys(name for _, name in sorted(found) if name != admission.id))
        if admission.other_ids and rules.duplicates == "refuse":
            names = ", ".join(map(repr, admission.other_ids[:3]))
            message = f"an eye of {admission.id!r} is enrolled already, as {names}: use that id, or remove it first"
            admission.added, admission.error = [], ConflictError(message, admission.other_ids)


def admit(
    snapshot: Snapshot, scheme: Scheme, people: Sequence[tuple[str, list[Template]]], rules: Rules
) -> list[Admission]:
    """Judge each person as if those before them had been enrolled. One who is refused does not stop the others."""
    admissions, probes, held = [], [], dict[str, list[Template]]()
    for name, offered in people:
        admission = Admission(name)
        try:
            admission.id = name = checked_id(name)
            if name not in held:
                held[name] = snapshot.templates(snapshot.slots_of(name))
            probes.append(_choose(admission, held[name], offered, scheme, rules))
            held[name] += admission.added
        except (ConflictError, InputError) as error:
            admission.error = error
            probes.append([])
        admissions.append(admission)
    _find_duplicates(snapshot, scheme, admissions, probes, rules)
    return admissions
