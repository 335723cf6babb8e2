"""The export: a description, blocks of rows and two lists, each followed by a checksum. See docs/storage.md.

Format 1 ends after the rows. Format 2 adds the lists: the rows that are withdrawn, and the gallery's erasures.
"""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.model import MAX_MODEL_BYTES
from fastiris.codes.registry import describe, restore
from fastiris.codes.scheme import Scheme
from fastiris.errors import IncompatibleError, InputError
from fastiris.store import rows
from fastiris.store.erasures import DIGEST
from fastiris.store.rows import NO_SLOTS, Rows
from fastiris.threads import spans

MAGIC = b"fastiris export\n"
FORMAT_VERSION = 2
MAX_HEADER_BYTES = 2**16
MAX_BLOCK_ROWS = 4096
LATEST_TIME = 253_402_214_400  # the last day that a datetime can hold
ROW_NUMBER = np.dtype("<i8")


@dataclass(frozen=True)
class Description:
    """What a gallery has besides its rows."""

    scheme: Scheme
    model: bytes


@dataclass(frozen=True)
class Block:
    """Where some rows lie in an export, column after column."""

    offset: int
    count: int


def _number(value: int) -> bytes:
    return value.to_bytes(4, "little")


class ExportWriter:
    """Writes the description at once, then rows, and at last the end."""

    def __init__(self, file: IO[bytes], description: Description) -> None:
        self._file = file
        self._crc = 0
        self._widths = rows.column_widths(description.scheme)
        header = {"format": FORMAT_VERSION, "scheme": describe(description.scheme), "columns": self._widths}
        encoded = json.dumps(header).encode()
        self._write_part(MAGIC, _number(len(encoded)), encoded)
        self._write_part(_number(len(description.model)), description.model)

    def _send(self, data: memoryview) -> None:
        while data:
            written = self._file.write(data)  # an unbuffered pipe takes only some of it
            data = data[len(data) if written is None else written :]

    def _write_part(self, *items: bytes | Array) -> None:
        """Write the items, and then the checksum of all the parts so far."""
        for item in items:
            data = memoryview(item if isinstance(item, bytes) else np.ascontiguousarray(item).reshape(-1).data)
            self._crc = zlib.crc32(data, self._crc)
            self._send(data)
        self._send(memoryview(_number(self._crc)))

    def write(self, batch: Rows) -> None:
        """Write from 1 to `MAX_BLOCK_ROWS` rows."""
        self._write_part(_number(len(batch["id"])), *(batch[name] for name in self._widths))

    def _write_list(self, values: Array) -> None:
        for span in spans(len(values), MAX_BLOCK_ROWS):
            self._write_part(_number(span.stop - span.start), values[span].tobytes())
        self._write_part(_number(0))

    def finish(self, withdrawn: Array = NO_SLOTS, erased: Sequence[bytes] = ()) -> None:
        """End with the numbers of the rows that do not count after all, and the digests of the erased codes."""
        self._write_part(_number(0))
        self._write_list(withdrawn.astype(ROW_NUMBER))
        self._write_list(np.frombuffer(b"".join(erased), DIGEST))


class ExportReader:
    """Reads the description at once. `withdrawn` and `erased` are known once `blocks` has come to its end."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._crc = 0
        self._offset = 0
        self.withdrawn = NO_SLOTS
        self.erased: list[bytes] = []
        self._require_magic()
        self._format, scheme = _parse_header(self._read_sized_part(MAX_HEADER_BYTES))
        self.description = Description(scheme, self._read_sized_part(MAX_MODEL_BYTES))

    def _take(self, size: int) -> bytes:
        """`size` bytes, or fewer at the end of the file."""
        parts = []
        while size and (part := self._file.read(size)):
            parts.append(part)
            size -= len(part)
            self._offset += len(part)
        return b"".join(parts)

    def _require_magic(self) -> None:
        if not isinstance(self._file.read(0), bytes):
            raise InputError("the export is open as text; open it with the mode 'rb'")
        start = self._take(len(MAGIC))
        if start != MAGIC:
            cause = "decrypt or unpack it first, or use merge for a gallery" if start else "it is empty"
            raise InputError(f"this is not a fastiris export; {cause}")
        self._crc = zlib.crc32(start)

    def _read(self, size: int) -> bytes:
        data = self._take(size)
        if len(data) < size:
            raise InputError("the export is cut short")
        self._crc = zlib.crc32(data, self._crc)
        return data

    def _read_size(self, most: int) -> int:
        size = int.from_bytes(self._read(4), "little")
        if size > most:
            raise InputError("the export is damaged: a size in it is out of range")
        return size

    def _end_part(self) -> None:
        crc = self._crc
        if self._read(4) != _number(crc):
            raise InputError("the export is damaged: a checksum in it is wrong")
        self._crc = crc  # the checksums themselves do not count

    def _read_sized_part(self, most: int) -> bytes:
        data = self._read(self._read_size(most))
        self._end_part()
        return data

    def _read_list(self, dtype: np.dtype[np.generic]) -> Array:
        parts = []
        while count := self._read_size(MAX_BLOCK_ROWS):
            parts.append(self._read(count * dtype.itemsize))
            self._end_part()
        self._end_part()
        return np.frombuffer(b"".join(parts), dtype)

    def blocks(self) -> Iterator[Block]:
        """Where each block lies, once it is verified. The export is whole only if this comes to its end."""
        widths = rows.column_widths(self.description.scheme)
        total = 0
        while count := self._read_size(MAX_BLOCK_ROWS):
            block = Block(self._offset, count)
            columns = {name: self._read(count * width) for name, width in widths.items()}
            self._end_part()
            _require_possible(np.frombuffer(columns["facts"], rows.FACTS))
            total += count
            yield block
        self._end_part()
        if self._format > 1:
            self.withdrawn = self._read_list(ROW_NUMBER)
            self.erased = self._read_list(DIGEST).tolist()
        if ((self.withdrawn < 0) | (self.withdrawn >= total)).any():
            raise InputError("the export withdraws a row that it does not have")
        if self._take(1):
            raise InputError("more follows the end of the export; import one at a time")


def _require_possible(facts: Array) -> None:
    if (facts["side"] >= len(rows.STORED_SIDES)).any() or (facts["enrolled_at"].view("<u8") > LATEST_TIME).any():
        raise InputError("the export has a side or a time that is out of range")


def _parse_header(encoded: bytes) -> tuple[int, Scheme]:
    """The export's format and scheme."""
    try:
        header = json.loads(encoded)
        if header["format"] > FORMAT_VERSION:
            raise IncompatibleError(f"the export has format {header['format']}, which needs a newer fastiris")
        scheme = restore(header["scheme"])
        if list(header["columns"].items()) != list(rows.column_widths(scheme).items()):
            raise InputError(f"the export's columns are not those of the scheme {scheme}")
    except (KeyError, TypeError, AttributeError, json.JSONDecodeError, UnicodeError) as error:
        raise InputError(f"the export's header is not valid ({type(error).__name__})") from error
    return header["format"], scheme
