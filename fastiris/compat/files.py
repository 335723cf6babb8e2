"""What the readers of other systems' templates share."""

import re
from pathlib import Path

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.inputs.files import FileLike, PathLike, name_of
from fastiris.inputs.images import read_frame


def read_plane(path: FileLike, shape: tuple[int, int], what: str) -> Array:
    """An image that must have this shape."""
    pixels = read_frame(path).pixels
    if pixels.shape != shape:
        raise InputError(
            f"{name_of(path)} has {pixels.shape[0]} rows and {pixels.shape[1]} columns; {what} has {shape}"
        )
    return pixels


def mask_beside(code_path: PathLike, word: str) -> Path | None:
    """The file next to ``NAME_code.EXT`` that is called ``NAME_WORD.EXT``, if there is one."""
    path = Path(code_path)
    names = (re.sub(r"code(?=\.\w+$)", spelling, path.name, flags=re.IGNORECASE) for spelling in (word, word.upper()))
    return next((path.with_name(name) for name in names if name != path.name and path.with_name(name).exists()), None)
