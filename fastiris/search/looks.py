"""The ways to compare probes with a piece of a gallery: by the short code, or in full."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.codes.template import Template
from fastiris.kernels.hamming import worth_planning
from fastiris.kernels.short import short_scores
from fastiris.search.closest import NO_HITS, Closest, Hits, joined
from fastiris.store.snapshot import Snapshot
from fastiris.threads import spans

Rows: TypeAlias = slice | Array  # a range of slots, dead ones included, or rising live slots

GATHERED_ROWS = 1024  # scattered rows at a time, whose copies stay in the cache


class StoredProbe(NamedTuple):
    """What a distance needs of a template."""

    record: Array
    descriptor: Array


Probe: TypeAlias = Template | StoredProbe


@dataclass(frozen=True)
class Pass:
    """A look at some rows, which keeps each probe's `keep` closest within `limit`."""

    look: type["Look"]
    probes: Sequence[Probe]
    keep: int
    limit: float
    rows: Rows
    own_slots: Array | None = None  # of probes that are rows themselves, and are not to find themselves


def size_of(rows: Rows) -> int:
    return rows.stop - rows.start if isinstance(rows, slice) else len(rows)


def slots_at(rows: Rows, at: Array) -> Array:
    return at + rows.start if isinstance(rows, slice) else rows[at]


class Look(ABC):
    """The probes of a pass, prepared once for all of its pieces. Threads share it."""

    shared_rows: ClassVar[int]  # about half a millisecond of work, which is worth handing to another thread

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        self.snapshot, self.job = snapshot, job
        self.prepared = [snapshot.scheme.prepare(probe.record) for probe in job.probes]

    @abstractmethod
    def compare(self, piece: Rows, best: Sequence[Closest]) -> list[Hits]:
        """For each probe, the live rows of a piece that can still be among its `best`, in the order of their slots."""

    def _table(self, piece: Rows, which: Sequence[int], score: Callable[[Any], Array], struck: float) -> Array:
        """(which, rows): the `score` of each part of a piece that lies in one file; `struck` where a row is out."""
        if not isinstance(piece, slice):
            return score(piece)
        parts = [score(part) for part in self.snapshot.pieces(piece.start, piece.stop)]
        table = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        if len(self.snapshot.dead):
            table[:, self.snapshot.dead_in(piece)] = struck
        if self.job.own_slots is not None:
            own = self.job.own_slots[list(which)] - piece.start
            inside = (own >= 0) & (own < size_of(piece))
            table[inside, own[inside]] = struck
        return table


class ShortLook(Look):
    """Scores of the short code. They rank rows, and decide nothing."""

    shared_rows = 65536

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        super().__init__(snapshot, job)
        assert isinstance(snapshot.scheme, BitScheme)
        self._short = [snapshot.scheme.short_probe(probe) for probe in self.prepared]

    def compare(self, piece: Rows, best: Sequence[Closest]) -> list[Hits]:
        scores = self._table(piece, range(len(best)), self._scores, np.inf)
        near = [each.near(row) for row, each in zip(scores, best, strict=True)]
        return [Hits(slots_at(piece, at), row[at]) for at, row in zip(near, scores, strict=True)]

    def _scores(self, part: Rows) -> Array:
        return short_scores(self._short, self.snapshot.read("short", part))


class FullLook(Look):
    """Exact distances: a first look at every row, and a second at those that it cannot rule out."""

    shared_rows = 1024

    def compare(self, piece: Rows, best: Sequence[Closest]) -> list[Hits]:
        return self._compare_in_full(piece, range(len(best)), best)

    def _compare_in_full(self, piece: Rows, which: Sequence[int], best: Sequence[Closest]) -> list[Hits]:
        probes, planned = [self.prepared[i] for i in which], worth_planning(size_of(self.job.rows))

        def first_look(part: Rows) -> Array:
            return self.snapshot.scheme.scan(probes, self.snapshot.read("codes", part), planned)[0]

        first = self._table(piece, which, first_look, np.inf)
        return [self._look_again(self.job.probes[i], piece, row, best[i]) for i, row in zip(which, first, strict=True)]

    def _look_again(self, probe: Probe, rows: Rows, first: Array, best: Closest) -> Hits:
        """A probe's hits among rows, given the first look at them. The likeliest go first, to tighten the bound."""
        first_look_limit, bound, size = self.snapshot.scheme.first_look_limit, best.bound, best.keep
        hopeful, found = (first <= first_look_limit(bound)).nonzero()[0], NO_HITS
        while len(hopeful):
            if len(hopeful) > 2 * size:
                order = first[hopeful].argpartition(size)
                batch, hopeful = np.sort(hopeful[order[:size]]), hopeful[order[size:]]
            else:
                batch, hopeful = np.sort(hopeful), hopeful[:0]
            found = joined([found, self._second_look(probe, slots_at(rows, batch), first[batch])])
            if len(found.slots) >= best.keep:
                bound = min(bound, np.partition(found.scores, best.keep - 1)[best.keep - 1])
                hopeful, size = hopeful[first[hopeful] <= first_look_limit(bound)], 8 * size
        if not len(found.slots):
            return NO_HITS
        near = found.at(found.scores <= bound)
        return near.at(near.slots.argsort())

    def _second_look(self, probe: Probe, slots: Array, first: Array) -> Hits:
        final = np.empty(len(slots))
        for span in spans(len(slots), GATHERED_ROWS):
            records, descriptors = (self.snapshot.read(name, slots[span]) for name in ("codes", "descriptor"))
            final[span] = self.snapshot.scheme.second_look(
                probe.record, probe.descriptor, records, descriptors, first[span]
            )
        return Hits(slots, final)
