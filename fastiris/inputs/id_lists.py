"""Lists of ids, and of pairs of ids. Every line counts as it is written, or the whole list is refused."""

import re
from collections.abc import Container, Iterator

from fastiris.errors import InputError
from fastiris.ids import normalized_id
from fastiris.inputs.files import FileLike
from fastiris.inputs.spellings import KnownIds, unescaped
from fastiris.inputs.tables import (
    HEADER_WITHIN_LINES,
    SEPARATORS,
    Columns,
    Header,
    cells_of,
    find_header,
    lines_of,
    places_of,
    plain_heading,
    rows_below,
    tidied,
)

ID_COLUMNS = {"id": ("id",)}
PAIR_COLUMNS = {"id": ("id", "id1", "id_a"), "other_id": ("other_id", "other", "id2", "id_b")}
COLUMN_BREAK = re.compile(f"[{SEPARATORS}]|  ")  # with that of a table which a command printed
ONE_QUOTED_CELL = re.compile(rf'\s*"((?:[^"]|"")*)"[{SEPARATORS}\s]*')


def _is_empty(line: str) -> bool:
    return not re.sub(f'[{SEPARATORS}"]', "", line).strip()


def _readings(line: str) -> list[str]:
    """A line of a plain list as it stands, as a spreadsheet would save one cell, and as a command would print it."""
    text = line.rstrip("\r\n")
    quoted = ONE_QUOTED_CELL.fullmatch(text)
    cell = quoted[1].replace('""', '"') if quoted else text.rstrip(SEPARATORS)
    return [cell, text, unescaped(cell)]


def _unknown_id(text: str, line: int, known: KnownIds) -> str:
    """Text that names no known id, unless it hides one among several cells."""
    cells = COLUMN_BREAK.split(text)
    if len(cells) > 1 and known.resembling(cells):
        raise InputError(
            f"line {line} has more cells than expected; write one id a line, "
            "or a table with one kind of separator and the header 'id' above the ids"
        )
    return normalized_id(text)


def _id_on_line(line: str, number: int, known: KnownIds) -> str | None:
    """The id on a line of a plain list, unless the line is empty or a heading."""
    readings = _readings(line)
    name = known.meant_by(readings, number)
    if name is not None:
        return name
    if _is_empty(line) or plain_heading(readings[0]) == "id":
        return None
    if line.startswith('"') and line.count('"') % 2:
        raise InputError(f"line {number} opens a quote that it does not close; put the header 'id' above the list")
    return _unknown_id(readings[0], number, known)


def _plain_list(lines: list[str], known: KnownIds) -> list[str]:
    names = (_id_on_line(line, number, known) for number, line in enumerate(lines, 1))
    return [name for name in names if name is not None]


def _id_in_cell(cell: str, line: int, header: Header, known: KnownIds) -> str:
    """Under a header with blanks around its cells, a cell's own blanks may or may not belong to the id."""
    readings = [cell.strip(), cell] if header.is_padded else [cell]
    if not known.among(readings):
        readings.append(unescaped(cell))
    return known.meant_by(readings, line) or _unknown_id(readings[0], line, known)


def _table(lines: list[str], header: Header, columns: Columns, known: KnownIds) -> Iterator[list[str]]:
    """The ids of each row, in the order of `columns`."""
    places = places_of(header, columns)
    pads_quotes = header.is_padded and any(f'{header.separator} "' in line for line in lines)
    for line, cells in rows_below(header, lines[header.line :], skip_blanks=pads_quotes):
        if not any(map(str.strip, cells)) and not known.among(cells):
            continue
        for column, at in places.items():
            if not tidied(cells[at]) and not known.among([cells[at]]):
                raise InputError(f"line {line} has no {column}")
        yield [_id_in_cell(cells[at], line, header, known) for at in places.values()]


def _check_title(lines: list[str], header: Header, columns: Columns, known: KnownIds) -> None:
    """Refuse to take a known id above the header for part of a title."""
    places = places_of(header, columns).values()
    for number, line in enumerate(lines[: max(header.line - 1, 0)], 1):
        readings = _readings(line)
        cells = cells_of(line, header.separator)
        if len(cells) == len(header.headings):
            readings += [cells[at] for at in places]
        found = known.resembling(readings)
        if found:
            raise InputError(
                f"line {header.line} looks like a header, but line {number} has the id {found[0]!r}; "
                "start the file with the header, and put every id below it"
            )


def _check_headings(line: str, header: Header, listed: list[str], known: KnownIds) -> None:
    """Refuse to take a known id for a heading, unless it is listed below as well."""
    for name in known.resembling([*_readings(line), *cells_of(line, header.separator)]):
        if name not in listed:
            raise InputError(
                f"line {header.line} may be a header, or may list the id {name!r}; "
                "to list that id, put it below a header 'id'; otherwise leave the header out"
            )


def _is_header(lines: list[str], header: Header, known: KnownIds) -> bool:
    """Whether a line that says only "id" is a header. It may as well be one of the ids, or join two lists."""
    above = [line for line in lines[: header.line - 1] if not line.lower().startswith("sep=")]  # a hint for Excel
    if all(map(_is_empty, above)):
        return True
    if any(known.resembling(_readings(line)) for line in lines[: header.line]):
        return False
    if _is_empty(above[-1]):  # it sets a title apart
        return True
    if known.may_be_gone:  # unknown ids are reported, so a title among them does no harm
        return False
    raise InputError(
        f"line {header.line} looks like a header, and what is above it is not in the gallery; "
        "if that is a title, delete it or put an empty line below it"
    )


def read_ids(source: FileLike, known: Container[str] = (), *, may_be_gone: bool = False) -> list[str]:
    """The ids in a list with one a line, or in a table's column ``id``.

    Parameters
    ----------
    source : path, bytes or binary file
    known : Gallery or other container of ids
        It settles what the text alone cannot: whether blanks, quotes and commas belong to an id, and whether a line
        ``id`` is a header. An id that is written exactly always means itself. Unknown ids are returned too.
    may_be_gone : bool
        Whether the list may name ids that were erased already. A line that only looks like a known id is then refused.

    Examples
    --------
    >>> read_ids(b"ada \\nbo \\n", known={"ada", "ada ", "bo"})
    ['ada ', 'bo']
    """
    ids = KnownIds(known, may_be_gone)
    with lines_of(source) as text:
        lines = list(text)
        header = find_header(lines[:HEADER_WITHIN_LINES], [ID_COLUMNS["id"]])
        if header is None or (header.has_one_column and not _is_header(lines, header, ids)):
            return _plain_list(lines, ids)
        _check_title(lines, header, ID_COLUMNS, ids)
        listed = [name for (name,) in _table(lines, header, ID_COLUMNS, ids)]
        _check_headings(lines[header.line - 1], header, listed, ids)
        return [name for name in listed if plain_heading(name) != "id" or name in known]  # joined lists repeat it


def _separator_of_pairs(lines: list[str]) -> str:
    """The one that cuts the most lines apart. The comma loses a tie, since names hold commas most often."""

    def lines_cut(separator: str) -> int:
        return sum(all(cells_of(line, separator)[:2]) and separator in line for line in lines)

    return max(reversed(SEPARATORS), key=lines_cut)


def read_pairs(source: FileLike, known: Container[str] = ()) -> list[tuple[str, str]]:
    """The pairs in a list with two ids a line, or in a table's columns ``id`` and ``other_id``.

    `known` is as for `read_ids`.
    """
    ids = KnownIds(known)
    with lines_of(source) as text:
        lines = list(text)
        head = lines[:HEADER_WITHIN_LINES]
        header = find_header(head, list(PAIR_COLUMNS.values()))
        if header is None:
            header = Header(_separator_of_pairs(head), line=0, headings=["id", "otherid"])
        _check_title(lines, header, PAIR_COLUMNS, ids)
        return [(one, other) for one, other in _table(lines, header, PAIR_COLUMNS, ids)]
