"""A gallery against itself: the pairs of ids that hold the same eye."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.codes.template import SIDES
from fastiris.errors import InputError
from fastiris.ids import normalized_id
from fastiris.search.closest import Hits
from fastiris.search.looks import GATHERED_ROWS, Pass, StoredProbe
from fastiris.search.scanning import PROBES_PER_PASS, Scanner, run_here
from fastiris.search.sieve import look_for_matches
from fastiris.store.snapshot import Snapshot
from fastiris.threads import spans

# A row that matches more ids than a crowd is listed with a few of them alone. That still links all the copies of one
# eye (a test card, a stuck camera), and keeps the result from growing as the square of their number.
CROWD_IDS, IDS_OF_A_CROWD = 256, 4
FACT_ROWS = 8192


@dataclass(frozen=True, slots=True)
class EyeMatch:
    """Two templates that match: one of a `Duplicate`'s `id`, and one of its `other_id`.

    Attributes
    ----------
    side, other_side : "left", "right" or None
    distance : float
    enrolled_at, other_enrolled_at : datetime or None
        In UTC; None for a row of a format 1 gallery.
    """

    side: str | None
    other_side: str | None
    distance: float
    enrolled_at: datetime | None
    other_enrolled_at: datetime | None


@dataclass(frozen=True)
class Duplicate:
    """Two ids that hold the same eye.

    Attributes
    ----------
    id, other_id : str
        In sorted order.
    distance : float
        That of their closest templates.
    eyes : tuple of EyeMatch
        The closest match of each combination of sides, closest first.
    """

    id: str
    other_id: str
    distance: float
    eyes: tuple[EyeMatch, ...] = field(default=(), compare=False)


class _Row(NamedTuple):
    id: str
    side: str | None
    enrolled_at: datetime | None


class _Task(NamedTuple):
    """Some new rows, to be compared with the rows below `end`."""

    slots: Array
    end: int


def _is_new(snapshot: Snapshot, rows: slice, since: datetime | None) -> Array:
    """Which rows came into the gallery at or after a time; all of them, without one."""
    if since is None:
        return np.ones(rows.stop - rows.start, np.bool_)
    if not isinstance(since, datetime):
        raise InputError(f"since is {since!r}; expected a datetime")
    pieces = snapshot.pieces(rows.start, rows.stop, FACT_ROWS)
    return np.concatenate([snapshot.read("arrived_at", piece) >= int(since.timestamp()) for piece in pieces])


def _old_and_new(snapshot: Snapshot, since: datetime | None) -> tuple[Array, Array]:
    """The live slots of the rows that came into the gallery before a time, and of the others."""
    everything = slice(0, snapshot.end)
    live = snapshot.live_in(everything)
    is_new = _is_new(snapshot, everything, since)[live] if len(live) else np.zeros(0, np.bool_)
    return live[~is_new], live[is_new]


def pair_count(snapshot: Snapshot, since: datetime | None = None) -> int:
    """The pairs of rows of which at least one is new."""
    old, new = map(len, _old_and_new(snapshot, since))
    return new * old + new * (new - 1) // 2


def _matches(limit: float, keep: int, since: datetime | None, snapshot: Snapshot, task: _Task) -> list[Hits]:
    """The matches of each of a task's rows with the old rows, and with the new ones before it."""

    def left_out(piece: slice) -> Array | None:
        if piece.stop <= task.slots[0]:
            return None
        return (np.arange(piece.start, piece.stop) >= task.slots[:, None]) & _is_new(snapshot, piece, since)

    rows, columns = slice(0, task.end), (snapshot.read(name, task.slots) for name in ("codes", "descriptor"))
    probes = [StoredProbe(*each) for each in zip(*columns, strict=True)]
    return run_here(snapshot, Pass(look_for_matches(snapshot, rows), probes, keep, limit, rows, True, left_out))


def _described(snapshot: Snapshot, slots: Array) -> dict[int, _Row]:
    """What a clerk is told of rows, without those removed meanwhile."""
    rows = {}
    for span in spans(len(slots), GATHERED_ROWS):
        sides, times = (snapshot.read(name, slots[span]).tolist() for name in ("side", "enrolled_at"))
        names = snapshot.resolve(slots[span].tolist())
        for slot, side, time in zip(slots[span].tolist(), sides, times, strict=True):
            if slot in names:
                enrolled_at = datetime.fromtimestamp(time, timezone.utc) if time else None
                rows[slot] = _Row(names[slot], (None, *SIDES)[side], enrolled_at)
    return rows


class _Ledger:
    """The duplicates found so far."""

    def __init__(self, settled: Iterable[tuple[str, str]], same_eye: float) -> None:
        self._same_eye = same_eye  # the matches of a lax raw threshold make no crowd
        self._settled = {self._key(pair) for pair in settled}
        self._eyes: dict[tuple[str, str], tuple[EyeMatch, ...]] = {}

    @staticmethod
    def _key(pair: tuple[str, str]) -> frozenset[str]:
        if isinstance(pair, str) or len(pair) != 2 or not all(isinstance(name, str) for name in pair):
            raise InputError(f"settled holds {pair!r}; expected pairs of ids, such as [('ada', 'bo')]")
        return frozenset(normalized_id(name) for name in pair)

    def enter(self, row: _Row, matches: Iterator[tuple[_Row, float]]) -> None:
        """Note a row's matches, which come closest first."""
        by_id: dict[str, list[tuple[_Row, float]]] = {}
        most = None
        for other, distance in matches:
            if other.id != row.id:
                by_id.setdefault(other.id, []).append((other, distance))
            if len(by_id) > CROWD_IDS and distance <= self._same_eye:
                most = IDS_OF_A_CROWD
                break
        unsettled = (found for id, found in by_id.items() if frozenset((row.id, id)) not in self._settled)
        for found in islice(unsettled, most):
            for other, distance in found:
                self._note(*((row, other) if row.id < other.id else (other, row)), distance)

    def _note(self, a: _Row, b: _Row, distance: float) -> None:
        eyes = self._eyes.get((a.id, b.id), ())
        if all(each.distance > distance for each in eyes if (each.side, each.other_side) == (a.side, b.side)):
            others = [each for each in eyes if (each.side, each.other_side) != (a.side, b.side)]
            new = EyeMatch(a.side, b.side, distance, a.enrolled_at, b.enrolled_at)
            self._eyes[a.id, b.id] = tuple(sorted([*others, new], key=lambda each: each.distance))

    def result(self) -> list[Duplicate]:
        found = [Duplicate(*ids, eyes[0].distance, eyes) for ids, eyes in self._eyes.items()]
        return sorted(found, key=lambda each: (each.distance, each.id, each.other_id))


def find_duplicates(
    scanner: Scanner,
    limit: float,
    since: datetime | None = None,
    settled: Iterable[tuple[str, str]] = (),
    progress: Callable[[int], Any] | None = None,
) -> list[Duplicate]:
    """Compare each new row with the old rows and with the new ones before it, so that each pair is met once."""
    snapshot, same_eye = scanner.snapshot, scanner.snapshot.scheme.threshold or limit
    ledger, (old, new) = _Ledger(settled, same_eye), _old_and_new(snapshot, since)
    keep = CROWD_IDS + 2 if limit <= same_eye else snapshot.end  # a row's own id, and enough others to show a crowd
    groups, last_old = spans(len(new), PROBES_PER_PASS), int(old.max(initial=0))
    tasks = [_Task(new[group], max(int(new[group][-1]), last_old) + 1) for group in groups]
    for group, found in zip(groups, scanner.map(partial(_matches, limit, keep, since), tasks), strict=True):
        hits = {slot: each for slot, each in zip(new[group].tolist(), found, strict=True) if len(each.slots)}
        _enter(ledger, snapshot, hits)
        if progress:
            progress(sum(len(old) + earlier for earlier in range(group.start, group.stop)))
    return ledger.result()


def _enter(ledger: _Ledger, snapshot: Snapshot, hits: dict[int, Hits]) -> None:
    met = np.unique(np.concatenate([np.array(list(hits), np.int64), *(each.slots for each in hits.values())]))
    rows = _described(snapshot, met)
    for slot, (others, distances) in hits.items():
        if slot in rows:
            pairs = zip(others.tolist(), distances.tolist(), strict=True)
            ledger.enter(rows[slot], ((rows[other], distance) for other, distance in pairs if other in rows))
