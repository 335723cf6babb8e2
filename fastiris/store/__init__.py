"""Rows on disk, behind one narrow interface. Nothing else speaks SQL or knows the files of a gallery.

The rest of the package imports only the names below. A `Store` gives a `Snapshot` to read, and `writing` gives the
`Writer`. Copying a gallery or keeping it in step (`transfer/`) and mending one (`repair/`) are clients of those
two.

The rules for threads and processes:

- Any number of threads may share a `Store` and its snapshots. They take no lock beyond SQLite's brief one.
- A snapshot never gains a row. It can lose one to a writer, and `resolve`, `templates` and `batches` leave that out.
- A gallery has one `Writer` at a time, among all threads and processes. It belongs to the thread that is inside
  `writing`, which must not enter it again, and must not wait there for a pipe or for another gallery's lock.
- A `Delivery` belongs to one thread.
- A forked child may go on using a `Store`, but not a `Writer`. Other processes are sent a `SnapshotReference`.
"""

from fastiris.store.checking import check, check_access
from fastiris.store.damage import DamageError
from fastiris.store.erasures import digests_of
from fastiris.store.folder import ENCRYPTED_SUFFIX
from fastiris.store.formats.export import Description
from fastiris.store.freshness import note_sync, synced_at
from fastiris.store.lineage import Bookmark, Position
from fastiris.store.listing import Entry, entries, id_count, ids_added_since, ids_at, page, sorted_ids
from fastiris.store.reader import Store
from fastiris.store.repair import Repair, repair_gallery
from fastiris.store.rows import Rows, id_hash, ids_in, to_templates
from fastiris.store.snapshot import Snapshot, SnapshotReference
from fastiris.store.transaction import State
from fastiris.store.transfer.copying import Progress, backup, export
from fastiris.store.transfer.deliveries import Delivery, SourceChangedError, export_delivery, gallery_delivery
from fastiris.store.transfer.difference import Difference, difference
from fastiris.store.transfer.encryption import key_file, systemd_credential
from fastiris.store.transfer.serving import AGE_HEADER, CHANGES_PATH, Feed, RefusedSourceError, feed
from fastiris.store.transfer.sources import Offer, Source
from fastiris.store.transfer.taking_over import follow, go_back
from fastiris.store.writer import Writer, failing_clearly, finish_interrupted_change, writing

__all__ = [
    "AGE_HEADER",
    "CHANGES_PATH",
    "ENCRYPTED_SUFFIX",
    "Bookmark",
    "DamageError",
    "Delivery",
    "Description",
    "Difference",
    "Entry",
    "Feed",
    "Offer",
    "Position",
    "Progress",
    "RefusedSourceError",
    "Repair",
    "Rows",
    "Snapshot",
    "SnapshotReference",
    "Source",
    "SourceChangedError",
    "State",
    "Store",
    "Writer",
    "backup",
    "check",
    "check_access",
    "difference",
    "digests_of",
    "entries",
    "export",
    "export_delivery",
    "failing_clearly",
    "feed",
    "finish_interrupted_change",
    "follow",
    "gallery_delivery",
    "go_back",
    "id_count",
    "id_hash",
    "ids_added_since",
    "ids_at",
    "ids_in",
    "key_file",
    "note_sync",
    "page",
    "repair_gallery",
    "sorted_ids",
    "synced_at",
    "systemd_credential",
    "to_templates",
    "writing",
]
