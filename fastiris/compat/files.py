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
        rows, columns = pixels.shape
        raise InputError(f"{name_of(path)} has {rows} rows and {columns} columns; {what} has {shape}")
    return pixels


def mask_beside(code_path: PathLike, word: str) -> Path | None:
    """The file next to ``NAME_code.EXT`` that is called ``NAME_WORD.EXT``, if there is one."""
    path = Path(code_path)
    for spelling in (word, word.upper()):
        name = re.sub(r"code(?=\.\w+$)", spelling, path.name, flags=re.IGNORECASE)
        if name != path.name and path.with_name(name).exists():
            return path.with_name(name)
    return None
