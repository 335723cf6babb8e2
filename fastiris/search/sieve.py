"""Find the matches of probes at a fraction of the cost of a full scan, and lose at most one in 10,000 of them."""

from typing import Any

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.kernels import sieve
from fastiris.search.comparers import Comparer, FullComparer, Pass, Slots, size_of
from fastiris.store import Snapshot
from fastiris.threads import spans

TRIAL_ROWS = 256
LEAST_ROWS = 2 * TRIAL_ROWS  # fewer do not repay the trial
# Costs a row, in comparisons of one rotation: of fetching a survivor, and what each number of parts of the sample saves
# against the next choice. Survivors may cost up to that.
FETCH_COST = 5.0
SAVINGS = {1: 0.35, 2: 5.0}
CONFIRMED_ROWS = 512  # survivors at a time, which stay in the cache for all the probes


def comparer_for_matches(snapshot: Snapshot, rows: Slots) -> type[Comparer]:
    """The sieve, or the full comparison for rows and schemes that it cannot serve."""
    scheme = snapshot.scheme
    has_sample = isinstance(scheme, BitScheme) and scheme.scoring.bits <= sieve.MOST_CODE_BITS
    if has_sample and isinstance(rows, slice) and size_of(rows) >= LEAST_ROWS:
        return SieveComparer
    return FullComparer


def _trial_rows(snapshot: Snapshot, rows: slice) -> slice:
    """The first stretch of which enough is live to judge by; or else the very first."""
    for stretch in snapshot.pieces(rows.start, rows.stop, TRIAL_ROWS):
        if len(snapshot.live_in(stretch)) >= TRIAL_ROWS // 4:
            return stretch
    return next(snapshot.pieces(rows.start, rows.stop, TRIAL_ROWS))


class SieveComparer(FullComparer):
    """Compares a sample of the bits first. The pass covers a range of slots that starts with a tile.

    How much of the sample a probe needs depends on the limit, the masks and the camera, so a trial on the first rows
    decides it. That changes the cost alone: each choice has its own `least_surplus`. A probe that leaves too many
    survivors with the whole sample is compared in full.
    """

    shared_rows = 8192

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        super().__init__(snapshot, job)
        scheme = snapshot.scheme
        assert isinstance(scheme, BitScheme) and isinstance(job.rows, slice)
        self._scoring = scheme.scoring
        self._first_limit = scheme.first_look_limit(job.limit)
        self._trial = _trial_rows(snapshot, job.rows)
        self.plans: dict[int, dict[int, Any]] = {}  # by the number of parts, then by the probe
        samples = {i: scheme.sampler(probe.variants) for i, probe in enumerate(self.prepared)}
        for parts, saving in SAVINGS.items():
            plans = self._worthwhile_plans(samples, parts, saving) if samples else {}
            if plans:
                self.plans[parts] = plans
                samples = {i: sample for i, sample in samples.items() if i not in plans}
        self._unsieved = list(samples)

    def _worthwhile_plans(self, samples: dict[int, Array], parts: int, saving: float) -> dict[int, Any]:
        """The plans of those probes whose survivors in the trial cost no more than `saving`."""
        plans = {i: sieve.plan(sample, parts) for i, sample in samples.items()}
        marks = self._mark(self._trial, parts, plans)
        rows = max(len(self.snapshot.live_in(self._trial)), 1)
        rotations = np.unpackbits(marks.view(np.uint8), axis=1).sum(1, np.int32) / rows
        fetches = np.minimum(np.count_nonzero(marks, axis=1) / rows, 1 / len(plans))  # the probes share them
        costs = rotations + FETCH_COST * fetches
        return {i: plans[i] for i, cost in zip(plans, costs, strict=True) if cost <= saving}

    def _mark(self, piece: slice, parts: int, plans: dict[int, Any]) -> Array:
        """(plans, rows): the rotations at which live rows survive."""
        least = sieve.least_surplus(self._scoring, self._first_limit, parts)

        def marks(part: slice) -> Array:
            return sieve.mark(list(plans.values()), self.snapshot.tiles("sieve", part), size_of(part), least)

        return self._table(piece, list(plans), marks, 0)

    def compare(self, piece: Slots) -> None:
        assert isinstance(piece, slice)
        for parts, plans in self.plans.items():
            marks = self._mark(piece, parts, plans)
            survivors = np.flatnonzero(marks.max(0) > 0)
            for span in spans(len(survivors), CONFIRMED_ROWS):
                places = survivors[span]
                self._confirm(list(plans), places + piece.start, marks.take(places, axis=1))
        if self._unsieved:
            self._compare_in_full(piece, self._unsieved)

    def _confirm(self, which: list[int], slots: Array, marks: Array) -> None:
        """Compare survivors at their marked rotations. The few that pass get the distance that `compare` gives."""
        records = self.snapshot.read("codes", slots)
        for i, own_marks in zip(which, marks, strict=True):
            sieve.confirm(self.prepared[i], records, self._scoring, self._first_limit, own_marks)
        for line in np.flatnonzero(marks.max(1)).tolist():
            i = which[line]
            passed = np.flatnonzero(marks[line])
            first, _ = self.snapshot.scheme.scan([self.prepared[i]], records[passed])
            self._finish(self.job.probes[i], slots[passed], first[0], self.best[i])
