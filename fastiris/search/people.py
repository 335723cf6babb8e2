"""Searches for a probe that is several templates of one person, whose two eyes add up."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.codes.matching import shows_two_eyes
from fastiris.codes.people import UNRELATED_FMR, better_eye_limit, fused
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.search.couples import CoupleComparer, CoupleLimits, EyeOfCouple
from fastiris.search.judgement import Judgement, closest_first, judge
from fastiris.search.nearest import Candidate, closest_ids, ids_within, nearest_ids
from fastiris.search.scanning import Scanner
from fastiris.search.sieve import SieveComparer, comparer_for_matches
from fastiris.search.stranger_check import StrangerCheck
from fastiris.search.two_eyed_rows import rare_shared_slots

People: TypeAlias = Sequence[Sequence[Template]]
Findings: TypeAlias = list[list[Candidate]]  # for each of some templates

FEW_ROWS = 4096  # up to so many, looking for each eye at the laxer limit is as quick as anything else


def candidate_limit(scheme: Scheme, limit: float) -> float:
    """For a person with two eyes to be within `limit` of an id, one of the eyes must be within this."""
    if scheme.threshold is None:
        return limit
    return max(better_eye_limit(scheme, limit), limit)


def ids_in(found: Iterable[Iterable[Candidate]]) -> set[str]:
    return {candidate.id for candidate in chain(*found)}


class Limits(NamedTuple):
    """A template matches an id within `match`. Within `candidate`, it may match with the help of another eye.

    With the `scheme` by which the eyes add up, a search can rely on all of the person's templates being searched for.
    """

    match: float
    candidate: float
    scheme: Scheme | None = None


def limits_for(scheme: Scheme, person: Sequence[Template], limit: float) -> Limits:
    """Several images of one eye do not add up, so they need no laxer limit."""
    if shows_two_eyes(scheme, person):
        return Limits(limit, candidate_limit(scheme, limit), scheme)
    return Limits(limit, limit)


def _each_within(scanner: Scanner, people: People, limit: float, k: int | None) -> list[Findings]:
    """`ids_within` for each template of each person."""
    templates = list(chain(*people))
    return _by_person(people, ids_within(scanner, templates, [limit] * len(templates), k))


def _by_person(people: People, found: Findings) -> list[Findings]:
    remaining = iter(found)
    return [list(islice(remaining, len(person))) for person in people]


def _as_couples(scanner: Scanner, people: People, limits: Limits, k: int | None) -> list[Findings]:
    """Through the sieve for couples, which needs a scheme of bits and all the rows of a gallery."""
    assert isinstance(limits.scheme, BitScheme)
    couple_limits = CoupleLimits(limits.scheme, limits.match)
    eyes = []
    for person in people:
        for place, template in enumerate(person):
            others = [other.record for other in (*person[:place], *person[place + 1 :])]
            eyes.append(EyeOfCouple(template.record, template.descriptor, others, couple_limits))
    k = k or scanner.count + 1
    return _by_person(people, closest_ids(scanner, CoupleComparer, eyes, k, limits.candidate, keep=k))


def _with_other_eyes(scanner: Scanner, people: People, limits: Limits, k: int | None) -> list[Findings]:
    """`candidates_within` for people with two eyes and the same limits.

    Only an id with several rows can match both. Where those are rare, the others are spared the laxer limit.
    """
    if scanner.count <= FEW_ROWS or comparer_for_matches(scanner.snapshot, scanner.rows) is not SieveComparer:
        return _each_within(scanner, people, limits.candidate, k)
    shared_slots = rare_shared_slots(scanner.snapshot)
    if shared_slots is None and limits.scheme:
        return _as_couples(scanner, people, limits, k)
    if shared_slots is None:
        return _each_within(scanner, people, limits.candidate, k)
    found = _each_within(scanner, people, limits.match, k)
    among_shared = _each_within(scanner.at(shared_slots), people, limits.candidate, k)
    for own, more in zip(chain(*found), chain(*among_shared), strict=True):
        own.extend(more)
    return found


def candidates_within(
    scanner: Scanner, people: People, limits: Sequence[Limits], k: int | None = None
) -> list[Findings]:
    """For each template of each person, through the sieve: the ids that it matches, or may match with another eye."""
    places_by_limits = defaultdict(list)
    for place, own in enumerate(limits):
        places_by_limits[own if own.candidate > own.match else Limits(own.match, own.match)].append(place)
    found: dict[int, Findings] = {}
    for own, places in places_by_limits.items():
        alike = [people[place] for place in places]
        if own.candidate > own.match:
            findings = _with_other_eyes(scanner, alike, own, k)
        else:
            findings = _each_within(scanner, alike, own.match, k)
        found.update(zip(places, findings, strict=True))
    return [found[place] for place in range(len(people))]


def ids_near_people(scanner: Scanner, people: People, limits: Sequence[Limits], k: int | None = None) -> list[set[str]]:
    """For each person, the ids that any of their templates finds within the person's limits. They share each pass."""
    return list(map(ids_in, candidates_within(scanner, people, limits, k)))


class PersonJudge:
    """Judges one person against ids of a snapshot, each id once. They match within `limit`, if the check agrees."""

    def __init__(self, check: StrangerCheck, person: list[Template], limit: float) -> None:
        self.check = check
        self.scheme = check.scheme
        self.person = person
        self.limit = limit
        self._snapshot = check.snapshot
        self._judged: dict[str, Judgement] = {}

    def judge(self, id: str) -> Judgement:
        if id not in self._judged:
            held = self._snapshot.templates_of(id)
            self._judged[id] = judge(self.scheme, self.person, id, held)
        return self._judged[id]

    def matches(self, ids: Iterable[str]) -> list[Judgement]:
        """Those of the ids that the person matches, closest first."""
        return self.check.confirmed(self.person, closest_first(map(self.judge, ids), self.limit), self.limit)

    def is_foreign_to(self, judgement: Judgement) -> Array:
        """Which of the person's templates are not even loosely like any that the id holds."""
        loose_limit = self.limit
        if self.scheme.threshold is not None:
            loose_limit = max(self.scheme.threshold_at(UNRELATED_FMR), loose_limit)
        return judgement.template_distances > loose_limit

    def rivals(self, named: Judgement, others: Iterable[Judgement]) -> list[Judgement]:
        """The ids of other people than the one `named`: each matches an eye that is foreign to the other.

        An id that merely holds one eye more is the same person, enrolled twice.
        """
        is_foreign = self.is_foreign_to(named)
        closest_template = named.template_distances.argmin()
        return [
            other
            for other in others
            if (other.template_distances[is_foreign] <= self.limit).any()
            and self.is_foreign_to(other)[closest_template]
        ]


def _lowest_possible(scheme: Scheme, template_bounds: Array) -> Array:
    """From rows of each template's least possible distance to an id, the person's."""
    closest, second = np.sort(template_bounds, axis=1)[:, :2].T
    if scheme.threshold is None:
        return closest
    return np.minimum(closest, fused(scheme, closest, second))


def _template_bounds(ids: list[str], found: list[list[Candidate]], beyond_lists: list[float]) -> list[list[float]]:
    """For each id, the least distance of each template: what its list says, or else that of the list's end."""
    bounds = {id: beyond_lists.copy() for id in ids}
    for place, listed in enumerate(found):
        for candidate in listed:
            bounds[candidate.id][place] = candidate.distance
    return list(bounds.values())


def _best_of(judge: PersonJudge, bounds: dict[str, float], k: int) -> list[Judgement]:
    """The `k` closest of some ids, given the least distance that each can have."""
    best: list[Judgement] = []
    for id in sorted(bounds, key=bounds.__getitem__):
        if len(best) == k and bounds[id] > best[-1].distance:
            break
        best = closest_first([*best, judge.judge(id)], judge.limit)[:k]
    return best


def nearest_people(scanner: Scanner, scheme: Scheme, person: list[Template], k: int) -> list[Candidate]:
    """Exactly the `k` closest ids. Each template lists its own closest, until no id beyond the lists can do better."""
    judge = PersonJudge(StrangerCheck(scanner.snapshot, scheme, is_on=False), person, limit=1.0)
    depth = k + math.isqrt(min(k, scanner.count) * scanner.count // 8)  # two eyes at this depth seldom beat the k-th
    while True:
        found = nearest_ids(scanner, person, depth)
        beyond_lists = [own[-1].distance if len(own) == depth else math.inf for own in found]
        ids = sorted(ids_in(found))
        template_bounds = np.array([*_template_bounds(ids, found, beyond_lists), beyond_lists])
        *bounds, unlisted_bound = _lowest_possible(scheme, template_bounds).tolist()
        best = _best_of(judge, dict(zip(ids, bounds, strict=True)), k)
        all_are_listed = math.isinf(min(beyond_lists))
        if all_are_listed or (len(best) == k and best[-1].distance <= unlisted_bound):
            return [judgement.candidate for judgement in best]
        depth *= 4
