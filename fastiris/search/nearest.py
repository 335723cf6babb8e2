"""From the closest rows to the closest ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fastiris.search.closest import Hits
from fastiris.search.looks import FullLook, Look, Probe
from fastiris.search.scanning import Scanner
from fastiris.search.sieve import look_for_matches
from fastiris.store.snapshot import Snapshot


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


def candidates(snapshot: Snapshot, hits: Sequence[Hits], k: int) -> list[list[Candidate]]:
    """The first `k` distinct ids of each probe's hits. The probes share each question to the catalogue."""
    found: list[dict[str, Candidate]] = [{} for _ in hits]
    unfinished, start, stop = [i for i, each in enumerate(hits) if len(each.slots)], 0, k
    while unfinished:
        slots = {i: hits[i].slots[start:stop].tolist() for i in unfinished}
        names = snapshot.resolve(slot for some in slots.values() for slot in some)
        for i in unfinished:
            for slot, score in zip(slots[i], hits[i].scores[start:stop].tolist(), strict=True):
                if (name := names.get(slot)) and name not in found[i] and len(found[i]) < k:
                    found[i][name] = Candidate(name, score)
        unfinished = [i for i in unfinished if len(found[i]) < k and stop < len(hits[i].slots)]
        start, stop = stop, 2 * stop
    return [list(each.values()) for each in found]


def _closest_ids(
    scanner: Scanner, look: type[Look], probes: Sequence[Probe], k: int, limit: float, keep: int
) -> list[list[Candidate]]:
    hits = scanner.closest(look, probes, keep, limit, by_id=True)
    found = candidates(scanner.snapshot, hits, k)
    for i, (slots, _) in enumerate(hits):
        may_be_cut = len(found[i]) < k and len(slots) >= keep
        if may_be_cut and len(scanner.snapshot.resolve(slots.tolist())) < len(slots):  # by rows removed meanwhile
            (found[i],) = _closest_ids(scanner, look, [probes[i]], k, limit, 2 * len(slots))
    return found


def nearest_ids(scanner: Scanner, probes: Iterable[Probe], k: int, limit: float = 1.0) -> list[list[Candidate]]:
    """For each probe, exactly the `k` closest ids within `limit`, closest first."""
    return _closest_ids(scanner, FullLook, list(probes), k, limit, k)


def ids_within(scanner: Scanner, probes: Iterable[Probe], limit: float, k: int | None = None) -> list[list[Candidate]]:
    """For each probe, all the ids within `limit` that the sieve finds, or the `k` closest of them, closest first."""
    k = k or scanner.count + 1
    return _closest_ids(scanner, look_for_matches(scanner.snapshot, scanner.rows), list(probes), k, limit, k)
