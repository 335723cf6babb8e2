"""The searches of a gallery: exact, in coarse order, by the papers' categories, and of the gallery against itself."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.fractal import PAPER_BORDER, border_rules, double_threshold
from fastiris.coarse.model import Model
from fastiris.codes.template import Template
from fastiris.errors import InputError
from fastiris.search.scanning import GATHERED_ROWS, PROBES_PER_PASS, Pass, Scanner, run_here
from fastiris.store.snapshot import Snapshot
from fastiris.threads import parallel_map, spans

LEAST_BUDGET_ROWS = 8
FIRST_BLOCK_ROWS = 16
RERANKED_ROWS = 64  # the head of the short code's order, which the descriptor then helps to sort
DESCRIPTOR_WEIGHT = 0.11  # of its cosine, against the short code's score
SAMPLE_ROWS = 16384
FEW_ROWS = 1024  # scanning these costs no more than ranking them
EARLY_ROWS = 1024  # without a budget, what is tried before the full scan


@dataclass(frozen=True)
class Candidate:
    """An id, and the distance to the closest of its templates."""

    id: str
    distance: float


@dataclass(frozen=True)
class Duplicate:
    """Two ids that hold the same eye."""

    id: str
    other_id: str
    distance: float


def nearest_ids(
    scanner: Scanner, probes: Sequence[Template], k: int, limit: float = 1.0, slots: Array | None = None
) -> list[list[Candidate]]:
    """Exactly the `k` closest ids within `limit`, among all rows or those at `slots`."""
    where = scanner.everything if slots is None else np.sort(slots)
    job = Pass("codes", [probe.record for probe in probes], min(4 * k + 16, scanner.everything.stop + 1), limit, where)
    results = []
    for record, (hits, scores) in zip(job.records, scanner.closest(job), strict=True):
        keep = job.keep
        while len(found := _distinct_ids(scanner, hits, scores, k)) < k and len(hits) == keep:
            keep *= 16  # a few ids, or rows removed meanwhile, took all the places
            hits, scores = next(scanner.closest(replace(job, records=[record], keep=keep)))
        results.append(found)
    return results


def _distinct_ids(scanner: Scanner, slots: Array, scores: Array, k: int) -> list[Candidate]:
    found: dict[str, Candidate] = {}
    hits = zip(slots.tolist(), scores.tolist(), strict=True)
    while more := dict(islice(hits, min(k - len(found), len(slots)))):
        names = scanner.snapshot.resolve(more)
        for slot, score in more.items():
            if name := names.get(slot):
                found.setdefault(name, Candidate(name, score))
    return list(found.values())


def _short_orders(scanner: Scanner, probes: Sequence[Template], n: int) -> Iterator[tuple[Array, Array]]:
    """The `n` best rows by the short code. In a large gallery a sample gives the score to expect, to save sorting."""
    job, high = Pass("short", [probe.record for probe in probes], n, 2.0, scanner.everything), scanner.everything.stop
    if high < 8 * SAMPLE_ROWS or len(probes) != 1:
        return scanner.closest(job)
    sample = replace(job, keep=math.ceil(1.3 * n * SAMPLE_ROWS / high) + 16, slots=slice(SAMPLE_ROWS, 2 * SAMPLE_ROWS))
    expected = Scanner(scanner.snapshot).closest(sample)
    found = next(scanner.closest(replace(job, limit=float(next(expected)[1].max(initial=0)))))
    return iter([found]) if len(found[0]) == n else scanner.closest(job)


def coarse_orders(scanner: Scanner, model: Model, probes: Sequence[Template], n: int) -> Iterator[tuple[Array, Array]]:
    """For each probe, the `n` slots that are likeliest to hold its mate, and their coarse scores, likeliest first."""
    for probe, (slots, scores) in zip(probes, _short_orders(scanner, probes, max(n, RERANKED_ROWS)), strict=True):
        if probe.histograms is not None and probe.textons == model.textons_id and len(slots):
            head = np.argsort(slots[:RERANKED_ROWS])
            histograms, textons = (scanner.snapshot.read(name, slots[head]) for name in ("histograms", "textons"))
            vectors = model.descriptors(np.vstack([probe.histograms, histograms]))
            scores[head] -= DESCRIPTOR_WEIGHT * (vectors[1:] @ vectors[0]) * (textons == probe.textons)
            order = np.argsort(scores[:RERANKED_ROWS], kind="stable")
            slots[: len(order)], scores[: len(order)] = slots[order], scores[order]
        yield slots[:n], scores[:n]


def shortlist(scanner: Scanner, model: Model, probe: Template, k: int) -> list[str]:
    """The `k` likeliest ids by the coarse ranking alone."""
    n = 4 * k
    while True:
        slots, scores = next(coarse_orders(scanner, model, [probe], min(n, scanner.everything.stop)))
        if len(found := _distinct_ids(scanner, slots, scores, k)) == k or len(slots) < n:
            return [candidate.id for candidate in found]
        n *= 16


def _closer(a: list[Candidate], b: list[Candidate]) -> list[Candidate]:
    return sorted(a + b, key=lambda candidate: candidate.distance)[:1]


def identify_ranked(
    scanner: Scanner, model: Model, probes: Sequence[Template], limit: float, sure: float, budget: float | None
) -> list[list[Candidate]]:
    """Visit rows in coarse order, and stop after a block that holds a match within `sure`.

    Otherwise go on to the end of the budget or, without one, through the whole gallery.
    """
    count = scanner.snapshot.count
    n = min(EARLY_ROWS, count // 16) if budget is None else max(math.ceil(budget * count - 1e-9), LEAST_BUDGET_ROWS)
    if count <= (FEW_ROWS if budget is None else n):
        return nearest_ids(scanner, probes, 1, limit)
    results: list[list[Candidate]] = [[] for _ in probes]

    def unsure() -> list[int]:
        return [i for i, found in enumerate(results) if not (found and found[0].distance <= sure)]

    # The descriptor only reorders the head, which matters only if not all of the head is compared.
    rank = partial(coarse_orders, scanner, model) if n < RERANKED_ROWS else partial(_short_orders, scanner)
    # A short head is quicker to keep, and nearly every mate is in it; ranking twice is little beside a full scan.
    for size in (FIRST_BLOCK_ROWS, n) if budget is None else (n,):
        left = unsure()
        for i, (slots, _) in zip(left, rank([probes[i] for i in left], size), strict=True):
            found = nearest_ids(scanner, [probes[i]], 1, limit, slots[:FIRST_BLOCK_ROWS])[0]
            if len(slots) > FIRST_BLOCK_ROWS and not (found and found[0].distance <= sure):
                found = _closer(found, nearest_ids(scanner, [probes[i]], 1, limit, slots[FIRST_BLOCK_ROWS:])[0])
            results[i] = found
    if budget is None:
        left = unsure()
        for i, found in zip(left, nearest_ids(scanner, [probes[i] for i in left], 1, limit), strict=True):
            results[i] = found
    return results


def row_categories(scanner: Scanner, model: Model, strategy: str) -> Array:
    """Each slot's category by a paper's method: 0 for a row that has none, and −1 for a dead one."""

    def categorize(piece: slice) -> Array:
        histograms, textons, dimensions = (
            scanner.snapshot.read(name, piece) for name in ("histograms", "textons", "dimensions")
        )
        if strategy == "qiu":
            return (model.categories(histograms) * (textons == model.textons_id)).astype(np.int16)
        return (double_threshold(dimensions, *model.thresholds) * (textons != 0)).astype(np.int16)

    pieces = list(scanner.snapshot.pieces(0, scanner.everything.stop, 2048))
    categories = np.concatenate(list(parallel_map(categorize, pieces)))
    categories[scanner.snapshot.dead] = -1
    return categories


def identify_by_category(
    scanner: Scanner, model: Model, categories: Array, strategy: str, probe: Template, limit: float
) -> list[Candidate]:
    """Qiu: the probe's own category, then the rest if it holds no match. Yu: its own and those of the border rules."""
    if (
        probe.histograms is None
        or probe.dimensions is None
        or (strategy == "qiu" and probe.textons != model.textons_id)
    ):
        raise InputError(f"the strategy {strategy!r} needs a probe that was extracted with this gallery's model")
    if strategy == "qiu":
        wanted = model.categories(probe.histograms[None])
    else:
        wanted = np.flatnonzero(border_rules(np.array([probe.dimensions]), *model.thresholds, PAPER_BORDER)) + 1  # type: ignore[call-arg]
    first = np.isin(categories, [0, *wanted], kind="table")
    found = nearest_ids(scanner, [probe], 1, limit, np.flatnonzero(first))[0]
    if not found and strategy == "qiu":
        found = nearest_ids(scanner, [probe], 1, limit, np.flatnonzero(~first & (categories > 0)))[0]
    return found


def _later_matches(limit: float, snapshot: Snapshot, piece: slice) -> list[tuple[int, int, float]]:
    """The matches of a piece's rows with the rows after them, under other ids."""
    slots, high, pairs = snapshot.live_in(piece), snapshot.end, []
    if not len(slots):
        return []
    job = Pass("codes", list(snapshot.read("codes", slots)), high, limit, slice(piece.start, high))
    found = run_here(snapshot, job)
    met = np.unique(np.concatenate([slots, *(hits for hits, _ in found)]))
    ids = np.concatenate([snapshot.read("id", met[span]) for span in spans(len(met), GATHERED_ROWS)])
    for slot, (hits, scores) in zip(slots.tolist(), found, strict=True):
        other = (hits > slot) & (ids[met.searchsorted(hits)] != ids[met.searchsorted(slot)])
        pairs += [(slot, *each) for each in zip(hits[other].tolist(), scores[other].tolist(), strict=True)]
    return pairs


def duplicate_batches(scanner: Scanner, limit: float) -> Iterator[tuple[int, list[Duplicate]]]:
    """For each group of rows in turn: about how many pairs it compared, and the duplicates among them."""
    high = scanner.everything.stop
    pieces = list(scanner.snapshot.pieces(0, high, PROBES_PER_PASS))
    for piece, pairs in zip(pieces, scanner.map(partial(_later_matches, limit), pieces), strict=True):
        names = scanner.snapshot.resolve(slot for pair in pairs for slot in pair[:2])
        named = [(names.get(a), names.get(b), score) for a, b, score in pairs]
        found = [Duplicate(min(a, b), max(a, b), score) for a, b, score in named if a and b and a != b]
        yield sum(high - 1 - slot for slot in range(piece.start, piece.stop)), found
