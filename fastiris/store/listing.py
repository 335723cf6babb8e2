"""List a gallery's ids without holding them all."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import numpy as np

from fastiris.checks import Array
from fastiris.store import rows
from fastiris.store.segments import BATCH_ROWS
from fastiris.store.snapshot import Snapshot

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
TIE_BITS = 28  # with the 24 of an id's hash, a cursor is a number that JavaScript holds exactly


@dataclass(frozen=True)
class Entry:
    """An id, how many templates it has, and for each of them the side and the time of enrolment, or None."""

    id: str
    templates: int
    sides: tuple[str | None, ...]
    enrolled_at: tuple[datetime | None, ...]


def _ids_in(snapshot: Snapshot, piece: slice) -> set[bytes]:
    names = set()
    for batch in snapshot.batches(snapshot.live_in(piece), ("id",)):
        names.update(rows.ids_in(batch.rows))
    return names


def _entries_at(snapshot: Snapshot, slots: Array) -> Iterator[tuple[int, Entry]]:
    """The ids of the rows at rising slots, each with its first slot."""
    found: dict[bytes, list[tuple[int, int, int]]] = defaultdict(list)  # the slot, side and time of each row
    for batch in snapshot.batches(slots, ("id", "facts")):
        facts = rows.facts_in(batch.rows)
        each_row = zip(batch.slots.tolist(), facts["side"].tolist(), facts["enrolled_at"].tolist(), strict=True)
        for name, row in zip(rows.ids_in(batch.rows), each_row, strict=True):
            found[name].append(row)
    for name, held in found.items():
        first_slot = held[0][0]
        sides = tuple(rows.STORED_SIDES[side] for _, side, _ in held)
        times = tuple(EPOCH + timedelta(seconds=seconds) if seconds else None for *_, seconds in held)
        yield first_slot, Entry(name.decode(), len(held), sides, times)


def entries(snapshot: Snapshot) -> Iterator[Entry]:
    """Each id once, in the order of their first slots."""
    for piece in snapshot.pieces(0, snapshot.end, BATCH_ROWS):
        slots = snapshot.slots_that_may_hold(_ids_in(snapshot, piece))
        for first_slot, entry in _entries_at(snapshot, slots):
            if piece.start <= first_slot < piece.stop:
                yield entry


def _cursor_of(id: str) -> int:
    """A place in the order of the catalogue's index, which further bits make distinct for ids with one hash."""
    encoded = id.encode()
    further_bits = int.from_bytes(hashlib.sha256(encoded).digest()[:8], "little") % 2**TIE_BITS
    return rows.id_hash(encoded) << TIE_BITS | further_bits


def page(snapshot: Snapshot, after: int | None, limit: int) -> tuple[list[Entry], int | None]:
    """The ids that follow a cursor, and the next cursor, or None at the end."""
    after = -1 if after is None else min(max(after, -1), 2**62)
    hash_count = limit + 2  # the first hash's ids may have been listed, and the last shows that more follow
    with snapshot.location.catalogue.transaction() as db:
        hashes = db.id_hashes_from(after >> TIE_BITS, hash_count, snapshot.generation)
        slots = db.slots_with(hashes, snapshot.generation)
    found = [entry for _, entry in _entries_at(snapshot, slots) if _cursor_of(entry.id) > after]
    listed = sorted(found, key=lambda entry: _cursor_of(entry.id))[:limit]
    if len(found) <= limit and len(hashes) < hash_count:
        return listed, None
    return listed, _cursor_of(listed[-1].id) if listed else after


def _distinct_ids(snapshot: Snapshot) -> set[bytes]:
    names = set()
    for piece in snapshot.pieces(0, snapshot.end, 2 * BATCH_ROWS):
        live_rows = snapshot.live_in(piece) - piece.start
        names.update(snapshot.read("id", piece)[live_rows].tolist())
    return names - {b""}  # of a row that was removed meanwhile


def ids_at(snapshot: Snapshot, slots: Array) -> Iterator[str]:
    """The ids of the rows at rising live slots, each once."""
    names: dict[bytes, None] = {}
    for batch in snapshot.batches(slots, ("id",)):
        names |= dict.fromkeys(rows.ids_in(batch.rows))
    yield from map(bytes.decode, names)


def ids_added_since(snapshot: Snapshot, generation: int) -> Iterator[str]:
    """The ids that have gained a row after a generation. Nothing is read until the first is asked for."""
    slots = snapshot.live_in(slice(0, snapshot.end))
    yield from ids_at(snapshot, slots[snapshot.read("generation", slots) > generation])


def id_count(snapshot: Snapshot) -> int:
    """It reads every id once after each change."""
    key = "id count", 0, snapshot.end
    if key not in snapshot.derived:
        snapshot.derived[key] = np.array(len(_distinct_ids(snapshot)))
    return int(snapshot.derived[key])


def sorted_ids(snapshot: Snapshot) -> list[str]:
    return sorted(name.decode(errors="replace") for name in _distinct_ids(snapshot))
