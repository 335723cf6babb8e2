"""The SQLite file that says which rows of a gallery count. A change is real once it is committed here."""

import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fastiris.errors import GalleryError, IncompatibleError

FILE_NAME = "catalogue.sqlite"
FORMAT_VERSION = 1
BUSY_TIMEOUT_S = 120
SCHEMA = (
    "CREATE TABLE state (json TEXT NOT NULL, crc INTEGER NOT NULL)",
    "CREATE TABLE model (data BLOB NOT NULL)",
    "CREATE TABLE rows (slot INTEGER PRIMARY KEY, id_hash INTEGER, generation INTEGER, checksum INTEGER)",
    "CREATE INDEX rows_by_id ON rows (id_hash)",
    "CREATE TABLE free (slot INTEGER PRIMARY KEY)",
    "CREATE TABLE dirty (slot INTEGER PRIMARY KEY)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)

_inherited: list[sqlite3.Connection | None] = []  # kept open: closing one could roll back the parent's change


@dataclass(frozen=True)
class State:
    """`generation` counts the changes. Slots below `high` are live unless free; those from there to `reserved`, and
    those listed as dirty, may hold bytes that must still be wiped."""

    uuid: str
    scheme: dict[str, Any]
    model_crc: int
    generation: int = 0
    count: int = 0
    high: int = 0
    reserved: int = 0
    free_sum: int = 0


class Catalogue:
    """One connection for each process, shared by its threads."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / FILE_NAME if folder else None
        self._connection: sqlite3.Connection | None = None
        self._lock, self._pid = threading.RLock(), os.getpid()

    def exists(self) -> bool:
        return self.path is None or self.path.exists()

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            address = f"{self.path.as_uri()}?mode=rw" if self.path else ":memory:"  # read-only files still open
            connection = sqlite3.connect(
                address, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True
            )
            for pragma in ("synchronous = EXTRA", "secure_delete = ON", "cache_size = -65536", "trusted_schema = OFF"):
                connection.execute(f"PRAGMA {pragma}")
            self._connection = connection
        return self._connection

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Everything in the block sees one state, and a change in it is whole or absent."""
        if self._pid != os.getpid():  # SQLite forbids using a file's connection across a fork
            self._lock, self._pid = threading.RLock(), os.getpid()
            if self.path:
                _inherited.append(self._connection)
                self._connection = None
        with self._lock:
            try:
                db = self._connect()
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                with db:
                    yield db
            except (sqlite3.Error, UnicodeDecodeError) as error:
                raise GalleryError(f"{self.path or 'the gallery'} cannot be used: {error}") from error

    def state(self, db: sqlite3.Connection) -> State | None:
        """None for a catalogue that has not been written yet."""
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise IncompatibleError(
                f"{self.path} has gallery format {version}, and this fastiris reads format {FORMAT_VERSION}; upgrade it"
            )
        if version == 0 and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return None
        text, crc = db.execute("SELECT CAST(json AS BLOB), crc FROM state").fetchone() or (None, None)
        if version != FORMAT_VERSION or not text or zlib.crc32(text) != crc:
            raise self.damaged()
        return State(**json.loads(text))

    def damaged(self) -> GalleryError:
        return GalleryError(f"{self.path} is damaged; restore the gallery from a backup")

    def close(self) -> None:
        with self._lock:
            if self._connection is not None and self.path:
                self._connection.close()
                self._connection = None


def write_state(db: sqlite3.Connection, state: State) -> None:
    text = json.dumps(asdict(state))
    db.execute("INSERT OR REPLACE INTO state (rowid, json, crc) VALUES (1, ?, ?)", (text, zlib.crc32(text.encode())))


def write_model(db: sqlite3.Connection, model: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO model (rowid, data) VALUES (1, ?)", (model,))


def slots_in(db: sqlite3.Connection, table: str, limit: int = -1) -> Iterator[int]:
    """The slots of the table ``free`` or ``dirty``, rising."""
    return (slot for (slot,) in db.execute(f"SELECT slot FROM {table} ORDER BY slot LIMIT ?", (limit,)))
