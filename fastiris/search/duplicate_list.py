"""From the rows that match each other to the list of duplicates that a clerk is given."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import NamedTuple

import numpy as np

from fastiris.codes.matching import closest_pair, other_eyes_pairs
from fastiris.codes.template import SIDES
from fastiris.errors import InputError
from fastiris.ids import normalized_id
from fastiris.search.comparers import GATHERED_ROWS, StoredProbe
from fastiris.search.hits import Hits
from fastiris.search.judgement import judge
from fastiris.search.nearest import Candidate
from fastiris.search.stranger_check import StrangerCheck
from fastiris.threads import spans

# A row that matches more ids than a crowd is listed with a few of them alone. That still links all the copies of one
# eye (a test card, a stuck camera), and keeps the result from growing as the square of their number.
CROWD_IDS = 256
LISTED_OF_A_CROWD = 4


@dataclass(frozen=True, slots=True)
class EyeMatch:
    """Two templates that match: one of a `Duplicate`'s `id`, and one of its `other_id`.

    Attributes
    ----------
    side, other_side : "left", "right" or None
    distance : float
    enrolled_at, other_enrolled_at : datetime or None
        In UTC; None for a row that version 0.1 enrolled.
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
        That of their closest templates or, where it takes both eyes to match, of the two together.
    eyes : tuple of EyeMatch
        The closest match of each combination of sides, closest first.
    """

    id: str
    other_id: str
    distance: float
    eyes: tuple[EyeMatch, ...] = field(default=(), compare=False)


class _Row(NamedTuple):
    """What a clerk is told of a row."""

    slot: int
    id: str
    side: str | None
    enrolled_at: datetime | None


def _eye_match(row: _Row, other: _Row, distance: float) -> EyeMatch:
    return EyeMatch(row.side, other.side, distance, row.enrolled_at, other.enrolled_at)


def _settled_key(pair: tuple[str, str]) -> frozenset[str]:
    if isinstance(pair, str) or len(pair) != 2 or not all(isinstance(name, str) for name in pair):
        raise InputError(f"settled holds {pair!r}; expected pairs of ids, such as [('ada', 'bo')]")
    return frozenset(map(normalized_id, pair))


class DuplicateList:
    """The duplicates found so far: ids with a pair of rows within `limit`, or with two eyes that are so together."""

    def __init__(self, check: StrangerCheck, limit: float, settled: Iterable[tuple[str, str]]) -> None:
        self._check = check
        self._snapshot = check.snapshot
        self._scheme = check.scheme
        self._limit = limit
        self._crowd_limit = check.snapshot.scheme.threshold or limit  # the matches of a lax raw threshold make no crowd
        self._settled = set(map(_settled_key, settled))
        self._eyes: dict[tuple[str, str], dict[tuple[str | None, str | None], EyeMatch]] = defaultdict(dict)
        self._couples: dict[tuple[str, str], Duplicate | None] = {}

    @property
    def ids_needed(self) -> int:
        """How many of a row's closest ids to look for: its own, and enough others to show a crowd."""
        return CROWD_IDS + 2 if self._limit <= self._crowd_limit else self._snapshot.end

    def _rows_at(self, slots: Iterable[int]) -> dict[int, _Row]:
        """Without those removed meanwhile."""
        rising = np.array(sorted(set(slots)), np.int64)
        rows = {}
        for span in spans(len(rising), GATHERED_ROWS):
            some = rising[span]
            sides = self._snapshot.read("side", some).tolist()
            times = self._snapshot.read("enrolled_at", some).tolist()
            names = self._snapshot.resolve(some.tolist())
            for slot, side, time in zip(some.tolist(), sides, times, strict=True):
                if slot in names:
                    enrolled_at = datetime.fromtimestamp(time, timezone.utc) if time else None
                    rows[slot] = _Row(slot, names[slot], (None, *SIDES)[side], enrolled_at)
        return rows

    def _described(self, hits: dict[int, Hits]) -> Iterable[tuple[_Row, list[tuple[_Row, float]]]]:
        """Each row that has hits, with those of them that are other ids'."""
        hits = {slot: own for slot, own in hits.items() if len(own.slots)}
        rows = self._rows_at([*hits, *(slot for own in hits.values() for slot in own.slots.tolist())])
        for slot, own in hits.items():
            if slot in rows:
                found = zip(map(rows.get, own.slots.tolist()), own.scores.tolist(), strict=True)
                yield rows[slot], [(other, score) for other, score in found if other and other.id != rows[slot].id]

    def _is_settled(self, id: str, other_id: str) -> bool:
        return frozenset((id, other_id)) in self._settled

    def enter_matches(self, hits: dict[int, Hits]) -> None:
        """Take those of each slot's hits, closest first, that match on their own."""
        matching = {slot: own.at(own.scores <= self._limit) for slot, own in hits.items() if len(own.slots)}
        for row, matches in self._described(matching):
            matches_by_id = defaultdict(list)
            most_ids = None
            for other, distance in self._confirmed(row, matches):
                matches_by_id[other.id].append((other, distance))
                if len(matches_by_id) > CROWD_IDS and distance <= self._crowd_limit:
                    most_ids = LISTED_OF_A_CROWD
                    break
            unsettled = [id for id in matches_by_id if not self._is_settled(row.id, id)]
            for id in unsettled[:most_ids]:
                for other, distance in matches_by_id[id]:
                    self._note(row, other, distance)

    def _confirmed(self, row: _Row, matches: list[tuple[_Row, float]]) -> list[tuple[_Row, float]]:
        """Those of a row's matches, closest first, that the gallery's check of its strangers lets stand."""
        if not matches or not self._check.is_doubtful(matches[-1][1]):
            return matches
        slots = np.array([row.slot])
        probe = StoredProbe(self._snapshot.read("codes", slots)[0], self._snapshot.read("descriptor", slots)[0])
        candidates = [Candidate(other.id, distance) for other, distance in matches]
        return matches[: len(self._check.confirmed_for_one(probe, candidates, self._limit))]

    def _note(self, row: _Row, other: _Row, distance: float) -> None:
        if other.id < row.id:
            row, other = other, row
        by_sides = self._eyes[row.id, other.id]
        earlier = by_sides.get((row.side, other.side))
        if earlier is None or distance < earlier.distance:
            by_sides[row.side, other.side] = _eye_match(row, other, distance)

    def enter_couples(self, hits: dict[int, Hits]) -> None:
        """Take those of each slot's hits that do not match on their own, and judge their two ids as people."""
        weak = {slot: own.at(own.scores > self._limit) for slot, own in hits.items() if len(own.slots)}
        for row, matches in self._described(weak):
            for other, _ in matches:
                ids = (min(row.id, other.id), max(row.id, other.id))
                if ids not in self._couples and not self._is_settled(*ids):
                    self._couples[ids] = self._as_couple(*ids)

    def _as_couple(self, id: str, other_id: str) -> Duplicate | None:
        """The duplicate, if it takes both eyes to match."""
        slots = self._snapshot.slots_of(id).tolist()
        other_slots = self._snapshot.slots_of(other_id).tolist()
        held = self._snapshot.templates(np.array(slots, np.int64))
        other_held = self._snapshot.templates(np.array(other_slots, np.int64))
        if not held or not other_held:
            return None
        judgement = judge(self._scheme, held, other_id, other_held)
        table = judgement.table
        takes_both_eyes = judgement.distance <= self._limit < table.min()
        if not takes_both_eyes or not self._check.confirmed(held, [judgement], self._limit):
            return None
        rows = self._rows_at(slots + other_slots)
        if len(rows) < len(slots + other_slots):  # one of them was removed meanwhile
            return None
        other_rows, other_columns = other_eyes_pairs(self._scheme, held, other_held, table)
        row, column = closest_pair(table[np.ix_(other_rows, other_columns)])
        eyes = []
        for i, j in (closest_pair(table), (other_rows[row], other_columns[column])):
            eyes.append(_eye_match(rows[slots[i]], rows[other_slots[j]], float(table[i, j])))
        return Duplicate(id, other_id, judgement.distance, tuple(eyes))

    def result(self) -> list[Duplicate]:
        """Closest first."""
        found = [couple for couple in self._couples.values() if couple]
        for (id, other_id), by_sides in self._eyes.items():
            eyes = sorted(by_sides.values(), key=lambda match: match.distance)
            found.append(Duplicate(id, other_id, eyes[0].distance, tuple(eyes)))
        return sorted(found, key=lambda duplicate: (duplicate.distance, duplicate.id, duplicate.other_id))
