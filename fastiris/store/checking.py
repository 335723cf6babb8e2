"""Verify every byte that a gallery relies on, and that its unused rows are blank."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager

from fastiris import platforms
from fastiris.checks import Array
from fastiris.errors import GalleryError
from fastiris.store import folder, slot_map, witness
from fastiris.store.damage import DamageError, damaged
from fastiris.store.reader import Store
from fastiris.store.rows import NO_SLOTS
from fastiris.store.segments import BATCH_ROWS
from fastiris.store.snapshot import Snapshot
from fastiris.store.writer import writing
from fastiris.threads import parallel_map

CHECKED_ROWS = 1024  # at a time, whose copies stay in the cache


def _dirty_slots(snapshot: Snapshot) -> Array | None:
    """None if anything has been committed since the snapshot."""
    with snapshot.location.catalogue.transaction() as db:
        return db.listed("dirty") if db.state() == snapshot.state else None


def _is_at_rest(snapshot: Snapshot) -> bool:
    """Whether no change has begun since the snapshot, or was under way then."""
    dirty = _dirty_slots(snapshot)
    return dirty is not None and not len(dirty) and snapshot.state.reserved == snapshot.end


def _check_catalogue(snapshot: Snapshot) -> None:
    location = snapshot.location
    with location.catalogue.transaction() as db:
        state = db.state()
        if state is None:
            raise location.replaced()
        db.check(state)
        slot_map.check(db, state)
        dirty = db.listed("dirty") if state == snapshot.state else NO_SLOTS
        if location.folder:
            witness.check(location.folder, db, state)
    if location.folder:
        layout = snapshot.segments.layout
        is_outdated = witness.is_catalogue_outdated(location.folder, snapshot.state, layout, dirty, thorough=True)
        if is_outdated and location.state() == snapshot.state:
            raise witness.outdated(location)


def _check_rows(snapshot: Snapshot) -> None:
    segments = snapshot.segments
    was_at_rest = _is_at_rest(snapshot)

    def check_piece(piece: slice) -> None:
        deque(snapshot.batches(snapshot.live_in(piece), list(segments.layout.checked)), maxlen=0)

    deque(parallel_map(check_piece, list(snapshot.pieces(0, snapshot.end, CHECKED_ROWS))), maxlen=0)
    tail = segments.pieces(snapshot.end, segments.layout.capacity(snapshot.end), BATCH_ROWS)
    unused = [*segments.runs(snapshot.dead), *tail]
    if was_at_rest and not all(map(segments.is_blank, unused)) and _is_at_rest(snapshot):
        raise damaged(snapshot.location, "a row that is not in use is not blank")


@contextmanager
def _afresh(store: Store) -> Iterator[Store]:
    """The same gallery, with nothing taken from a cache."""
    try:
        with closing(Store(store.folder) if store.folder else store) as afresh:
            yield afresh
    except OSError as error:
        raise GalleryError(f"{store} cannot be read: {error.strerror or error}") from error


def require_whole(store: Store) -> None:
    """Raise `DamageError` at the first damage. A writer may be at work meanwhile."""
    with _afresh(store) as afresh:
        snapshot = afresh.snapshot(begun=True)
        _check_catalogue(snapshot)
        if afresh.folder:
            folder.read_spare(afresh.folder)
        _check_rows(snapshot)


def _finish_erasure(store: Store) -> None:
    """Wipe the rows of a removal that was cut short, unless its writer is still at work."""
    snapshot = store.snapshot()
    dirty = _dirty_slots(snapshot)
    if dirty is None or all(map(snapshot.segments.is_blank, snapshot.segments.runs(dirty))):
        return
    try:
        with writing(store, wait=False):
            pass  # a writer begins by finishing what the last one left
    except folder.BusyError:
        return
    except DamageError:
        raise
    except GalleryError as error:
        raise GalleryError(
            f"{store} still holds rows that an interrupted change was to wipe, so check it again where it can be "
            f"written ({error})"
        ) from error


def check(store: Store) -> None:
    """Raise `GalleryError` at the first damage. It does not pass while erased rows are left to wipe: it wipes them."""
    require_whole(store)
    with _afresh(store) as afresh:
        _finish_erasure(afresh)


def check_access(store: Store) -> None:
    """Raise `GalleryError` if others than its owner can get into the gallery's folder."""
    if store.folder and not platforms.is_private(store.folder):
        remedy = platforms.how_to_make_private(store.folder)
        raise GalleryError(f"{store} holds biometric data, and others than its owner can read it; run: {remedy}")
