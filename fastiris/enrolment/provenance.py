"""What is refused because a sync or a restore would otherwise lose people, or bring back erased ones."""

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.kernels.checksum import checksums
from fastiris.store import Delivery, Difference, Position, RefusedSourceError, Snapshot, State, digests_of

FORCE = "--force (force=True in Python)"


def _refusal(cause: str, remedy: str) -> RefusedSourceError:
    return RefusedSourceError(f"nothing was changed: {cause}; {remedy}")


def _swapped(cause: str) -> RefusedSourceError:
    remedy = f"name the gallery that is to change first, and its source second, or insist with {FORCE}"
    return _refusal(f"the arguments seem swapped, since {cause}", remedy)


def require_office(snapshot: Snapshot) -> None:
    """Refuse to take people into a replica, whose next sync would drop them."""
    if snapshot.state.is_surely_replica:
        raise InputError(
            "nothing was added: this gallery is a replica, and its next sync would drop anyone whom its source lacks; "
            "add them at the office, or make an office of this gallery with `fastiris restore NEW_FOLDER REPLICA`"
        )


def _was_made_from(source: Position, own: Position) -> bool:
    if own.copied_from and own.copied_from == source.office:  # both are copies
        return False
    return source.copied_from == own.office or (source.is_replica and source.office == own.office)


def require_right_source(state: State, source: Position, name: str) -> None:
    """Refuse the source of a sync for what it says of itself."""
    own = state.position
    if not source.office:
        return
    if state.followed is None:
        if _was_made_from(source, own):
            raise _swapped(f"{name} is a replica or a copy of this gallery")
        if source.office == own.office and source.is_older_than(own):
            raise _swapped(f"{name} is an older state of this gallery")
        return
    last = state.followed.position
    if last.office and source.office != last.office and source.uuid != last.uuid:
        raise _refusal(
            f"{name} belongs to another office than the one that this replica follows",
            f"check the source, or move the replica to it with {FORCE}",
        )
    if last.office and source.is_older_than(last):
        raise _refusal(
            f"{name} is an older state than this replica has",
            f"use a newer one, or if the office has been put back on purpose, follow it with {FORCE}",
        )


def _count_unknown(snapshot: Snapshot, slots: Array, delivery: Delivery) -> int:
    """How many of these rows have a code that the source neither holds, under any id, nor has erased."""
    once_erased = {*delivery.ending.erased, *delivery.ending.revived}
    unexplained = [np.empty(0, np.uint64)]
    for batch in snapshot.batches(slots, ("id", "codes")):
        codes = batch.rows["codes"]
        is_unexplained = [digest not in once_erased for digest in digests_of(codes)]
        unexplained.append(checksums(codes)[is_unexplained])
    unknown = np.concatenate(unexplained)
    if not len(unknown):
        return 0
    held = [checksums(rows["codes"]) for _, rows in delivery.batches(np.arange(delivery.count), ("id", "codes"))]
    return int(np.isin(unknown, np.concatenate([unknown[:0], *held]), invert=True).sum())


def _count_unaware_revivals(snapshot: Snapshot, numbers: Array, delivery: Delivery) -> int:
    """How many of these rows have a code that was erased here, of which the source has never heard."""
    unheard_of = snapshot.erased_at_last_sync().difference(delivery.ending.erased, delivery.ending.revived)
    if not unheard_of:
        return 0
    count = 0
    for _, rows in delivery.batches(numbers, ("id", "codes")):
        count += sum(digest in unheard_of for digest in digests_of(rows["codes"]))
    return count


def require_right_contents(snapshot: Snapshot, delivery: Delivery, difference: Difference) -> None:
    """Refuse the whole source of a sync for what it would do to the gallery."""
    followed = snapshot.state.followed
    is_own_office = followed and followed.position.office and delivery.ending.position.office
    unknown = 0 if is_own_office else _count_unknown(snapshot, difference.removed, delivery)
    if unknown:
        raise _refusal(
            f"this gallery has {unknown:,} templates that {delivery.name} neither holds nor is known to have erased, "
            "so the arguments may be swapped, or the source may be another office or an older state",
            f"check them, or drop those templates with {FORCE}",
        )
    revivals = _count_unaware_revivals(snapshot, difference.added, delivery)
    if revivals:
        raise _refusal(
            f"{delivery.name} is an older state, or the arguments are swapped, since it holds {revivals:,} templates "
            "that have been erased",
            f"erase those people there too, or take them in again with {FORCE}",
        )


def require_right_backup(state: State, backup: Position, name: str) -> None:
    """Refuse a backup for what it says of itself."""
    own = state.position
    if not backup.office:
        return
    if backup.office != own.office and backup.uuid != own.uuid:
        raise _refusal(
            f"{name} is a backup of another office, and not of this gallery", f"check it, or insist with {FORCE}"
        )
    if own.is_older_than(backup):
        raise _swapped(f"{name} is a later state than this gallery")


def require_familiar(delivery: Delivery, known_count: int) -> None:
    """An export of version 0.2 does not say whose it is, so the gallery must hold or have erased most of its rows."""
    if not delivery.ending.position.office and 2 * known_count <= delivery.count:
        raise _refusal(
            f"{delivery.name} may be a backup of another office, since this gallery knows only {known_count:,} of its "
            f"{delivery.count:,} templates",
            f"check it, or insist with {FORCE}",
        )
