"""Decide who of many people goes into a gallery. The caller holds the writer's lock, so the decision stays true.

Each person is judged as if those before them had been enrolled. Searches, which many people share, only nominate the
ids that may hold one of their eyes. The verdict then compares the person with what those ids hold by their turn.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from fastiris.checks import whole_number
from fastiris.codes.matching import distances
from fastiris.codes.orientations import count_ways, in_way
from fastiris.codes.scheme import Scheme, checked_rate
from fastiris.codes.template import Template
from fastiris.enrolment.person import group_eyes
from fastiris.enrolment.selection import KEPT_PER_EYE, held_among, select
from fastiris.errors import ConflictError, FastIrisError, InputError
from fastiris.ids import checked_id
from fastiris.search.judgement import closest_first, judge
from fastiris.search.limits import chances_per_row, identification_limit
from fastiris.search.people import Limits, ids_near_people, limits_for
from fastiris.search.sample import Sample
from fastiris.search.scanning import Scanner
from fastiris.search.stranger_check import StrangerCheck
from fastiris.store import Description, Snapshot, Store, writing

PROBES_PER_EYE = {"refuse": KEPT_PER_EYE, "report": 1, "ignore": 0}  # by what is to be done about duplicates
CHEAP_GALLERY_ROWS = 10_000  # searching so many costs less than extracting one image
CHEAP_COMPARISONS = 10_000_000  # about a second
GROUP_PROBES = 128  # people with so many probes in all are compared with each other directly
BLOCK_ROWS = 16384  # of those admitted are searched together, from a copy of about 60 MB
MOST_NOMINEES = 256  # for a probe in one search; only a test card or a stuck camera has more
NO_LIMITS = Limits(0.0, 0.0)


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
        if self.duplicates not in PROBES_PER_EYE:
            raise InputError(f"duplicates is {self.duplicates!r}; expected one of {', '.join(PROBES_PER_EYE)}")


def duplicates_rule(must_refuse: bool, gallery_rows: int, images: int) -> str:
    """For a run over so many images. Duplicates that need not be refused are looked for only where that is cheap."""
    if must_refuse:
        return "refuse"
    is_cheap = gallery_rows <= max(CHEAP_GALLERY_ROWS, CHEAP_COMPARISONS / images)
    return "report" if is_cheap else "ignore"


@dataclass(slots=True)
class _Applicant:
    """One person's offer on its way to a verdict."""

    admission: Admission
    offered: list[Template]
    earlier: "_Applicant | None"  # the first of this call with the same id, whose verdict changes what the id holds
    probes: list[Template] = field(default_factory=list)  # to look for under other ids
    held_probes: Sequence[Template] = ()  # of the id's other eye, with whose help they may match
    limits: Limits = NO_LIMITS
    nominees: tuple[str, ...] = ()

    @property
    def all_probes(self) -> list[Template]:
        return [*self.probes, *self.held_probes]

    def nominate(self, ids: Iterable[str]) -> None:
        self.nominees += tuple(name for name in ids if name != self.admission.id)


def _groups(applicants: list[_Applicant]) -> Iterator[list[_Applicant]]:
    group = []
    probes = 0
    for applicant in applicants:
        group.append(applicant)
        probes += len(applicant.all_probes)
        if probes >= GROUP_PROBES:
            yield group
            group = []
            probes = 0
    if group:
        yield group


def _nominate_from(snapshot: Snapshot, group: list[_Applicant]) -> None:
    searching = [applicant for applicant in group if applicant.probes]
    if not searching or not snapshot.count:
        return
    probes = [applicant.all_probes for applicant in searching]
    limits = [applicant.limits for applicant in searching]
    found = ids_near_people(Scanner(snapshot), probes, limits, MOST_NOMINEES)
    for applicant, ids in zip(searching, found, strict=True):
        applicant.nominate(ids)


def _nominate_each_other(group: list[_Applicant]) -> None:
    """Each is given the ids of those before them in the group whom they are like."""
    searching = [applicant for applicant in group if applicant.probes]
    if len(searching) < 2:
        return
    probes = list(chain(*(applicant.all_probes for applicant in searching)))
    owners = np.repeat(np.arange(len(searching)), [len(applicant.all_probes) for applicant in searching])
    limits = np.array([applicant.limits.candidate for applicant in searching])[owners]
    is_earlier = owners < owners[:, None]
    is_near = distances(probes, probes) <= limits[:, None]
    for row, column in np.argwhere(is_earlier & is_near):
        searching[owners[row]].nominate([searching[owners[column]].admission.id])


class _Block:
    """A gallery in memory of people who have been admitted, for those after them to be searched in."""

    def __init__(self, scheme: Scheme) -> None:
        self._store = Store(None)
        self._description = Description(scheme, b"")
        self.rows = 0

    def add(self, admissions: Iterable[Admission]) -> None:
        ids, templates = added_by(admissions)
        if templates:
            with writing(self._store, self._description) as writer:
                writer.add(ids, templates)
            self.rows += len(templates)

    def nominate_for(self, group: list[_Applicant]) -> None:
        if self.rows:
            _nominate_from(self._store.snapshot(), group)


class _Hearing:
    """The gallery, and the people whom one call has admitted so far."""

    def __init__(self, snapshot: Snapshot, scheme: Scheme, rules: Rules) -> None:
        self._snapshot = snapshot
        self._scheme = scheme
        self._rules = rules
        self._check = StrangerCheck(snapshot, scheme, is_on=True)
        self._admitted: dict[str, list[Template]] = defaultdict(list)

    def _held_by(self, name: str) -> list[Template]:
        stored = self._snapshot.templates_of(name) if self._snapshot.count else []
        return stored + self._admitted.get(name, [])

    def _best_of_each(self, eyes: Iterable[list[Template]]) -> list[Template]:
        """An eye that was turned upright is also looked for in its other ways, in which it may be held."""
        per_eye = PROBES_PER_EYE[self._rules.duplicates]
        if not per_eye:
            return []
        best = [template for eye in eyes for template in eye[:per_eye]]
        probes = best.copy()
        for template in best:
            for way in range(1, count_ways([template])):
                probes += in_way([template], way)
        return probes

    def _select(self, applicant: _Applicant) -> None:
        """Choose what to add and what to look for, by what the id holds at present."""
        admission = applicant.admission
        rules = self._rules
        held = self._held_by(admission.id)
        try:
            selection = select(admission.id, held, applicant.offered, self._scheme, rules.keep, rules.trust_ids)
        except (ConflictError, InputError) as error:
            admission.error = error.with_traceback(None)
            return
        admission.added = selection.added
        admission.known = selection.known
        applicant.probes = self._best_of_each(selection.added_by_eye)
        applicant.held_probes = self._best_of_each(selection.other_held_eyes)

    def prepare(self, applicant: _Applicant) -> None:
        """Say what to search for. Where the id has come before, that is whatever may be chosen later."""
        if applicant.earlier is None:
            self._select(applicant)
        else:
            applicant.probes = self._best_of_each(eye.new for eye in group_eyes([], applicant.offered, self._scheme))
            applicant.held_probes = applicant.earlier.all_probes

    def set_limits(self, applicants: list[_Applicant]) -> None:
        """No stricter than those of `identify` would be, so that whoever it would name is a duplicate."""
        searching = [applicant for applicant in applicants if applicant.probes]
        rows = self._snapshot.count + sum(len(applicant.probes) for applicant in searching[:-1])
        for applicant in searching:
            comparisons = rows * chances_per_row(len(applicant.probes))
            limit = identification_limit(self._scheme, comparisons, self._rules.fpir)
            applicant.limits = limits_for(self._scheme, applicant.all_probes, limit)
        if len(searching) > 1:  # the first people from a camera are not in the gallery yet, to show what it is like
            ids = [applicant.admission.id for applicant in searching]
            newcomers = Sample.of_templates(ids, [applicant.probes[0] for applicant in searching])
            self._check = replace(self._check, newcomers=newcomers)

    def _other_ids(self, applicant: _Applicant) -> tuple[str, ...]:
        """The nominees that the applicant matches, closest first. A duplicate that the id was already is no news."""
        judged = (judge(self._scheme, applicant.all_probes, id, self._held_by(id)) for id in set(applicant.nominees))
        other_ids = []
        matches = closest_first(judged, applicant.limits.match)
        for match in self._check.confirmed(applicant.all_probes, matches, applicant.limits.match):
            matches_alone = match.template_distances <= applicant.limits.match
            if matches_alone[: len(applicant.probes)].any() or not matches_alone.any():
                other_ids.append(match.id)
        return tuple(other_ids)

    def decide(self, applicant: _Applicant) -> None:
        """Give the verdict, once everyone before them has theirs."""
        admission = applicant.admission
        if applicant.earlier:
            self._select(applicant)
        if not admission.added:
            return
        admission.other_ids = self._other_ids(applicant)
        if admission.other_ids and self._rules.duplicates == "refuse":
            names = ", ".join(map(repr, admission.other_ids[:3]))
            message = f"an eye of {admission.id!r} is enrolled already, as {names}: use that id, or remove it first"
            admission.error = ConflictError(message, admission.other_ids)
            admission.added = []
            admission.known = held_among(admission.known, self._held_by(admission.id))
        else:
            self._admitted[admission.id] += admission.added


def added_by(admissions: Iterable[Admission]) -> tuple[list[str], list[Template]]:
    """The id of each template that was admitted, and those templates."""
    ids: list[str] = []
    templates: list[Template] = []
    for admission in admissions:
        ids += [admission.id] * len(admission.added)
        templates += admission.added
    return ids, templates


def _applicants(admissions: list[Admission], people: Sequence[tuple[str, list[Template]]]) -> Iterator[_Applicant]:
    """Those whose id a gallery can hold. The others get their error."""
    first_by_id: dict[str, _Applicant] = {}
    for admission, (_, offered) in zip(admissions, people, strict=True):
        try:
            admission.id = checked_id(admission.id)
        except InputError as error:
            admission.error = error
            continue
        applicant = _Applicant(admission, offered, earlier=first_by_id.get(admission.id))
        first_by_id.setdefault(admission.id, applicant)
        yield applicant


def admit(
    snapshot: Snapshot, scheme: Scheme, people: Sequence[tuple[str, list[Template]]], rules: Rules
) -> list[Admission]:
    """Judge each person as if those before them had been enrolled. One who is refused does not stop the others."""
    admissions = [Admission(name) for name, _ in people]
    applicants = list(_applicants(admissions, people))
    hearing = _Hearing(snapshot, scheme, rules)
    for applicant in applicants:
        hearing.prepare(applicant)
    hearing.set_limits(applicants)

    groups = list(_groups(applicants))
    block = _Block(snapshot.scheme)
    for number, group in enumerate(groups, 1):
        _nominate_from(snapshot, group)
        block.nominate_for(group)
        _nominate_each_other(group)
        for applicant in group:
            hearing.decide(applicant)
        if number < len(groups):
            block.add(applicant.admission for applicant in group)
        if block.rows >= BLOCK_ROWS:  # all who are still to come search it now, so that it need not be kept
            for later_group in groups[number:]:
                block.nominate_for(later_group)
            block = _Block(snapshot.scheme)
    return admissions
