"""How far a person is from an id."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fastiris.checks import Array
from fastiris.codes.matching import distances, person_distance
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.search.nearest import Candidate


@dataclass(frozen=True, eq=False)
class Judgement:
    """How far a person is from an id: as a whole, and by each of their templates."""

    id: str
    distance: float
    table: Array  # (the person's templates, the id's)

    @property
    def template_distances(self) -> Array:
        return self.table.min(1, initial=math.inf)

    @property
    def closest_pair(self) -> float:
        return float(self.table.min())

    @classmethod
    def of_one_template(cls, candidate: Candidate) -> "Judgement":
        return cls(candidate.id, candidate.distance, np.array([[candidate.distance]]))

    def distance_with(self, margin: float) -> float:
        """The distance if each eye were further by a margin. For two eyes together, that adds at most √2 of it."""
        return min(self.closest_pair + margin, self.distance + math.sqrt(2) * margin)

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.id, self.distance)


def judge(scheme: Scheme, person: Sequence[Template], id: str, held: Sequence[Template]) -> Judgement:
    """An id that holds nothing, since it was removed meanwhile, is infinitely far."""
    table = distances(person, held)
    distance = person_distance(scheme, person, held, table) if held else math.inf
    return Judgement(id, distance, table)


def closest_first(judgements: Iterable[Judgement], limit: float) -> list[Judgement]:
    """Those within `limit`."""
    within = [each for each in judgements if each.distance <= limit]
    return sorted(within, key=lambda each: (each.distance, each.id))
