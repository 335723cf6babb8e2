"""Rows with their scores, and how a search keeps the best of them."""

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
        return self.at(np.lexsort((self.slots, self.scores)))


NO_HITS = Hits(np.empty(0, np.int64), np.empty(0, np.float32))


class TopHits:
    """The `keep` lowest scores that are at most `limit`. Threads may offer hits in any order.

    With `ids_at`, which gives the ids at rising slots, it keeps as many rows as it takes to hold `keep` ids.
    """

    def __init__(self, keep: int, limit: float, ids_at: Callable[[Array], Array] | None = None) -> None:
        self.keep = keep
        self.bound = limit  # no score above it can still count
        self._ids_at = ids_at
        self._lock = threading.Lock()
        self._parts = [NO_HITS]
        self._size = 0
        self._trim_at_size = keep
        self._is_trimmed = True

    def offer(self, hits: Hits) -> None:
        """Take hits, which are within the bound or were so a moment ago."""
        with self._lock:
            self._parts.append(hits)
            self._size += len(hits.slots)
            self._is_trimmed = False
            if self._size >= self._trim_at_size:
                self._trim()

    def result(self) -> Hits:
        """The hits, closest first."""
        if not self._is_trimmed:
            self._trim()
        return self._parts[0]

    def _trim(self) -> None:
        slots = np.concatenate([part.slots for part in self._parts])
        scores = np.concatenate([part.scores for part in self._parts])
        hits = Hits(slots, scores).closest_first()
        if len(slots) >= self.keep:
            places = self._counted_places(hits.slots)
            if len(places) >= self.keep:
                hits = hits.at(slice(places[self.keep - 1] + 1))
                self.bound = float(hits.scores[-1])
        self._parts = [hits]
        self._size = len(hits.slots)
        self._trim_at_size = max(self._size + self._size // 4, self.keep) + 1
        self._is_trimmed = True

    def _counted_places(self, slots: Array) -> Array:
        """The rising places that count towards `keep`: all, or the first of each id."""
        if self._ids_at is None or self.keep == 1:
            return np.arange(len(slots))
        for head in (slots[: 2 * self.keep], slots):  # the first is nearly always enough
            rising, back = np.unique(head, return_inverse=True)
            ids = self._ids_at(rising)[back]
            _, first_places = np.unique(ids, return_index=True)
            if len(first_places) >= self.keep:
                break
        return np.sort(first_places)
