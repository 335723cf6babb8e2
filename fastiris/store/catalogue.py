"""The SQLite file that says which rows of a gallery count. A change is real once it is committed here."""

import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, starmap
from pathlib import Path
from typing import Any

import numpy as np

from fastiris.checks import Array
from fastiris.errors import GalleryError, IncompatibleError
from fastiris.store.damage import DamageError, damaged
from fastiris.store.layout import FORMAT_VERSION
from fastiris.store.segments import ENTRY
from fastiris.threads import spans

FILE_NAME = "catalogue.sqlite"
BUSY_TIMEOUT_S = 120
MOST_PARAMETERS = 500  # of one statement; old versions of SQLite take 999
PRAGMAS = ("synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON", "cache_size = -32768", "trusted_schema = OFF")
SCHEMA = (
    "CREATE TABLE state (json TEXT NOT NULL, crc INTEGER NOT NULL)",
    "CREATE TABLE model (data BLOB NOT NULL)",
    "CREATE TABLE rows (slot INTEGER PRIMARY KEY, id_hash INTEGER, generation INTEGER, checksum INTEGER)",
    "CREATE INDEX rows_by_id ON rows (id_hash)",
    "CREATE TABLE free (slot INTEGER PRIMARY KEY)",
    "CREATE TABLE dirty (slot INTEGER PRIMARY KEY)",
)
# SQLite's words for the failures that say nothing against the file. Python 3.10 does not give their codes.
NO_DAMAGE = ("is locked", "disk is full", "readonly database", "disk I/O error", "unable to open")
SLOT = np.dtype([("slot", np.int64)])

_inherited: list[sqlite3.Connection | None] = []  # kept open: closing one could roll back the parent's change


@dataclass(frozen=True)
class State:
    """`generation` counts the changes. Slots below `high` are live unless free; those from there to `reserved`, and
    those listed as dirty, may hold bytes that must still be wiped. `stamp` is new with every commit."""

    uuid: str
    scheme: dict[str, Any]
    model_crc: int
    generation: int = 0
    count: int = 0
    high: int = 0
    reserved: int = 0
    free_sum: int = 0
    format: int = 1
    stamp: str = ""


@lru_cache(maxsize=16)
def _parsed(text: bytes) -> State:
    return State(**json.loads(text))


class Transaction:
    """Every statement that is run on a catalogue."""

    def __init__(self, db: sqlite3.Connection, name: str) -> None:
        self._run, self._run_many, self._name = db.execute, db.executemany, name

    def damaged(self, how: str) -> DamageError:
        return damaged(self._name, how)

    def _array(self, dtype: np.dtype[np.void], queries: Iterable[tuple[str, list[int]]]) -> Array:
        """The results of some queries, one after another."""
        try:
            return np.fromiter(chain.from_iterable(starmap(self._run, queries)), dtype)
        except (TypeError, ValueError):
            raise self.damaged("it holds something else in place of a number") from None

    def state(self) -> State | None:
        """None for a catalogue that has not been written yet."""
        version = self._run("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise IncompatibleError(
                f"{self._name} has gallery format {version}, and this fastiris reads up to {FORMAT_VERSION}; upgrade it"
            )
        if version == 0 and not self._run("SELECT 1 FROM sqlite_master").fetchone():
            return None
        text, crc = self._run("SELECT CAST(json AS BLOB), crc FROM state").fetchone() or (None, None)
        if not text or zlib.crc32(text) != crc or (state := _parsed(text)).format != version:
            raise self.damaged("its state is not as it was written")
        return state

    def model(self, state: State) -> bytes:
        (data,) = self._run("SELECT data FROM model").fetchone() or (None,)
        if not isinstance(data, bytes) or zlib.crc32(data) != state.model_crc:
            raise self.damaged("its model is not as it was written")
        return data

    def listed(self, table: str) -> Array:
        """The slots of the table ``free`` or ``dirty``, rising."""
        return self._array(SLOT, [(f"SELECT slot FROM {table} ORDER BY slot", [])])["slot"]

    def dead(self, state: State) -> Array:
        """The free slots, checked against the state."""
        dead = self.listed("free")
        if len(dead) != state.high - state.count or int(dead.sum()) != state.free_sum or (np.diff(dead) <= 0).any():
            raise self.damaged("its free rows do not add up")
        return dead

    def dirty(self, dead: Array) -> Array:
        """The slots that are to be wiped, checked against the free ones."""
        dirty = self.listed("dirty")
        if len(dirty) and not np.isin(dirty, dead).all():
            raise self.damaged("it would have a live row wiped")
        return dirty

    def entries(self, slots: Array) -> Array:
        """The entries of those of the rising slots that are live."""
        if len(slots) and slots[-1] - slots[0] < len(slots):
            return self._array(
                ENTRY, [("SELECT * FROM rows WHERE slot BETWEEN ? AND ?", [int(slots[0]), int(slots[-1])])]
            )
        statements = _with_lists("SELECT * FROM rows WHERE slot IN", slots.tolist())
        return self._array(ENTRY, statements)

    def slots_with(self, id_hashes: Iterable[int], generation: int) -> Array:
        """The rising slots whose ids have these hashes, and that have been live since a generation."""
        statements = _with_lists(f"SELECT slot FROM rows WHERE generation <= {generation} AND id_hash IN", id_hashes)
        return np.sort(self._array(SLOT, statements)["slot"])

    def check(self, state: State) -> None:
        self.model(state)
        self.dirty(self.dead(state))
        if not set(SCHEMA) <= {statement for (statement,) in self._run("SELECT sql FROM sqlite_master")}:
            raise self.damaged("its tables are not as they were made")
        counted = self._run("SELECT count(*) FROM rows").fetchone()[0]
        if counted != state.count or self._run("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise self.damaged("its tables do not agree")

    def create(self) -> None:
        for statement in SCHEMA:
            self._run(statement)

    def write_state(self, state: State) -> State:
        """Returns the state as it will be read."""
        fields = {
            name: value for name, value in vars(state).items() if state.format > 1 or name not in ("format", "stamp")
        }
        text = json.dumps(fields)
        self._run("INSERT OR REPLACE INTO state (rowid, json, crc) VALUES (1, ?, ?)", (text, zlib.crc32(text.encode())))
        self._run(f"PRAGMA user_version = {state.format}")
        return _parsed(text.encode())

    def write_model(self, model: bytes) -> None:
        self._run("INSERT OR REPLACE INTO model (rowid, data) VALUES (1, ?)", (model,))

    def add_to(self, table: str, slots: Array) -> None:
        """List slots as ``free`` or as ``dirty``."""
        self._run_many(f"INSERT INTO {table} VALUES (?)", zip(slots.tolist()))

    def write_entries(self, entries: Array) -> None:
        self._run_many("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?)", entries.tolist())

    def take_dirty_slots(self) -> None:
        """They have been filled, and are no longer free."""
        self._run("DELETE FROM free WHERE slot IN dirty")
        self.forget_dirty_slots()

    def forget_dirty_slots(self) -> None:
        self._run("DELETE FROM dirty")

    def free(self, slots: Array) -> None:
        """Make slots free and dirty, where none was dirty."""
        self.add_to("dirty", slots)
        self._run("INSERT INTO free SELECT slot FROM dirty")
        self._run("DELETE FROM rows WHERE slot IN dirty")


def _with_lists(statement: str, values: Iterable[int]) -> Iterator[tuple[str, list[int]]]:
    listed = list(values)
    for span in spans(len(listed), MOST_PARAMETERS):
        yield f"{statement} ({','.join('?' * len(listed[span]))})", listed[span]


def _address(path: Path | None) -> str:
    """With mode=rw, a missing file is not created and a read-only one still opens. SQLite takes no host in a URI."""
    if path is None:
        return ":memory:"
    uri = path.as_uri()
    return f"{uri if uri.startswith('file:///') else uri.replace('file://', 'file:////')}?mode=rw"


class Catalogue:
    """A connection that threads share. It is always to the file that is at the path now."""

    def __init__(self, path: Path | None) -> None:
        self.path, self.name = path, str(path or "the gallery")
        self.identity: tuple[int, ...] = ()  # of the file, as the last transaction found it
        self._connection: sqlite3.Connection | None = None
        self._lock, self._pid = threading.RLock(), os.getpid()

    def _identity_now(self) -> tuple[int, ...]:
        """SQLite's cache would survive a file that is copied over its own, so the times count too."""
        if self.path is None:
            return ()
        status = os.stat(self.name)
        return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def exists(self) -> bool:
        try:
            self._identity_now()
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            raise GalleryError(f"{self.name} cannot be used: {error.strerror}") from error
        return True

    def _connect(self) -> sqlite3.Connection:
        if (identity := self._identity_now()) != self.identity:
            self.close()
            self.identity = identity
        if self._connection is None:
            self._connection = sqlite3.connect(
                _address(self.path), timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True
            )
            try:
                for pragma in PRAGMAS:
                    self._connection.execute(f"PRAGMA {pragma}")
            except BaseException:
                self.close()
                raise
        return self._connection

    def _leave_the_parents_connection(self) -> None:
        """SQLite forbids using a file's connection across a fork."""
        if self._pid != os.getpid():
            self._lock, self._pid = threading.RLock(), os.getpid()
            if self.path:
                _inherited.append(self._connection)
                self._connection = None

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[Transaction]:
        """Everything in the block sees one state, and a change in it is whole or absent."""
        self._leave_the_parents_connection()
        with self._lock:
            try:
                db = self._connect()
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                with db:
                    yield Transaction(db, self.name)
                if write and (identity := self._identity_now())[:2] == self.identity[:2]:
                    self.identity = identity  # its own change is no reason to connect again
            except FileNotFoundError as error:
                raise GalleryError(f"{error.filename} has gone meanwhile; try again") from error
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if any(words in str(error) for words in NO_DAMAGE):
                    raise GalleryError(f"{self.name} cannot be used: {error}") from error
                raise damaged(self.name, "SQLite cannot read it") from error

    def close(self) -> None:
        """The next transaction opens the file again."""
        self._leave_the_parents_connection()
        with self._lock:
            if self._connection is not None and self.path:
                self._connection.close()
                self._connection = None

    def __del__(self) -> None:
        self._leave_the_parents_connection()
        if self._connection is not None:
            self._connection.close()
