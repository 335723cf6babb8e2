"""The export format: a description, then blocks of rows, each followed by a checksum. See docs/storage.md."""

import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.model import MAX_MODEL_BYTES
from fastiris.codes.registry import describe, restore
from fastiris.codes.scheme import Scheme
from fastiris.errors import IncompatibleError, InputError
from fastiris.store import rows
from fastiris.store.rows import Rows

MAGIC = b"fastiris export\n"
FORMAT_VERSION = 1
MAX_HEADER_BYTES = 2**16
MAX_BLOCK_ROWS = 4096
LATEST_TIME = 253_402_214_400  # the last day that a datetime can hold


@dataclass(frozen=True)
class Description:
    """What a gallery has besides its rows."""

    scheme: Scheme
    model: bytes


def _number(value: int) -> bytes:
    return value.to_bytes(4, "little")


class _Checked:
    """A file, and the CRC-32 of all the data that has gone through it, without the checksums themselves."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._crc = file, 0

    def _send(self, data: memoryview) -> None:
        while data:
            written = self._file.write(data)  # an unbuffered pipe takes a part
            data = data[len(data) if written is None else written :]

    def write(self, *parts: bytes | Array) -> None:
        """Write the parts and then the checksum."""
        for part in parts:
            data = memoryview(part if isinstance(part, bytes) else np.ascontiguousarray(part).reshape(-1).data)
            self._crc = zlib.crc32(data, self._crc)
            self._send(data)
        self._send(memoryview(_number(self._crc)))

    def take(self, size: int) -> bytes:
        """`size` bytes, or fewer at the end of the file."""
        parts = []
        while size and (part := self._file.read(size)):
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def count_in(self, data: bytes) -> None:
        self._crc = zlib.crc32(data, self._crc)

    def read(self, size: int) -> bytes:
        if len(data := self.take(size)) < size:
            raise InputError("the export is cut short")
        self.count_in(data)
        return data

    def read_size(self, most: int) -> int:
        if (size := int.from_bytes(self.read(4), "little")) > most:
            raise InputError("the export is damaged: a size in it is out of range")
        return size

    def verify(self) -> None:
        crc = self._crc
        if self.read(4) != _number(crc):
            raise InputError("the export is damaged: a checksum in it is wrong")
        self._crc = crc


def write(file: IO[bytes], description: Description, batches: Iterable[Rows]) -> None:
    """Write an export. No batch may have more than `MAX_BLOCK_ROWS` rows."""
    out, widths = _Checked(file), rows.column_widths(description.scheme)
    header = json.dumps({"format": FORMAT_VERSION, "scheme": describe(description.scheme), "columns": widths}).encode()
    out.write(MAGIC, _number(len(header)), header)
    out.write(_number(len(description.model)), description.model)
    for batch in batches:
        if count := len(batch["id"]):
            out.write(_number(count), *(batch[name] for name in widths))
    out.write(_number(0))


def _scheme_in(header: bytes) -> Scheme:
    try:
        facts = json.loads(header)
        if facts["format"] > FORMAT_VERSION:
            raise IncompatibleError(f"the export has format {facts['format']}, which needs a newer fastiris")
        scheme = restore(facts["scheme"])
        if list(facts["columns"].items()) != list(rows.column_widths(scheme).items()):
            raise InputError(f"the export's columns are not those of the scheme {scheme}")
    except (KeyError, TypeError, AttributeError, json.JSONDecodeError, UnicodeError) as error:
        raise InputError(f"the export's header is not valid ({type(error).__name__})") from error
    return scheme


def _blocks(source: _Checked, scheme: Scheme) -> Iterator[Rows]:
    while count := source.read_size(MAX_BLOCK_ROWS):
        block = {
            name: np.frombuffer(source.read(count * width), np.uint8).reshape(count, width)
            for name, width in rows.column_widths(scheme).items()
        }
        source.verify()
        facts = rows.facts_in(block)
        if (facts["side"] >= len(rows.STORED_SIDES)).any() or (facts["enrolled_at"].view("<u8") > LATEST_TIME).any():
            raise InputError("the export has a side or a time that is out of range")
        yield block
    source.verify()
    if source.take(1):
        raise InputError("more follows the end of the export; import one at a time")


def read(file: IO[bytes]) -> tuple[Description, Iterator[Rows]]:
    """An export's description, and its rows as they arrive. They are whole only if the iterator comes to its end."""
    source = _Checked(file)
    if not isinstance(file.read(0), bytes):
        raise InputError("the export is open as text; open it with the mode 'rb'")
    if (start := source.take(len(MAGIC))) != MAGIC:
        cause = "decrypt or unpack it first, or use merge for a gallery" if start else "it is empty"
        raise InputError(f"this is not a fastiris export; {cause}")
    source.count_in(start)
    header = source.read(source.read_size(MAX_HEADER_BYTES))
    source.verify()
    scheme = _scheme_in(header)
    model = source.read(source.read_size(MAX_MODEL_BYTES))
    source.verify()
    return Description(scheme, model), _blocks(source, scheme)
