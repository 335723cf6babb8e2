"""The ids of a gallery, a page at a time."""

import re

from starlette.datastructures import QueryParams

from fastiris.errors import InputError
from fastiris.gallery import Gallery
from fastiris.service import limits
from fastiris.service.answers import Page, PageEntry
from fastiris.store import Entry

DEFAULT_PAGE_SIZE = 100
CURSORS = range(-(2**63), 2**63)  # they travel as text, since a number in JavaScript has only 53 bits
PARAMETERS = [
    {
        "name": "after",
        "in": "query",
        "description": "`next` of the page before.",
        "schema": {"type": "string"},
    },
    {
        "name": "limit",
        "in": "query",
        "description": "The most ids to give.",
        "schema": {"type": "integer", "minimum": 1, "maximum": limits.MAX_PAGE_SIZE, "default": DEFAULT_PAGE_SIZE},
    },
]


def _number(query: QueryParams, name: str, allowed: range, expected: str) -> int | None:
    """None stands for a parameter that is missing or empty."""
    text = query.get(name)
    if not text:
        return None
    if not re.fullmatch("-?[0-9]{1,19}", text) or int(text) not in allowed:
        raise InputError(f"{name} is {text[:40]!r}; expected {expected}")
    return int(text)


def _listed(entry: Entry) -> PageEntry:
    return PageEntry(
        id=entry.id,
        templates=entry.templates,
        sides=sorted({side for side in entry.sides if side}),
        enrolled_at=min(filter(None, entry.enrolled_at), default=None),
    )


def page(gallery: Gallery, query: QueryParams) -> Page:
    """The page that a query asks for. A misspelt `after` is refused, or its client would read the first for ever."""
    for name in query:
        if name not in ("after", "limit"):
            raise InputError(f"the parameter {name[:40]!r} is unknown; this request takes after and limit")
    after = _number(query, "after", CURSORS, "the value of next in the page before")
    limit = _number(query, "limit", range(1, limits.MAX_PAGE_SIZE + 1), f"1 to {limits.MAX_PAGE_SIZE}")
    entries, cursor = gallery.page(after, limit or DEFAULT_PAGE_SIZE)
    return Page(entries=[_listed(entry) for entry in entries], next=None if cursor is None else str(cursor))
