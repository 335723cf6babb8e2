"""Between files and the chunks of bytes in which an export is made."""

from collections.abc import Iterable
from typing import IO, cast


def read_up_to(file: IO[bytes], size: int) -> bytes:
    """`size` bytes, or fewer at the end of the file. A pipe may give fewer at a time."""
    parts = []
    while size and (part := file.read(size)):
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def write_chunks(file: IO[bytes], chunks: Iterable[memoryview]) -> None:
    for data in chunks:
        while data:
            written = file.write(data)  # an unbuffered pipe takes only some of it
            data = data[len(data) if written is None else written :]


class _ChunkReader:
    def __init__(self, chunks: Iterable[bytes | memoryview], rest: IO[bytes] | None) -> None:
        self._chunks = filter(None, chunks)
        self._rest = rest
        self._unread = memoryview(b"")

    def read(self, size: int) -> bytes:
        if not self._unread:
            self._unread = memoryview(next(self._chunks, b""))
        if not self._unread and self._rest is not None:
            return self._rest.read(size)
        data = self._unread[:size]
        self._unread = self._unread[size:]
        return bytes(data)


def reader_of(chunks: Iterable[bytes | memoryview], then: IO[bytes] | None = None) -> IO[bytes]:
    """A file that can only be read. It gives the chunks, and `then` what is left of another file."""
    return cast(IO[bytes], _ChunkReader(chunks, then))


class _Tee:
    def __init__(self, source: IO[bytes], copy: IO[bytes]) -> None:
        self._source = source
        self._copy = copy

    def read(self, size: int) -> bytes:
        data = self._source.read(size)
        if data:
            self._copy.write(data)
        return data


def tee(source: IO[bytes], copy: IO[bytes]) -> IO[bytes]:
    """A file that can only be read, and that writes all that is read from it into another."""
    return cast(IO[bytes], _Tee(source, copy))
