"""Open a file that is given by its path, as its bytes, or as a binary file object."""

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias, TypeGuard

from fastiris.errors import InputError, naming

PathLike: TypeAlias = str | os.PathLike[str]
FileLike: TypeAlias = PathLike | bytes | bytearray | memoryview | IO[bytes]

MAX_FILE_BYTES = 2**30
MAX_PATH_CHARACTERS = 1024  # longer text is more likely an image in base64, which no message may quote


def is_file(source: Any) -> TypeGuard[FileLike]:
    """Whether `source` is a file in any of its forms, and not pixels. A memoryview with rows is pixels."""
    if isinstance(source, memoryview):
        return source.ndim == 1
    return isinstance(source, str | os.PathLike | bytes | bytearray) or hasattr(source, "read")


def name_of(source: FileLike) -> str:
    """What a message calls a file: never its contents."""
    if isinstance(source, bytes | bytearray | memoryview):
        return f"the {len(source):,} bytes given"
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else "the file given"


def text_encoding(start: bytes) -> str:
    """That of a text file which begins so: UTF-8, or UTF-16 with a byte order mark, as PowerShell's ``>`` writes."""
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def _open_at_once(path: str, flags: int) -> int:
    """A named pipe that nobody writes to reads as empty; a plain ``open`` would wait for ever."""
    if not Path(path).is_fifo():
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def _rewound(file: Any) -> IO[bytes]:
    if not isinstance(file.read(0), bytes):
        raise InputError("it is open as text; open it with the mode 'rb'")
    if hasattr(file, "seekable") and file.seekable():
        file.seek(0)
        return file
    whole = io.BytesIO()
    for piece in iter(lambda: file.read(2**20) or b"", b""):
        whole.write(piece)
        if whole.tell() > MAX_FILE_BYTES:
            raise InputError("it is larger than 1 GiB")
    return _rewound(whole)


@contextmanager
def opened(source: FileLike) -> Iterator[IO[bytes]]:
    """The file, seekable and at its start. Whatever goes wrong with it is an `InputError` that names it."""
    name = name_of(source)
    if len(name) > MAX_PATH_CHARACTERS and not os.path.exists(name):
        raise InputError(f"a text of {len(name):,} characters names no file; if it is base64, decode it to bytes")
    with naming(name), ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            yield _rewound(stack.enter_context(open(source, "rb", opener=_open_at_once)))
        elif isinstance(source, bytes | bytearray | memoryview):
            yield io.BytesIO(source)
        else:
            yield _rewound(source)


def size_of(file: IO[bytes]) -> int:
    """The bytes in a file from `opened`, whose position stays as it is."""
    position = file.tell()
    file.seek(0, os.SEEK_END)
    size = file.tell()
    file.seek(position)
    return size


def read_all(file: IO[bytes], most_bytes: int = MAX_FILE_BYTES) -> bytes:
    """The whole of a file from `opened`, unless it is too large. Its position stays as it is."""
    size = size_of(file)
    if size > most_bytes:
        raise InputError(f"it is larger than {most_bytes >> 20} MiB")
    position = file.tell()
    file.seek(0)
    content = file.read(size)
    file.seek(position)
    return content
