"""Which id a list means, where its text could be read in several ways. The ids that a gallery holds settle it."""

import re
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass

from fastiris.errors import InputError
from fastiris.ids import checked_id
from fastiris.inputs.tables import tidied

# How the commands print a character that a terminal cannot show.
ESCAPE = re.compile(r"\\(?:[tnr]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|U0010[0-9a-f]{4})")
ZERO_WIDTH = re.compile("[\u200b\ufeff]")


def unescaped(text: str) -> str:
    r"""The id that the commands print as `text`.

    >>> unescaped(r"Jo\x20K")
    'Jo K'
    """
    return ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), text)


def _looking_alike(text: str) -> list[str]:
    """What `text` is if its unseen characters came by accident."""
    visible = ZERO_WIDTH.sub("", text).strip()
    unquoted = visible.removeprefix('"').removesuffix('"')
    return [visible, tidied(visible), " ".join(visible.split()), unquoted, unescaped(visible)]


@dataclass(frozen=True)
class KnownIds:
    """The ids that a list is about.

    With `may_be_gone`, the list may name ids that were erased already. An id that only looks like a listed one
    could then be another person's, so it is never taken for it.
    """

    ids: Container[str]
    may_be_gone: bool = False

    def among(self, readings: Iterable[str]) -> list[str]:
        """The different known ids among these readings."""
        names = []
        for reading in readings:
            with suppress(InputError):  # a title may be too long for an id
                names.append(checked_id(reading))
        return [name for name in dict.fromkeys(names) if name in self.ids]

    def resembling(self, readings: Iterable[str]) -> list[str]:
        """The known ids that are, or look like, one of these readings."""
        spellings = []
        for reading in readings:
            spellings += [reading, *_looking_alike(reading)]
        return self.among(spellings)

    def meant_by(self, readings: list[str], line: int) -> str | None:
        """The known id that a line means, if any. `readings` are the equally good ways to take it literally."""
        found = self.among(readings)
        if not found:
            found = self.resembling(readings)
            if found and self.may_be_gone:
                raise InputError(
                    f"line {line} has {readings[0]!r}, which is not in the gallery but looks like {found[0]!r}, "
                    "who may be someone else; write that id exactly, or delete the line"
                )
        if len(found) > 1:
            raise InputError(
                f"line {line} can mean {found[0]!r} or {found[1]!r}, and the gallery has both; "
                "write the list as CSV, with the header 'id', each id in quotes, and no other blanks"
            )
        return found[0] if found else None
