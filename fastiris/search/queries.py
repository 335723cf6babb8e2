"""What a gallery is asked, for probes of one template or of a person's several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

from fastiris.coarse.model import Model
from fastiris.codes.matching import Comparison, compare_people, first_match
from fastiris.codes.orientations import count_ways, in_way, try_each_way
from fastiris.codes.scheme import Scheme, checked_rate
from fastiris.codes.template import Template
from fastiris.search.identification import run_stages, stages_for
from fastiris.search.inquiries import Answer, PersonInquiry
from fastiris.search.judgement import Judgement, judge
from fastiris.search.limits import DEFAULT_FPIR, early_stop_limit, identification_limit
from fastiris.search.nearest import Candidate, closest_of_each_id, ids_within, nearest_ids
from fastiris.search.people import PersonJudge, ids_in, ids_near_people, limits_for, nearest_people
from fastiris.search.scanning import Scanner
from fastiris.search.stages import Stage
from fastiris.search.stranger_check import StrangerCheck

MOST_RIVALS = 4  # ids that `verify` judges for each foreign eye


@dataclass(frozen=True)
class Query:
    """The rows to search, the scheme whose threshold counts, and the caller's error rate or raw threshold."""

    scanner: Scanner
    scheme: Scheme
    fpir: float = DEFAULT_FPIR
    threshold: float | None = None

    def limit(self, templates: int) -> float:
        """The distance within which a probe of so many templates matches."""
        return identification_limit(self.scheme, self.scanner.count, self.fpir, self.threshold, templates)

    @cached_property
    def _check(self) -> StrangerCheck:
        return StrangerCheck(self.scanner.snapshot, self.scheme, is_on=self.threshold is None)

    def _at(self, fpir: float) -> "Query":
        return self if fpir == self.fpir else replace(self, fpir=fpir)

    def _judge_of(self, person: list[Template]) -> PersonJudge:
        return PersonJudge(self._check, person, self.limit(len(person)))

    def matches(self, probes: Sequence[list[Template]], k: int | None) -> list[list[Candidate]]:
        """For each probe, every id that matches, or the `k` closest, closest first."""
        return try_each_way(lambda people, fpir: self._at(fpir)._matches(people, k), probes, self.fpir)

    def _matches(self, probes: Sequence[list[Template]], k: int | None) -> list[list[Candidate]]:
        of_singles = iter(self._matches_of_singles(_singles(probes), k))
        of_people = iter(self._matches_of_people([probe for probe in probes if len(probe) > 1]))
        return [next(of_singles) if len(probe) == 1 else next(of_people)[:k] for probe in probes]

    def _matches_of_singles(self, probes: list[Template], k: int | None) -> list[list[Candidate]]:
        limit = self.limit(1)
        found = ids_within(self.scanner, probes, [limit] * len(probes), k)
        return [self._check.confirmed_for_one(probe, own, limit) for probe, own in zip(probes, found, strict=True)]

    def _matches_of_people(self, people: list[list[Template]]) -> list[list[Candidate]]:
        judges = [self._judge_of(person) for person in people]
        limits = [limits_for(self.scheme, each.person, each.limit) for each in judges]
        found = []
        for person_judge, ids in zip(judges, ids_near_people(self.scanner, people, limits), strict=True):
            found.append([match.candidate for match in person_judge.matches(ids)])
        return found

    def identify(
        self, probes: Sequence[list[Template]], model: Callable[[], Model], strategy: str, budget: float | None
    ) -> list[Answer]:
        """For each probe, whose it is."""
        self.limit(1)  # with no probe, the options are still checked
        stages = stages_for(self.scanner, model, strategy, budget)
        return try_each_way(lambda people, fpir: self._at(fpir)._identify(people, stages), probes, self.fpir)

    def _identify(self, probes: Sequence[list[Template]], stages: list[Stage]) -> list[Answer]:
        rows = self.scanner.count
        people = []
        for probe in probes:
            person_judge = self._judge_of(probe)
            stop_limit = early_stop_limit(self.scheme, rows, self.fpir, person_judge.limit)
            people.append(PersonInquiry(person_judge, rows, stop_limit))
        return run_stages(self.scanner, stages, people)

    def verify(self, id: str, held: list[Template], person: list[Template], fmr: float) -> Comparison:
        """Compare a person with what an id holds. It is no match if one of their eyes is another id's."""
        ways = count_ways(person)
        share = checked_rate(fmr, "fmr") / ways
        return first_match(self._verify(id, held, in_way(person, way), share) for way in range(ways))

    def _verify(self, id: str, held: list[Template], person: list[Template], fmr: float) -> Comparison:
        claimed = judge(self.scheme, person, id, held) if len(person) > 1 else None
        comparison = compare_people(self.scheme, person, held, fmr, self.threshold, claimed.table if claimed else None)
        if not comparison.is_match:
            return comparison
        claimed = claimed or Judgement.of_one_template(Candidate(id, comparison.distance))
        margin = self._check.margin(person, [claimed], comparison.threshold)
        if margin:
            threshold = comparison.threshold - (claimed.distance_with(margin) - claimed.distance)
            comparison = replace(comparison, threshold=threshold, is_match=comparison.distance <= threshold)
        if comparison.is_match and len(person) > 1 and self._has_rival(person, claimed, comparison.threshold):
            return replace(comparison, distance=float(claimed.template_distances.max()), is_match=False)
        return comparison

    def _has_rival(self, person: list[Template], claimed: Judgement, threshold: float) -> bool:
        """Only an eye that the id does not explain is searched for, so a poor image of the other eye loses no one."""
        limit = min(self.limit(len(person)), threshold)
        person_judge = PersonJudge(self._check, person, limit)
        is_foreign = person_judge.is_foreign_to(claimed) & (claimed.template_distances > threshold)
        if not is_foreign.any():
            return False
        foreign = list(compress(person, is_foreign))
        ids = ids_in(ids_within(self.scanner, foreign, [limit] * len(foreign), MOST_RIVALS))
        return bool(person_judge.rivals(claimed, person_judge.matches(ids)))


def _singles(probes: Sequence[list[Template]]) -> list[Template]:
    return [probe[0] for probe in probes if len(probe) == 1]


def nearest(scanner: Scanner, scheme: Scheme, probes: Sequence[list[Template]], k: int) -> list[list[Candidate]]:
    """Exactly the `k` closest ids to each probe. For an eye that was turned upright, by the closest of its ways."""
    found = _nearest(scanner, scheme, probes, k)
    for place, probe in enumerate(probes):
        for way in range(1, count_ways(probe)):
            (more,) = _nearest(scanner, scheme, [in_way(probe, way)], k)
            found[place] = closest_of_each_id([*found[place], *more], k)
    return found


def _nearest(scanner: Scanner, scheme: Scheme, probes: Sequence[list[Template]], k: int) -> list[list[Candidate]]:
    of_singles = iter(nearest_ids(scanner, _singles(probes), k))
    return [next(of_singles) if len(probe) == 1 else nearest_people(scanner, scheme, probe, k) for probe in probes]
