"""The sieve for two eyes that match only together.

The closer eye of such a couple is within a limit so lax that the sieve would dismiss few rows. But a couple is lost
only if both of its eyes are, and their samples are independent. So each eye is sieved at a stricter limit, and
whichever survives leads to the other rows of its id.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.codes.people import better_eye_limit, other_eye_limits
from fastiris.kernels import sieve
from fastiris.search.comparers import GATHERED_ROWS, Pass, Slots, slots_at
from fastiris.search.hits import Hits
from fastiris.search.sieve import SieveComparer
from fastiris.search.two_eyed_rows import id_index
from fastiris.store import Snapshot
from fastiris.threads import spans

MOST_LOSS = 1e-4
GRID_POINTS = 32  # distances of the closer eye, between which the laxer limit of both neighbours holds


def _loss(first_look: float, sieve_limit: float, scatter: float) -> float:
    """At most so often does the sieve for one limit lose a pair with this first look."""
    sigmas = sieve.MARGIN_SIGMAS - max(first_look - sieve_limit, 0) / scatter
    return math.erfc(sigmas / math.sqrt(2)) / 2 if sigmas > 0 else 1.0


def _keeps_promise(closer: list[float], other: list[float], scatter: float) -> bool:
    """Whether the sieve for the first of the `closer` limits loses both eyes of any further couple seldom enough."""
    losses = (
        _loss(closer_limit, closer[0], scatter) * _loss(other_limit, closer[0], scatter)
        for closer_limit, other_limit in zip(closer[1:], other, strict=False)
    )
    return all(loss <= MOST_LOSS for loss in losses)


class CoupleLimits:
    """The first looks with which two eyes can be within `limit` together.

    A couple has an eye within `for_sieve`, the strictest limit that keeps the promise, or both within `for_survivors`.
    """

    def __init__(self, scheme: BitScheme, limit: float) -> None:
        distances = np.linspace(limit, max(better_eye_limit(scheme, limit), limit), GRID_POINTS)
        closer = list(map(scheme.first_look_limit, distances))  # rising
        other = list(map(scheme.first_look_limit, other_eye_limits(scheme, limit, distances)))  # falling
        scatter = sieve.least_scatter(scheme.scoring)
        start = next(i for i in range(GRID_POINTS) if _keeps_promise(closer[i:], other[i:], scatter))
        self.for_sieve = closer[start]
        self.for_survivors = max(other[start], closer[-1])
        self._closer = np.array(closer)
        self._other = np.array([math.inf, *other])

    def of_other_eye(self, first_looks: Array) -> Array:
        """For each first look of one eye, the greatest that the other can have: any, if the eye may match alone."""
        return self._other[self._closer.searchsorted(first_looks)]


class EyeOfCouple(NamedTuple):
    """One of a person's templates, with the records of the others. Each of those must be searched for as well."""

    record: Array
    descriptor: Array
    others: list[Array]
    limits: CoupleLimits


class CoupleComparer(SieveComparer):
    """Finds the rows of ids that may match, for probes that are `EyeOfCouple` with the same limits.

    The further eye of a couple may be the only one that survives. It counts as if it were at the pass's limit.
    """

    def __init__(self, snapshot: Snapshot, job: Pass) -> None:
        eyes = cast(Sequence[EyeOfCouple], job.probes)
        self._limits = eyes[0].limits
        self._others = [list(map(snapshot.scheme.prepare, eye.others)) for eye in eyes]
        self._index = id_index(snapshot)
        super().__init__(snapshot, job)

    def _first_look_limits(self) -> tuple[float, float]:
        return self._limits.for_sieve, self._limits.for_survivors

    def _take_first_looks(self, i: int, rows: Slots, first: Array) -> None:
        places = np.flatnonzero(first <= self._limits.for_survivors)
        self._take_survivors(i, Hits(slots_at(rows, places), first[places]))

    def _take_survivors(self, i: int, hits: Hits) -> None:
        may_match = self._closest_other_eyes(i, hits.slots) <= self._limits.of_other_eye(hits.scores)
        all_slots = hits.slots[may_match]
        scheme = self.snapshot.scheme
        probe = self.job.probes[i]
        for span in spans(len(all_slots), GATHERED_ROWS):
            slots = all_slots[span]
            records = self.snapshot.read("codes", slots)
            descriptors = self.snapshot.read("descriptor", slots)
            (first,), _ = scheme.scan([self.prepared[i]], records)
            final = scheme.second_look(probe.record, probe.descriptor, records, descriptors, first)
            self.best[i].offer(Hits(slots, np.minimum(final, self.job.limit)))

    def _closest_other_eyes(self, i: int, slots: Array) -> Array:
        """For each slot: the least first look of the person's other templates at the other rows of its id."""
        id_numbers, fellows, fellow_id_numbers = self._index.other_rows(slots)
        closest = np.full(len(slots), np.inf)
        for span in spans(len(fellows), GATHERED_ROWS):
            first, _ = self.snapshot.scheme.scan(self._others[i], self.snapshot.read("codes", fellows[span]))
            np.minimum.at(closest, fellow_id_numbers[span], first.min(0))
        return closest[id_numbers]
