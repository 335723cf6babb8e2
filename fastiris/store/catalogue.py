"""The SQLite file that says which rows of a gallery count. A change is real once it is committed here."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastiris.errors import GalleryError
from fastiris.store.damage import damaged
from fastiris.store.transaction import Transaction

FILE_NAME = "catalogue.sqlite"
BUSY_TIMEOUT_S = 120
PRAGMAS = (
    # SQLite syncs a journal that it truncates like any other file. The deletion of one, which is its default way to
    # commit, does not reach the drive on Windows or macOS.
    "journal_mode = TRUNCATE",
    "synchronous = EXTRA",
    "fullfsync = ON",
    "secure_delete = ON",
    "cache_size = -32768",
    "temp_store = MEMORY",  # a gallery in memory must leave nothing on a disk
    "trusted_schema = OFF",
)
BEGIN = {"read": "BEGIN", "write": "BEGIN IMMEDIATE", "exclusive": "BEGIN EXCLUSIVE"}
# SQLite's words for the failures that say nothing against the file. Python 3.10 does not give their codes.
NO_DAMAGE = ("is locked", "disk is full", "readonly database", "disk I/O error", "unable to open")

_inherited: list[sqlite3.Connection | None] = []  # kept open: closing one could roll back the parent's change


def _address(path: Path | None) -> str:
    """With mode=rw, a missing file is not created and a read-only one still opens. SQLite takes no host in a URI."""
    if path is None:
        return ":memory:"
    uri = path.as_uri()
    if not uri.startswith("file:///"):
        uri = uri.replace("file://", "file:////")
    return f"{uri}?mode=rw"


class Catalogue:
    """A connection that threads share. It is always to the file that is at the path now."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.name = str(path or "the gallery")
        self.identity: tuple[int, ...] = ()  # of the file, as the last transaction found it
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self._pid = os.getpid()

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
        identity = self._identity_now()
        if identity != self.identity:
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
            self._lock = threading.RLock()
            self._pid = os.getpid()
            if self.path:
                _inherited.append(self._connection)
                self._connection = None

    def _note_own_change(self) -> None:
        """That is no reason to connect again, as long as the device and the inode are the same."""
        identity = self._identity_now()
        if identity[:2] == self.identity[:2]:
            self.identity = identity

    @contextmanager
    def transaction(self, mode: str = "read") -> Iterator[Transaction]:
        """Everything in the block sees one state, and a change in it is whole or absent.

        The mode is "read", "write", or "exclusive", which also makes readers wait until the block has been committed.
        """
        self._leave_the_parents_connection()
        with self._lock:
            try:
                connection = self._connect()
                connection.execute(BEGIN[mode])
                with connection:
                    yield Transaction(connection, self.name)
                if mode != "read":
                    self._note_own_change()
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
