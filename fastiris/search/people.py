"""Searches for a probe that is several templates of one person, whose two eyes add up."""

import math
from collections.abc import Sequence

import numpy as np

from fastiris.checks import Array
from fastiris.codes import people
from fastiris.codes.matching import distances, person_distance
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.errors import ConflictError
from fastiris.search.nearest import Candidate, ids_within, nearest_ids
from fastiris.search.scanning import Scanner


def eye_limit(scheme: Scheme, limit: float) -> float:
    """For a person to be within `limit`, one of their eyes must be within this."""
    return limit if scheme.threshold is None else max(people.better_eye_limit(scheme, limit), limit)


def _judge(scanner: Scanner, scheme: Scheme, person: list[Template], id: str) -> tuple[Candidate, Array]:
    """The person's distance from an id, and each of their templates' own. An id removed meanwhile is infinitely far."""
    held = scanner.snapshot.templates(scanner.snapshot.slots_of(id))
    if not held:
        return Candidate(id, math.inf), np.full(len(person), math.inf)
    table = distances(person, held)
    return Candidate(id, person_distance(scheme, person, held, table)), table.min(1)


def _closest_first(found: Sequence[Candidate]) -> list[Candidate]:
    return sorted(found, key=lambda each: (each.distance, each.id))


def _ids_in(found: Sequence[Sequence[Candidate]]) -> set[str]:
    return {each.id for own in found for each in own}


def decide(
    scanner: Scanner, scheme: Scheme, person: list[Template], found: Sequence[Sequence[Candidate]], limit: float
) -> Candidate | ConflictError | None:
    """The person's match among the ids that each of their templates `found`; an error if they name two people."""
    judged = {id: _judge(scanner, scheme, person, id) for id in _ids_in(found)}
    ranked = _closest_first([candidate for candidate, _ in judged.values() if candidate.distance <= limit])
    if not ranked:
        return None
    best, *others = ranked
    related = limit if scheme.threshold is None else max(scheme.threshold_at(people.UNRELATED_FMR), limit)
    foreign = judged[best.id][1] > related
    if rivals := [each.id for each in others if (judged[each.id][1][foreign] <= limit).any()]:
        message = f"the eyes name different people, {best.id!r} and {rivals[0]!r}: take each eye again, on its own"
        return ConflictError(message, (best.id, *rivals))
    return best


def people_within(scanner: Scanner, scheme: Scheme, person: list[Template], limit: float) -> list[Candidate]:
    """Every id within `limit` of a person, closest first."""
    hopeful = _ids_in(ids_within(scanner, person, eye_limit(scheme, limit)))
    judged = (_judge(scanner, scheme, person, id)[0] for id in hopeful)
    return _closest_first([each for each in judged if each.distance <= limit])


def _lowest_possible(scheme: Scheme, eyes: Array) -> Array:
    """From rows of each template's least possible distance to an id, the person's."""
    closest, second = np.sort(eyes, axis=1)[:, :2].T
    return closest if scheme.threshold is None else np.minimum(closest, people.fused(scheme, closest, second))


def nearest_people(scanner: Scanner, scheme: Scheme, person: list[Template], k: int) -> list[Candidate]:
    """Exactly the `k` closest ids. Each template lists its own closest, until no id beyond the lists can do better."""
    depth = k + math.isqrt(min(k, scanner.count) * scanner.count // 8)  # two eyes at this depth seldom beat the k-th
    while True:
        found = nearest_ids(scanner, person, depth)
        beyond = [own[-1].distance if len(own) == depth else math.inf for own in found]
        ids, listed = sorted(_ids_in(found)), [{each.id: each.distance for each in own} for own in found]
        eyes = [[own.get(id, least) for own, least in zip(listed, beyond, strict=True)] for id in ids]
        *lowest, unlisted = _lowest_possible(scheme, np.array([*eyes, beyond])).tolist()
        best: list[Candidate] = []
        for bound, id in sorted(zip(lowest, ids, strict=True)):
            if len(best) == k and bound > best[-1].distance:
                break
            best = _closest_first([*best, _judge(scanner, scheme, person, id)[0]])[:k]
        if math.isinf(min(beyond)) or best[-1].distance <= unlisted:
            return [each for each in best if each.distance < math.inf]
        depth *= 4
