"""The rows of another gallery or of an export, made ready to come into a gallery."""

import io
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.errors import GalleryError, InputError, naming
from fastiris.inputs.files import PathLike, name_of
from fastiris.store import erasures, rows
from fastiris.store.formats.export import Block, Description, Ending, ExportReader
from fastiris.store.lineage import Position
from fastiris.store.reader import Store
from fastiris.store.rows import Rows
from fastiris.store.segment import split_at_gaps
from fastiris.store.segments import BATCH_ROWS
from fastiris.store.streams import read_up_to, reader_of, tee
from fastiris.store.transfer import encryption
from fastiris.store.transfer.copying import Progress, export
from fastiris.store.writer import failing_clearly
from fastiris.threads import parallel_map, spans

VERIFIED_ROWS = 1024  # at a time, which stay in cache between reading and checking
NEAR_ROWS = 8  # reading past so many rows of an export costs about as much as another call


class SourceChangedError(GalleryError):
    """A row of a delivery was removed from its gallery before it was read. A `frozen` delivery cannot lose one."""


class Delivery(ABC):
    """The rows of a source at one moment, numbered from 0 to `count`. Their ids come behind a prefix.

    `count` and `ending` are known only after `fetch`. That does all the waiting for the source, and finds any damage or
    unfit id in it, so it is called before the writer's lock is taken. The rows can then be read in any order and often.
    """

    name: str
    description: Description
    start: Position  # of the source when it began to deliver
    is_whole = True  # or else it has only the rows that have changed since a replica's bookmark
    has_history: bool  # it was written by a version that remembers erasures
    not_after: int | None = None  # the latest time for which an export may be taken as current, if it states one
    count: int
    ending: Ending

    def __init__(self, prefix: str, target: Store, resources: ExitStack) -> None:
        self._prefix = prefix
        self._target = target
        self._resources = resources

    @abstractmethod
    def fetch(self, progress: Progress) -> None:
        """Read the whole source once."""

    @abstractmethod
    def frozen(self) -> "Delivery":
        """A fetched delivery of the same source that no writer can change."""

    @abstractmethod
    def _read(self, numbers: Array, columns: Sequence[str]) -> Rows:
        """From 1 to `BATCH_ROWS` rows, as the source has them."""

    def batches(self, numbers: Array, columns: Sequence[str] = ()) -> Iterator[tuple[Array, Rows]]:
        """The rows at rising numbers, with those numbers. `columns` include "id", and by default a whole template."""
        for span in spans(len(numbers), BATCH_ROWS):
            batch = self._read(numbers[span], columns or list(rows.column_widths(self.description.scheme)))
            own_ids = rows.ids_in(batch)
            ids = rows.prefixed_ids(self._prefix, own_ids)
            if ids != own_ids:
                batch["id"] = rows.id_column(ids)
            yield numbers[span], batch

    def _check_ids(self, batch: Rows) -> None:
        """Raise `InputError` unless a gallery can hold each id behind the prefix."""
        if len(batch["id"]):
            rows.prefixed_ids(self._prefix, rows.ids_in(batch))

    def arriving(self, numbers: Array) -> Iterator[Rows]:
        """The rows at rising numbers, as `Writer.add_rows` takes them."""
        return (rows.arriving(batch, rows.now()) for _, batch in self.batches(numbers))


def _scratch_file(target: Store, resources: ExitStack) -> IO[bytes]:
    """It lies on the target's own disk, and for a gallery in memory on none."""
    if target.folder is None:
        return io.BytesIO()
    with failing_clearly(target):
        return resources.enter_context(platforms.scratch_file(target.folder))


class _GalleryDelivery(Delivery):
    """A snapshot, read where it lies."""

    def __init__(self, source: Store, prefix: str, target: Store, resources: ExitStack) -> None:
        super().__init__(prefix, target, resources)
        self._source = source
        self._snapshot = source.snapshot()
        self.name = str(source.folder or "a gallery in memory")
        self.description = Description(self._snapshot.scheme, source.model_bytes())
        self.start = replace(self._snapshot.state.position, model_crc=zlib.crc32(self.description.model))
        self.has_history = self._snapshot.state.has_history

    def fetch(self, progress: Progress) -> None:
        snapshot = self._snapshot
        self._slots = snapshot.live_in(slice(0, snapshot.end))
        self.count = snapshot.count
        log = snapshot.erasure_log()
        self.ending = Ending(
            erased=list(erasures.still_erased(log)),
            revived=list(erasures.revived(log)),
            slots=self._slots,
            position=self.start,
        )

        def verify(span: slice) -> int:
            (batch,) = snapshot.batches(self._slots[span])
            self._check_ids(batch.rows)
            return len(batch.slots)

        # A gallery in memory makes readers wait for its writer, which may itself be waiting for the pool.
        mapping = parallel_map if self._source.folder else map
        for count in mapping(verify, spans(self.count, VERIFIED_ROWS)):
            if progress:
                progress(count)

    def frozen(self) -> Delivery:
        file = _scratch_file(self._target, self._resources)
        with failing_clearly(self._target):
            export(self._source, file)
            file.seek(0)
        delivery = _ExportDelivery(file, self.name, self._prefix, self._target, self._resources, stays=True)
        delivery.has_history = self.has_history
        delivery.fetch(None)
        return delivery

    def _read(self, numbers: Array, columns: Sequence[str]) -> Rows:
        batch = next(self._snapshot.batches(self._slots[numbers], columns))
        if len(batch.slots) < len(numbers):
            raise SourceChangedError(f"{self.name} changed while it was read; try again")
        return batch.rows


class _ExportDelivery(Delivery):
    """An export. One that `stays` is read where it lies, and any other is copied to a scratch file as it arrives."""

    def __init__(
        self, file: IO[bytes], name: str, prefix: str, target: Store, resources: ExitStack, *, stays: bool
    ) -> None:
        super().__init__(prefix, target, resources)
        self.name = name
        self._file = file if stays else _scratch_file(target, resources)
        with naming(name):
            self._reader = ExportReader(file if stays else tee(file, self._file))
        self.description = self._reader.description
        self.start = self._reader.start
        self.is_whole = self._reader.is_whole
        self.has_history = self._reader.has_history
        self.not_after = self._reader.not_after
        self._blocks: list[Block] = []
        self._verified_version = self._version() if stays else None

    def _version(self) -> tuple[int, int] | None:
        """What changes if the file is written to."""
        if isinstance(self._file, io.BytesIO):
            return None
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def fetch(self, progress: Progress) -> None:
        for block, ids in self._verified_blocks():
            self._check_ids(ids)
            self._blocks.append(block)
            if progress:
                progress(block.count)
        self._block_starts = np.cumsum([0, *(block.count for block in self._blocks)])
        self.ending = self._reader.ending
        self._places = np.delete(np.arange(self._block_starts[-1]), self.ending.withdrawn)
        self.count = len(self._places)

    def _verified_blocks(self) -> Iterator[tuple[Block, Rows]]:
        with naming(self.name):
            yield from self._reader.blocks()
            self._file.seek(0)  # which writes out what a scratch file has buffered

    def frozen(self) -> Delivery:
        return self

    def _read(self, numbers: Array, columns: Sequence[str]) -> Rows:
        places = self._places[numbers]
        block_numbers = self._block_starts.searchsorted(places, side="right") - 1
        parts = []
        with naming(self.name):
            for number in np.unique(block_numbers).tolist():
                within = places[block_numbers == number] - self._block_starts[number]
                for run in split_at_gaps(within, NEAR_ROWS):
                    parts.append(self._read_run(self._blocks[number], run, columns))
            if self._verified_version not in (None, self._version()):
                raise InputError("the export was changed while it was read; try again")
        return rows.concatenated(parts)

    def _read_run(self, block: Block, run: Array, columns: Sequence[str]) -> Rows:
        """Some rows of a block that lie close together."""
        first = int(run[0])
        length = int(run[-1]) + 1 - first
        found = {}
        offset = block.offset
        for name, width in rows.column_widths(self.description.scheme).items():
            if name in columns:
                self._file.seek(offset + first * width)
                data = self._file.read(length * width)
                if len(data) < length * width:
                    raise InputError("the export is cut short")
                found[name] = np.frombuffer(data, np.uint8).reshape(length, width)
            offset += block.count * width
        return found if length == len(run) else rows.taken(found, run - first)


def gallery_delivery(source: Store, prefix: str, target: Store, resources: ExitStack) -> Delivery:
    """Another gallery's rows on their way to `target`. The delivery lasts as long as `resources`."""
    return _GalleryDelivery(source, prefix, target, resources)


def changes_delivery(stream: IO[bytes], name: str, target: Store, resources: ExitStack) -> Delivery:
    """What a gallery or its service has answered to the replica `target`."""
    return _ExportDelivery(stream, name, "", target, resources, stays=False)


def _first_bytes(file: IO[bytes]) -> bytes:
    """Enough to tell whether a file is encrypted."""
    if not isinstance(file.read(0), bytes):
        raise InputError("the export is open as text; open it with the mode 'rb'")
    return read_up_to(file, encryption.MAGIC_BYTES)


def export_delivery(
    source: PathLike | IO[bytes], prefix: str, target: Store, resources: ExitStack, key: PathLike | None = None
) -> Delivery:
    """An export's rows on their way to `target`. The delivery lasts as long as `resources`.

    One that is encrypted is decrypted at once, with the secret key in the file `key`.
    """
    name = name_of(source)
    with naming(name):
        if isinstance(source, str | os.PathLike):
            file: IO[bytes] = resources.enter_context(open(source, "rb"))  # noqa: SIM115
            stays = Path(source).is_file()
        else:
            file = source
            stays = False
        first_bytes = _first_bytes(file)
        if stays:
            file.seek(0)
        else:
            file = reader_of([first_bytes], then=file)
        if first_bytes in encryption.MAGICS:
            plain = _scratch_file(target, resources)
            encryption.decrypt(file, plain, key)
            plain.seek(0)
            file = plain
            stays = True
    delivery = _ExportDelivery(file, name, prefix, target, resources, stays=stays)
    if not delivery.is_whole:
        raise InputError(f"{name} holds only the changes that were sent to one replica; expected a whole export")
    return delivery
