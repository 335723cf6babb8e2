"""Manifests: tables of images with their ids and other labels."""

import re
from collections.abc import Iterator

from fastiris.errors import InputError
from fastiris.ids import normalized_id
from fastiris.inputs.files import FileLike, name_of
from fastiris.inputs.tables import read_rows, tidied

SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
COLUMNS = {name: (name,) for name in ("path", "id", "subject", "category", "side")}
SIDE_WORDS = {  # with the abbreviations of eye clinics
    **dict.fromkeys(("left", "l", "lt", "le", "os"), "left"),
    **dict.fromkeys(("right", "r", "rt", "re", "od"), "right"),
    **dict.fromkeys(("", "both", "ou", "unknown", "na", "none", "null", "nan"), ""),
}


def side_named(word: str) -> str | None:
    """What "L", "Right eye" or "O.S." says: "left", "right", "" for neither, or None if it is no such word."""
    return SIDE_WORDS.get(re.sub(r"[\W_]|eyes?|iris", "", word.lower()))


def read_manifest(source: FileLike) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the known cells of each row. The side is "left", "right" or empty."""
    for line, cells in read_rows(source, COLUMNS, ["path"]):
        side = side_named(cells.get("side", ""))
        if side is None:
            raise InputError(
                f"{name_of(source)}: line {line} has the side {cells['side']!r}; expected left, right or nothing"
            )
        labels = {column: normalized_id(tidied(cells[column])) for column in ("id", "subject") if column in cells}
        yield line, cells | labels | {"side": side}
