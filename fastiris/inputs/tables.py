"""CSV tables, as spreadsheets and people save them."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from fastiris.errors import InputError
from fastiris.inputs.files import FileLike, opened

SEPARATORS = ",;\t|"
MAX_TABLE_BYTES = 2**30
HEADER_WITHIN_LINES = 100

Columns = Mapping[str, Sequence[str]]  # each column's name, and the headings that stand for it


class _Header(NamedTuple):
    separator: str
    lines_above_rows: int
    headings: list[str]


def _split(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    for row in reader:
        yield reader.line_num, [cell.strip() for cell in row]


def _plain(heading: str) -> str:
    """The same for "Other ID", "other_id" and "otherid"."""
    return re.sub(r"[\s_-]", "", heading.lower())


def _find_header(head: list[str], columns: Columns, required: Sequence[str], one_of: Sequence[str]) -> _Header | None:
    wanted = [set(map(_plain, columns[name])) for name in required]
    if one_of:
        wanted.append({_plain(spelling) for name in one_of for spelling in columns[name]})
    for number, line in enumerate(head, 1):
        for separator in SEPARATORS:
            headings = [_plain(cell) for _, row in _split([line], separator, strict=False) for cell in row]
            if all(spellings.intersection(headings) for spellings in wanted):
                return _Header(separator, number, headings)
    return None


def _places(header: _Header, columns: Columns) -> dict[str, int]:
    places = {}
    for name, spellings in columns.items():
        found = [at for at, heading in enumerate(header.headings) if heading in map(_plain, spellings)]
        if len(found) > 1:
            raise InputError(f"the header has two columns for {name!r}")
        if found:
            places[name] = found[0]
    return places


def _rows(
    lines: Iterator[str], columns: Columns, required: Sequence[str], one_of: Sequence[str], header_optional: bool
) -> Iterator[tuple[int, dict[str, str]]]:
    head = list(islice(lines, HEADER_WITHIN_LINES))
    if not (header := _find_header(head, columns, required, one_of)):
        if not header_optional:
            names = filter(None, [*map(repr, required), " or ".join(map(repr, one_of))])
            raise InputError(f"there is no header with a column named {' and one named '.join(names)}")
        header = _Header(max(SEPARATORS, key="".join(head).count), 0, [_plain(columns[name][0]) for name in required])
    (separator, above, headings), places = header, _places(header, columns)
    for line, row in _split(chain(head[above:], lines), separator):
        if not any(row) or (_plain(row[0]) == headings[0] and list(map(_plain, row)) == headings):  # joined files
            continue
        if any(row[len(headings) :]):
            expected = "the header" if above else f"a file without the header {separator.join(required)!r} can have"
            raise InputError(
                f"line {above + line} has more cells than {expected}; quote a cell that holds {separator!r}"
            )
        row += [""] * (len(headings) - len(row))
        for name in required:
            if not row[places[name]]:
                raise InputError(f"line {above + line} has no {name}")
        yield above + line, {name: row[at] for name, at in places.items()}


def read_rows(
    source: FileLike,
    columns: Columns,
    required: Sequence[str],
    *,
    one_of: Sequence[str] = (),
    header_optional: bool = False,
) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the known cells of each row. Every cell is text, so an id such as 007 stays as it is.

    The header is the first line that names all `required` columns, and each row must fill those. It must also
    name one of `one_of`, if there are any. With `header_optional`, a file without a header holds just the required
    columns, in their order.
    """
    with opened(source) as file:
        if file.seek(0, os.SEEK_END) > MAX_TABLE_BYTES:
            raise InputError("it is larger than 1 GiB; split it")
        file.seek(0)
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        try:
            yield from _rows(text, columns, required, one_of, header_optional)
        except UnicodeDecodeError:
            raise InputError("the text is not UTF-8; save it as 'CSV UTF-8'") from None
        except csv.Error as error:
            raise InputError(f"it is not valid CSV ({error}); check its quotes, and save it as 'CSV UTF-8'") from error
        finally:
            text.detach()  # the file is the caller's to close
