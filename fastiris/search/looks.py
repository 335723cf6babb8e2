"""The ways to compare probes with a piece of a gallery: by the short code, or in full."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.codes.template import Template
from fastiris.kernels.hamming import worth_planning
from fastiris.kernels.short import short_scores
from fastiris.search.closest import NO_HITS, Closest, Hits
from fastiris.store.snapshot import Snapshot

Rows: TypeAlias = slice | Array  # a range of slots, dead ones included, or rising live slots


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


def size_of(rows: Rows) -> int:
    return rows.stop - rows.start if isinstance(rows, slice) else len(rows)


def slots_at(rows: Rows, at: Array) -> Array:
    return at + rows.start if isinstance(rows, slice) else rows[at]


class Look(ABC):
    """The probes of a pass, prepared once for all of its pieces. Threads share it."""

    piece_rows: ClassVar[int]  # a millisecond or more of work, so that handing it over costs little

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        self.snapshot, self.job = snapshot, job
        self.prepared = [snapshot.scheme.prepare(probe.record) for probe in job.probes]

    @abstractmethod
    def compare(self, piece: Rows, best: Sequence[Closest]) -> list[Hits]:
        """For each probe, the live rows of a piece that can still be among its `best`, in the order of their slots."""

    def _strike_dead(self, piece: Rows, scores: Array, value: float) -> None:
        if isinstance(piece, slice) and len(self.snapshot.dead):
            scores[:, self.snapshot.dead_in(piece)] = value


class ShortLook(Look):
    """Scores of the short code. They rank rows, and decide nothing."""

    piece_rows = 65536

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        super().__init__(snapshot, job)
        assert isinstance(snapshot.scheme, BitScheme)
        self._short = [snapshot.scheme.short_probe(probe) for probe in self.prepared]

    def compare(self, piece: Rows, best: Sequence[Closest]) -> list[Hits]:
        scores = short_scores(self._short, self.snapshot.read("short", piece))
        self._strike_dead(piece, scores, np.inf)
        near = [each.near(row) for row, each in zip(scores, best, strict=True)]
        return [Hits(slots_at(piece, at), row[at]) for at, row in zip(near, scores, strict=True)]


class FullLook(Look):
    """Exact distances: a first look at every row, and a second at those that it cannot rule out."""

    piece_rows = 4096

    def compare(self, piece: Rows, best: Sequence[Closest]) -> list[Hits]:
        return self._compare_in_full(piece, range(len(best)), best)

    def _compare_in_full(self, piece: Rows, which: Sequence[int], best: Sequence[Closest]) -> list[Hits]:
        records, planned = self.snapshot.read("codes", piece), worth_planning(size_of(self.job.rows))
        first = self.snapshot.scheme.scan([self.prepared[i] for i in which], records, planned)[0]
        self._strike_dead(piece, first, np.inf)
        return [self._look_again(i, piece, records, row, best[i]) for i, row in zip(which, first, strict=True)]

    def _look_again(self, index: int, rows: Rows, records: Array, first: Array, best: Closest) -> Hits:
        """One probe's hits among rows, given the first look at them."""
        scheme, probe, bound = self.snapshot.scheme, self.job.probes[index], best.bound
        hopeful = (first <= scheme.first_look_limit(bound)).nonzero()[0]
        if not len(hopeful):
            return NO_HITS
        final = np.full(len(first), np.inf)

        def settle(at: Array) -> None:
            descriptors = self.snapshot.read("descriptor", slots_at(rows, at))
            final[at] = scheme.second_look(probe.record, probe.descriptor, records[at], descriptors, first[at])

        if not best.is_full and len(hopeful) > 2 * best.keep:  # the likeliest rows give a bound for the others
            order = first[hopeful].argpartition(best.keep)
            likeliest, others = np.sort(hopeful[order[: best.keep]]), hopeful[order[best.keep :]]
            settle(likeliest)
            bound = min(bound, final[likeliest].max())
            hopeful = np.sort(others[first[others] <= scheme.first_look_limit(bound)])
        if len(hopeful):
            settle(hopeful)
        near = (final <= bound).nonzero()[0]
        return Hits(slots_at(rows, near), final[near])
