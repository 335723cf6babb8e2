"""Find the matches of probes at a fraction of the cost of a full look, and lose at most one in 10,000 of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.kernels import sieve
from fastiris.search.closest import NO_HITS, Closest, Hits, joined
from fastiris.search.looks import FullLook, Look, Pass, Rows, size_of
from fastiris.store.snapshot import Snapshot
from fastiris.threads import spans

TRIAL_ROWS = 256
LEAST_ROWS = 2 * TRIAL_ROWS  # fewer do not repay the trial
# For each number of parts of the sample, the share of surviving rows above which the next choice costs less.
MOST_SURVIVORS = {1: 0.07, 2: 0.5}
CONFIRMED_ROWS = 256  # survivors at a time, which stay in the cache for all the probes


def look_for_matches(snapshot: Snapshot, rows: Rows) -> type[Look]:
    """The sieve, or the full look for rows and schemes that it cannot serve."""
    scheme = snapshot.scheme
    is_suited = isinstance(scheme, BitScheme) and scheme.scoring.bits <= sieve.MOST_CODE_BITS
    return SievedLook if is_suited and isinstance(rows, slice) and size_of(rows) >= LEAST_ROWS else FullLook


class SievedLook(FullLook):
    """Compares a sample of the bits first. The pass covers a range of slots that starts with a tile.

    How much of the sample a probe needs depends on the limit, the masks and the camera, so a trial on the first rows
    decides it. That changes the cost alone: each choice has its own `least_surplus`. A probe that leaves too many
    survivors with the whole sample gets the full look.
    """

    piece_rows = 32768

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        super().__init__(snapshot, job)
        assert isinstance(snapshot.scheme, BitScheme) and isinstance(job.rows, slice)
        self._scoring, self._first_limit = snapshot.scheme.scoring, snapshot.scheme.first_look_limit(job.limit)
        trial = next(snapshot.pieces(job.rows.start, job.rows.stop, TRIAL_ROWS))
        samples = {i: snapshot.scheme.sampler(probe.variants) for i, probe in enumerate(self.prepared)}
        self.plans: dict[int, dict[int, Any]] = {}  # by the number of parts, then by the probe
        for parts, most in MOST_SURVIVORS.items():
            tried = {i: sieve.plan(sample, parts) for i, sample in samples.items()}
            survivors = np.count_nonzero(self.mark(trial, parts, tried), axis=1) if tried else []
            content = [i for i, count in zip(tried, survivors, strict=True) if count <= most * size_of(trial)]
            if content:
                self.plans[parts] = {i: tried[i] for i in content}
            for i in content:
                del samples[i]
        self._unsieved = list(samples)

    def mark(self, piece: slice, parts: int, plans: dict[int, Any]) -> Array:
        """(plans, rows): the rotations at which live rows survive."""
        least = sieve.least_surplus(self._scoring, self._first_limit, parts)
        marks = sieve.mark(list(plans.values()), self.snapshot.tiles("sieve", piece), size_of(piece), least)
        self._strike_dead(piece, marks, 0)
        return marks

    def compare(self, piece: Rows, best: Sequence[Closest]) -> list[Hits]:
        assert isinstance(piece, slice)
        found: list[list[Hits]] = [[] for _ in best]
        for parts, plans in self.plans.items():
            marks = self.mark(piece, parts, plans)
            survivors = marks.any(0).nonzero()[0]
            for span in spans(len(survivors), CONFIRMED_ROWS):
                at = survivors[span]
                for i, hits in self._confirm(list(plans), at + piece.start, marks[:, at], best):
                    found[i].append(hits)
        if self._unsieved:
            for part in self.snapshot.pieces(piece.start, piece.stop, FullLook.piece_rows):
                for i, hits in zip(self._unsieved, self._compare_in_full(part, self._unsieved, best), strict=True):
                    found[i].append(hits)
        return [joined(parts) if parts else NO_HITS for parts in found]

    def _confirm(self, which: list[int], slots: Array, marks: Array, best: Sequence[Closest]) -> list[tuple[int, Hits]]:
        """Compare survivors at their marked rotations. The few that pass get the distance that `compare` gives."""
        records, found = self.snapshot.read("codes", slots), []
        for i, row in zip(which, marks, strict=True):
            sieve.confirm(self.prepared[i], records, self._scoring, self._first_limit, row)
        for place in marks.any(1).nonzero()[0].tolist():
            i, at = which[place], marks[place].nonzero()[0]
            passed = records[at]
            first = self.snapshot.scheme.scan([self.prepared[i]], passed)[0][0]
            found.append((i, self._look_again(i, slots[at], passed, first, best[i])))
        return found
