"""Change a gallery. Each change is whole or absent after a crash, and the next writer clears what was left.

Add: commit which slots will be written, write and sync them, then commit them as live.
Remove: commit the slots as dead and dirty, zero and sync them, then commit them as clean.
Migrate: write and sync the files of the new format, commit that they count, then delete the old ones.
"""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.codes.registry import describe
from fastiris.codes.template import Template
from fastiris.errors import GalleryError
from fastiris.store import folder, migration, rows
from fastiris.store.catalogue import State
from fastiris.store.damage import damaged
from fastiris.store.fence import Fence
from fastiris.store.layout import FORMAT_VERSION
from fastiris.store.reader import Store
from fastiris.store.rows import Rows
from fastiris.store.segments import BATCH_ROWS, Segments, slots_in
from fastiris.store.snapshot import Snapshot
from fastiris.store.stream import Description
from fastiris.threads import parallel_map

WRITE_ROWS = 1024  # about 4 MB, which stays in cache between sealing and writing
NO_SLOTS = np.empty(0, np.int64)


class Writer:
    """The holder of the writer's lock; get one from `writing`. `snapshot` is the gallery after its last change."""

    snapshot: Snapshot
    segments: Segments

    def __init__(self, store: Store) -> None:
        self._store, self.fence, self._open_files = store, Fence(store), ExitStack()

    def close(self) -> None:
        self._open_files.close()
        self.fence.close()

    def _refresh(self) -> None:
        self._open_files.close()
        self.snapshot, self._reused = self._store.snapshot(begun=True), 0
        self.fence.require(self.snapshot.state)
        self.segments = self.snapshot.segments
        if self._store.folder:
            self.segments = Segments(self._store.folder, self.segments.layout, "write")
            self._open_files.callback(self.segments.close)

    def begin(self, description: Description) -> None:
        """Start the catalogue, or start it again if no add has ever been committed."""
        scheme, model_crc = describe(description.scheme), zlib.crc32(description.model)
        with self.fence.transaction() as db:
            if not self.fence.is_begun:
                db.create()
            self.drop_spare()
            db.write_model(description.model)
            self.fence.save(db, State(os.urandom(16).hex(), scheme, model_crc, format=FORMAT_VERSION))
        self._refresh()

    def _leftovers(self) -> set[str]:
        path = self._store.folder
        return folder.leftovers(path, self.segments.layout, self.snapshot.end) if path else set()

    def clean_up(self) -> None:
        """Wipe what an unfinished change or a removal has left behind."""
        self._refresh()
        state, segments = self.snapshot.state, self.segments
        with self._store.catalogue.transaction() as db:
            self.fence.require(db.state())
            dirty = db.dirty(self.snapshot.dead)
        if not len(dirty) and state.reserved == state.high and not self._leftovers():
            return
        with self.fence.transaction() as db:
            self._require_blank_tail()
            if self._store.folder:
                folder.discard(self._store.folder, self._leftovers())
            segments.close(state.high)
            segments.wipe_tail(state.high, state.reserved)
            for piece in segments.runs(dirty):
                segments.wipe(piece)
            segments.sync()
            db.forget_dirty_slots()
            self.fence.save(db, replace(state, reserved=state.high))
        self._refresh()

    def _require_blank_tail(self) -> None:
        """An old copy of the catalogue must not let newer rows be overwritten, or their files be deleted."""
        end = self.fence.state.high
        has_tail = self.fence.state.reserved == end < self.segments.layout.capacity(end)
        if has_tail and self.segments.load("seals", slice(end, end + 1)).any():
            raise damaged(self._store, "it has rows that its catalogue does not know")

    def drop_spare(self) -> None:
        if self._store.folder and (self._store.folder / folder.SPARE).exists():
            folder.discard(self._store.folder, {folder.SPARE})

    def keep_spare(self) -> None:
        path = self._store.folder
        if path and self.snapshot.state.format > 1 and not (path / folder.SPARE).exists():
            folder.write_spare(path, Description(self.snapshot.scheme, self._store.model_bytes()))

    def prepare(self) -> None:
        """Make the gallery ready for new rows: in the newest format, and with its spare description."""
        if self.snapshot.state.format < FORMAT_VERSION and (path := self._store.folder):
            migration.migrate(self.fence, self.snapshot)
            self._refresh()
            self.keep_spare()
            for name in self._leftovers():
                with suppress(PermissionError):  # on Windows a search has it open, and the next change erases it
                    (path / name).unlink()
            platforms.sync_folder(path)
        self.keep_spare()

    def _stage(self, count: int, rows_at: Callable[[slice], Rows]) -> Array:
        segments, reserved = self.segments, self.fence.state.reserved
        reused = self.snapshot.dead[self._reused :][:count]
        slots = np.concatenate([reused, np.arange(reserved, reserved + count - len(reused))])
        with self.fence.transaction() as db:
            self._require_blank_tail()
            db.add_to("dirty", reused)
            self.fence.save(db, replace(self.fence.state, reserved=reserved + count - len(reused)))
        self._reused += len(reused)

        def completed(piece: slice) -> tuple[slice, Rows]:
            first = int(slots.searchsorted(piece.start))
            span = slice(first, first + piece.stop - piece.start)
            return piece, segments.layout.completed(rows_at(span), slots[span], np.array(self.snapshot.generation + 1))

        with self.fence.transaction():
            segments.make(reserved, self.fence.state.reserved)
            for piece, whole in parallel_map(completed, list(segments.runs(slots, WRITE_ROWS))):
                segments.write(piece, whole)
        return slots

    def stage(self, new: Rows) -> Array:
        """After `prepare`: write rows that count from the next `commit` on, in freed slots first. Returns the slots."""
        return self._stage(len(new["id"]), lambda span: rows.taken(new, span))

    def commit(self, removing: Array = NO_SLOTS) -> None:
        """In one change, make the staged rows live and remove those at some distinct slots, which are then wiped."""
        state, segments, end = self.snapshot.state, self.segments, self.fence.state.reserved
        reused = self.snapshot.dead[: self._reused]
        after = replace(
            self.fence.state,
            generation=state.generation + 1,
            count=state.count + len(reused) + end - state.high - len(removing),
            high=end,
            free_sum=state.free_sum - int(reused.sum()) + int(removing.sum()),
        )
        with ThreadPoolExecutor(1, "fastiris") as disk, self.fence.transaction() as db:
            syncing = disk.map(Segments.sync, [segments])  # while the catalogue is filled, and before it is committed
            for piece in (*segments.runs(reused), *segments.pieces(state.high, end, BATCH_ROWS)):
                db.write_entries(segments.entries(slots_in(piece)))
            db.take_dirty_slots()
            db.free(removing)
            self.fence.save(db, after)
            list(syncing)
        if len(removing):
            self.clean_up()
        else:
            with suppress(GalleryError):  # the change stands, whoever has come after it
                self._refresh()

    def add(self, ids: Sequence[str], templates: Sequence[Template]) -> None:
        """Add templates of the gallery's scheme."""
        names = [rows.id_bytes(name) for name in ids]
        self.prepare()
        self._stage(len(names), lambda span: rows.from_templates(names[span], templates[span]))
        self.commit()

    def remove(self, slots: Array) -> None:
        """Remove the rows at distinct slots, and wipe them. An erasure never waits for a migration, or for its room."""
        if len(slots):
            self.commit(slots)

    def replace_model(self, model: bytes) -> None:
        self.prepare()
        with self.fence.transaction() as db:
            self.drop_spare()
            db.write_model(model)
            self.fence.save(db, replace(self.fence.state, model_crc=zlib.crc32(model)))
        self._refresh()
        self.keep_spare()


def lock_of(store: Store) -> AbstractContextManager[Any]:
    """The writer's lock."""
    return folder.locked(store.folder) if store.folder else store.memory_lock


@contextmanager
def failing_clearly(store: Store) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GalleryError(f"{store} cannot be changed: {error.strerror or error}") from error


@contextmanager
def writing(store: Store, new: Description | None = None) -> Iterator[Writer]:
    """Hold the writer's lock over a clean gallery. With `new`, one that does not exist is begun."""
    with failing_clearly(store):
        if new is None:
            store.snapshot(begun=True)
        elif store.folder and store.state() is None:
            folder.make(store.folder)
        with lock_of(store), closing(Writer(store)) as writer:
            if writer.fence.is_begun:
                writer.clean_up()
            if not (writer.fence.is_begun and writer.snapshot.generation):
                if new is None:
                    raise store.absent()
                writer.begin(new)
            try:
                yield writer
            except BaseException:
                with suppress(OSError, GalleryError):  # or else the next writer does it
                    writer.clean_up()
                raise
