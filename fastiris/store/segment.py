"""One file of rows: a sparse ``.npy`` that holds one record, with an array for each column."""

import io
import mmap
import os
from abc import ABC, abstractmethod
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.kernels.checksum import from_tiles, gather, to_tiles
from fastiris.store.damage import damaged
from fastiris.store.formats.layout import Layout

NEAR_BYTES = 2**13  # reading past this much costs about as much as another call
LEAST_ASKED_ROWS = 8  # fewer are not worth asking the disk for beforehand
OPEN_FLAGS = {
    "read": os.O_RDONLY,
    "write": os.O_RDWR,
    "make": os.O_RDWR | os.O_CREAT,
    "make unnamed": os.O_RDWR | os.O_CREAT,
}


@lru_cache(maxsize=256)
def _shape(layout: Layout, rows: int) -> tuple[bytes, dict[str, int], int]:
    """A file's header, where each column begins, and its size."""
    dtype = np.dtype(
        [
            (name, np.uint8, (rows // column.tile_rows, column.tile_rows * column.width))
            for name, column in layout.columns.items()
        ]
    )
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype.descr, "fortran_order": False, "shape": ()})
    offsets = {name: header.tell() + field[1] for name, field in (dtype.fields or {}).items()}
    return header.getvalue(), offsets, header.tell() + dtype.itemsize


def split_at_gaps(rising: Array, gap: int) -> list[Array]:
    """Cut rising numbers wherever they step by more than `gap`."""
    if len(rising) > 1:
        return np.split(rising, np.flatnonzero(np.diff(rising) > gap) + 1)
    return [rising] if len(rising) else []


class Segment(ABC):
    """Rows are counted from its start. A plain column has tiles of one row."""

    def __init__(self, layout: Layout, number: int) -> None:
        self.columns = layout.columns
        self.start = layout.first_slot(number)
        self.rows = layout.first_slot(number + 1) - self.start
        self.header, self._offsets, self.size = _shape(layout, self.rows)

    @abstractmethod
    def _buffer(self) -> Array:
        """All the bytes, without a copy."""

    @abstractmethod
    def _get(self, offset: int, size: int) -> Array:
        """A copy of some bytes."""

    @abstractmethod
    def _put(self, offset: int, data: Array) -> None:
        """Write a flat array of bytes."""

    @abstractmethod
    def _expect_rows(self, name: str, chosen: Array) -> None:
        """Get ready for scattered rows of a plain column to be read where they lie."""

    def _has_holes(self, name: str, tiles: slice | Array) -> bool:
        return False

    def _tile_bytes(self, name: str) -> int:
        return self.columns[name].tile_rows * self.columns[name].width

    def _tiles_of(self, name: str, start: int, stop: int) -> slice:
        size = self.columns[name].tile_rows
        return slice(start // size, -(-stop // size))

    @cached_property
    def _views(self) -> dict[str, Array]:
        whole = self._buffer()
        return {
            name: whole[at : at + self.rows * self.columns[name].width].reshape(-1, self._tile_bytes(name))
            for name, at in self._offsets.items()
        }

    def _load_tiles(self, name: str, tiles: slice) -> Array:
        size = self._tile_bytes(name)
        return self._get(self._offsets[name] + tiles.start * size, (tiles.stop - tiles.start) * size).reshape(-1, size)

    def view(self, name: str, start: int, stop: int) -> Array:
        """The tiles that hold a range of rows, where they lie."""
        tiles = self._tiles_of(name, start, stop)
        return self._load_tiles(name, tiles) if self._has_holes(name, tiles) else self._views[name][tiles]

    def view_at(self, name: str, start: int, stop: int, chosen: Array) -> Array:
        """`view` of a plain column, of which only the `chosen` rows will be read. They count from `start`."""
        rows = start + chosen
        if self._has_holes(name, rows):
            return self.view(name, start, stop)
        self._expect_rows(name, rows)
        return self._views[name][start:stop]

    def load(self, name: str, start: int, stop: int, mapped: bool = False) -> Array:
        """A copy of a range of rows. Unless it is `mapped`, that leaves nothing of the file in memory."""
        size = self.columns[name].tile_rows
        if mapped and size == 1:
            return self.view(name, start, stop).copy()
        tiles = self._load_tiles(name, self._tiles_of(name, start, stop))
        return tiles if size == 1 else from_tiles(tiles)[start % size :][: stop - start]

    def gather(self, name: str, chosen: Array, out: Array, mapped: bool) -> None:
        """`load` of rising rows, into `out`."""
        if mapped and self.columns[name].tile_rows == 1 and not self._has_holes(name, chosen):
            self._expect_rows(name, chosen)
            gather(self._views[name], chosen, out)
            return
        done = 0
        for run in split_at_gaps(chosen, 1 + NEAR_BYTES // self.columns[name].width):
            covering = self.load(name, int(run[0]), int(run[-1]) + 1)
            gather(covering, run - run[0], out[done : done + len(run)])
            done += len(run)

    def write(self, name: str, start: int, data: Array) -> None:
        """Write rows. The other rows of a tile get the bytes that they have, so a torn write cannot harm them."""
        size = self.columns[name].tile_rows
        tiles = self._tiles_of(name, start, start + len(data))
        if size > 1:
            if start % size or len(data) % size:
                whole = from_tiles(self._load_tiles(name, tiles))
                whole[start % size :][: len(data)] = data
                data = whole
            data = to_tiles(data)
        self._put(self._offsets[name] + tiles.start * self._tile_bytes(name), np.ascontiguousarray(data).reshape(-1))


class MemorySegment(Segment):
    def __init__(self, layout: Layout, number: int) -> None:
        super().__init__(layout, number)
        self._bytes = np.zeros(self.size, np.uint8)

    def _expect_rows(self, name: str, chosen: Array) -> None:
        """They are in memory."""

    def _buffer(self) -> Array:
        return self._bytes

    def _get(self, offset: int, size: int) -> Array:
        return self._bytes[offset : offset + size].copy()

    def _put(self, offset: int, data: Array) -> None:
        self._bytes[offset : offset + len(data)] = data


class FileSegment(Segment):
    """Searched through a map, but never written through one, so that a full disk is an error and not a signal.

    `mode` is "read", "write", or "make", which also gives the file its header and size, whether it exists or not.
    With "make unnamed", a file has no name until `give_name` if the system allows that, so a kill leaves nothing of it.
    """

    _descriptor = -1
    used_at_opening = 0  # rows; those that come later are written, and so have no holes

    def __init__(self, layout: Layout, number: int, folder: Path, mode: str) -> None:
        super().__init__(layout, number)
        self.path = os.path.join(folder, layout.file_name(number))
        self._holes: dict[str, Array | None] = {}
        unnamed = platforms.unnamed_descriptor(folder) if mode == "make unnamed" else None
        self._has_name = unnamed is None
        self._descriptor = self._open(OPEN_FLAGS[mode]) if unnamed is None else unnamed
        self._opened = os.fstat(self._descriptor)
        if OPEN_FLAGS[mode] & os.O_CREAT:
            self._make(folder)
        elif self._opened.st_size != self.size:  # reading a map beyond the end of its file would kill the process
            raise damaged(self.path, f"it has {self._opened.st_size} bytes instead of {self.size}")
        elif self._get(0, len(self.header)).tobytes() != self.header:
            raise damaged(self.path, "its header is wrong")

    def _open(self, flags: int) -> int:
        try:
            return platforms.private_descriptor(self.path, flags)
        except FileNotFoundError:
            raise damaged(self.path, "it is missing") from None

    def _make(self, folder: Path) -> None:
        if self._opened.st_size != self.size:
            platforms.give_to_folder_owner(self._descriptor, folder)
            platforms.set_size(self._descriptor, self.size)
        self._put(0, np.frombuffer(self.header, np.uint8))
        platforms.sync_folder(folder)

    def give_name(self) -> None:
        if not self._has_name:
            platforms.give_name(self._descriptor, self.path)
            self._has_name = True

    def reopen(self) -> None:
        """See what other hosts have written.

        An NFS client asks whether a file has changed when the file is opened, and drops its stale pages at the next
        read. The map shares those pages, so it can stay.
        """
        descriptor = self._open(os.O_RDONLY)
        try:
            os.read(descriptor, 1)
        finally:
            os.close(descriptor)

    def is_file(self, status: os.stat_result) -> bool:
        """Whether the file that is at its path now is the one that is open, and still whole."""
        return os.path.samestat(status, self._opened) and status.st_size == self.size

    def _find_holes(self, name: str) -> Array | None:
        """Which tiles of a column have holes, if any."""
        at = self._offsets[name]
        size = self._tile_bytes(name)
        hollow = None
        tiles = self._tiles_of(name, 0, min(self.used_at_opening, self.rows)).stop
        for first, last in platforms.holes(self._descriptor, at, at + tiles * size):
            if hollow is None:
                hollow = np.zeros(self.rows // self.columns[name].tile_rows, np.bool_)
            hollow[(first - at) // size : -((at - last) // size)] = True
        return hollow

    def _has_holes(self, name: str, tiles: slice | Array) -> bool:
        """A sparse copy has holes among the rows in use. On a full disk, touching one through the map kills."""
        if name not in self._holes:
            self._holes[name] = self._find_holes(name)
        hollow = self._holes[name]
        return hollow is not None and bool(hollow[tiles].any())

    def _expect_rows(self, name: str, chosen: Array) -> None:
        """Ask the disk for all at once. Through the map each would wait, and bring hundreds of its neighbours along."""
        if len(chosen) < LEAST_ASKED_ROWS:
            return
        width = self.columns[name].width
        start = self._offsets[name]
        if not platforms.is_cached(self._descriptor, start + int(chosen[len(chosen) // 2]) * width):
            for row in chosen.tolist():
                platforms.read_soon(self._descriptor, start + row * width, width)

    def _buffer(self) -> Array:
        return np.frombuffer(mmap.mmap(self._descriptor, self.size, access=mmap.ACCESS_READ), np.uint8)

    def _get(self, offset: int, size: int) -> Array:
        data = b""
        while len(data) < size:
            more = platforms.read_at(self._descriptor, size - len(data), offset + len(data))
            if not more:
                raise damaged(self.path, "it has been cut")
            data += more
        return np.frombuffer(data, np.uint8)

    def _put(self, offset: int, data: Array) -> None:
        platforms.write_all_at(self._descriptor, data.data, offset)

    def give_back_space(self, start: int) -> None:
        """Give the disk back the tiles that hold no row before `start`."""
        for name, at in self._offsets.items():
            used = self._tiles_of(name, 0, start).stop * self._tile_bytes(name)
            platforms.make_hole(self._descriptor, at + used, at + self.rows * self.columns[name].width)

    def sync(self) -> None:
        platforms.sync(self._descriptor)

    def close(self) -> None:
        descriptor = self._descriptor
        self._descriptor = -1
        if descriptor >= 0:
            os.close(descriptor)

    __del__ = close
