"""All the rows of a gallery, addressed by slot."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.store.formats.layout import MAX_FILE_ROWS, ROW_CHECKSUMS, Layout, catalogue_checksums
from fastiris.store.rows import Rows, id_hashes
from fastiris.store.segment import FileSegment, MemorySegment, Segment, split_at_gaps
from fastiris.store.transaction import ENTRY

BATCH_ROWS = 4096  # of a pass that copies rows: about 15 MB


def slots_in(piece: slice) -> Array:
    return np.arange(piece.start, piece.stop)


class Segments:
    """A reader opens all the files at once, so that they outlast their names. A writer opens those that it needs."""

    def __init__(self, folder: Path | None, layout: Layout, mode: str = "read") -> None:
        self.folder = folder
        self.layout = layout
        self._mode = mode
        self._open: dict[int, Segment] = {}
        self._unsynced: set[FileSegment] = set()
        self.verified: dict[str, set[int]] = defaultdict(set)  # for each column, the blocks that have been checked

    def _segment(self, number: int, mode: str | None = None) -> Segment:
        if number not in self._open:
            self._open[number] = (
                FileSegment(self.layout, number, self.folder, mode or self._mode)
                if self.folder
                else MemorySegment(self.layout, number)
            )
        return self._open[number]

    def _locate(self, piece: slice) -> tuple[Segment, int, int]:
        segment = self._segment(self.layout.file_of(piece.start))
        return segment, piece.start - segment.start, piece.stop - segment.start

    def _files(self) -> list[FileSegment]:
        return [each for each in list(self._open.values()) if isinstance(each, FileSegment)]

    def open(self, end: int) -> None:
        """Open the files that hold the slots below `end` for reading, or open them again after a change."""
        for number in range(self.layout.files_for(end)):
            was_open = number in self._open
            segment = self._segment(number)
            if not isinstance(segment, FileSegment):
                continue
            if was_open:
                segment.reopen()
            else:
                segment.used_at_opening = end - segment.start

    def modified_times(self) -> list[int] | None:
        """When each open file was last written; None if any has been replaced, removed or cut."""
        times = []
        for segment in self._files():
            try:
                status = os.stat(segment.path)
            except FileNotFoundError:
                return None
            if not segment.is_file(status):
                return None
            times.append(status.st_mtime_ns)
        return times

    def pieces(self, start: int, stop: int, size: int = MAX_FILE_ROWS) -> Iterator[slice]:
        """Cut a range of slots at the ends of files and at multiples of `size`."""
        while start < stop:
            end = min(stop, self.layout.capacity(start + 1), (start // size + 1) * size)
            yield slice(start, end)
            start = end

    def runs(self, slots: Array, size: int = BATCH_ROWS) -> Iterator[slice]:
        """The pieces that rising slots make up."""
        for run in split_at_gaps(slots, 1):
            yield from self.pieces(int(run[0]), int(run[-1]) + 1, size)

    def view(self, name: str, piece: slice) -> Array:
        """The tiles of a piece, where they lie. Those of a plain column are its rows."""
        segment, start, stop = self._locate(piece)
        return segment.view(name, start, stop)

    def view_at(self, name: str, piece: slice, chosen: Array) -> Array:
        """`view` of a plain column, of which only the `chosen` rows will be read. They count from the piece's start."""
        segment, start, stop = self._locate(piece)
        return segment.view_at(name, start, stop, chosen)

    def load(self, name: str, slots: slice | Array) -> Array:
        return self.load_all((name,), slots)[name]

    def load_all(self, names: Iterable[str], slots: slice | Array, mapped: bool = False) -> Rows:
        """A copy of the rows of a piece, or at rising slots. Through the map is quicker, but keeps pages in memory."""
        if not isinstance(slots, slice) and len(slots):
            first, last = int(slots[0]), int(slots[-1])
            if last - first < len(slots) and self.layout.file_of(first) == self.layout.file_of(last):
                slots = slice(first, last + 1)
        if isinstance(slots, slice):
            segment, start, stop = self._locate(slots)
            return {name: segment.load(name, start, stop, mapped) for name in names}
        rows = {name: np.empty((len(slots), self.layout.columns[name].width), np.uint8) for name in names}
        done = 0
        while done < len(slots):
            segment = self._segment(self.layout.file_of(int(slots[done])))
            span = slice(done, int(slots.searchsorted(segment.start + segment.rows)))
            chosen = slots[span] - segment.start
            done = span.stop
            for name, out in rows.items():
                segment.gather(name, chosen, out[span], mapped)
        return rows

    def generations(self, slots: slice | Array) -> Array:
        """The generation that each row states, unverified. That of a blank row is 0."""
        return self.layout.row_checksums(self.load(ROW_CHECKSUMS, slots))["generation"].view(np.int64)

    def entries(self, slots: Array, stored: Rows | None = None) -> Array:
        """What the catalogue should say of rows. `stored` has their checksums and ids, if those have been read."""
        stored = stored or self.load_all((ROW_CHECKSUMS, self.layout.holder("id")), slots)
        row_checksums = self.layout.row_checksums(stored[ROW_CHECKSUMS])
        entries = np.empty(len(slots), ENTRY)
        entries["slot"] = slots
        entries["generation"] = row_checksums["generation"]
        entries["id_hash"] = id_hashes(self.layout.ids_in(stored))
        entries["checksum"] = catalogue_checksums(row_checksums)
        return entries

    def is_blank(self, piece: slice) -> bool:
        return not any(self.load(name, piece).any() for name in self.layout.columns)

    def _will_sync(self, segment: Segment) -> None:
        if isinstance(segment, FileSegment):
            self._unsynced.add(segment)

    def make(self, start: int, end: int, *, unnamed: bool = False) -> None:
        """Given the files of the slots below `start`, make those of the slots below `end`."""
        for number in range(self.layout.files_for(start), self.layout.files_for(end)):
            self._will_sync(self._segment(number, "make unnamed" if unnamed else "make"))

    def give_names(self) -> None:
        """Give their names to the files that were made without, and make those last."""
        for segment in self._files():
            segment.give_name()
        if self.folder:
            platforms.sync_folder(self.folder)

    def write(self, piece: slice, rows: Rows) -> None:
        segment, start, _ = self._locate(piece)
        self._will_sync(segment)
        for name, data in rows.items():
            segment.write(name, start, data)

    def wipe(self, piece: slice) -> None:
        """Zero the rows. What is blank already is left alone, so that this works on a full disk."""
        segment, start, stop = self._locate(piece)
        self._will_sync(segment)  # even if it is blank: those zeros may be a killed writer's, and not yet on disk
        for name, column in self.layout.columns.items():
            for run in split_at_gaps(np.flatnonzero(segment.load(name, start, stop).any(1)), 1):
                segment.write(name, start + int(run[0]), np.zeros((len(run), column.width), np.uint8))

    def wipe_tail(self, start: int, stop: int) -> None:
        """Wipe what an unfinished add has written to the last file. If it filled the disk, that is free again."""
        stop = min(stop, self.layout.capacity(start))
        if start >= stop:
            return
        segment = self._segment(self.layout.file_of(start))
        if isinstance(segment, FileSegment):
            segment.give_back_space(start - segment.start)
        for piece in self.pieces(start, stop, BATCH_ROWS):
            self.wipe(piece)

    def sync(self) -> None:
        while self._unsynced:
            self._unsynced.pop().sync()

    def close(self, end: int = 0) -> None:
        """Let go of all but the segments that hold the slots below `end`."""
        for number in [number for number in self._open if number >= self.layout.files_for(end)]:
            segment = self._open.pop(number)
            if isinstance(segment, FileSegment):
                self._unsynced.discard(segment)
                segment.close()
