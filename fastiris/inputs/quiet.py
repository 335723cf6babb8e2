"""Keeps what Pillow says about a file off standard error. A file is either read, or refused with an `InputError`."""

import ctypes
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache

from PIL import Image

_is_quiet = ContextVar("is_quiet", default=False)

logging.getLogger("PIL").addHandler(logging.NullHandler())  # without any handler, Python prints a logged error


class _MatchesWhileQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _is_quiet.get() or super().__subclasscheck__(category)


class _WarningWhileQuiet(Warning, metaclass=_MatchesWhileQuiet):
    """As a filter's category, this stands for every warning of a thread that is inside `without_warnings`."""


@contextmanager
def without_warnings() -> Iterator[None]:
    """Ignore this thread's warnings, and no others. `warnings.catch_warnings` is not safe among threads."""
    if not warnings.filters or warnings.filters[0][2] is not _WarningWhileQuiet:
        warnings.simplefilter("ignore", _WarningWhileQuiet)
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


@cache
def silence_libtiff() -> None:
    """Pillow stops libtiff from printing its warnings, but not its errors, which Pillow raises as well."""
    with suppress(AttributeError, OSError):  # on Windows, libtiff is linked in and its functions are hidden
        ctypes.CDLL(Image.core.__file__).TIFFSetErrorHandler(None)  # type: ignore[attr-defined]
