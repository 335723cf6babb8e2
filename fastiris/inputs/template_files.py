"""The names of template files. A folder of them gives the ids that the images had."""

import re
from urllib.parse import unquote

SUFFIX = ".template"
MAX_FILE_BYTES = 2**24

# What some file system forbids or alters, and the names that `list_inputs` passes over.
_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f<>:"/\\|?*%\ud800-\udfff]|^[.@$_-]|[. ]\Z|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|\Z)).', re.IGNORECASE
)


def _escaped(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode(errors="surrogateescape"))


def safe_name(text: str) -> str:
    """Any text as the name of a file or folder on any system, in percent-encoding."""
    return _UNSAFE.sub(_escaped, text)


def id_of(name: str) -> str:
    """The inverse of `Folders.of`."""
    return unquote(name, errors="surrogateescape")


class Folders:
    """Gives each id a relative path of its own, even where a file system ignores letter case."""

    def __init__(self) -> None:
        self._spellings: dict[str, str] = {}

    def of(self, id: str) -> str:
        path = ""
        parts = id.split("/")
        if "" in parts:  # no folder can have an empty name
            parts = [id]
        for part in parts:
            wanted = f"{path}/{safe_name(part)}"
            if self._spellings.setdefault(wanted.casefold(), wanted) == wanted:
                path = wanted
            else:  # another id has it in other letter case, so every character is escaped
                path += "/" + re.sub(".", _escaped, part, flags=re.DOTALL)
        return path[1:]
