"""Which messages have begun and ended their change, so that one which comes again is known.

The file is a row of digests. It holds no id, and nothing of anyone's eyes.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeAlias

import filelock

from fastiris import platforms
from fastiris.errors import FastIrisError

Step: TypeAlias = Literal["begun", "ended"]

DIGEST_BYTES = 16
KEPT_DIGESTS = 100_000  # two for each change; a broker delivers again only the few hundred that were in flight


def _digest(step: Step, message: bytes) -> bytes:
    return hashlib.sha256(step.encode() + message).digest()[:DIGEST_BYTES]


class Journal:
    """The journal at a path. Only one process can have it open, so a gallery has only one ABIS."""

    def __init__(self, path: Path) -> None:
        self._file = open(platforms.private_descriptor(path, os.O_RDWR | os.O_CREAT), "r+b")  # noqa: SIM115
        if not filelock.lock_descriptor(self._file.fileno(), blocking=False):
            self._file.close()
            raise FastIrisError(f"another ABIS is using {path}; stop that one first")
        content = self._file.read()
        starts = range(0, len(content) - DIGEST_BYTES + 1, DIGEST_BYTES)  # a crash may have cut the last
        self._in_order = [content[start : start + DIGEST_BYTES] for start in starts]
        self._digests = set(self._in_order)

    def close(self) -> None:
        """Let go of the file and its lock."""
        self._file.close()

    def has(self, step: Step, message: bytes) -> bool:
        """Whether this very message has reached the step."""
        return _digest(step, message) in self._digests

    def note(self, step: Step, messages: Iterable[bytes]) -> None:
        """Put on disk that the messages have reached the step."""
        digests = [_digest(step, message) for message in messages]
        if not digests:
            return
        self._write(digests, place=len(self._in_order))
        self._in_order += digests
        self._digests.update(digests)
        if len(self._in_order) > 2 * KEPT_DIGESTS:
            self._forget_oldest()

    def _write(self, digests: list[bytes], place: int) -> None:
        platforms.write_all_at(self._file.fileno(), memoryview(b"".join(digests)), place * DIGEST_BYTES)
        platforms.sync(self._file.fileno())

    def _forget_oldest(self) -> None:
        """The newest are copied over the oldest before the file is cut, so a crash loses none of them."""
        newest = self._in_order[-KEPT_DIGESTS:]
        self._write(newest, place=0)
        self._file.truncate(len(newest) * DIGEST_BYTES)
        self._in_order = newest
        self._digests = set(newest)
