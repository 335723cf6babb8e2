"""Write a gallery's rows again in the newest format, at the same slots: to migrate it, or to back it up."""

from contextlib import closing
from dataclasses import replace

from fastiris.store.fence import Fence
from fastiris.store.formats import layout_of
from fastiris.store.segments import BATCH_ROWS, Segments
from fastiris.store.snapshot import Batch, Snapshot
from fastiris.store.transaction import Transaction


def mirror(segments: Segments, piece: slice, batch: Batch | None) -> None:
    """Write rows at their own slots. The rest of the piece is written as it is, so that it has no holes to scan."""
    if batch and len(batch.slots) == piece.stop - piece.start:
        segments.write(piece, segments.layout.completed(batch.rows, batch.slots, batch.generations))
        return
    whole = {name: segments.load(name, piece).copy() for name in segments.layout.columns}
    if batch:
        for name, column in segments.layout.completed(batch.rows, batch.slots, batch.generations).items():
            whole[name][batch.slots - piece.start] = column
    segments.write(piece, whole)


def list_mirrored(db: Transaction, segments: Segments, source: Snapshot) -> None:
    """Sync the files, and give the catalogue the entry of each of their rows that is live in `source`."""
    segments.sync()
    for piece in segments.pieces(0, source.end, BATCH_ROWS):
        db.write_entries(segments.entries(source.live_in(piece)))


def migrate(fence: Fence, old: Snapshot) -> None:
    """Write the new files beside the old, and commit that they count. A search that is under way goes on in the old."""
    layout = layout_of(old.scheme)
    with closing(Segments(old.location.folder, layout, "write")) as segments, fence.transaction() as db:
        segments.make(0, old.end)
        for piece in old.pieces(0, old.end, BATCH_ROWS):
            mirror(segments, piece, next(old.batches(old.live_in(piece)), None))
        list_mirrored(db, segments, old)
        fence.save(db, replace(old.state, row_format=layout.format))
