"""Find the matches of probes at a fraction of the cost of a full scan, and lose at most one in 10,000 of them."""

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.kernels import sieve
from fastiris.search.comparers import GATHERED_ROWS, Comparer, FullComparer, Pass, Slots, size_of
from fastiris.search.hits import Hits
from fastiris.search.sample_length import cheapest_steps
from fastiris.store import Snapshot
from fastiris.threads import spans

LEAST_ROWS = 512  # fewer do not repay a probe's plan


def comparer_for_matches(snapshot: Snapshot, rows: Slots) -> type[Comparer]:
    """The sieve, or the full comparison for rows and schemes that it cannot serve."""
    scheme = snapshot.scheme
    has_sample = isinstance(scheme, BitScheme) and scheme.scoring.bits <= sieve.MOST_CODE_BITS
    if has_sample and isinstance(rows, slice) and size_of(rows) >= LEAST_ROWS:
        return SieveComparer
    return FullComparer


def _valid_share(row: Array) -> float:
    """To the nearest twentieth, so that probes share their answer from `cheapest_steps`."""
    mask = row[len(row) // 2 :].tobytes()
    share = int.from_bytes(mask, "little").bit_count() / (8 * len(mask))
    return round(20 * share) / 20


class SieveComparer(FullComparer):
    """Compares a sample of the bits first. The pass covers a range of slots that starts with a tile.

    A probe that would leave too many survivors even with the whole sample is compared in full.
    """

    shared_rows = 8192

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        super().__init__(snapshot, job)
        scheme = snapshot.scheme
        assert isinstance(scheme, BitScheme)
        self._scoring = scheme.scoring
        sieve_limit, self._first_limit = self._first_look_limits()
        self._sieved: dict[int, sieve.SieveProbe] = {}
        self._unsieved = []
        for i, probe in enumerate(self.prepared):
            steps = cheapest_steps(
                self._scoring,
                sieve_limit,
                rotations=len(probe.variants),
                valid_share=_valid_share(probe.variants[0]),
                probes=len(self.prepared),
            )
            if steps is None:
                self._unsieved.append(i)
            else:
                least = sieve.least_surplus(self._scoring, sieve_limit, steps)
                self._sieved[i] = sieve.prepare(scheme.sampler(probe.variants, steps), steps, least)

    def _first_look_limits(self) -> tuple[float, float]:
        """The one for which the sieve keeps its promise, and the one up to which a survivor counts."""
        limit = self.snapshot.scheme.first_look_limit(self.job.limit)
        return limit, limit

    def compare(self, piece: Slots) -> None:
        assert isinstance(piece, slice)
        if self._sieved:
            self._sieve(piece)
        if self._unsieved:
            self._compare_in_full(piece, self._unsieved)

    def _sieve(self, piece: slice) -> None:
        parts = list(self.snapshot.pieces(piece.start, piece.stop))
        survivors = [self._survivors(part) for part in parts]  # all first, since they empty the CPU's caches
        passed = [self._passed(part, pairs) for part, pairs in zip(parts, survivors, strict=True) if len(pairs)]
        if not passed:
            return
        probes, slots, scores = map(np.concatenate, zip(*passed, strict=True))
        hits = Hits(slots, scores)
        if self.job.left_out:
            is_wanted = ~self.job.left_out(probes, slots)
            probes = probes[is_wanted]
            hits = hits.at(is_wanted)
        for i in set(probes.tolist()):
            self._take_survivors(i, hits.at(probes == i))

    def _passed(self, part: slice, pairs: Array) -> tuple[Array, Array, Array]:
        """Compare survivors at their marked rotations. Returns the probes, slots and scores of those that count."""
        rows = pairs["row"].astype(np.int64)
        scores = sieve.scores_at_marks(self.prepared, self.snapshot.codes_for(part, rows), self._scoring, pairs)
        places = (scores <= self._first_limit).nonzero()[0]
        return pairs["probe"][places], part.start + rows[places], scores[places]

    def _survivors(self, part: slice) -> Array:
        """Those among the live rows of a part of one file, which are counted from its start."""
        pairs = sieve.survivors(list(self._sieved.values()), self.snapshot.tiles("sieve", part), size_of(part))
        if self._unsieved:
            pairs["probe"] = np.array(list(self._sieved))[pairs["probe"]]
        if len(self.snapshot.dead):
            return pairs.compress(np.isin(pairs["row"], self.snapshot.dead_in(part), invert=True))
        return pairs

    def _take_survivors(self, i: int, hits: Hits) -> None:
        """Give a probe's survivors that count, at rising slots, the distance that `compare` gives."""
        for span in spans(len(hits.slots), GATHERED_ROWS):
            slots = hits.slots[span]
            (first,), _ = self.snapshot.scheme.scan([self.prepared[i]], self.snapshot.read("codes", slots))
            self._take_first_looks(i, slots, first)
