"""The files that people keep: manifests of images, lists of ids, and pairs of ids."""

import re
from collections.abc import Iterator

from fastiris.errors import InputError
from fastiris.ids import normalized_id
from fastiris.inputs.files import FileLike, name_of
from fastiris.inputs.tables import read_rows

SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
COLUMNS = {name: (name,) for name in ("path", "id", "subject", "category", "side")}
PAIR_COLUMNS = {"id": ("id", "id1", "id_a"), "other_id": ("other_id", "other", "id2", "id_b")}
SIDE_WORDS = {  # with the abbreviations of eye clinics
    **dict.fromkeys(("left", "l", "lt", "le", "os"), "left"),
    **dict.fromkeys(("right", "r", "rt", "re", "od"), "right"),
    **dict.fromkeys(("", "both", "ou", "unknown", "na", "none", "null", "nan"), ""),
}


def side_named(word: str) -> str | None:
    """What "L", "Right eye" or "O.S." says: "left", "right", "" for neither, or None if it is no such word."""
    return SIDE_WORDS.get(re.sub(r"[\W_]|eyes?|iris", "", word.lower()))


def _as_typed(name: str) -> str:
    """One spelling for names that look alike."""
    return normalized_id(name.replace("\N{NO-BREAK SPACE}", " "))


def read_manifest(source: FileLike) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the known cells of each row. The side is "left", "right" or empty."""
    for line, cells in read_rows(source, COLUMNS, ["path"]):
        if (side := side_named(cells.get("side", ""))) is None:
            raise InputError(
                f"{name_of(source)}: line {line} has the side {cells['side']!r}; expected left, right or nothing"
            )
        names = {column: _as_typed(cells[column]) for column in ("id", "subject") if column in cells}
        yield line, cells | names | {"side": side}


def read_ids(source: FileLike) -> list[str]:
    """A list with one id a line, or a table's column ``id``."""
    return [_as_typed(cells["id"]) for _, cells in read_rows(source, {"id": ["id"]}, ["id"], header_optional=True)]


def read_pairs(source: FileLike) -> list[tuple[str, str]]:
    """A list with two ids a line, or a table's columns ``id`` and ``other_id``."""
    rows = read_rows(source, PAIR_COLUMNS, list(PAIR_COLUMNS), header_optional=True)
    return [(_as_typed(cells["id"]), _as_typed(cells["other_id"])) for _, cells in rows]
