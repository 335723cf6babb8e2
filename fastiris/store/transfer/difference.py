"""Which rows a gallery must gain and lose in order to hold what a delivery does."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fastiris.checks import Array
from fastiris.kernels.checksum import checksums
from fastiris.store import rows, slot_map
from fastiris.store.rows import NO_SLOTS, Rows
from fastiris.store.snapshot import Snapshot
from fastiris.store.transfer.deliveries import Delivery

MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing


@dataclass(frozen=True, kw_only=True)
class Difference:
    """A delivery's rows go by their numbers, and the gallery's by their slots."""

    added: Array  # the rising numbers of the rows that the gallery lacks
    removed: Array  # the rising slots of the rows that the source does not have
    kept_numbers: Array  # the rows of the delivery that the gallery holds already
    kept_slots: Array  # and where it holds each

    @property
    def is_empty(self) -> bool:
        return not len(self.added) and not len(self.removed)


def _fingerprints(batches: Iterable[Rows]) -> Array:
    """A number for all that a row holds, except when it came into its gallery."""
    found = [np.empty(0, np.uint64)]
    for batch in batches:
        fingerprints = np.zeros(len(batch["id"]), np.uint64)
        for _, column in sorted(rows.arriving(batch, at=0).items()):
            fingerprints = (fingerprints + checksums(column)) * MIXER
        found.append(fingerprints)
    return np.concatenate(found)


def _equal_pairs(first: Array, second: Array) -> tuple[Array, Array]:
    """The places of equal values in two arrays. No place is named twice, so a value that repeats pairs off in turn."""
    first_order = first.argsort(kind="stable")
    second_order = second.argsort(kind="stable")
    first = first[first_order]
    second = second[second_order]
    repeats = np.arange(len(first)) - first.searchsorted(first)
    partners = second.searchsorted(first) + repeats
    has_partner = partners < second.searchsorted(first, side="right")
    return first_order[has_partner], second_order[partners[has_partner]]


def _by_contents(snapshot: Snapshot, delivery: Delivery) -> Difference:
    numbers = np.arange(delivery.count)
    slots = snapshot.live_in(slice(0, snapshot.end))
    held = _fingerprints(batch.rows for batch in snapshot.batches(slots))
    offered = _fingerprints(batch for _, batch in delivery.batches(numbers if len(slots) else NO_SLOTS))
    kept_numbers, kept_places = _equal_pairs(offered, held)
    return Difference(
        added=np.delete(numbers, kept_numbers),
        removed=np.delete(slots, kept_places),
        kept_numbers=kept_numbers,
        kept_slots=slots[kept_places],
    )


def _by_slots(snapshot: Snapshot, delivery: Delivery) -> Difference:
    with snapshot.location.catalogue.transaction() as db:
        removed = slot_map.own_slots(db, delivery.ending.changed_slots)
        count = snapshot.count + delivery.count - len(removed)
        if count != delivery.ending.position.count or len(db.entries(removed)) != len(removed):
            raise slot_map.lost_track(db)
    return Difference(added=np.arange(delivery.count), removed=removed, kept_numbers=NO_SLOTS, kept_slots=NO_SLOTS)


def difference(snapshot: Snapshot, delivery: Delivery) -> Difference:
    """Under the writer's lock. A delivery that is not whole must follow from the gallery's last sync."""
    return _by_contents(snapshot, delivery) if delivery.is_whole else _by_slots(snapshot, delivery)
