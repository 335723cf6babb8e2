"""Run passes over a gallery's rows, on every core or on a cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from fastiris.checks import Array
from fastiris.cluster import Cluster
from fastiris.errors import InputError
from fastiris.search.comparers import GATHERED_ROWS, Comparer, Pass, Probe, Slots, size_of
from fastiris.search.hits import NO_HITS, Hits
from fastiris.store import Snapshot, SnapshotReference
from fastiris.threads import get_num_threads, parallel_map, spans

T = TypeVar("T")
R = TypeVar("R")

PROBES_PER_PASS = 64  # each holds its plans, of some hundred kilobytes
SCORES_PER_PIECE = 2**20
MOST_PIECE_ROWS = 2**17
PIECE_STEP = 512  # whole tiles, and whole vectors of sliced rows
SHARD_ROWS = 2**15


def _piece_count(job: Pass) -> int:
    """As few pieces as memory and the threads allow, since each costs Python's time for every probe."""
    rows = size_of(job.rows)
    probes = len(job.probes)
    threads = get_num_threads()
    for_memory = math.ceil(rows / min(MOST_PIECE_ROWS, SCORES_PER_PIECE // probes))
    if threads == 1:
        return max(for_memory, 1)
    for_threads = threads * max(math.ceil(for_memory / threads), 2)  # equally many for each, and at least two
    worthwhile = rows * probes // job.comparer.shared_rows
    if worthwhile >= threads:
        worthwhile -= worthwhile % threads
    return max(for_memory, min(for_threads, worthwhile), 1)


def _pieces(job: Pass) -> list[Slots]:
    rows = job.rows
    if not isinstance(rows, slice):
        return [rows[span] for span in spans(len(rows), GATHERED_ROWS)]
    steps = math.ceil(size_of(rows) / _piece_count(job) / PIECE_STEP)
    size = PIECE_STEP * max(steps, 1)
    return [slice(start, min(start + size, rows.stop)) for start in range(rows.start, rows.stop, size)]


def run_here(snapshot: Snapshot, job: Pass) -> list[Hits]:
    """Each probe's hits, closest first."""
    comparer = job.comparer(snapshot, job)
    list(parallel_map(comparer.compare, _pieces(job)))
    return [best.result() for best in comparer.best]


def _on_worker(function: Callable[[Snapshot, T], R], reference: SnapshotReference, item: T) -> R:
    return function(reference.open(), item)


@dataclass(frozen=True)
class Scanner:
    """The rows of a snapshot that a search may see (all, or those at rising live `slots`), and where it runs."""

    snapshot: Snapshot
    cluster: Cluster | None = None
    slots: Array | None = None

    @property
    def rows(self) -> Slots:
        return slice(0, self.snapshot.end) if self.slots is None else self.slots

    @property
    def count(self) -> int:
        """The number of live rows."""
        return self.snapshot.count if self.slots is None else len(self.slots)

    def at(self, slots: Array) -> "Scanner":
        """A scanner of some live rows alone."""
        return Scanner(self.snapshot, self.cluster, np.sort(slots))

    def among(self, ids: str | Iterable[str] | None) -> "Scanner":
        """A scanner of the rows of some ids alone; None stands for all."""
        if ids is None:
            return self
        found = [NO_HITS.slots]
        for name in [ids] if isinstance(ids, str) else ids:
            slots = self.snapshot.slots_of(name)
            if not len(slots):
                raise InputError(f"the gallery has no id {name!r}, so a search cannot be limited to it")
            found.append(slots)
        return self.at(np.unique(np.concatenate(found)))

    def map(self, function: Callable[[Snapshot, T], R], items: Iterable[T]) -> Iterator[R]:
        """``function(snapshot, item)`` for each item, in order, on the threads or on the cluster."""
        if self.cluster is None:
            return parallel_map(partial(function, self.snapshot), items)
        return self.cluster.map(partial(_on_worker, function, self.snapshot.reference()), items)

    def top_hits(
        self, comparer: type[Comparer], probes: Sequence[Probe], keep: int, limit: float, by_id: bool = False
    ) -> list[Hits]:
        """For each probe, closest first: its `keep` closest rows within `limit`, or `by_id`, enough for `keep` ids."""
        hits = []
        for span in spans(len(probes), PROBES_PER_PASS):
            hits += self._run(Pass(comparer, probes[span], keep=keep, limit=limit, rows=self.rows, by_id=by_id))
        return hits

    def _run(self, job: Pass) -> list[Hits]:
        if self.cluster is None or not isinstance(job.rows, slice):
            return run_here(self.snapshot, job)
        end = job.rows.stop
        shard_rows = SHARD_ROWS * (1 + end // (SHARD_ROWS * 2 * self.cluster.threads()))
        shards = [replace(job, rows=span) for span in spans(end, shard_rows)]
        results = job.empty_results(self.snapshot)
        for shard_hits in self.map(run_here, shards):
            for best, hits in zip(results, shard_hits, strict=True):
                best.offer(hits)
        return [best.result() for best in results]
