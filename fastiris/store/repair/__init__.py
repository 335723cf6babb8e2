"""Mend a gallery: keep every intact row that was live, wipe the rest, and write a new catalogue."""

from fastiris.store.repair.rebuilding import Repair, repair_gallery

__all__ = ["Repair", "repair_gallery"]
