"""An id, in the one form in which it is stored and compared."""

import unicodedata

from fastiris.errors import InputError

MAX_ID_BYTES = 256


def normalized_id(name: str) -> str:
    """An accent gives the same id whether it is typed or comes from a macOS file name. Nothing else is changed."""
    return unicodedata.normalize("NFC", name)


def checked_id(name: str) -> str:
    """`normalized_id`, for an id that a gallery must be able to hold."""
    if not isinstance(name, str):
        raise InputError(f"an id must be a string, not {type(name).__name__}")
    normalized = normalized_id(name)
    try:
        size = len(normalized.encode())
    except UnicodeEncodeError:
        raise InputError(f"the id {name!r} is not valid Unicode; rename the file or folder") from None
    if not 0 < size <= MAX_ID_BYTES or "\0" in normalized:
        raise InputError(f"the id {name[:40]!r} has {size} bytes; expected 1 to {MAX_ID_BYTES}, and no NUL")
    return normalized
