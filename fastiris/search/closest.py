"""Keep the lowest of a stream of scores."""

import threading
from collections.abc import Callable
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
        """Of equal scores, the lower slot comes first."""
        return self.at(np.lexsort(self))


NO_HITS = Hits(np.empty(0, np.int64), np.empty(0, np.float32))


class Closest:
    """The `keep` lowest scores that are at most `limit`. Threads may offer hits in any order.

    With `ids_at`, which gives the ids at rising slots, it keeps as many rows as it takes to hold `keep` ids.
    """

    def __init__(self, keep: int, limit: float, ids_at: Callable[[Array], Array] | None = None) -> None:
        self.keep, self.bound = keep, limit  # no score above the bound can still count
        self._ids_at, self._lock = ids_at, threading.Lock()
        self._parts = [NO_HITS]
        self._held, self._room, self._is_trimmed = 0, keep, True

    def offer(self, hits: Hits) -> None:
        """Take hits, which are within the bound or were so a moment ago."""
        with self._lock:
            self._parts.append(hits)
            self._held, self._is_trimmed = self._held + len(hits.slots), False
            if self._held >= self._room:
                self._trim()

    def result(self) -> Hits:
        """The hits, closest first."""
        if not self._is_trimmed:
            self._trim()
        return self._parts[0]

    def _trim(self) -> None:
        hits = Hits(*map(np.concatenate, zip(*self._parts, strict=True))).closest_first()
        if len(hits.slots) >= self.keep and len(places := self._counted(hits.slots)) >= self.keep:
            hits = hits.at(slice(places[self.keep - 1] + 1))
            self.bound = float(hits.scores[-1])
        self._parts, self._held, self._is_trimmed = [hits], len(hits.slots), True
        self._room = max(self._held + self._held // 4, self.keep) + 1

    def _counted(self, slots: Array) -> Array:
        """The rising places that count towards `keep`: all, or the first of each id."""
        if self._ids_at is None or self.keep == 1:
            return np.arange(len(slots))
        for head in (slots[: 2 * self.keep], slots):  # the first is nearly always enough
            rising, back = np.unique(head, return_inverse=True)
            places = np.sort(np.unique(self._ids_at(rising)[back], return_index=True)[1])
            if len(places) >= self.keep:
                break
        return places
