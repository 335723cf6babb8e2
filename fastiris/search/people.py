"""Searches for a probe that is several templates of one person, whose two eyes add up."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.codes.matching import shows_two_eyes
from fastiris.codes.people import UNRELATED_FMR, better_eye_limit, fused
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.search.judgement import Judgement, closest_first, judge
from fastiris.search.nearest import Candidate, ids_within, nearest_ids
from fastiris.search.scanning import Scanner
from fastiris.search.stranger_check import StrangerCheck
from fastiris.search.two_eyed_rows import rare_shared_slots


def candidate_limit(scheme: Scheme, limit: float) -> float:
    """For a person with two eyes to be within `limit` of an id, one of the eyes must be within this."""
    if scheme.threshold is None:
        return limit
    return max(better_eye_limit(scheme, limit), limit)


def ids_in(found: Iterable[Iterable[Candidate]]) -> set[str]:
    return {candidate.id for candidate in chain(*found)}


class Limits(NamedTuple):
    """A template matches an id within `match`. Within `candidate`, it may match with the help of another eye."""

    match: float
    candidate: float


def candidates_within(
    scanner: Scanner, probes: Sequence[Template], limits: Sequence[Limits], k: int | None = None
) -> list[list[Candidate]]:
    """For each probe, through the sieve: the ids that it matches, or may match with another eye.

    That takes an id with several rows. Where those are rare, the others are spared the laxer limit, which is slow.
    """
    lax = [place for place, own in enumerate(limits) if own.candidate > own.match]
    shared_slots = rare_shared_slots(scanner.snapshot) if lax and scanner.slots is None else None
    if shared_slots is None:
        return ids_within(scanner, probes, [own.candidate for own in limits], k)
    found = ids_within(scanner, probes, [own.match for own in limits], k)
    lax_probes = [probes[place] for place in lax]
    lax_limits = [limits[place].candidate for place in lax]
    for place, more in zip(lax, ids_within(scanner.at(shared_slots), lax_probes, lax_limits, k), strict=True):
        found[place] += more
    return found


def limits_for(scheme: Scheme, person: Sequence[Template], limit: float) -> Limits:
    """Several images of one eye do not add up, so they need no laxer limit."""
    return Limits(limit, candidate_limit(scheme, limit) if shows_two_eyes(scheme, person) else limit)


def ids_near_people(
    scanner: Scanner, people: Sequence[list[Template]], limits: Sequence[Limits], k: int | None = None
) -> list[set[str]]:
    """For each person, the ids that any of their templates finds within the person's limits. They share each pass."""
    templates = list(chain(*people))
    template_limits = [own for person, own in zip(people, limits, strict=True) for _ in person]
    found = iter(candidates_within(scanner, templates, template_limits, k))
    return [ids_in(islice(found, len(person))) for person in people]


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
