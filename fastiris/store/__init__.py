"""Rows on disk, behind one narrow interface. Nothing else speaks SQL or knows the files of a gallery.

The rest of the package imports only the names below. A `Store` gives a `Snapshot` to read, and `writing` gives the
`Writer`. Copying a gallery (`transfer/`) and mending one (`repair/`) are clients of those two.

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
from fastiris.store.formats.export import Description
from fastiris.store.listing import Entry, entries, sorted_ids
from fastiris.store.reader import Store
from fastiris.store.repair import Repair, repair_gallery
from fastiris.store.rows import Rows, id_hash, ids_in, to_templates
from fastiris.store.snapshot import Snapshot, SnapshotReference
from fastiris.store.transfer import (
    Delivery,
    Progress,
    SourceChangedError,
    backup,
    export,
    export_delivery,
    gallery_delivery,
)
from fastiris.store.writer import Writer, writing

__all__ = [
    "DamageError",
    "Delivery",
    "Description",
    "Entry",
    "Progress",
    "Repair",
    "Rows",
    "Snapshot",
    "SnapshotReference",
    "SourceChangedError",
    "Store",
    "Writer",
    "backup",
    "check",
    "check_access",
    "digests_of",
    "entries",
    "export",
    "export_delivery",
    "gallery_delivery",
    "id_hash",
    "ids_in",
    "repair_gallery",
    "sorted_ids",
    "to_templates",
    "writing",
]
