"""Bring rows in from another gallery or an export, or move them to another id, in one change."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.codes.template import Template
from fastiris.errors import InputError, naming
from fastiris.inputs.files import PathLike, name_of
from fastiris.kernels.checksum import checksums
from fastiris.store import rows, stream
from fastiris.store.copying import Progress
from fastiris.store.rows import Rows
from fastiris.store.snapshot import Snapshot
from fastiris.store.stream import Description
from fastiris.store.writer import NO_SLOTS, Writer

Guard: TypeAlias = Callable[[str, list[Template], list[Template]], Any]  # an id, what it holds, and what comes


@dataclass(frozen=True)
class Transfer:
    """The result of a merge or an import: how many templates were added, and how many were there already."""

    added: int
    skipped: int


def _named(name: str, batches: Iterator[Rows]) -> Iterator[Rows]:
    with naming(name):
        yield from batches


@contextmanager
def reading_export(source: PathLike | IO[bytes]) -> Iterator[tuple[Description, Iterator[Rows]]]:
    """`stream.read` of a file in either form, with its name in every error."""
    with ExitStack() as stack:
        with naming(name := name_of(source)):
            file = stack.enter_context(open(source, "rb")) if isinstance(source, str | os.PathLike) else source
            description, batches = stream.read(file)
        yield description, _named(name, batches)


def _prefixed(prefix: str, ids: list[bytes]) -> list[bytes]:
    try:
        return [rows.id_bytes(prefix + name.decode()) for name in ids]
    except UnicodeDecodeError:
        raise InputError("an id that is to come in is not valid UTF-8") from None


def _held(snapshot: Snapshot, ids: list[bytes]) -> tuple[dict[bytes, int], set[tuple[bytes, int]]]:
    """The first slot of each of the ids that the gallery has, and the checksums of their codes."""
    first_slots, codes = dict[bytes, int](), set[tuple[bytes, int]]()
    for batch in snapshot.batches(snapshot.slots_that_may_hold(ids) if snapshot.count else NO_SLOTS, ("id", "codes")):
        names = rows.ids_in(batch.rows)
        codes.update(zip(names, checksums(batch.rows["codes"]).tolist(), strict=True))
        for name, slot in zip(names, batch.slots.tolist(), strict=True):
            first_slots.setdefault(name, slot)
    return first_slots, codes


def _guard_joined(writer: Writer, joined: Array, guard: Guard) -> None:
    """`joined` has a row for each staged template of an id that was there: the id's first slot, and its own slot."""
    snapshot, joined = writer.snapshot, joined[np.lexsort(joined.T[::-1])]
    first_slots, starts = np.unique(joined[:, 0], return_index=True)
    for first_slot, start, stop in zip(first_slots.tolist(), starts, [*starts[1:], len(joined)], strict=False):
        name = snapshot.resolve([first_slot])[first_slot]
        guard(name, snapshot.templates(snapshot.slots_of(name)), writer.staged_templates(joined[start:stop, 1]))


def bring_in(writer: Writer, batches: Iterable[Rows], prefix: str, guard: Guard, progress: Progress) -> Transfer:
    """Add all the rows or none, without those whose id holds the same code already.

    `guard` is called for each id that both sides have, unless a code that they share shows it to be one person.
    """
    writer.prepare()
    snapshot, added, skipped = writer.snapshot, 0, 0
    shares_a_code, joined = np.zeros(snapshot.end, np.bool_), [np.empty((0, 2), np.int64)]  # by an id's first slot
    for batch in batches:
        ids = _prefixed(prefix, rows.ids_in(batch))
        first_slots, codes = _held(snapshot, ids)
        owners = np.array([first_slots.get(name, -1) for name in ids], np.int64)
        keys = zip(ids, checksums(batch["codes"]).tolist(), strict=True)
        is_new = np.array([key not in codes for key in keys], np.bool_)
        shares_a_code[owners[~is_new]] = True
        if is_new.any():
            named = rows.arriving(batch, ids)
            slots = writer.stage(named if is_new.all() else rows.taken(named, is_new))
            joined.append(np.column_stack([owners[is_new], slots])[owners[is_new] >= 0])
        added, skipped = added + int(is_new.sum()), skipped + int((~is_new).sum())
        if progress:
            progress(len(ids))
    pairs = np.concatenate(joined)
    _guard_joined(writer, pairs[~shares_a_code[pairs[:, 0]]], guard)
    if added or not snapshot.generation:
        writer.commit()
    return Transfer(added, skipped)


def rename(writer: Writer, slots: Array, new: str) -> None:
    """Give the rows at rising slots another id, and erase the old one."""
    name = rows.id_bytes(new)
    writer.prepare()
    for batch in writer.snapshot.batches(slots):
        writer.stage({**batch.rows, "id": rows.id_column([name] * len(batch.slots))})
    writer.commit(slots)
