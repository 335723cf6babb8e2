"""The errors that fastiris raises. Catch `FastIrisError` to catch them all."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

E = TypeVar("E", bound=Exception)

HINTS = {
    "not_an_eye": "Look into the camera.",
    "too_small": "Move closer.",
    "out_of_frame": "Centre the eye in the picture.",
    "occluded": "Open the eye wider.",
    "turned": "Hold the camera upright.",
    "too_dark": "Add more light.",
    "blurred": "Hold still, at the distance where the camera is in focus.",
    "no_pupil": "Open the eye wider, in more light.",
    "no_limbus": "Look straight into the camera.",
    "no_texture": "Hold still, in even light.",
    "paper": "Show the camera your own eye, not a picture of it.",
    "printed_lens": "Take out coloured or patterned contact lenses.",
    "several_eyes": "Show the camera one eye.",
    "low_quality": "Open the eye wider, and hold still.",
}


class FastIrisError(Exception):
    """The base of every error that fastiris raises on purpose."""


class InputError(FastIrisError, ValueError):
    """A file, an array or an argument cannot be used as given."""


class NoIrisError(FastIrisError):
    """An image was read, but shows no usable iris. `reason` is a short fixed name for the cause.

    Examples
    --------
    >>> NoIrisError("the iris is 40 pixels across", "too_small").hint
    'Move closer.'
    """

    def __init__(self, message: str, reason: str = "no_iris") -> None:
        super().__init__(message)
        self.reason = reason

    @property
    def hint(self) -> str:
        """What the person at the camera should do, in words that a kiosk can show."""
        return HINTS.get(self.reason, "Try again.")


class IncompatibleError(FastIrisError, ValueError):
    """Two things do not go together: templates of different schemes, or a file of a newer format."""


class GalleryError(FastIrisError):
    """A gallery is missing, busy, damaged or cannot be written."""


class ConflictError(FastIrisError):
    """A change would give one eye two ids, or one id two people. `ids` names the ids in the way."""

    def __init__(self, message: str, ids: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.ids = ids


def without_traceback(error: E) -> E:
    """A copy that keeps no stack frame, and so no image, alive. `copy.copy` keeps them once Dask has been imported."""
    bare = type(error).__new__(type(error), *error.args)
    vars(bare).update(vars(error))
    return bare


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the file's name in front of whatever is wrong with it."""
    try:
        yield
    except IncompatibleError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{os.fspath(path)}: {cause}") from error


@contextmanager
def damage_as(cause: str) -> Iterator[None]:
    """Around another library's decoder, whose exceptions are of any kind. A lack of memory is no damage."""
    try:
        yield
    except (FastIrisError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{cause} ({str(error)[:80]})") from error


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise FastIrisError(
            f"this needs {module}: install fastiris with its extra, as pip install '.[{extra}]'"
        ) from error
