"""A gallery at one moment: all that a search sees of the store."""

from fastiris.store.reader import Snapshot, SnapshotReference

__all__ = ["Snapshot", "SnapshotReference"]
