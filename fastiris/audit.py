"""The audit log: who was enrolled, erased, renamed and named, when, and by whom. It is a file of JSON lines."""

import getpass
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from fastiris import platforms
from fastiris.errors import FastIrisError
from fastiris.ids import normalized_id

LINES_PER_WRITE = 1000  # each write holds whole lines, so those of other processes come only between lines


def timestamp() -> str:
    """The time as every log gives it."""
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds")


def _account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have a number and no name
        return str(os.getuid())


class AuditLog:
    """Appends to the file at `path`, which many threads and processes may share. Without a path, it does nothing.

    `via` names the command. No call takes anything but ids and a token's name, so no line can hold an image, a template
    or a distance. The file is opened for each call, so it can be rotated at any time.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, via: str | None = None) -> None:
        self._path = None if path is None else Path(os.path.abspath(path))
        self._origin = {} if path is None else {"via": via, "account": _account()}
        self.check()

    def check(self) -> None:
        """Raise `FastIrisError` if the file cannot be opened. That is best found out before a change is made."""
        if self._path is not None:
            with _appending(self._path):
                pass

    def enrolled(self, ids: Iterable[str], token: str | None = None) -> None:
        """Templates have been added under these ids."""
        self._write(({"event": "enrolled", "id": normalized_id(id)} for id in ids), token, is_change=True)

    def erased(self, ids: Iterable[str], token: str | None = None) -> None:
        """These ids have been erased."""
        self._write(({"event": "erased", "id": normalized_id(id)} for id in ids), token, is_change=True)

    def renamed(self, old: str, new: str, token: str | None = None) -> None:
        """The templates of one id have been given another."""
        event = {"event": "renamed", "id": normalized_id(old), "new_id": normalized_id(new)}
        self._write([event], token, is_change=True)

    def named(self, id: str, token: str | None = None) -> None:
        """Someone's eyes have matched this id. Call it before the match is told, so that none goes unrecorded."""
        self._write([{"event": "named", "id": normalized_id(id)}], token, is_change=False)

    def _write(self, events: Iterable[dict[str, str]], token: str | None, is_change: bool) -> None:
        """The record of a change is synced as the change was. A match does not wait for the disk."""
        if self._path is None:
            return
        time = timestamp()
        lines = (json.dumps({"time": time, **event, "token": token, **self._origin}) + "\n" for event in events)
        with _appending(self._path) as file:
            for batch in iter(lambda: "".join(islice(lines, LINES_PER_WRITE)), ""):
                file.write(batch.encode())
                file.flush()
            if is_change and self._path.is_file():  # a pipe cannot be synced
                platforms.sync(file.fileno())


@contextmanager
def _appending(path: Path) -> Iterator[BinaryIO]:
    try:
        with open(path, "ab", opener=platforms.private_descriptor) as file:
            yield file
    except OSError as error:
        raise FastIrisError(f"the audit log {path} cannot be written: {error.strerror}") from error
