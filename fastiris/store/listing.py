"""List a gallery's ids without holding them all."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from fastiris.store import rows
from fastiris.store.segments import BATCH_ROWS
from fastiris.store.snapshot import Snapshot

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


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


def entries(snapshot: Snapshot) -> Iterator[Entry]:
    """Each id once, in the order of their first slots."""
    for piece in snapshot.pieces(0, snapshot.end, BATCH_ROWS):
        found: dict[bytes, list[tuple[int, int, int]]] = defaultdict(list)  # the slot, side and time of each row
        for batch in snapshot.batches(snapshot.slots_that_may_hold(_ids_in(snapshot, piece)), ("id", "facts")):
            facts = rows.facts_in(batch.rows)
            each_row = zip(batch.slots.tolist(), facts["side"].tolist(), facts["enrolled_at"].tolist(), strict=True)
            for name, row in zip(rows.ids_in(batch.rows), each_row, strict=True):
                found[name].append(row)
        for name, held in found.items():
            first_slot = held[0][0]
            if piece.start <= first_slot < piece.stop:
                sides = tuple(rows.STORED_SIDES[side] for _, side, _ in held)
                times = tuple(EPOCH + timedelta(seconds=seconds) if seconds else None for *_, seconds in held)
                yield Entry(name.decode(), len(held), sides, times)


def sorted_ids(snapshot: Snapshot) -> list[str]:
    names = set()
    for piece in snapshot.pieces(0, snapshot.end, 2 * BATCH_ROWS):
        live_rows = snapshot.live_in(piece) - piece.start
        names.update(snapshot.read("id", piece)[live_rows].tolist())
    return sorted(name.decode(errors="replace") for name in names if name)
