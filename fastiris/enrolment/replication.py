"""The course of a sync and of a restore: fetch the source, refuse a wrong one, and take it over in one change."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from fastiris import store
from fastiris.audit import AuditLog
from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.enrolment import provenance
from fastiris.enrolment.transfers import change_from, recording_arrivals
from fastiris.store import (
    DamageError,
    Delivery,
    Description,
    Difference,
    Offer,
    Position,
    Progress,
    Snapshot,
    Source,
    Store,
    Writer,
    digests_of,
    ids_in,
)


@dataclass(frozen=True)
class Update:
    """The result of a sync or a restore. A renamed template counts as one that is removed and one that is added.

    Attributes
    ----------
    added, removed : int
        How many templates the gallery has gained and lost.
    erased : int
        How many templates of a backup were left out, because they belong to people who have been erased since.
    """

    added: int
    removed: int
    erased: int = 0

    def __repr__(self) -> str:
        erased = f", erased={self.erased}" if self.erased else ""
        return f"Update(added={self.added}, removed={self.removed}{erased})"


class _OvertakenError(Exception):
    """Another writer has changed the replica since it asked its source, so it must ask again."""


@dataclass(frozen=True, kw_only=True)
class Takeover:
    """One gallery that is to hold what one source does."""

    target: Store
    source: Source
    description_for: Callable[[list[Delivery]], Description | None]  # checks the scheme, and describes a new gallery
    repair: Callable[[], store.Repair]
    force: bool
    progress: Progress

    def sync(self) -> Update:
        """A replica that turns out to be damaged is repaired, and then compared with its whole source."""
        while True:
            try:
                return self._sync_once()
            except _OvertakenError:
                continue
            except DamageError:
                if not (self.source.can_be_read_again and self._repair_replica()):
                    raise

    def _repair_replica(self) -> bool:
        """Whether it was the replica that was damaged, and not the source. No other gallery is repaired unasked."""
        state = self.target.state()
        return state is not None and state.followed is not None and bool(self.repair().mended)

    def _sync_once(self) -> Update:
        state = self.target.state()
        origin = state.exact_origin if state else None
        with ExitStack() as resources:
            offer = self.source.offer(self.target, None if self.force else state, resources)
            delivery = offer.delivery
            if delivery is None:
                assert state is not None, "only a replica can be told that nothing has changed"
                store.finish_interrupted_change(self.target)
                with store.failing_clearly(self.target):
                    store.note_sync(self.target, state, offer.as_of)
                return Update(added=0, removed=0)
            if state and state.generation and delivery.is_whole and not self.force:  # which spares fetching it
                provenance.require_right_source(state, delivery.start, delivery.name)

            def follow(writer: Writer, fetched: Delivery) -> Update:
                if writer.snapshot.state.exact_origin != origin and self.source.can_be_read_again:
                    raise _OvertakenError
                return self._follow(writer, fetched, offer)

            delivery.fetch(self.progress)
            return self._under_the_lock(delivery, follow)

    def _under_the_lock(self, delivery: Delivery, change: Callable[[Writer, Delivery], Update]) -> Update:
        new = self.description_for([delivery])
        if delivery.description.model:
            Model.from_bytes(delivery.description.model)  # which refuses one that no search could use
        return change_from(self.target, new, [delivery], lambda writer, fetched: change(writer, fetched[0]))

    def _follow(self, writer: Writer, delivery: Delivery, offer: Offer) -> Update:
        snapshot = writer.snapshot
        position = delivery.ending.position
        must_check = snapshot.generation and delivery.is_whole and not self.force
        if must_check:
            provenance.require_right_source(snapshot.state, position, delivery.name)
        difference = store.difference(snapshot, delivery)
        if must_check:
            provenance.require_right_contents(snapshot, delivery, difference)
        if not (difference.is_empty and _remembers(snapshot, position, offer) and _has_model_of(snapshot, delivery)):
            store.follow(writer, delivery, difference, offer)
        with suppress(OSError):  # the sync stands, and the replica only seems older
            store.note_sync(self.target, writer.fence.state, offer.as_of)
        return Update(added=len(difference.added), removed=len(difference.removed))

    def restore(self, audit: AuditLog | None) -> Update:
        """A damaged gallery is repaired first, which recovers its erasures."""
        with ExitStack() as resources:
            delivery = self.source.offer(self.target, None, resources).delivery
            assert delivery is not None, "a source that is asked for everything delivers"
            delivery.fetch(self.progress)
            if self._has_begun_and_takes(delivery):
                self.repair()
            return self._under_the_lock(delivery, partial(self._go_back, audit=audit))

    def _has_begun_and_takes(self, backup: Delivery) -> bool:
        """Whether there is a gallery. If it can tell that the backup is a wrong one, it says so before any repair."""
        try:
            state = self.target.state()
        except DamageError:
            return True
        if state is None or not state.generation:
            return False
        if not self.force:
            provenance.require_right_backup(state, backup.ending.position, backup.name)
        return True

    def _go_back(self, writer: Writer, backup: Delivery, audit: AuditLog | None) -> Update:
        snapshot = writer.snapshot
        difference = store.difference(snapshot, backup)
        found_erased: set[bytes] = set()
        if snapshot.generation and not self.force:
            provenance.require_right_backup(snapshot.state, backup.ending.position, backup.name)
            if not backup.has_history:
                unknown = _unknown_codes(snapshot, backup, difference)
                provenance.require_familiar(backup, known_count=backup.count - len(unknown))
                # Versions 0.1 and 0.2 kept no record of an erasure, but nothing else has taken these templates out.
                if not snapshot.state.may_have_lost_rows and snapshot.state.origin is None:
                    found_erased = unknown
        erased = _rows_of_the_erased(snapshot, backup, difference.added, found_erased)
        difference = replace(difference, added=np.setdiff1d(difference.added, erased, assume_unique=True))
        if found_erased or not (difference.is_empty and snapshot.generation and _has_model_of(snapshot, backup)):
            diminished = list(store.ids_at(snapshot, difference.removed)) if audit else []
            with recording_arrivals(writer, audit):
                store.go_back(writer, backup, difference, found_erased)
            if audit:
                audit.erased(name for name in diminished if not len(writer.snapshot.slots_of(name)))
        return Update(added=len(difference.added), removed=len(difference.removed), erased=len(erased))


def _remembers(snapshot: Snapshot, position: Position, offer: Offer) -> bool:
    """Whether a replica has nothing new to note about its source."""
    origin = snapshot.state.exact_origin
    return origin is not None and origin.position == position and offer.file_digest in ("", origin.file_digest)


def _has_model_of(snapshot: Snapshot, delivery: Delivery) -> bool:
    model = delivery.description.model
    return not model or model == snapshot.location.model_bytes()


def _unknown_codes(snapshot: Snapshot, backup: Delivery, difference: Difference) -> set[bytes]:
    """The digests of a backup's codes that the gallery neither holds, under any id, nor has ever erased."""
    lacking = set()
    for _, rows in backup.batches(difference.added, ("id", "codes")):
        lacking.update(digests_of(rows["codes"]))
    for batch in snapshot.batches(difference.removed, ("id", "codes")):
        lacking.difference_update(digests_of(batch.rows["codes"]))
    return lacking - snapshot.erasure_states(lacking).keys()


def _rows_of_the_erased(snapshot: Snapshot, backup: Delivery, numbers: Array, found_erased: set[bytes]) -> Array:
    """Those of some rows of a backup whose id has a template among them that the gallery has erased."""
    erased_ids: set[bytes] = set()
    if snapshot.has_erasures or found_erased:
        for _, rows in backup.batches(numbers, ("id", "codes")):
            digests = digests_of(rows["codes"])
            erased = snapshot.erased_among(digests) | found_erased.intersection(digests)
            erased_ids.update(compress(ids_in(rows), map(erased.__contains__, digests)))
    found = [numbers[:0]]
    if erased_ids:
        for some_numbers, rows in backup.batches(numbers, ("id",)):
            found.append(some_numbers[[name in erased_ids for name in ids_in(rows)]])
    return np.concatenate(found)
