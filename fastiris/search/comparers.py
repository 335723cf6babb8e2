"""The ways to compare probes with a piece of a gallery: by the short code, or in full. sieve.py has the third."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.kernels.hamming import worth_planning
from fastiris.kernels.short import short_scores
from fastiris.search.hits import Hits, TopHits
from fastiris.store import Snapshot
from fastiris.threads import spans

Slots: TypeAlias = slice | Array  # a range of slots, dead ones included, or rising live slots

GATHERED_ROWS = 1024  # scattered rows at a time, whose copies stay in the cache
SAMPLED_PER_KEPT = 256  # short scores that give a first bound
FIRST_SPARE_ROWS = 16  # beyond those to keep, in the first round of second looks


class StoredProbe(NamedTuple):
    """A row as a probe."""

    record: Array
    descriptor: Array


class Probe(Protocol):
    """A `Template`, or anything else with what a distance needs of one."""

    @property
    def record(self) -> Array: ...

    @property
    def descriptor(self) -> Array: ...


@dataclass(frozen=True)
class Pass:
    """One pass over some rows, which keeps each probe's `keep` closest within `limit`: rows, or else `by_id`."""

    comparer: type["Comparer"]
    probes: Sequence[Probe]
    keep: int
    limit: float
    rows: Slots
    by_id: bool = False
    left_out: Callable[[Array, Array], Array] | None = None  # from probes' numbers and slots: the pairs to pass over

    def empty_results(self, snapshot: Snapshot) -> list[TopHits]:
        """For each probe, what its hits are offered to."""
        ids_at = partial(snapshot.read, "id") if self.by_id else None
        return [TopHits(self.keep, self.limit, ids_at) for _ in self.probes]


def size_of(rows: Slots) -> int:
    return rows.stop - rows.start if isinstance(rows, slice) else len(rows)


def slots_at(rows: Slots, places: Array) -> Array:
    return places + rows.start if isinstance(rows, slice) else rows[places]


class Comparer(ABC):
    """The probes of a pass, prepared once for all of its pieces, and the `best` hits of each. Threads share it."""

    shared_rows: ClassVar[int]  # about half a millisecond of work, which is worth handing to another thread
    # The rows that are read at a time: on a first reading they are checked, and then still in the cache.
    part_rows: ClassVar[int]

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        self.snapshot = snapshot
        self.job = job
        self.best = job.empty_results(snapshot)
        self.prepared = [snapshot.scheme.prepare(probe.record) for probe in job.probes]

    @abstractmethod
    def compare(self, piece: Slots) -> None:
        """Offer each probe's `best` the live rows of a piece that can still count."""

    def _table(self, piece: Slots, which: Sequence[int], score: Callable[[Any], Array], excluded: float) -> Array:
        """(which, rows): the `score` of each part of a piece; `excluded` where a row is out."""
        if not isinstance(piece, slice):
            return score(piece)
        parts = [score(part) for part in self.snapshot.pieces(piece.start, piece.stop, self.part_rows)]
        table = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        if len(self.snapshot.dead):
            table[:, self.snapshot.dead_in(piece)] = excluded
        if self.job.left_out:
            table[self.job.left_out(np.array(which)[:, None], np.arange(piece.start, piece.stop))] = excluded
        return table


class ShortCodeComparer(Comparer):
    """Scores of the short code. They rank rows, and decide nothing."""

    shared_rows = 32768
    part_rows = 2**18

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        super().__init__(snapshot, job)
        assert isinstance(snapshot.scheme, BitScheme)
        self._short_probes = [snapshot.scheme.short_probe(probe) for probe in self.prepared]

    def compare(self, piece: Slots) -> None:
        table = self._table(piece, range(len(self.best)), self._scores, np.inf)
        for scores, best in zip(table, self.best, strict=True):
            bound = best.bound
            if bound == self.job.limit and len(scores) > 4 * best.keep:  # a sample is enough to rule out most
                sample = scores[:: 1 + len(scores) // (SAMPLED_PER_KEPT * best.keep)]
                bound = min(bound, np.partition(sample, best.keep - 1)[best.keep - 1])
            places = (scores <= bound).nonzero()[0]
            best.offer(Hits(slots_at(piece, places), scores[places]))

    def _scores(self, part: Slots) -> Array:
        return short_scores(self._short_probes, self.snapshot.read("short", part))


class FullComparer(Comparer):
    """Exact distances: a first look at every row, and a second at those that it cannot rule out."""

    shared_rows = 1024
    part_rows = 8192

    def compare(self, piece: Slots) -> None:
        self._compare_in_full(piece, range(len(self.best)))

    def _compare_in_full(self, piece: Slots, which: Sequence[int]) -> None:
        probes = [self.prepared[i] for i in which]
        planned = worth_planning(size_of(self.job.rows))

        def first_looks(part: Slots) -> Array:
            scores, _ = self.snapshot.scheme.scan(probes, self.snapshot.read("codes", part), planned)
            return scores

        for i, first in zip(which, self._table(piece, which, first_looks, np.inf), strict=True):
            self._take_first_looks(i, piece, first)

    def _take_first_looks(self, i: int, rows: Slots, first: Array) -> None:
        """Give a second look to the rows that the `first` leaves open. The likeliest go first, to tighten the bound."""
        probe = self.job.probes[i]
        best = self.best[i]
        first_look_limit = self.snapshot.scheme.first_look_limit
        round_size = best.keep + FIRST_SPARE_ROWS
        is_open = first <= first_look_limit(best.bound)
        while np.count_nonzero(is_open) > 2 * round_size:
            cut = np.partition(first[is_open], round_size)[round_size]
            likeliest = (is_open & (first <= cut)).nonzero()[0]
            self._second_look(probe, rows, first, likeliest, best)
            is_open = (first > cut) & (first <= first_look_limit(best.bound))
            round_size *= 4
        self._second_look(probe, rows, first, is_open.nonzero()[0], best)

    def _second_look(self, probe: Probe, rows: Slots, first: Array, places: Array, best: TopHits) -> None:
        scheme = self.snapshot.scheme
        for span in spans(len(places), GATHERED_ROWS):
            slots = slots_at(rows, places[span])
            records = self.snapshot.read("codes", slots)
            descriptors = self.snapshot.read("descriptor", slots)
            final = scheme.second_look(probe.record, probe.descriptor, records, descriptors, first[places[span]])
            best.offer(Hits(slots, final).at(final <= best.bound))
