"""The file that repeats what only the catalogue would know: which change was the last, and the log of erasures.

It is written after each commit, so it may lag behind the catalogue but is never ahead of it. A catalogue that is behind
its witness is therefore an older copy.
"""

import os
import struct
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from fastiris import platforms
from fastiris.checks import Array
from fastiris.store import erasures, folder
from fastiris.store.damage import DamageError, damaged
from fastiris.store.formats.layout import ROW_CHECKSUMS, Layout
from fastiris.store.segments import BATCH_ROWS, Segments, slots_in
from fastiris.store.transaction import State, Transaction

FILE_NAME = "witness"
LAST_CHANGE = struct.Struct("<52sq")  # the gallery's uuid and generation
HEADER_BYTES = LAST_CHANGE.size + 4  # with its CRC


@dataclass(frozen=True)
class Witness:
    """What the file says. Its `uuid` is None if it is missing, or if its header is blank or damaged."""

    uuid: str | None = None
    generation: int = 0
    erasure_count: int = 0
    has_damaged_header: bool = False

    def confirms(self, state: State) -> bool:
        """Whether this state is surely the last one."""
        return state.has_history and (self.uuid, self.generation) == (state.uuid, state.generation)

    def is_of_another_gallery(self, state: State) -> bool:
        return state.has_history and self.uuid not in (None, state.uuid)

    def contradicts(self, state: State) -> bool:
        """Whether it knows of something that a catalogue with this state does not."""
        if self.erasure_count > state.erasure_count and not self.confirms(state):
            return True
        # Beside a catalogue of an earlier format, a witness without erasures is what a restore has left behind.
        return self.is_of_another_gallery(state) or (state.has_history and self.generation > state.generation)


def _header(uuid: bytes, generation: int) -> bytes:
    fields = LAST_CHANGE.pack(uuid, generation)
    return fields + zlib.crc32(fields).to_bytes(4, "little")


def read(path: Path) -> Witness:
    try:
        with open(path / FILE_NAME, "rb", buffering=0) as file:
            header = file.read(HEADER_BYTES).ljust(HEADER_BYTES, b"\0")
            record_bytes = max(os.fstat(file.fileno()).st_size - HEADER_BYTES, 0)
    except FileNotFoundError:
        return Witness()
    count = record_bytes // erasures.RECORD.itemsize
    uuid, generation = LAST_CHANGE.unpack_from(header)
    if header != _header(uuid, generation):
        return Witness(erasure_count=count, has_damaged_header=any(header))
    return Witness(uuid=uuid.rstrip(b"\0").decode(), generation=generation, erasure_count=count)


def read_erasures(path: Path) -> Array:
    """Its copy of the log, unverified."""
    try:
        return erasures.decoded((path / FILE_NAME).read_bytes()[HEADER_BYTES:])
    except FileNotFoundError:
        return erasures.NO_RECORDS


def note_change(path: Path, state: State) -> None:
    """Note a committed state. This is not synced, since a witness may lag."""
    descriptor = folder.open_own(path / FILE_NAME, os.O_WRONLY)
    try:
        platforms.write_all_at(descriptor, memoryview(_header(state.uuid.encode(), state.generation)), 0)
    finally:
        os.close(descriptor)


def lacks_erasures(path: Path, state: State) -> bool:
    if not state.erasure_count:
        return False
    return min(state.copied_erasure_count, read(path).erasure_count) < state.erasure_count


def copy_erasures(path: Path, db: Transaction, state: State) -> None:
    """Give it the records that it lacks of a committed state, and sync it."""
    start = min(state.copied_erasure_count, read(path).erasure_count)
    records = db.erasure_log(state, start)
    note_change(path, state)
    descriptor = folder.open_own(path / FILE_NAME, os.O_RDWR)
    try:
        offset = HEADER_BYTES + start * erasures.RECORD.itemsize
        platforms.write_all_at(descriptor, memoryview(records.tobytes()), offset)
        platforms.set_size(descriptor, offset + records.nbytes)
        platforms.sync(descriptor)
    finally:
        os.close(descriptor)
    if start == 0:
        platforms.sync_folder(path)


def check(path: Path, db: Transaction, state: State) -> None:
    """Inside a transaction: raise `DamageError` unless it has what the catalogue takes it to have.

    It may be missing, since the next writer then makes it again.
    """
    if not (path / FILE_NAME).exists():
        return
    count = state.copied_erasure_count
    is_same = read_erasures(path)[:count].tobytes() == db.erasure_log(state)[:count].tobytes()
    if not is_same or read(path).has_damaged_header:
        raise damaged(path / FILE_NAME, "it is not as it was written")


def _has_later_rows(segments: Segments, piece: slice, state: State, dirty: Array) -> bool:
    """The rows of an add that the catalogue saw begin are not later."""
    later = slots_in(piece)[segments.generations(piece) > state.generation]
    if not len(later):
        return False
    id_holder = segments.layout.holder("id")
    stored = segments.load_all((ROW_CHECKSUMS, id_holder), later)
    is_intact = ~segments.layout.broken([id_holder], later, stored)
    return bool((is_intact & ~state.is_of_unfinished_add(later, segments.generations(later), dirty)).any())


def is_catalogue_outdated(path: Path, state: State, layout: Layout, dirty: Array, *, thorough: bool) -> bool:
    """Whether a catalogue with this state and these dirty slots is older than the gallery's other files.

    Unless it is `thorough`, this looks through the rows only where the witness leaves a doubt.
    """
    witness = read(path)
    if witness.contradicts(state):
        return True
    numbers = layout.file_numbers(folder.row_files(path))
    has_later_files = bool(numbers) and numbers[-1] >= layout.files_for(state.reserved)
    if witness.confirms(state):
        if not has_later_files and not thorough:  # later files are then what a restore has left behind
            return False
    elif has_later_files:
        return True
    with closing(Segments(path, layout)) as segments:
        for piece in segments.pieces(0, layout.capacity(state.reserved), 8 * BATCH_ROWS):
            with suppress(DamageError):  # a file that does not open says nothing about the catalogue
                if _has_later_rows(segments, piece, state, dirty):
                    return True
    return False


def outdated(what: object) -> DamageError:
    return damaged(what, "its catalogue is older than its other files, or belongs to another gallery")
