"""What the commands print: results on standard output, and progress and messages on standard error."""

import json
import math
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar

import click

T = TypeVar("T")

FAILED = 2
BAR_DELAY_S = 0.7
CLEAR_LINE = "\r\x1b[K"
SPELLED_BLANK = r"\x20"


def _moment(value: datetime) -> str:
    return value.astimezone().isoformat(timespec="seconds")


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_plain, value)) or "-"
    if isinstance(value, datetime):
        return _moment(value)
    if isinstance(value, float):
        return f"{value:.4f}"
    return "-" if value is None else str(value)


def _escaped(character: str) -> str:
    return character if character.isprintable() else ascii(character)[1:-1]


def text(value: Any) -> str:
    """A value for people. What cannot be seen in an id or a file name is spelled out, as a list of ids may give it.

    So control characters are never sent to the terminal, and a blank at either end is not lost among the columns.
    """
    plain = _plain(value)
    if not plain.isprintable():
        plain = "".join(map(_escaped, plain))
    if plain.startswith(" "):
        plain = SPELLED_BLANK + plain[1:]
    if plain.endswith(" "):
        plain = plain[:-1] + SPELLED_BLANK
    return plain


def say(line: str) -> None:
    """Print a line at once, in whatever the terminal's encoding can show of it."""
    encoding = sys.stdout.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def warn(message: str) -> None:
    """Print a message on standard error, in place of any progress bar."""
    start = CLEAR_LINE if sys.stderr.isatty() else ""
    click.echo(f"{start}fastiris: {text(message)}", err=True)


def named(path: str, error: Exception | str) -> str:
    """A message that starts with its file's name, once."""
    message = str(error)
    if not path or message.startswith(f"{path}:"):
        return message
    return f"{path}: {message}"


as_json_line = json.JSONEncoder(default=_moment).encode


def say_json(value: Any) -> None:
    say(as_json_line(value))


def aligned(cells: Iterable[Any], widths: Sequence[int]) -> str:
    return "  ".join(text(cell).ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip()


def say_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    columns = [list(map(text, column)) for column in zip(header, *rows, strict=True)]
    widths = [max(map(len, column)) for column in columns]
    say("\n".join(aligned(row, widths) for row in zip(*columns, strict=True)))


def say_facts(facts: dict[str, Any], as_json: bool) -> None:
    """One object, or a line for each of its values."""
    if as_json:
        return say_json(facts)
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        say(aligned([name.replace("_", " "), value], [width, 0]))


class Progress:
    """A bar that shows only on a terminal, and only once the work has proved long: tqdm is slow to import.

    A `total` of 0 is one that is not known; with None there is no bar.
    """

    def __init__(self, total: int | None, unit: str = "image") -> None:
        self._total = total
        self._unit = unit
        self._done = 0
        may_show = total is not None and sys.stderr.isatty()
        self._due = time.monotonic() + BAR_DELAY_S if may_show else math.inf
        self._bar: Any = None

    def update(self, more: int = 1) -> None:
        self._done += more
        if self._bar is not None:
            self._bar.update(more)
        elif time.monotonic() > self._due:
            from tqdm import tqdm

            scaled = self._unit != "image"
            self._bar = tqdm(total=self._total, initial=self._done, unit=self._unit, leave=False, unit_scale=scaled)

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.clear()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class Report:
    """The results of a batch, printed as they come. On leaving it, the command fails if any of them did."""

    def __init__(self, as_json: bool, widths: dict[str, int], total: int | None) -> None:
        self.failures = 0
        self._as_json = as_json
        self._widths = {name: max(width, len(name)) for name, width in widths.items()}
        self._needs_header = not as_json
        self._bar = Progress(total)

    def __enter__(self) -> "Report":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._bar.close()
        if self.failures and kind is None:
            raise click.exceptions.Exit(FAILED)

    def fail(self, path: str, error: Exception | str) -> None:
        self.failures += 1
        warn(named(path, error))

    def count(self, path: str, error: Exception | str | None = None) -> None:
        """Note one more image as done, or as failed."""
        if error is not None:
            self.fail(path, error)
        self._bar.update()

    def advancing(self, images: Iterable[T]) -> Iterator[T]:
        """Note each image as done when it comes, whatever becomes of it later."""
        for image in images:
            self._bar.update()
            yield image

    def show(self, row: dict[str, Any]) -> None:
        if sys.stdout.isatty():
            self._bar.clear()
        if self._as_json:
            return say_json(row)
        widths = list(self._widths.values())
        if self._needs_header:
            self._needs_header = False
            say(aligned(self._widths, widths))
        say(aligned((row.get(name) for name in self._widths), widths))


def require_folder(path: str) -> None:
    """Find out before long work, not after it, that its result cannot be written."""
    if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise click.UsageError(f"{text(path)} cannot be written: name a file in a folder that exists")
