"""Verify every byte that a gallery relies on, and that its unused rows are blank."""

from collections import deque

from fastiris import platforms
from fastiris.errors import GalleryError
from fastiris.store import folder
from fastiris.store.damage import damaged
from fastiris.store.reader import Store
from fastiris.store.segments import BATCH_ROWS
from fastiris.store.snapshot import Snapshot


def _is_settled(snapshot: Snapshot) -> bool:
    """Whether no change has begun since the snapshot, or was under way then."""
    state = snapshot.state
    with snapshot.store.catalogue.transaction() as db:
        return db.state() == state and state.reserved == state.high and not len(db.listed("dirty"))


def _check(store: Store) -> None:
    snapshot = store.snapshot()
    end, segments, was_settled = snapshot.end, snapshot.segments, _is_settled(snapshot)
    with store.catalogue.transaction() as db:
        if (state := db.state()) is None:
            raise store.replaced()
        db.check(state)
    if store.folder:
        folder.read_spare(store.folder)
    for piece in snapshot.pieces(0, end, BATCH_ROWS):
        deque(snapshot.batches(snapshot.live_in(piece), list(segments.layout.sealed)), maxlen=0)
    unused = [*segments.runs(snapshot.dead), *segments.pieces(end, segments.layout.capacity(end), BATCH_ROWS)]
    if was_settled and not all(map(segments.is_blank, unused)) and _is_settled(snapshot):
        raise damaged(store, "a row that is not in use is not blank")


def check(store: Store) -> None:
    """Raise `GalleryError` at the first damage. A writer may be at work meanwhile."""
    afresh = Store(store.folder) if store.folder else store  # so that nothing is taken from a cache
    try:
        _check(afresh)
    except OSError as error:
        raise GalleryError(f"{store} cannot be read: {error.strerror or error}") from error
    finally:
        afresh.close()


def check_access(store: Store) -> None:
    """Raise `GalleryError` if others than its owner can get into the gallery's folder."""
    if store.folder and not platforms.is_private(store.folder):
        remedy = platforms.how_to_make_private(store.folder)
        raise GalleryError(f"{store} holds biometric data, and others than its owner can read it; run: {remedy}")
