"""Copy all the rows of a gallery while others change it: to a backup, an export or another gallery."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.errors import GalleryError, InputError, naming
from fastiris.inputs.files import PathLike
from fastiris.store import stream
from fastiris.store.layout import FORMAT_VERSION
from fastiris.store.migration import list_mirrored, mirror
from fastiris.store.reader import Store
from fastiris.store.rows import Rows
from fastiris.store.segments import BATCH_ROWS
from fastiris.store.snapshot import Batch
from fastiris.store.stream import Description
from fastiris.store.writer import Writer, lock_of, writing

Progress: TypeAlias = Callable[[int], Any] | None


@dataclass(frozen=True)
class Source:
    """A gallery or an export whose rows are to come into another."""

    name: str
    description: Description
    batches: Iterator[Rows]


class Copy:
    """A pass over all the rows of a gallery that others may be changing.

    They are held up only if they remove a row before the pass has read it. A renamed id's rows would then be missed, so
    a second pass, under their lock, takes what they have added. `snapshot` is then the gallery at that moment.
    """

    def __init__(self, store: Store, progress: Progress = None) -> None:
        self.snapshot, self.count, self._progress = store.snapshot(), 0, progress
        self.description = Description(self.snapshot.scheme, store.model_bytes())

    def _read(self, slots: Array) -> Batch | None:
        if batch := next(self.snapshot.batches(slots), None):
            self.count += len(batch.slots)
            if self._progress:
                self._progress(len(batch.slots))
        return batch

    def pieces(self) -> Generator[tuple[slice, Batch | None], None, None]:
        first = self.snapshot
        for piece in first.pieces(0, first.end, BATCH_ROWS):
            yield piece, self._read(first.live_in(piece))
        if self.count == first.count:
            return
        with ExitStack() as stack:
            try:
                stack.enter_context(lock_of(first.store))
            except OSError as error:
                raise GalleryError(
                    f"{first.store} changed while it was copied, and cannot be locked: {error}"
                ) from error
            last = self.snapshot = first.store.snapshot()
            if last.state.uuid != first.state.uuid or last.generation < first.generation:
                raise first.store.replaced()
            for piece in last.pieces(0, last.end, BATCH_ROWS):
                live = last.live_in(piece)
                added = live[last.segments.seals(last.segments.load("seals", live))["generation"] > first.generation]
                if len(added) or piece.stop > first.end:
                    yield piece, self._read(added)

    def rows(self) -> Generator[Rows, None, None]:
        return (batch.rows for _, batch in self.pieces() if batch)


@contextmanager
def reading_gallery(store: Store) -> Iterator[Source]:
    copy = Copy(store)
    with closing(copy.rows()) as batches:
        yield Source(str(store.folder or "a gallery in memory"), copy.description, batches)


def _refuse_inside(store: Store, path: PathLike) -> None:
    """There, a copy could overwrite the gallery's own files, and would keep those whom `remove` erases."""
    if store.folder and store.folder.resolve() in Path(path).resolve().parents:
        raise InputError(f"{os.fspath(path)} is inside {store}; name a place outside it")


def _fill(writer: Writer, copy: Copy) -> None:
    """Make a gallery that has only been begun into a copy of another, slot for slot."""
    fence, segments, first = writer.fence, writer.segments, copy.snapshot
    with closing(copy.pieces()) as pieces:
        for piece, batch in pieces:
            reserved = fence.state.reserved
            if piece.stop > reserved:
                with fence.transaction() as db:
                    fence.save(db, replace(fence.state, reserved=segments.layout.capacity(piece.stop)))
            with fence.transaction():
                segments.make(reserved, fence.state.reserved)
                mirror(segments, piece, batch)
    last = copy.snapshot
    with fence.transaction() as db:
        for piece in segments.runs(np.setdiff1d(last.dead, first.dead, assume_unique=True)):
            segments.wipe(piece)
        list_mirrored(db, segments, last)
        db.add_to("free", last.dead)
        fence.save(db, replace(last.state, model_crc=fence.state.model_crc, reserved=last.end, format=FORMAT_VERSION))


def backup(store: Store, path: Path, progress: Progress) -> int:
    """Copy a gallery as it is at one moment, and return the number of rows. The copy exists only once it is whole."""
    _refuse_inside(store, path)
    copy = Copy(store, progress)
    with closing(Store(path)) as target:
        if not ((state := target.state()) and state.generation):
            with writing(target, copy.description) as writer:
                if not writer.snapshot.generation:
                    writer.prepare()
                    _fill(writer, copy)
                    return copy.snapshot.count
    raise GalleryError(f"{path} holds a gallery already; name a new or empty folder")


def export(store: Store, target: PathLike | IO[bytes], progress: Progress) -> int:
    """Write an export, and return the number of rows. A file that is named appears whole or not at all."""
    copy = Copy(store, progress)
    with closing(copy.rows()) as batches:
        if isinstance(target, str | os.PathLike):
            _refuse_inside(store, target)
            with naming(target), platforms.replacing_privately(target) as file:
                stream.write(file, copy.description, batches)
        else:
            stream.write(target, copy.description, batches)
    return copy.count
