"""Verify every byte that a gallery relies on, and that its unused rows are blank."""

import numpy as np

from fastiris.errors import GalleryError
from fastiris.store import rows
from fastiris.store.catalogue import slots_in
from fastiris.store.reader import Snapshot, Store

CHECK_ROWS = 8192


def _is_settled(store: Store, snapshot: Snapshot) -> bool:
    """Whether no change has begun since the snapshot, or was under way then."""
    state = snapshot.state
    with store.catalogue.transaction() as db:
        return (
            store.catalogue.state(db) == state and state.reserved == state.high and not list(slots_in(db, "dirty", 1))
        )


def _check_piece(store: Store, snapshot: Snapshot, piece: slice) -> None:
    *_, about = (store.read(snapshot, column, piece, again=True) for column in rows.SEALED)
    live = snapshot.live_in(piece)
    seals = store.segments.read("seals", live).view(np.uint64)
    hashes = map(rows.id_hash, about.view(rows.ABOUT)["id"][live - piece.start, 0].tolist())
    expected = set(zip(live.tolist(), hashes, seals[:, 3].tolist(), rows.catalogue_checksums(seals), strict=True))
    with store.catalogue.transaction() as db:
        listed = db.execute("SELECT * FROM rows WHERE slot >= ? AND slot < ?", (piece.start, piece.stop)).fetchall()
    store.blame(snapshot, [slot for slot, *_ in expected.difference(listed)])


def check(store: Store) -> None:
    """Raise `GalleryError` at the first damage. A writer may be at work meanwhile."""
    snapshot = store.snapshot()
    high, segments, settled = snapshot.state.high, store.segments, _is_settled(store, snapshot)
    store.model_bytes()
    with store.catalogue.transaction() as db:
        state, counted = store.catalogue.state(db), db.execute("SELECT count(*) FROM rows").fetchone()[0]
        if state is None or counted != state.count or db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise store.catalogue.damaged()
    for piece in segments.pieces(0, high, CHECK_ROWS):
        _check_piece(store, snapshot, piece)
    unused = [*segments.runs(snapshot.dead, CHECK_ROWS), *segments.pieces(high, segments.capacity(high))]
    if settled and not all(map(segments.is_blank, unused)) and _is_settled(store, snapshot):
        raise GalleryError(f"{store} is damaged: a row that is not in use is not blank")
