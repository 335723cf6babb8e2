"""The rows of a gallery, in segments of growing size. A segment is one ``.npy`` file with a column for each part."""

import io
import mmap
import os
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fastiris.checks import Array
from fastiris.errors import GalleryError
from fastiris.kernels.checksum import gather

FIRST_ROWS = 256
MOST_ROWS = 2**18
MOST_BYTES = 2**30
PIECE_BYTES = 2**22


def sync_folder(path: Path) -> None:
    """Make the names in a folder last through a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class MemorySegment:
    """`columns[name]` is a (rows, width) uint8 array."""

    def __init__(self, dtype: np.dtype[np.void]) -> None:
        self.dtype = dtype
        self._view(np.zeros((), dtype))

    def _view(self, whole: Array) -> None:
        self.columns: dict[str, Array] = {name: whole[name] for name in self.dtype.names or ()}

    def write(self, column: str, row: int, data: Array) -> None:
        self.columns[column][row : row + len(data)] = data

    def is_blank(self, column: str, start: int, stop: int) -> bool:
        return not self.columns[column][start:stop].any()

    def sync(self) -> None:
        """Memory has nothing to sync."""

    def check_file(self) -> None:
        """Memory has no file."""


class FileSegment(MemorySegment):
    """Read through a map, and written with ``pwrite``, so that a full disk is an error and not a signal."""

    def __init__(self, dtype: np.dtype[np.void], path: Path, create: bool) -> None:
        self.dtype, self.path, self._writer = dtype, path, -1
        buffer = io.BytesIO()
        np.lib.format.write_array_header_1_0(buffer, {"descr": dtype.descr, "fortran_order": False, "shape": ()})
        header = buffer.getvalue()
        self.offset, self.size = len(header), len(header) + dtype.itemsize
        if create:
            self._writer = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            os.ftruncate(self._writer, self.size)
            self._put(memoryview(header), 0)
            sync_folder(path.parent)
        self.check_file()
        with open(path, "rb") as file:
            if file.read(len(header)) != header:
                raise GalleryError(f"{path} is damaged: its header is wrong; restore the gallery from a backup")
            self._view(np.ndarray((), dtype, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), self.offset))

    def check_file(self) -> None:
        """Reading a map beyond the end of its file would kill the process."""
        size = os.stat(self.path).st_size if os.path.exists(self.path) else None
        if size != self.size:
            state = "missing" if size is None else f"damaged: it has {size} bytes instead of {self.size}"
            raise GalleryError(f"{self.path} is {state}; restore the gallery from a backup")

    def _at(self, column: str, row: int) -> int:
        return self.offset + self.dtype.fields[column][1] + row * self.columns[column].shape[1]  # type: ignore[index]

    def _put(self, data: memoryview, offset: int) -> None:
        while data:
            written = os.pwrite(self._writer, data, offset)
            data, offset = data[written:], offset + written

    def write(self, column: str, row: int, data: Array) -> None:
        if self._writer < 0:
            self._writer = os.open(self.path, os.O_WRONLY)
        self._put(np.ascontiguousarray(data).reshape(-1).data, self._at(column, row))

    def is_blank(self, column: str, start: int, stop: int) -> bool:
        """Reads without the map, since touching a hole through it takes space on some file systems."""
        with open(self.path, "rb", buffering=0) as file:
            first, last = self._at(column, start), self._at(column, stop)
            pieces = (
                os.pread(file.fileno(), min(PIECE_BYTES, last - at), at) for at in range(first, last, PIECE_BYTES)
            )
            return not any(np.frombuffer(piece, np.uint8).any() for piece in pieces)

    def sync(self) -> None:
        descriptor, self._writer = self._writer, -1
        if descriptor >= 0:
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def __del__(self) -> None:
        if self._writer >= 0:
            os.close(self._writer)


class Segments:
    """All the rows, addressed by slot. Each segment is as large as all before it, up to a limit."""

    def __init__(self, folder: Path | None, widths: dict[str, int]) -> None:
        self.folder, self.widths = folder, widths
        self._most = min(MOST_ROWS, 2 ** ((MOST_BYTES // sum(widths.values())).bit_length() - 1))
        self._starts = [0]  # of each open segment, and of the next
        self._open: list[MemorySegment] = []

    def _path(self, number: int) -> Path:
        return Path(self.folder or "", f"rows-{number:05}.npy")

    def reach(self, slots: int, create: bool = False) -> None:
        """Open, or create, the segments that hold the first `slots` slots."""
        while self._starts[-1] < slots:
            rows = min(max(self._starts[-1], FIRST_ROWS), self._most)
            dtype = np.dtype([(name, np.uint8, (rows, width)) for name, width in self.widths.items()])
            path = self._path(len(self._open))
            self._open.append(FileSegment(dtype, path, create) if self.folder else MemorySegment(dtype))
            self._starts.append(self._starts[-1] + rows)

    def drop_beyond(self, slots: int) -> int:
        """Delete the segments that hold none of the first `slots` slots, and return the capacity of the rest."""
        self.reach(slots)
        keep = bisect_right(self._starts, slots - 1)
        del self._open[keep:], self._starts[keep + 1 :]
        if self.folder:
            for path in self.folder.glob("rows-*.npy"):
                if path.name >= self._path(keep).name:
                    path.unlink()
            sync_folder(self.folder)
        return self._starts[-1]

    def capacity(self, slots: int) -> int:
        """The end of the segment that holds the last of `slots` slots."""
        return self._starts[bisect_right(self._starts, slots - 1)]

    def check_files(self, slots: int) -> None:
        for segment in self._open[: bisect_right(self._starts, slots - 1)]:
            segment.check_file()

    def pieces(self, start: int, stop: int, size: int = MOST_ROWS) -> Iterator[slice]:
        """Cut a range of slots at the ends of segments and at multiples of `size`."""
        while start < stop:
            end = min(stop, self._starts[bisect_right(self._starts, start)], (start // size + 1) * size)
            yield slice(start, end)
            start = end

    def locate(self, slot: int) -> tuple[MemorySegment, int]:
        """A slot's segment, and its row there."""
        number = bisect_right(self._starts, slot) - 1
        return self._open[number], slot - self._starts[number]

    def read(self, column: str, slots: slice | Array) -> Array:
        """A view of one piece, or a copy of the rows at rising slots."""
        if isinstance(slots, slice):
            segment, row = self.locate(slots.start)
            return segment.columns[column][row : row + slots.stop - slots.start]
        out, starts = np.empty((len(slots), self.widths[column]), np.uint8), self._starts[:]
        cuts = np.searchsorted(slots, starts).tolist()
        for segment, start, first, last in zip(self._open, starts, cuts, cuts[1:], strict=False):
            if first < last:
                gather(segment.columns[column], slots[first:last] - start, out[first:last])
        return out

    def runs(self, slots: Array, size: int) -> Iterator[slice]:
        """The pieces that rising slots make up."""
        for run in np.split(slots, np.flatnonzero(np.diff(slots) != 1) + 1) if len(slots) else ():
            yield from self.pieces(int(run[0]), int(run[-1]) + 1, size)

    def is_blank(self, piece: slice) -> bool:
        segment, row = self.locate(piece.start)
        return all(segment.is_blank(column, row, row + piece.stop - piece.start) for column in self.widths)

    def wipe(self, piece: slice) -> None:
        """Zero the rows. What is blank already is left alone, so that this works on a full disk."""
        segment, first = self.locate(piece.start)
        segment.write("seals", first, np.zeros((0, 32), np.uint8))  # a killed writer's zeros may not be synced yet
        for column, width in self.widths.items():
            halves = [(first, first + piece.stop - piece.start)]
            while halves:
                start, stop = halves.pop()
                if segment.is_blank(column, start, stop):
                    continue
                if stop - start == 1 or not segment.is_blank(column, stop - 1, stop):
                    segment.write(column, start, np.zeros((stop - start, width), np.uint8))
                else:
                    halves += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]

    def sync(self) -> None:
        for segment in self._open:
            segment.sync()
