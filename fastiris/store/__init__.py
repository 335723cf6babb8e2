"""Rows on disk. Nothing else speaks SQL or knows the files of a gallery."""

from fastiris.store.listing import Entry
from fastiris.store.repair import Repair
from fastiris.store.snapshot import Snapshot, SnapshotReference

__all__ = ["Entry", "Repair", "Snapshot", "SnapshotReference"]
