"""The ways to compare probes with a piece of a gallery: by the short code, or in full."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.codes.template import Template
from fastiris.kernels.hamming import worth_planning
from fastiris.kernels.short import short_scores
from fastiris.search.closest import Closest, Hits
from fastiris.store.snapshot import Snapshot
from fastiris.threads import spans

Rows: TypeAlias = slice | Array  # a range of slots, dead ones included, or rising live slots

GATHERED_ROWS = 1024  # scattered rows at a time, whose copies stay in the cache
SAMPLED_PER_KEPT = 256  # short scores that give a first bound
FIRST_SPARE_ROWS = 16  # beyond those to keep, in the first round of second looks


class StoredProbe(NamedTuple):
    """What a distance needs of a template."""

    record: Array
    descriptor: Array


Probe: TypeAlias = Template | StoredProbe


@dataclass(frozen=True)
class Pass:
    """A look at some rows, which keeps each probe's `keep` closest within `limit`: rows, or else `by_id`."""

    look: type["Look"]
    probes: Sequence[Probe]
    keep: int
    limit: float
    rows: Rows
    by_id: bool = False
    left_out: Callable[[slice], Array | None] | None = None  # for a piece: (probes, rows), True at pairs to pass over

    def keepers(self, snapshot: Snapshot) -> list[Closest]:
        ids_at = partial(snapshot.read, "id") if self.by_id else None
        return [Closest(self.keep, self.limit, ids_at) for _ in self.probes]


def size_of(rows: Rows) -> int:
    return rows.stop - rows.start if isinstance(rows, slice) else len(rows)


def slots_at(rows: Rows, at: Array) -> Array:
    return at + rows.start if isinstance(rows, slice) else rows[at]


class Look(ABC):
    """The probes of a pass, prepared once for all of its pieces, and the `best` of each. Threads share it."""

    shared_rows: ClassVar[int]  # about half a millisecond of work, which is worth handing to another thread

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        self.snapshot, self.job = snapshot, job
        self.best = job.keepers(snapshot)
        self.prepared = [snapshot.scheme.prepare(probe.record) for probe in job.probes]

    @abstractmethod
    def compare(self, piece: Rows) -> None:
        """Offer each probe's `best` the live rows of a piece that can still count."""

    def _table(self, piece: Rows, which: Sequence[int], score: Callable[[Any], Array], struck: float) -> Array:
        """(which, rows): the `score` of each part of a piece that lies in one file; `struck` where a row is out."""
        if not isinstance(piece, slice):
            return score(piece)
        parts = [score(part) for part in self.snapshot.pieces(piece.start, piece.stop)]
        table = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        if len(self.snapshot.dead):
            table[:, self.snapshot.dead_in(piece)] = struck
        if self.job.left_out and (left_out := self.job.left_out(piece)) is not None:
            table[left_out[list(which)]] = struck
        return table


class ShortLook(Look):
    """Scores of the short code. They rank rows, and decide nothing."""

    shared_rows = 32768

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        super().__init__(snapshot, job)
        assert isinstance(snapshot.scheme, BitScheme)
        self._short = [snapshot.scheme.short_probe(probe) for probe in self.prepared]

    def compare(self, piece: Rows) -> None:
        table = self._table(piece, range(len(self.best)), self._scores, np.inf)
        for scores, best in zip(table, self.best, strict=True):
            bound = best.bound
            if bound == self.job.limit and len(scores) > 4 * best.keep:  # a sample is enough to rule out most
                sample = scores[:: 1 + len(scores) // (SAMPLED_PER_KEPT * best.keep)]
                bound = min(bound, np.partition(sample, best.keep - 1)[best.keep - 1])
            at = (scores <= bound).nonzero()[0]
            best.offer(Hits(slots_at(piece, at), scores[at]))

    def _scores(self, part: Rows) -> Array:
        return short_scores(self._short, self.snapshot.read("short", part))


class FullLook(Look):
    """Exact distances: a first look at every row, and a second at those that it cannot rule out."""

    shared_rows = 1024

    def compare(self, piece: Rows) -> None:
        self._compare_in_full(piece, range(len(self.best)))

    def _compare_in_full(self, piece: Rows, which: Sequence[int]) -> None:
        probes, planned = [self.prepared[i] for i in which], worth_planning(size_of(self.job.rows))

        def first_look(part: Rows) -> Array:
            return self.snapshot.scheme.scan(probes, self.snapshot.read("codes", part), planned)[0]

        for i, first in zip(which, self._table(piece, which, first_look, np.inf), strict=True):
            self._look_again(self.job.probes[i], piece, first, self.best[i])

    def _look_again(self, probe: Probe, rows: Rows, first: Array, best: Closest) -> None:
        """Finish the rows that the `first` look leaves hopeful. The likeliest go first, to tighten the bound."""
        first_look_limit, size = self.snapshot.scheme.first_look_limit, best.keep + FIRST_SPARE_ROWS
        hopeful = first <= first_look_limit(best.bound)
        while np.count_nonzero(hopeful) > 2 * size:
            cut = np.partition(first[hopeful], size)[size]
            self._second_look(probe, rows, first, (hopeful & (first <= cut)).nonzero()[0], best)
            hopeful, size = (first > cut) & (first <= first_look_limit(best.bound)), 4 * size
        self._second_look(probe, rows, first, hopeful.nonzero()[0], best)

    def _second_look(self, probe: Probe, rows: Rows, first: Array, at: Array, best: Closest) -> None:
        for span in spans(len(at), GATHERED_ROWS):
            slots, scores = slots_at(rows, at[span]), first[at[span]]
            records, descriptors = self.snapshot.read("codes", slots), self.snapshot.read("descriptor", slots)
            final = self.snapshot.scheme.second_look(probe.record, probe.descriptor, records, descriptors, scores)
            best.offer(Hits(slots, final).at(final <= best.bound))
