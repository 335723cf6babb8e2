"""What a gallery is asked, for probes of one template or of a person's several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

from fastiris.coarse.model import Model
from fastiris.codes.people import chances
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.errors import ConflictError
from fastiris.search import people
from fastiris.search.identification import inquire, stages_for
from fastiris.search.limits import identification_limit, sure_limit
from fastiris.search.nearest import Candidate, ids_within, nearest_ids
from fastiris.search.scanning import Scanner
from fastiris.threads import spans

Answer: TypeAlias = Candidate | ConflictError | None

IDS_PER_EYE = 4  # that are judged with all of a person's templates
# Up to so many rows the sieve saves little, and also looks for eyes that match only with the other's help. Beyond,
# that would take a full scan, so such an eye must be among the likeliest by the short code.
THOROUGH_ROWS = 8192


@dataclass(frozen=True)
class Query:
    """The rows to search, the scheme whose threshold counts, and the caller's error rate or raw threshold."""

    scanner: Scanner
    scheme: Scheme
    fpir: float
    threshold: float | None

    def limit(self, templates: int) -> float:
        """The distance within which a probe of so many templates matches."""
        per_row = chances(templates, 2) // 2  # as against an id of two eyes
        return identification_limit(self.scheme, self.scanner.count, self.fpir, self.threshold, per_row)

    def matches(self, probes: Sequence[list[Template]], k: int | None) -> list[list[Candidate]]:
        single = iter(ids_within(self.scanner, _singles(probes), self.limit(1), k))
        return [
            next(single)
            if len(probe) == 1
            else people.people_within(self.scanner, self.scheme, probe, self.limit(len(probe)))[:k]
            for probe in probes
        ]

    def identify(
        self, probes: Sequence[list[Template]], model: Callable[[], Model], strategy: str, budget: float | None
    ) -> list[Answer]:
        answers: dict[int, Answer] = {}
        for size in {len(probe) for probe in probes} or {1}:  # with no probe, the options are still checked
            places = [place for place, probe in enumerate(probes) if len(probe) == size]
            alike = self._identify_alike([probes[place] for place in places], size, model, strategy, budget)
            answers.update(zip(places, alike, strict=True))
        return [answers[place] for place in range(len(probes))]

    def _identify_alike(
        self, probes: list[list[Template]], size: int, model: Callable[[], Model], strategy: str, budget: float | None
    ) -> list[Answer]:
        """For probes that all have `size` templates, and so one limit."""
        scanner, limit = self.scanner, self.limit(size)
        hopeful = limit if size == 1 else people.eye_limit(self.scheme, limit)
        sieved = hopeful if scanner.count <= THOROUGH_ROWS else limit
        sure = sure_limit(self.scheme, scanner.count, self.fpir, limit)
        stages = stages_for(scanner, model, strategy, budget, hopeful, sieved, sure)
        found = inquire(scanner, stages, list(chain(*probes)), 1 if size == 1 else IDS_PER_EYE)
        if size == 1:
            return [own[0] if own else None for own in found]
        return [
            people.decide(scanner, self.scheme, probe, found[span], limit)
            for probe, span in zip(probes, spans(len(found), size), strict=True)
        ]


def _singles(probes: Sequence[list[Template]]) -> list[Template]:
    return [probe[0] for probe in probes if len(probe) == 1]


def nearest(scanner: Scanner, scheme: Scheme, probes: Sequence[list[Template]], k: int) -> list[list[Candidate]]:
    """Exactly the `k` closest ids to each probe."""
    single = iter(nearest_ids(scanner, _singles(probes), k))
    return [next(single) if len(probe) == 1 else people.nearest_people(scanner, scheme, probe, k) for probe in probes]
