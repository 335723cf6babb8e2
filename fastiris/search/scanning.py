"""Passes over a gallery's rows that keep each probe's closest, on every core or on a cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from fastiris.checks import Array
from fastiris.cluster import Cluster
from fastiris.errors import InputError
from fastiris.search.closest import Hits
from fastiris.search.looks import GATHERED_ROWS, Look, Pass, Probe, Rows, size_of
from fastiris.store.snapshot import Snapshot, SnapshotReference
from fastiris.threads import get_num_threads, parallel_map, spans

T = TypeVar("T")
R = TypeVar("R")

PROBES_PER_PASS = 64  # each holds its plans, of some hundred kilobytes
SCORES_PER_PIECE = 2**20
MOST_PIECE_ROWS = 2**17
PIECE_STEP = 512  # whole tiles, and whole vectors of sliced rows
SHARD_ROWS = 2**15


def _pieces(job: Pass) -> list[Rows]:
    """As few pieces as memory and the threads allow, since each costs Python's time for every probe."""
    if not isinstance(job.rows, slice):
        return [job.rows[span] for span in spans(len(job.rows), GATHERED_ROWS)]
    threads, probes, total = get_num_threads(), len(job.probes), size_of(job.rows)
    count = math.ceil(total / min(MOST_PIECE_ROWS, SCORES_PER_PIECE // probes))
    if threads > 1:  # equally many for each, and at least two, if there is work enough
        wanted, worthwhile = threads * max(math.ceil(count / threads), 2), total * probes // job.look.shared_rows
        count = max(count, min(wanted, worthwhile // threads * threads or worthwhile))
    size = PIECE_STEP * math.ceil(total / max(count, 1) / PIECE_STEP) or PIECE_STEP
    return [slice(start, min(start + size, job.rows.stop)) for start in range(job.rows.start, job.rows.stop, size)]


def run_here(snapshot: Snapshot, job: Pass) -> list[Hits]:
    """Each probe's hits, closest first."""
    look = job.look(snapshot, job)
    list(parallel_map(look.compare, _pieces(job)))
    return [each.result() for each in look.best]


def _on_worker(function: Callable[[Snapshot, T], R], reference: SnapshotReference, item: T) -> R:
    return function(reference.open(), item)


@dataclass(frozen=True)
class Scanner:
    """The rows of a snapshot that a search may see (all, or those at rising live `slots`), and where it runs."""

    snapshot: Snapshot
    cluster: Cluster | None = None
    slots: Array | None = None

    @property
    def rows(self) -> Rows:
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
        found = {name: self.snapshot.slots_of(name) for name in ([ids] if isinstance(ids, str) else ids)}
        if unknown := [name for name, slots in found.items() if not len(slots)]:
            raise InputError(f"the gallery has no id {unknown[0]!r}, so a search cannot be limited to it")
        return self.at(np.unique(np.concatenate([np.empty(0, np.int64), *found.values()])))

    def map(self, function: Callable[[Snapshot, T], R], items: Iterable[T]) -> Iterator[R]:
        if self.cluster is None:
            return parallel_map(partial(function, self.snapshot), items)
        return self.cluster.map(partial(_on_worker, function, self.snapshot.reference()), items)

    def closest(
        self, look: type[Look], probes: Sequence[Probe], keep: int, limit: float, by_id: bool = False
    ) -> list[Hits]:
        """For each probe, closest first: its `keep` closest rows within `limit`, or `by_id`, enough for `keep` ids."""
        groups = (probes[span] for span in spans(len(probes), PROBES_PER_PASS))
        return [hits for group in groups for hits in self._run(Pass(look, group, keep, limit, self.rows, by_id))]

    def _run(self, job: Pass) -> list[Hits]:
        if self.cluster is None or not isinstance(job.rows, slice):
            return run_here(self.snapshot, job)
        size = SHARD_ROWS * (1 + job.rows.stop // (SHARD_ROWS * 2 * self.cluster.threads()))
        best = job.keepers(self.snapshot)
        for shard in self.map(run_here, [replace(job, rows=span) for span in spans(job.rows.stop, size)]):
            for each, hits in zip(best, shard, strict=True):
                each.offer(hits)
        return [each.result() for each in best]
