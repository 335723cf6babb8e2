"""Change a gallery. Each change is whole or absent after a crash, and the next writer clears what was left.

Add: commit which slots will be written, write and sync them, then commit them as live.
Remove: commit the slots as dead and dirty, zero and sync them, then commit them as clean.
Migrate: write and sync the files of the new format, commit that they count, then delete the old ones.
"""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.codes.registry import describe
from fastiris.codes.template import Template
from fastiris.errors import GalleryError
from fastiris.store import folder, rows
from fastiris.store.catalogue import Catalogue, State, Transaction
from fastiris.store.damage import damaged
from fastiris.store.layout import FORMAT_VERSION, layout_of
from fastiris.store.reader import Store
from fastiris.store.rows import Rows
from fastiris.store.segments import BATCH_ROWS, Segments, slots_in
from fastiris.store.snapshot import Batch, Snapshot
from fastiris.store.stream import Description
from fastiris.threads import parallel_map

WRITE_ROWS = 1024  # about 4 MB, which stays in cache between sealing and writing
NO_SLOTS = np.empty(0, np.int64)


class Writer:
    """The holder of the writer's lock; get one from `writing`. `snapshot` is the gallery after its last change.

    Files are written only inside a transaction that has found the state as this writer left it. So even where the lock
    fails, a writer that another has overtaken is refused before it can do harm.
    """

    snapshot: Snapshot
    _segments: Segments

    def __init__(self, store: Store) -> None:
        self._store = store
        self._catalogue = Catalogue(store.catalogue.path) if store.folder else store.catalogue  # readers go on
        self._state = self._saved = store.state()

    def close(self) -> None:
        self._close_files()
        self._catalogue.close()

    def _close_files(self) -> None:
        if self._store.folder and hasattr(self, "_segments"):
            self._segments.close()

    def _refresh(self) -> None:
        self._close_files()
        self.snapshot, self._reused = self._store.snapshot(begun=True), 0
        if self.snapshot.state != self._state:
            raise self._overtaken()
        self._segments = self.snapshot.segments
        if self._store.folder:
            self._segments = Segments(self._store.folder, self._segments.layout, "write")

    def _overtaken(self) -> GalleryError:
        return GalleryError(
            f"{self._store} was changed or replaced in spite of the writer's lock, so this change was refused; try "
            "again, and check that its file system has locks"
        )

    @contextmanager
    def _transaction(self) -> Iterator[Transaction]:
        with self._catalogue.transaction(write=True) as db:
            if db.state() != self._state:
                raise self._overtaken()
            self._saved = self._state
            yield db
        self._state = self._saved

    def _save(self, db: Transaction, **changes: Any) -> None:
        assert self._saved is not None
        self._saved = db.write_state(replace(self._saved, **changes, stamp=os.urandom(8).hex()))

    @property
    def _reserved(self) -> int:
        return self._state.reserved if self._state else 0

    def begin(self, description: Description) -> None:
        """Start the catalogue, or start it again if no add has ever been committed."""
        with self._transaction() as db:
            if self._state is None:
                db.create()
            self.drop_spare()
            db.write_model(description.model)
            self._saved = State(os.urandom(16).hex(), describe(description.scheme), zlib.crc32(description.model))
            self._save(db, format=FORMAT_VERSION)
        self._refresh()

    def clean_up(self) -> None:
        """Wipe what an unfinished change or a removal has left behind."""
        self._refresh()
        end, segments, path = self.snapshot.end, self._segments, self._store.folder
        with self._store.catalogue.transaction() as db:
            dirty = db.listed("dirty")
            if len(dirty) and not np.isin(dirty, self.snapshot.dead).all():
                raise db.damaged("it would have a live row wiped")
        if not len(dirty) and self._reserved == end and not (path and folder.leftovers(path, segments.layout, end)):
            return
        with self._transaction() as db:
            if self._reserved == end:
                self._require_blank_tail()
            if path:
                folder.discard(path, folder.leftovers(path, segments.layout, end))
            segments.close(end)
            last = min(self._reserved, segments.layout.capacity(end))
            for piece in (*segments.runs(dirty), *segments.pieces(end, last, BATCH_ROWS)):
                segments.wipe(piece)
            segments.sync()
            db.forget_dirty_slots()
            self._save(db, reserved=end)
        self._refresh()

    def _require_blank_tail(self) -> None:
        end = self.snapshot.end
        if end < self._segments.layout.capacity(end) and self._segments.load("seals", slice(end, end + 1)).any():
            raise damaged(self._store, "it has rows that its catalogue does not know")

    def drop_spare(self) -> None:
        if self._store.folder and (self._store.folder / folder.SPARE).exists():
            folder.discard(self._store.folder, {folder.SPARE})

    def keep_spare(self) -> None:
        path = self._store.folder
        if path and self.snapshot.state.format > 1 and not (path / folder.SPARE).exists():
            folder.write_spare(path, Description(self.snapshot.scheme, self._store.model_bytes()))

    def _migrate(self) -> None:
        """Move to the newest format. Rows keep their slots, so a search that is under way goes on in the old files."""
        old, path = self.snapshot, self._store.folder
        if old.state.format == FORMAT_VERSION or path is None:
            return
        with closing(Segments(path, layout_of(old.scheme), "write")) as segments, self._transaction() as db:
            segments.make(0, old.end)
            for piece in old.pieces(0, old.end, BATCH_ROWS):
                _mirror(segments, piece, next(old.batches(old.live_in(piece)), None))
            segments.sync()
            _write_entries(db, segments, old)
            self._save(db, format=FORMAT_VERSION)
        del old
        self._refresh()
        self.keep_spare()
        for name in folder.leftovers(path, self._segments.layout, self.snapshot.end):
            with suppress(PermissionError):  # on Windows a search has it open, and the next change erases it
                (path / name).unlink()
        platforms.sync_folder(path)

    def prepare(self) -> None:
        """Make the gallery ready for new rows."""
        self._migrate()
        self.keep_spare()

    def _stage(self, count: int, rows_at: Callable[[slice], Rows]) -> Array:
        segments, reserved = self._segments, self._reserved
        reused = self.snapshot.dead[self._reused :][:count]
        slots = np.concatenate([reused, np.arange(reserved, reserved + count - len(reused))])
        with self._transaction() as db:
            if reserved == self.snapshot.end:
                self._require_blank_tail()
            db.add_to("dirty", reused)
            self._save(db, reserved=reserved + count - len(reused))
        self._reused += len(reused)

        def completed(piece: slice) -> tuple[slice, Rows]:
            first = int(slots.searchsorted(piece.start))
            span = slice(first, first + piece.stop - piece.start)
            return piece, segments.layout.completed(rows_at(span), slots[span], np.array(self.snapshot.generation + 1))

        with self._transaction():
            segments.make(reserved, self._reserved)
            for piece, whole in parallel_map(completed, list(segments.runs(slots, WRITE_ROWS))):
                segments.write(piece, whole)
        return slots

    def stage(self, new: Rows) -> Array:
        """After `prepare`: write rows that count from the next `commit` on, in freed slots first. Returns the slots."""
        return self._stage(len(new["id"]), lambda span: rows.taken(new, span))

    def staged_templates(self, slots: Array) -> list[Template]:
        return rows.to_templates(self.snapshot.scheme, self._segments.load_all(self._segments.layout.essential, slots))

    def commit(self, removing: Array = NO_SLOTS) -> None:
        """In one change, make the staged rows live and remove those at some distinct slots, which are then wiped."""
        state, segments, end = self.snapshot.state, self._segments, self._reserved
        reused = self.snapshot.dead[: self._reused]
        with ThreadPoolExecutor(1, "fastiris") as disk, self._transaction() as db:
            synced = disk.submit(segments.sync)  # while the catalogue is filled, and before it is committed
            for piece in (*segments.runs(reused), *segments.pieces(state.high, end, BATCH_ROWS)):
                db.write_entries(segments.entries(slots_in(piece)))
            db.take_dirty_slots()
            db.free(removing)
            self._save(
                db,
                generation=state.generation + 1,
                count=state.count + len(reused) + end - state.high - len(removing),
                high=end,
                free_sum=state.free_sum - int(reused.sum()) + int(removing.sum()),
            )
            synced.result()
        if len(removing):
            self.clean_up()
        else:
            with suppress(GalleryError):  # the change stands, whoever has come after it
                self._refresh()

    def add(self, ids: Sequence[str], templates: Sequence[Template], replacing: Array = NO_SLOTS) -> None:
        """Add templates of the gallery's scheme, and in the same change remove the rows at some distinct slots."""
        names = [rows.id_bytes(name) for name in ids]
        self.prepare()
        self._stage(len(names), lambda span: rows.from_templates(names[span], templates[span]))
        self.commit(replacing)

    def remove(self, slots: Array) -> None:
        """Remove the rows at distinct slots, and wipe them. An erasure never waits for a migration, or for its room."""
        if len(slots):
            self.commit(slots)

    def replace_model(self, model: bytes) -> None:
        self._migrate()
        with self._transaction() as db:
            self.drop_spare()
            db.write_model(model)
            self._save(db, model_crc=zlib.crc32(model))
        self._refresh()
        self.keep_spare()

    def mirror(self, piece: slice, batch: Batch | None) -> None:
        """In a gallery that has only been begun: write a piece of another, at the same slots."""
        reserved = self._reserved
        if piece.stop > reserved:
            with self._transaction() as db:
                self._save(db, reserved=self._segments.layout.capacity(piece.stop))
        with self._transaction():
            self._segments.make(reserved, self._reserved)
            _mirror(self._segments, piece, batch)

    def adopt(self, source: Snapshot, removed: Array) -> None:
        """After `mirror`: become that snapshot. The rows at `removed` may have been written, and are not part of it."""
        with self._transaction() as db:
            for piece in self._segments.runs(removed):
                self._segments.wipe(piece)
            self._segments.sync()
            _write_entries(db, self._segments, source)
            db.add_to("free", source.dead)
            kept = {name: getattr(source.state, name) for name in ("uuid", "generation", "count", "high", "free_sum")}
            self._save(db, **kept, reserved=source.end)
        self._refresh()


def _mirror(segments: Segments, piece: slice, batch: Batch | None) -> None:
    """Write rows at their own slots. The rest of the piece is written as it is, so that it has no holes to scan."""
    whole = segments.layout.completed(batch.rows, batch.slots, batch.generations) if batch else {}
    if batch is None or len(batch.slots) < piece.stop - piece.start:
        around = {name: segments.load(name, piece).copy() for name in segments.layout.columns}
        for name in whole:
            around[name][batch.slots - piece.start] = whole[name]  # type: ignore[union-attr]
        whole = around
    segments.write(piece, whole)


def _write_entries(db: Transaction, segments: Segments, source: Snapshot) -> None:
    for piece in segments.pieces(0, source.end, BATCH_ROWS):
        db.write_entries(segments.entries(source.live_in(piece)))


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
            if state := store.state():
                writer.clean_up()
            if not (state and state.generation):
                if new is None:
                    store.snapshot()  # which says that there is no gallery
                else:
                    writer.begin(new)
            try:
                yield writer
            except BaseException:
                with suppress(OSError, GalleryError):  # or else the next writer does it
                    writer.clean_up()
                raise
