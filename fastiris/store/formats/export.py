"""The export: a description, blocks of rows and an ending, in parts that each have a checksum. See docs/storage.md.

Format 1 ends after the rows. The changes that the service sends to a replica are an export too, of some rows only.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import IO, Any, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.model import MAX_MODEL_BYTES
from fastiris.codes.registry import describe, restore
from fastiris.codes.scheme import Scheme
from fastiris.errors import IncompatibleError, InputError
from fastiris.store import rows
from fastiris.store.erasures import DIGEST
from fastiris.store.lineage import Position
from fastiris.store.rows import NO_SLOTS, Rows
from fastiris.store.streams import read_up_to
from fastiris.threads import spans

Part: TypeAlias = list[bytes | Array]

MAGIC = b"fastiris export\n"
FORMAT_VERSION = 2
MAX_HEADER_BYTES = 2**16
MAX_BLOCK_ROWS = 4096
LATEST_TIME = 253_402_214_400  # the last day that a datetime can hold
NUMBER_BYTES = 4  # of a size or a checksum
ROW_NUMBER = np.dtype("<i8")


@dataclass(frozen=True)
class Description:
    """What a gallery has besides its rows. The model is empty in changes for a replica that has it already."""

    scheme: Scheme
    model: bytes


@dataclass(frozen=True, kw_only=True)
class Ending:
    """What is known of a source once all its rows have been read."""

    withdrawn: Array = field(default_factory=NO_SLOTS.copy)  # the numbers of the rows that do not count after all
    erased: Sequence[bytes] = ()  # the digests of the codes that it has erased
    revived: Sequence[bytes] = ()  # those of the codes that it has erased and taken in again
    slots: Array = field(default_factory=NO_SLOTS.copy)  # in which it has each row that counts
    changed_slots: Array = field(default_factory=NO_SLOTS.copy)  # only in changes: all that were filled or freed
    position: Position = field(default_factory=Position)


@dataclass(frozen=True)
class Block:
    """Where some rows lie in an export, column after column."""

    offset: int
    count: int


def _number(value: int) -> bytes:
    return value.to_bytes(NUMBER_BYTES, "little")


def _sized(data: bytes) -> Part:
    return [_number(len(data)), data]


def _listed(values: Array) -> Iterator[Part]:
    for span in spans(len(values), MAX_BLOCK_ROWS):
        yield [_number(span.stop - span.start), values[span].tobytes()]
    yield [_number(0)]


def _ending_parts(ending: Ending) -> Iterator[Part]:
    yield from _listed(ending.withdrawn.astype(ROW_NUMBER))
    yield from _listed(np.frombuffer(b"".join(ending.erased), DIGEST))
    yield from _listed(np.frombuffer(b"".join(ending.revived), DIGEST))
    yield from _listed(ending.slots.astype(ROW_NUMBER))
    yield from _listed(ending.changed_slots.astype(ROW_NUMBER))
    yield _sized(json.dumps(asdict(ending.position)).encode())


def _with_checksums(parts: Iterable[Part]) -> Iterator[memoryview]:
    """The items of each part, and then the checksum of all the parts so far."""
    crc = 0
    for part in parts:
        for item in part:
            data = memoryview(item if isinstance(item, bytes) else np.ascontiguousarray(item).reshape(-1).data)
            crc = zlib.crc32(data, crc)
            yield data
        yield memoryview(_number(crc))


def export_chunks(
    description: Description,
    batches: Iterable[Rows] = (),
    ending: Callable[[], Ending] = Ending,
    *,
    start: Position | None = None,
    is_whole: bool = True,
    not_after: int | None = None,
) -> Iterator[memoryview]:
    """The bytes of an export, as they are made. A batch has from 1 to `MAX_BLOCK_ROWS` rows.

    `start` is the source's position before the first batch, and `ending` is called after the last. `not_after` is
    the latest time for which the export may be taken as current, in seconds since 1970.
    """
    widths = rows.column_widths(description.scheme)
    header = {
        "format": FORMAT_VERSION,
        "scheme": describe(description.scheme),
        "columns": widths,
        "position": asdict(start or Position()),
        "is_whole": is_whole,
        "not_after": not_after,
    }

    def parts() -> Iterator[Part]:
        yield [MAGIC, *_sized(json.dumps(header).encode())]
        yield _sized(description.model)
        for batch in batches:
            yield [_number(len(batch["id"])), *(batch[name] for name in widths)]
        yield [_number(0)]
        yield from _ending_parts(ending())

    return _with_checksums(parts())


class ExportReader:
    """Reads all that comes before the rows at once. The `ending` is known once `blocks` has come to its end."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._crc = 0
        self._offset = 0
        self._require_magic()
        self._header = _parse_header(self._read_sized_part(MAX_HEADER_BYTES))
        self.description = Description(self._header.scheme, self._read_sized_part(MAX_MODEL_BYTES))
        self.start = self._header.position
        self.is_whole = self._header.is_whole
        self.not_after = self._header.not_after
        self.has_history = self._header.format > 1
        self.ending = Ending()

    def _take(self, size: int) -> bytes:
        data = read_up_to(self._file, size)
        self._offset += len(data)
        return data

    def _require_magic(self) -> None:
        start = self._take(len(MAGIC))
        if start and MAGIC.startswith(start) and start != MAGIC:
            raise InputError("the export is cut short")
        if start != MAGIC:
            cause = "decrypt or unpack it first, or use merge for a gallery" if start else "it is empty or cut short"
            raise InputError(f"this is not a fastiris export; {cause}")
        self._crc = zlib.crc32(start)

    def _read(self, size: int) -> bytes:
        data = self._take(size)
        if len(data) < size:
            raise InputError("the export is cut short")
        self._crc = zlib.crc32(data, self._crc)
        return data

    def _read_size(self, most: int) -> int:
        size = int.from_bytes(self._read(NUMBER_BYTES), "little")
        if size > most:
            raise InputError("the export is damaged: a size in it is out of range")
        return size

    def _end_part(self) -> None:
        crc = self._crc
        if self._read(NUMBER_BYTES) != _number(crc):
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

    def _read_ending(self, row_count: int) -> Ending:
        if not self.has_history:
            return Ending(slots=np.arange(row_count), position=Position(count=row_count))
        ending = Ending(
            withdrawn=self._read_list(ROW_NUMBER),
            erased=self._read_list(DIGEST).tolist(),
            revived=self._read_list(DIGEST).tolist(),
            slots=self._read_list(ROW_NUMBER),
            changed_slots=self._read_list(ROW_NUMBER),
            position=_parse_position(self._read_sized_part(MAX_HEADER_BYTES)),
        )
        if ((ending.withdrawn < 0) | (ending.withdrawn >= row_count)).any():
            raise InputError("the export withdraws a row that it does not have")
        if len(ending.slots) != row_count - len(np.unique(ending.withdrawn)):
            raise InputError("the export does not give a slot for each of its rows")
        return ending

    def blocks(self) -> Iterator[tuple[Block, Rows]]:
        """Where each verified block lies, and its ids. The export is whole only if this comes to its end."""
        widths = rows.column_widths(self.description.scheme)
        row_count = 0
        while count := self._read_size(MAX_BLOCK_ROWS):
            block = Block(self._offset, count)
            columns = {name: self._read(count * width) for name, width in widths.items()}
            self._end_part()
            _require_possible(np.frombuffer(columns["facts"], rows.FACTS))
            row_count += count
            yield block, {"id": np.frombuffer(columns["id"], np.uint8).reshape(count, -1)}
        self._end_part()
        self.ending = self._read_ending(row_count)
        if self._take(1):
            raise InputError("more follows the end of the export; import one at a time")


def _require_possible(facts: Array) -> None:
    if (facts["side"] >= len(rows.STORED_SIDES)).any() or (facts["enrolled_at"].view("<u8") > LATEST_TIME).any():
        raise InputError("the export has a side or a time that is out of range")


@dataclass(frozen=True, kw_only=True)
class _Header:
    format: int
    scheme: Scheme
    position: Position
    is_whole: bool
    not_after: int | None


def _position_from(fields: dict[str, Any]) -> Position:
    position = Position(**fields)
    if any(type(value) is not type(getattr(Position(), name)) for name, value in fields.items()):
        raise TypeError("a field has another type")
    return position


def _parse_position(encoded: bytes) -> Position:
    try:
        return _position_from(json.loads(encoded))
    except (TypeError, ValueError) as error:
        raise InputError(f"the export's position is not valid ({type(error).__name__})") from error


def _parse_header(encoded: bytes) -> _Header:
    try:
        header = json.loads(encoded)
        if header["format"] > FORMAT_VERSION:
            raise IncompatibleError(f"the export has format {header['format']}, which needs a newer fastiris")
        scheme = restore(header["scheme"])
        if list(header["columns"].items()) != list(rows.column_widths(scheme).items()):
            raise InputError(f"the export's columns are not those of the scheme {scheme}")
        not_after = header.get("not_after")
        if not_after is not None and not 0 <= not_after <= LATEST_TIME:
            raise InputError("the export's time is out of range")
        return _Header(
            format=header["format"],
            scheme=scheme,
            position=_position_from(header.get("position", {})),
            is_whole=header.get("is_whole", True),
            not_after=not_after,
        )
    except (KeyError, TypeError, AttributeError, json.JSONDecodeError, UnicodeError) as error:
        raise InputError(f"the export's header is not valid ({type(error).__name__})") from error
