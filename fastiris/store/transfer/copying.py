"""Copy a gallery as it is at one moment while others change it: to a backup or to an export."""

import glob
import math
import os
import re
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.errors import GalleryError, InputError, naming
from fastiris.inputs.files import PathLike
from fastiris.store import change_log, erasures, freshness, slot_map
from fastiris.store.folder import ENCRYPTED_SUFFIX
from fastiris.store.formats.export import Description, Ending, export_chunks
from fastiris.store.lineage import Bookmark, Position
from fastiris.store.migration import list_mirrored, mirror
from fastiris.store.reader import Store
from fastiris.store.rows import NO_SLOTS
from fastiris.store.segments import BATCH_ROWS
from fastiris.store.snapshot import Batch, Snapshot
from fastiris.store.streams import write_chunks
from fastiris.store.transfer import encryption
from fastiris.store.verification import rows_within
from fastiris.store.writer import Writer, writing

Progress: TypeAlias = Callable[[int], Any] | None
Piece: TypeAlias = tuple[slice, Batch | None]  # a range of slots, and the rows that were read from it

NOT_COPIED = 0  # zeros take no time or memory until they are used, and a few changes use few
TIME_STEP_S = 600  # an export's time is rounded up to this, so that two which are made together are the same bytes


class Copy:
    """A pass over all the rows of a gallery that others may be changing.

    If nothing is removed before it has been read, the copy is the gallery at the start. Otherwise it catches up with a
    later moment, and some rows that it has passed on are `withdrawn`. Afterwards, `snapshot` is that moment.

    With a bookmark from which the gallery's log leads on, it passes over the rows that have changed `since`.
    """

    def __init__(self, store: Store, progress: Progress = None, since: Bookmark | None = None) -> None:
        self._store = store
        self._progress = progress
        self.snapshot = store.snapshot()
        self._since = since
        self._changes = self._changes_until(self.snapshot)
        self.is_whole = self._changes is None
        self._model_crc = self.snapshot.state.model_crc
        model = b""
        if self.is_whole or since is None or since.model_crc != self._model_crc:
            model = store.model_bytes()
            self._model_crc = zlib.crc32(model)
        self.description = Description(self.snapshot.scheme, model)
        self._count = 0  # of the rows that have been passed on
        # For each slot: the generation of the last row read there, and its place among those passed on, from 1.
        self._generations = np.zeros(self.snapshot.end, np.int64)
        self._numbers = np.zeros(self.snapshot.end, np.int64)
        self._has_missed = False

    def _changes_until(self, snapshot: Snapshot) -> change_log.Changes | None:
        if self._since is None:
            return None
        with self._store.catalogue.transaction() as db:
            return change_log.since(db, snapshot.state, self._since)

    def _wanted(self) -> Iterator[tuple[slice, Array]]:
        """The pieces of the snapshot that are to be copied, each with the slots that are wanted of it."""
        for piece in self.snapshot.pieces(0, self.snapshot.end, BATCH_ROWS):
            if self._changes is None:
                yield piece, self.snapshot.live_in(piece)
                continue
            changed = rows_within(self._changes.slots, piece)
            if len(changed):
                yield piece, piece.start + np.setdiff1d(changed, self.snapshot.dead_in(piece), assume_unique=True)

    def pieces(self) -> Iterator[Piece]:
        for piece, slots in self._wanted():
            batch = self._read(slots)
            if batch and self._progress:
                self._progress(len(batch.slots))
            yield piece, batch
        if self._has_missed:
            yield from self._catch_up()
        if self._has_missed:
            yield from self._catch_up_under_the_lock()

    def _read(self, slots: Array) -> Batch | None:
        batch = next(self.snapshot.batches(slots), None)
        if batch is None:
            return None
        count = len(batch.slots)
        self._has_missed |= count < len(slots)
        self._generations[batch.slots] = batch.generations
        self._numbers[batch.slots] = self._count + 1 + np.arange(count)
        self._count += count
        return batch if count else None

    def _catch_up(self) -> Iterator[Piece]:
        """Read those rows of the latest snapshot that have not been copied."""
        earlier = self.snapshot
        latest = self._store.snapshot()
        if not self.is_whole:
            self._changes = self._changes_until(latest)
        if not latest.state.follows(earlier.state) or not (self.is_whole or self._changes):
            raise self._store.replaced()
        more = np.full(latest.end - earlier.end, NOT_COPIED)
        self._generations = np.concatenate([self._generations, more])
        self._numbers = np.concatenate([self._numbers, more])
        self.snapshot = latest
        self._has_missed = False
        for piece, live in self._wanted():
            new = live[latest.read("generation", live) != self._generations[live]]
            if len(new) or piece.stop > earlier.end:
                yield piece, self._read(new)

    def _catch_up_under_the_lock(self) -> list[Piece]:
        """The few rows are gathered in memory, so that a slow receiver does not hold up the writers."""
        try:
            with self._store.locked():
                return list(self._catch_up())
        except OSError as error:
            raise GalleryError(f"{self._store} changed while it was copied, and cannot be locked: {error}") from error

    def _position(self) -> Position:
        return replace(self.snapshot.state.position, model_crc=self._model_crc)

    def _ending(self) -> Ending:
        slots = np.concatenate([NO_SLOTS, *(wanted for _, wanted in self._wanted())])
        numbers = self._numbers[slots] - 1
        log = self.snapshot.erasure_log(self._changes.first_erasure if self._changes else 0)
        return Ending(
            withdrawn=np.delete(np.arange(self._count), numbers),
            erased=sorted(erasures.still_erased(log)),
            revived=sorted(erasures.revived(log)),
            slots=slots[numbers.argsort(kind="stable")],
            changed_slots=self._changes.slots if self._changes else NO_SLOTS,
            position=self._position(),
        )

    def _ending_as_source(self) -> Ending:
        """The ending that the source of a replica would give, so that whoever starts from it can go on there."""
        ending = self._ending()
        state = self.snapshot.state
        with self._store.catalogue.transaction() as db:
            if state.origin is None or state.bookmark_in_source is None or db.state() != state:
                return ending
            source_slots = slot_map.source_slots(db, state.high)
        return replace(ending, slots=source_slots[ending.slots], position=state.origin.position)

    def export_chunks(self, *, as_source: bool = False, not_after: int | None = None) -> Iterator[memoryview]:
        """The copy as an export. With `as_source`, that of a replica names the position of the replica's source."""
        batches = (batch.rows for _, batch in self.pieces() if batch)
        ending = self._ending_as_source if as_source else self._ending
        return export_chunks(
            self.description, batches, ending, start=self._position(), is_whole=self.is_whole, not_after=not_after
        )

    def withdrawn_slots(self) -> Array:
        """The slots that were copied, and are dead in the last snapshot."""
        dead = self.snapshot.dead
        return dead[self._numbers[dead] != NOT_COPIED]


def _refuse_inside(store: Store, path: PathLike) -> None:
    """There, a copy could overwrite the gallery's own files, and would keep those whom `remove` erases."""
    if store.folder and store.folder.resolve() in Path(path).resolve().parents:
        raise InputError(f"{os.fspath(path)} is inside {store}; name a place outside it")


def _mirror_rows(writer: Writer, copy: Copy) -> None:
    """The files get their names only once they are whole, so that a kill leaves no rows behind."""
    fence = writer.fence
    segments = writer.segments
    for piece, batch in copy.pieces():
        reserved = fence.state.reserved
        if piece.stop > reserved:
            with fence.transaction() as db:
                fence.save(db, replace(fence.state, reserved=segments.layout.capacity(piece.stop)))
        with fence.transaction():
            segments.make(reserved, fence.state.reserved, unnamed=True)
            mirror(segments, piece, batch)
    with fence.transaction():
        for piece in segments.runs(copy.withdrawn_slots()):
            segments.wipe(piece)


def _commit_as(writer: Writer, source: Snapshot) -> None:
    """Give the mirrored rows the catalogue of their source."""
    log = source.erasure_log()
    arrivals = source.arrivals()
    state = replace(
        source.state,
        model_crc=writer.fence.state.model_crc,
        reserved=source.end,
        row_format=writer.segments.layout.format,
        copied_erasure_count=0,
        copied_from=source.state.position.office,
        is_in_step=False,
    )
    with writer.fence.transaction() as db:
        list_mirrored(db, writer.segments, source)
        db.add_to("free", source.dead)
        db.write_erasures(log)
        db.write_arrivals(arrivals.tolist())
        writer.fence.save(db, state)
        writer.segments.give_names()
    writer.finish_change()


def backup(store: Store, path: Path, progress: Progress) -> int:
    """Copy a gallery slot for slot, and return the number of rows. The copy exists only once it is whole."""
    _refuse_inside(store, path)
    copy = Copy(store, progress)
    taken = GalleryError(f"{path} holds a gallery already; name a new or empty folder")
    with closing(Store(path)) as target:
        state = target.state()
        if state and state.generation:
            raise taken
        with writing(target, copy.description) as writer:
            if writer.snapshot.generation:
                raise taken
            writer.prepare()
            _mirror_rows(writer, copy)
            _commit_as(writer, copy.snapshot)
    return copy.snapshot.count


def _clear_partial_exports(path: Path) -> None:
    """An export of version 0.2 that was killed has left its rows beside its target, under its process and thread."""
    for partial in path.parent.glob(f"{glob.escape(path.name)}.*.partial"):
        if re.fullmatch(r"\.\d+-\d+\.partial", partial.name.removeprefix(path.name)):
            partial.unlink(missing_ok=True)


def _time_to_state(store: Store) -> int:
    """An export of a replica is as old as the replica."""
    as_of = time.time() - freshness.age_s(store, store.state())
    return max(math.ceil(as_of / TIME_STEP_S) * TIME_STEP_S, 0)


def export(
    store: Store,
    target: PathLike | IO[bytes],
    progress: Progress = None,
    recipients: Iterable[PathLike] = (),
    *,
    dated: bool = True,
) -> int:
    """Write an export, and return the number of rows. A file that is named appears whole or not at all."""
    keys = encryption.public_keys(recipients)
    not_after = _time_to_state(store) if dated else None
    copy = Copy(store, progress)

    def write(file: IO[bytes]) -> None:
        chunks = copy.export_chunks(as_source=True, not_after=not_after)
        if keys:
            encryption.encrypt(chunks, file, keys)
        else:
            write_chunks(file, chunks)

    if not isinstance(target, str | os.PathLike):
        write(target)
        return copy.snapshot.count
    _refuse_inside(store, target)
    if not keys and os.fspath(target).lower().endswith(ENCRYPTED_SUFFIX):
        raise InputError(f"{os.fspath(target)} is named as if it were encrypted; give a recipient, or another name")
    with naming(target), platforms.replacing_privately(target) as file:
        _clear_partial_exports(Path(target))
        write(file)
    return copy.snapshot.count
