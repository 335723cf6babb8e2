"""CSV tables, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

from fastiris.errors import InputError
from fastiris.inputs.files import FileLike, opened, size_of, text_encoding

SEPARATORS = ",;\t|"
MAX_TABLE_BYTES = 2**30
HEADER_WITHIN_LINES = 100
NOT_UTF_8 = "the text is not UTF-8; save it as 'CSV UTF-8'"

Columns: TypeAlias = Mapping[str, Sequence[str]]  # each column's name, and the headings that stand for it


@dataclass(frozen=True)
class Header:
    """How a table is laid out. `line` counts from 1, and is 0 for the header that a table without one implies."""

    separator: str
    line: int
    headings: list[str]
    is_padded: bool = False  # with blanks around its headings

    @property
    def has_one_column(self) -> bool:
        return len(self.headings) - self.headings.count("") == 1


def _without_nul(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if "\0" in line:  # UTF-16 without its byte order mark is valid UTF-8, with a NUL beside every letter
            raise InputError(NOT_UTF_8)
        yield line


@contextmanager
def lines_of(source: FileLike) -> Iterator[Iterator[str]]:
    """The lines of a text file, with their ends. Any `InputError` in the block is given the file's name."""
    with opened(source) as file:
        if size_of(file) > MAX_TABLE_BYTES:
            raise InputError("it is larger than 1 GiB; split it")
        encoding = text_encoding(file.read(2))
        file.seek(0)
        text = io.TextIOWrapper(file, encoding, newline="")
        try:
            yield _without_nul(text)
        except UnicodeDecodeError:
            raise InputError(NOT_UTF_8) from None
        except csv.Error as error:
            raise InputError(f"it is not valid CSV ({error}); check its quotes, and save it as 'CSV UTF-8'") from error
        finally:
            text.detach()  # the file is the caller's to close


def tidied(cell: str) -> str:
    """A cell without what spreadsheets add unseen: blanks around it, and no-break spaces in place of spaces."""
    return cell.strip().replace("\N{NO-BREAK SPACE}", " ")


def plain_heading(heading: str) -> str:
    """The same for "Other ID", "other_id" and "otherid". A file that was appended to another keeps its BOM."""
    return re.sub(r'[\s\ufeff"_-]', "", heading.lower())


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of one line on its own, as they are written, even if its quotes do not pair up."""
    return next(csv.reader([line], delimiter=separator), [])


def find_header(head: list[str], wanted: Sequence[Sequence[str]]) -> Header | None:
    """The first of these lines that has one heading from each group in `wanted`."""
    groups = [set(map(plain_heading, group)) for group in wanted]
    for number, line in enumerate(head, 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            headings = [plain_heading(cell) for cell in cells]
            if all(group.intersection(headings) for group in groups):
                is_padded = f"{separator} " in line or f" {separator}" in line
                return Header(separator, number, headings, is_padded)
    return None


def places_of(header: Header, columns: Columns) -> dict[str, int]:
    """The index of each of these columns that the table has."""
    places = {}
    for name, spellings in columns.items():
        found = [at for at, heading in enumerate(header.headings) if heading in map(plain_heading, spellings)]
        if len(found) > 1:
            raise InputError(f"the header has two columns for {name!r}")
        if found:
            places[name] = found[0]
    return places


def _repeats(header: Header, cells: list[str]) -> bool:
    """Whether a row is the header again, as in files that were joined. One word alone may be a value."""
    if plain_heading(cells[0]) not in header.headings or header.has_one_column:
        return False
    headings = list(map(plain_heading, cells))
    if headings != header.headings and sorted(headings) == sorted(header.headings):
        raise InputError("its header comes again with the columns in another order; give the two tables apart")
    return headings == header.headings


def rows_below(header: Header, lines: Iterable[str], *, skip_blanks: bool) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row after a header. `skip_blanks` drops blanks that start a cell."""
    width = len(header.headings)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=skip_blanks, strict=True)
    for cells in reader:
        line = header.line + reader.line_num
        if not any(cells) or _repeats(header, cells):
            continue
        if any(map(str.strip, cells[width:])):
            allowed = "the header" if header.line else "a file without a header can have"
            raise InputError(f"line {line} has more cells than {allowed}; quote a cell that holds {header.separator!r}")
        yield line, cells + [""] * (width - len(cells))


def read_rows(
    source: FileLike, columns: Columns, required: Sequence[str], *, one_of: Sequence[str] = ()
) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the known cells of each row. Every cell is text, so an id such as 007 stays as it is.

    The header is the first line that names all `required` columns, and each row must fill those. It must also
    name one of `one_of`, if there are any.
    """
    wanted = [columns[name] for name in required]
    if one_of:
        wanted.append([spelling for name in one_of for spelling in columns[name]])
    with lines_of(source) as lines:
        head = list(islice(lines, HEADER_WITHIN_LINES))
        header = find_header(head, wanted)
        if header is None:
            names = filter(None, [*map(repr, required), " or ".join(map(repr, one_of))])
            raise InputError(f"there is no header with a column named {' and one named '.join(names)}")
        places = places_of(header, columns)
        for line, cells in rows_below(header, chain(head[header.line :], lines), skip_blanks=True):
            if not any(map(str.strip, cells)):
                continue
            row = {name: cells[at].strip() for name, at in places.items()}
            for name in required:
                if not row[name]:
                    raise InputError(f"line {line} has no {name}")
            yield line, row
