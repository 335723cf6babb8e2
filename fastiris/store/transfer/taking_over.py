"""Make a gallery hold what a delivery does, in one change: as a replica, or as a gallery that is restored."""

from dataclasses import replace

from fastiris.checks import Array
from fastiris.store import slot_map
from fastiris.store.lineage import Origin
from fastiris.store.transaction import State, Transaction
from fastiris.store.transfer.deliveries import Delivery
from fastiris.store.transfer.difference import Difference
from fastiris.store.transfer.sources import Offer
from fastiris.store.writer import Exchange, Writer


def _exchange(delivery: Delivery, difference: Difference) -> Exchange:
    return Exchange(
        count=len(difference.added),
        batches=delivery.arriving(difference.added),
        removed=difference.removed,
        erased=set(delivery.ending.erased),
        revived=set(delivery.ending.revived),
        model=delivery.description.model,
    )


def follow(writer: Writer, delivery: Delivery, difference: Difference, offer: Offer) -> None:
    """Take the source's rows, erasures and model, and remember where the source was."""
    before = writer.snapshot.state
    ending = delivery.ending

    def remember_source(db: Transaction, after: State, added_slots: Array) -> State:
        if delivery.is_whole:
            slot_map.clear(db)
        slot_map.forget(db, ending.changed_slots)
        slot_map.assign(db, ending.slots[difference.kept_numbers], difference.kept_slots)
        slot_map.assign(db, ending.slots[difference.added], added_slots)
        origin = Origin(
            position=ending.position,
            as_of=offer.as_of,
            file_digest=offer.file_digest,
            not_after=delivery.not_after,
            erasure_count=after.erasure_count,
            is_confirmed=before.is_surely_replica or not before.generation or not difference.is_empty,
        )
        return replace(after, origin=origin, is_in_step=True)

    writer.exchange(_exchange(delivery, difference), remember_source)


def go_back(writer: Writer, delivery: Delivery, difference: Difference, found_erased: set[bytes]) -> None:
    """Take a backup's rows and model, and those of its erasures of which the gallery has no record of its own.

    The digests that were `found_erased` are recorded too. A gallery that begins in this way takes the place of the
    backup's office, so that the replicas go on with it.
    """
    is_new = not writer.snapshot.generation
    position = delivery.ending.position
    exchange = _exchange(delivery, difference)
    recorded = writer.snapshot.erasure_states(exchange.erased | exchange.revived).keys()

    def note_restore(_db: Transaction, after: State, _added_slots: Array) -> State:
        if is_new:
            return replace(after, office=position.office, revision_base=position.revision)
        return replace(after, may_have_lost_rows=True) if len(difference.removed) else after

    erased = (exchange.erased - recorded) | found_erased
    writer.exchange(replace(exchange, erased=erased, revived=exchange.revived - recorded), note_restore)
