"""From the closest rows to the closest ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from fastiris.search.comparers import Comparer, FullComparer, Probe
from fastiris.search.hits import Hits
from fastiris.search.scanning import Scanner
from fastiris.search.sieve import comparer_for_matches
from fastiris.store import Snapshot


@dataclass(frozen=True)
class Candidate:
    """An id, and the distance to the closest of its templates.

    Attributes
    ----------
    id : str
    distance : float
    """

    id: str
    distance: float


def closest_of_each_id(found: Sequence[Candidate], k: int) -> list[Candidate]:
    """The `k` closest ids among some candidates, closest first."""
    closest: dict[str, Candidate] = {}
    for candidate in sorted(found, key=lambda each: each.distance):
        closest.setdefault(candidate.id, candidate)
    return list(closest.values())[:k]


def candidates(snapshot: Snapshot, hits: Sequence[Hits], k: int) -> list[list[Candidate]]:
    """The first `k` distinct ids of each probe's hits. The probes share each question to the catalogue."""
    found: list[dict[str, Candidate]] = [{} for _ in hits]
    unfinished = [i for i, own in enumerate(hits) if len(own.slots)]
    stretch = slice(0, k)
    while unfinished:
        slots = {i: hits[i].slots[stretch].tolist() for i in unfinished}
        names = snapshot.resolve(chain(*slots.values()))
        for i in unfinished:
            for slot, score in zip(slots[i], hits[i].scores[stretch].tolist(), strict=True):
                name = names.get(slot)
                if name and name not in found[i] and len(found[i]) < k:
                    found[i][name] = Candidate(name, score)
        unfinished = [i for i in unfinished if len(found[i]) < k and stretch.stop < len(hits[i].slots)]
        stretch = slice(stretch.stop, 2 * stretch.stop)
    return [list(own.values()) for own in found]


def closest_ids(
    scanner: Scanner, comparer: type[Comparer], probes: Sequence[Probe], k: int, limit: float, keep: int
) -> list[list[Candidate]]:
    """For each probe, the `k` closest ids that a comparer finds within `limit`. It keeps the rows of `keep` ids."""
    hits = scanner.top_hits(comparer, probes, keep, limit, by_id=True)
    found = candidates(scanner.snapshot, hits, k)
    for i, (slots, _) in enumerate(hits):
        may_be_cut = len(found[i]) < k and len(slots) >= keep
        if may_be_cut and len(scanner.snapshot.resolve(slots.tolist())) < len(slots):  # by rows removed meanwhile
            (found[i],) = closest_ids(scanner, comparer, [probes[i]], k, limit, keep=2 * len(slots))
    return found


def nearest_ids(scanner: Scanner, probes: Iterable[Probe], k: int, limit: float = 1.0) -> list[list[Candidate]]:
    """For each probe, exactly the `k` closest ids within `limit`, closest first."""
    return closest_ids(scanner, FullComparer, list(probes), k, limit, keep=k)


def ids_within(
    scanner: Scanner, probes: Sequence[Probe], limits: Sequence[float], k: int | None = None, exact: bool = False
) -> list[list[Candidate]]:
    """For each probe, all the ids within its limit, or the `k` closest of them, closest first.

    Unless it is to be `exact`, it takes the sieve. Probes with the same limit share their passes.
    """
    k = k or scanner.count + 1
    comparer = FullComparer if exact else comparer_for_matches(scanner.snapshot, scanner.rows)
    places_by_limit = defaultdict(list)
    for place, limit in enumerate(limits):
        places_by_limit[limit].append(place)
    found: dict[int, list[Candidate]] = {}
    for limit, places in places_by_limit.items():
        alike = [probes[place] for place in places]
        found.update(zip(places, closest_ids(scanner, comparer, alike, k, limit, keep=k), strict=True))
    return [found[place] for place in range(len(probes))]
