"""Passes over a gallery's rows that keep each probe's closest, on every core or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fastiris.checks import Array
from fastiris.cluster import Cluster
from fastiris.codes.bits import BitScheme
from fastiris.kernels.hamming import LEAST_SHARED_ROWS, worth_planning
from fastiris.kernels.short import short_scores
from fastiris.store.snapshot import Snapshot, SnapshotReference
from fastiris.threads import parallel_map, spans

T = TypeVar("T")
R = TypeVar("R")

PIECE_ROWS = {"codes": 4096, "short": 65536}  # a millisecond or more of work, so that handing it over costs little
GATHERED_ROWS = 1024
PROBES_PER_PASS = 64  # each holds a plan of up to a megabyte
SCORES_PER_PIECE = 2**19
SHARD_ROWS = 2**15


class Closest:
    """The `keep` lowest scores that are at most `limit`. Offer slots in rising order: the first of equals wins."""

    def __init__(self, keep: int, limit: float) -> None:
        self.keep, self.bound = keep, limit  # no score above the bound can still count
        self._slots, self._scores, self._held = [np.empty(0, np.int64)], [np.empty(0)], 0

    def near(self, scores: Array) -> Array:
        """Where the scores are that can still count. Threads that run ahead of the bound call this too."""
        at = np.flatnonzero(scores <= self.bound)
        if len(at) > 4 * self.keep:
            chosen = scores[at]
            at = at[chosen <= np.partition(chosen, self.keep - 1)[self.keep - 1]]
        return at

    def offer(self, slots: Array, scores: Array) -> None:
        self._slots.append(slots)
        self._scores.append(scores)
        self._held += len(slots)
        if self._held >= 2 * self.keep:
            self._trim()

    def _trim(self) -> None:
        slots, scores = np.concatenate(self._slots), np.concatenate(self._scores)
        if len(slots) > self.keep:
            self.bound = float(np.partition(scores, self.keep - 1)[self.keep - 1])
            kept = scores < self.bound
            kept[np.flatnonzero(scores == self.bound)[: self.keep - np.count_nonzero(kept)]] = True
            slots, scores = slots[kept], scores[kept]
        self._slots, self._scores, self._held = [slots], [scores], len(slots)

    def result(self) -> tuple[Array, Array]:
        """The slots, rising, and their scores."""
        self._trim()
        return self._slots[0], self._scores[0]


@dataclass(frozen=True)
class Pass:
    """Compare probes' records with a column, over a range of slots or at chosen rising live ones."""

    column: str
    records: Sequence[Array]
    keep: int
    limit: float
    slots: slice | Array


def _scorer(snapshot: Snapshot, job: Pass, planned: bool) -> Callable[[Array], Array]:
    scheme = snapshot.scheme
    probes = [scheme.prepare(record) for record in job.records]
    if job.column == "short" and isinstance(scheme, BitScheme):
        return partial(short_scores, [scheme.short_probe(probe) for probe in probes])
    return lambda rows: scheme.scan(probes, rows, planned)[0]


def run_here(snapshot: Snapshot, job: Pass) -> list[tuple[Array, Array]]:
    """For each probe, the rising slots of its closest rows, and their scores."""
    pieces: list[Any]
    if isinstance(job.slots, slice):
        size = min(PIECE_ROWS[job.column], 2 ** (SCORES_PER_PIECE // len(job.records)).bit_length())
        total = job.slots.stop - job.slots.start
        pieces = list(snapshot.pieces(job.slots.start, job.slots.stop, size))
    else:
        total, pieces = len(job.slots), [job.slots[span] for span in spans(len(job.slots), GATHERED_ROWS)]
    score, best = _scorer(snapshot, job, worth_planning(total)), [Closest(job.keep, job.limit) for _ in job.records]

    def scan(piece: slice | Array) -> list[tuple[Array, Array]]:
        scores = score(snapshot.read(job.column, piece))
        if isinstance(piece, slice) and len(snapshot.dead):
            scores[:, snapshot.dead_in(piece)] = np.inf
        near = [each.near(row) for row, each in zip(scores, best, strict=True)]
        return [
            (at + piece.start if isinstance(piece, slice) else piece[at], row[at])
            for at, row in zip(near, scores, strict=True)
        ]

    worth_sharing = total * len(job.records) >= LEAST_SHARED_ROWS * PIECE_ROWS[job.column] // PIECE_ROWS["codes"]
    return _merged(best, parallel_map(scan, pieces) if worth_sharing else map(scan, pieces))


def _merged(best: list[Closest], parts: Iterator[list[tuple[Array, Array]]]) -> list[tuple[Array, Array]]:
    for part in parts:
        for each, found in zip(best, part, strict=True):
            each.offer(*found)
    return [each.result() for each in best]


def _on_worker(function: Callable[[Snapshot, T], R], reference: SnapshotReference, item: T) -> R:
    return function(reference.open(), item)


@dataclass(frozen=True)
class Scanner:
    """A snapshot of a gallery, and where to do the work on it."""

    snapshot: Snapshot
    cluster: Cluster | None = None

    @property
    def everything(self) -> slice:
        return slice(0, self.snapshot.end)

    def map(self, function: Callable[[Snapshot, T], R], items: list[T]) -> Iterator[R]:
        if self.cluster is None:
            return parallel_map(partial(function, self.snapshot), items)
        return self.cluster.map(partial(_on_worker, function, self.snapshot.reference()), items)

    def _run(self, job: Pass) -> list[tuple[Array, Array]]:
        if self.cluster is None or not isinstance(job.slots, slice):
            return run_here(self.snapshot, job)
        size = SHARD_ROWS * (1 + job.slots.stop // (SHARD_ROWS * 2 * self.cluster.threads()))
        shards = [replace(job, slots=span) for span in spans(job.slots.stop, size)]
        return _merged([Closest(job.keep, job.limit) for _ in job.records], self.map(run_here, shards))

    def closest(self, job: Pass) -> Iterator[tuple[Array, Array]]:
        """For each probe, the slots of its closest rows and their scores, closest first."""
        together = max(min(PROBES_PER_PASS, 2**21 // job.keep), 1)
        for group in spans(len(job.records), together):
            for slots, scores in self._run(replace(job, records=job.records[group])):
                order = np.argsort(scores, kind="stable")
                yield slots[order], scores[order]
