"""Change a gallery. Each change is whole or absent after a crash, and the next writer clears what was left.

Add: commit which slots will be written, write and sync them, then commit them as live.
Remove: commit the slots as dead and dirty, zero and sync them, then commit them as clean.
"""

import fcntl
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import numpy as np

from fastiris.checks import Array
from fastiris.codes.registry import describe
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.errors import GalleryError
from fastiris.store import catalogue, rows
from fastiris.store.catalogue import State, slots_in, write_model, write_state
from fastiris.store.reader import Snapshot, Store
from fastiris.store.segments import sync_folder
from fastiris.threads import parallel_map

WRITE_ROWS = 1024  # about 3 MB, which stays in cache between sealing and writing
LOCK_WAIT_S = 120


def _make_folder(folder: Path) -> None:
    """Create the folder and an empty catalogue, for their owner only."""
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(0o700, parents=True, exist_ok=True)
    names = [name for name in os.listdir(folder) if not name.startswith(".") and name != "lost+found"]
    if catalogue.FILE_NAME not in names:
        if names:
            raise GalleryError(f"{folder} holds other files and no gallery; name a new or empty folder")
        if folder.stat().st_uid == os.getuid():
            folder.chmod(0o700)
        with suppress(FileExistsError):
            os.close(os.open(folder / catalogue.FILE_NAME, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        for each in (folder, *(each.parent for each in missing)):
            sync_folder(each)


@contextmanager
def _locked(store: Store) -> Iterator[None]:
    if store.folder is None:
        with store.memory_lock:
            yield
        return
    descriptor = os.open(store.folder, os.O_RDONLY)
    try:
        deadline = time.monotonic() + LOCK_WAIT_S
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise GalleryError(f"another writer has held {store} for {LOCK_WAIT_S} s; try again when it is done")
            time.sleep(0.005)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a process forked meanwhile would otherwise keep the lock
        os.close(descriptor)


def _clean_up(store: Store) -> None:
    """Wipe what an unfinished add or a remove left behind."""
    snapshot = store.snapshot(begun=True)
    state = snapshot.state
    with store.catalogue.transaction() as db:
        dirty = np.fromiter(slots_in(db, "dirty"), np.int64)
    if not len(dirty) and state.reserved == state.high:
        return
    if not np.isin(dirty, snapshot.dead).all():
        raise store.catalogue.damaged()
    segments = store.segments
    end = min(state.reserved, segments.drop_beyond(state.high)) if state.reserved > state.high else state.high
    for piece in (*segments.runs(dirty, WRITE_ROWS), *segments.pieces(state.high, end, WRITE_ROWS)):
        segments.wipe(piece)
    segments.sync()
    with store.catalogue.transaction(write=True) as db:
        db.execute("DELETE FROM dirty")
        write_state(db, replace(state, reserved=state.high))


def _begin(store: Store, scheme: Scheme, model: bytes) -> None:
    """Start the catalogue, or start it again if no add has ever been committed."""
    with store.catalogue.transaction(write=True) as db:
        if store.catalogue.state(db) is None:
            for statement in catalogue.SCHEMA:
                db.execute(statement)
        write_model(db, model)
        write_state(db, State(os.urandom(16).hex(), describe(scheme), zlib.crc32(model)))


@contextmanager
def writing(store: Store, new: tuple[Scheme, bytes] | None = None) -> Iterator[Snapshot]:
    """Hold the writer's lock over a clean gallery. `new` is the scheme and the model with which to create one."""
    try:
        if new is None:
            store.snapshot(begun=True)
        elif store.folder and store.state() is None:
            _make_folder(store.folder)
        with _locked(store):
            if state := store.state():
                _clean_up(store)
            if new and not (state and state.generation):
                _begin(store, *new)
            try:
                yield store.snapshot(begun=new is not None)
            except BaseException:
                with suppress(OSError, GalleryError):  # or else the next writer does it
                    _clean_up(store)
                raise
    except OSError as error:
        raise GalleryError(f"{store} cannot be changed: {error.strerror or error}") from error


def add(store: Store, snapshot: Snapshot, ids: Sequence[bytes], templates: Sequence[Template]) -> None:
    """Add rows, in freed slots first."""
    state, segments, reused = snapshot.state, store.segments, snapshot.dead[: len(ids)]
    high, generation = state.high + len(ids) - len(reused), state.generation + 1
    slots = np.concatenate([reused, np.arange(state.high, high)])
    with store.catalogue.transaction(write=True) as db:
        db.executemany("INSERT INTO dirty VALUES (?)", zip(reused.tolist()))
        write_state(db, replace(state, reserved=high))
    segments.reach(high, create=True)

    def columns_of(piece: slice) -> tuple[slice, dict[str, Array]]:
        first = int(np.searchsorted(slots, piece.start))
        span = slice(first, first + piece.stop - piece.start)
        return piece, rows.to_columns(snapshot.scheme, ids[span], templates[span], slots[span], generation)

    checksums: list[int] = []
    for piece, columns in parallel_map(columns_of, list(segments.runs(slots, WRITE_ROWS))):
        segment, row = segments.locate(piece.start)
        for name, data in columns.items():
            segment.write(name, row, data)
        checksums += rows.catalogue_checksums(columns["seals"].view(np.uint64))
    with ThreadPoolExecutor(1, "fastiris") as disk, store.catalogue.transaction(write=True) as db:
        synced = disk.submit(segments.sync)  # while the catalogue is filled, and before it is committed
        entries = zip(slots.tolist(), map(rows.id_hash, ids), repeat(generation), checksums)
        db.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", entries)
        db.execute("DELETE FROM free WHERE slot IN dirty")
        db.execute("DELETE FROM dirty")
        count, free_sum = state.count + len(ids), state.free_sum - int(reused.sum())
        write_state(db, replace(state, generation=generation, count=count, high=high, reserved=high, free_sum=free_sum))
        synced.result()


def remove(store: Store, snapshot: Snapshot, slots: Array) -> None:
    """Remove rows, and wipe them before returning."""
    state = snapshot.state
    with store.catalogue.transaction(write=True) as db:
        db.executemany("INSERT INTO dirty VALUES (?)", zip(slots.tolist()))
        db.execute("INSERT INTO free SELECT slot FROM dirty")
        db.execute("DELETE FROM rows WHERE slot IN dirty")
        count, free_sum = state.count - len(slots), state.free_sum + int(slots.sum())
        write_state(db, replace(state, generation=state.generation + 1, count=count, free_sum=free_sum))
    _clean_up(store)


def replace_model(store: Store, snapshot: Snapshot, model: bytes) -> None:
    with store.catalogue.transaction(write=True) as db:
        write_model(db, model)
        write_state(db, replace(snapshot.state, model_crc=zlib.crc32(model)))
