"""Keep the lowest of a stream of scores."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array


class Hits(NamedTuple):
    """Rows of a gallery, and their scores with one probe."""

    slots: Array
    scores: Array

    def at(self, which: Array | slice) -> "Hits":
        return Hits(self.slots[which], self.scores[which])

    def closest_first(self) -> "Hits":
        return self.at(self.scores.argsort(kind="stable"))


NO_HITS = Hits(np.empty(0, np.int64), np.empty(0))


def joined(parts: Iterable[Hits]) -> Hits:
    """Several sets of hits as one."""
    found = [part for part in parts if len(part.slots)] or [NO_HITS]
    return found[0] if len(found) == 1 else Hits(*map(np.concatenate, zip(*found, strict=True)))


class Closest:
    """The `keep` lowest scores that are at most `limit`. Offer slots in rising order: the first of equals wins."""

    def __init__(self, keep: int, limit: float) -> None:
        self.keep, self.bound = keep, limit  # no score above the bound can still count
        self.is_full = False
        self._parts: list[Hits] = []
        self._held = 0

    def near(self, scores: Array) -> Array:
        """Where the scores are that can still count. Threads that run ahead of the bound call this too."""
        bound = self.bound
        if not self.is_full and len(scores) > 4 * self.keep:  # the first scores are enough to rule out most
            bound = min(bound, np.partition(scores[: 256 * self.keep], self.keep - 1)[self.keep - 1])
        return (scores <= bound).nonzero()[0]

    def offer(self, hits: Hits) -> None:
        if len(hits.slots):
            self._parts.append(hits)
            self._held += len(hits.slots)
            if self._held >= self.keep + (self.keep // 4 if self.is_full else 0):
                self._trim()

    def _trim(self) -> None:
        hits = joined(self._parts)
        self.bound = float(np.partition(hits.scores, self.keep - 1)[self.keep - 1])
        if self._held > self.keep:
            kept = hits.scores < self.bound
            kept[np.flatnonzero(hits.scores == self.bound)[: self.keep - np.count_nonzero(kept)]] = True
            hits = hits.at(kept)
        self._parts, self._held, self.is_full = [hits], self.keep, True

    def result(self) -> Hits:
        """The hits, closest first."""
        return joined(self._parts).closest_first().at(slice(self.keep))
