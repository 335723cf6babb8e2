"""CSV manifests, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from fastiris.errors import InputError, naming

SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
SEPARATORS = ",;\t|"
COLUMNS = ("path", "id", "subject", "category", "side")
SIDE_WORDS = {  # with the abbreviations of eye clinics
    **dict.fromkeys(("left", "l", "lt", "le", "os"), "left"),
    **dict.fromkeys(("right", "r", "rt", "re", "od"), "right"),
    **dict.fromkeys(("", "both", "ou", "unknown", "na", "none", "null", "nan"), ""),
}
MAX_MANIFEST_BYTES = 2**30
HEADER_WITHIN_LINES = 100


def side_named(word: str) -> str | None:
    """What "L", "Right eye" or "O.S." says: "left", "right", "" for neither, or None if it is no such word."""
    return SIDE_WORDS.get(re.sub(r"[\W_]|eyes?|iris", "", word.lower()))


def _rows(text: str, separator: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    for row in reader:
        yield reader.line_num, [cell.strip() for cell in row]


def _header(text: str) -> tuple[str, int, list[str]]:
    """The separator, the offset of the header line in the text, and the header's names."""
    offset = 0
    for _, line in zip(range(HEADER_WITHIN_LINES), io.StringIO(text[: 2**20], newline=""), strict=False):
        for separator in SEPARATORS:
            names = [cell.lower() for _, row in _rows(line, separator, strict=False) for cell in row]
            if "path" in names:
                return separator, offset, names
        offset += len(line)
    raise InputError("there is no header with a column named 'path'; expected the columns path and id")


def _records(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    separator, offset, names = _header(text)
    above = len(text[:offset].splitlines())
    for name in COLUMNS:
        if names.count(name) > 1:
            raise InputError(f"the header has two columns named {name!r}")
    for line, row in _rows(text[offset:], separator):
        if not any(row) or [cell.lower() for cell in row] == names:
            continue
        if any(row[len(names) :]):
            raise InputError(
                f"line {above + line} has more cells than the header; quote a cell that holds {separator!r}"
            )
        cells = dict(zip(names, row + [""] * len(names), strict=False))
        cells |= {name: cells[name].replace("\N{NO-BREAK SPACE}", " ") for name in ("id", "subject") if name in cells}
        if not cells["path"]:
            raise InputError(f"line {above + line} has no path")
        if (side := side_named(cells.get("side", ""))) is None:
            raise InputError(f"line {above + line} has the side {cells['side']!r}; expected left, right or nothing")
        cells["side"] = side
        yield above + line, {name: cells[name] for name in COLUMNS if name in cells}


def read_manifest(path: Path) -> list[tuple[int, dict[str, str]]]:
    """The line number and the known cells of each row. Every cell is text, so an id such as 007 stays as it is."""
    with naming(path):
        if path.stat().st_size > MAX_MANIFEST_BYTES:
            raise InputError("it is larger than 1 GiB; split it")
        try:
            return list(_records(path.read_bytes().decode("utf-8-sig")))
        except UnicodeDecodeError as error:
            raise InputError(f"the text is not UTF-8 (byte {error.start}); save it as 'CSV UTF-8'") from error
        except csv.Error as error:
            raise InputError(f"it is not valid CSV ({error}); check its quotes, and save it as 'CSV UTF-8'") from error
