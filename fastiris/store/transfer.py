"""Bring rows in from another gallery or an export, or move them to another id, in one change."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.codes.template import Template
from fastiris.errors import ConflictError, InputError, naming
from fastiris.inputs.files import PathLike, name_of
from fastiris.kernels.checksum import checksums
from fastiris.store import rows, stream
from fastiris.store.copying import Progress, Source
from fastiris.store.rows import Rows
from fastiris.store.segments import BATCH_ROWS
from fastiris.store.writer import NO_SLOTS, Writer
from fastiris.threads import spans

Guard: TypeAlias = Callable[[str, list[Template], list[Template]], Any]  # an id, what it holds, and what comes

SLOT_BITS = 38  # with the 24 of an id's hash, they fit one integer


@dataclass(frozen=True)
class Transfer:
    """The result of a merge or an import: how many templates were added, and how many were there already."""

    added: int
    skipped: int


def _named(name: str, batches: Iterator[Rows]) -> Iterator[Rows]:
    with naming(name):
        yield from batches


@contextmanager
def reading_export(source: PathLike | IO[bytes]) -> Iterator[Source]:
    """`stream.read` of a file in either form, with its name in every error."""
    with ExitStack() as stack:
        with naming(name := name_of(source)):
            file = stack.enter_context(open(source, "rb")) if isinstance(source, str | os.PathLike) else source
            description, batches = stream.read(file)
        yield Source(name, description, _named(name, batches))


def _prefixed(prefix: str, ids: list[bytes]) -> list[bytes]:
    try:
        return [rows.id_bytes(prefix + name.decode()) for name in ids]
    except UnicodeDecodeError:
        raise InputError("an id that is to come in is not valid UTF-8") from None


class _Intake:
    """Stages source after source. The catalogue does not list staged rows, so it keeps an index of them."""

    def __init__(self, writer: Writer, prefix: str, guard: Guard, progress: Progress) -> None:
        self._writer, self._prefix, self._guard, self._progress = writer, prefix, guard, progress
        self._staged: list[Array] = []  # for each row: the hash of its id above its slot
        self._earlier = NO_SLOTS  # the same for the sources that are done, sorted

    def _earlier_slots(self, ids: list[bytes]) -> Array:
        hashes = np.unique(np.array(list(map(rows.id_hash, ids)), np.int64))
        starts, stops = (self._earlier.searchsorted(each << SLOT_BITS) for each in (hashes, hashes + 1))
        runs = (self._earlier[start:stop] for start, stop in zip(starts, stops, strict=True) if start < stop)
        return np.sort(np.concatenate([NO_SLOTS, *runs]) % 2**SLOT_BITS)

    def _rows_that_may_hold(self, ids: list[bytes], columns: Sequence[str]) -> Iterator[tuple[Array, Rows]]:
        snapshot = self._writer.snapshot
        for batch in snapshot.batches(snapshot.slots_that_may_hold(ids) if snapshot.count else NO_SLOTS, columns):
            yield batch.slots, batch.rows
        earlier = self._earlier_slots(ids) if len(self._earlier) else NO_SLOTS
        for span in spans(len(earlier), BATCH_ROWS):
            yield earlier[span], self._writer.segments.load_all(columns, earlier[span])

    def _compare_with_held(self, ids: list[bytes], codes: Array) -> tuple[Array, Array]:
        """For each row: the first slot of its id, or −1 if that is new, and whether the id holds its code."""
        first_slots, held = dict[bytes, int](), set[tuple[bytes, int]]()
        for slots, found in self._rows_that_may_hold(ids, ("id", "codes")):
            names = rows.ids_in(found)
            held.update(zip(names, checksums(found["codes"]).tolist(), strict=True))
            for name, slot in zip(names, slots.tolist(), strict=True):
                first_slots.setdefault(name, slot)
        is_held = [key in held for key in zip(ids, checksums(codes).tolist(), strict=True)]
        return np.array([first_slots.get(name, -1) for name in ids], np.int64), np.array(is_held, np.bool_)

    def _guard_joined(self, joined: Array) -> None:
        """`joined` has a row for each staged template of an id that was there: the id's first slot, and its own."""
        scheme, joined = self._writer.snapshot.scheme, joined[np.lexsort(joined.T[::-1])]
        columns = list(rows.column_widths(scheme))
        for _, start, count in zip(*np.unique(joined[:, 0], return_index=True, return_counts=True), strict=True):
            incoming = self._writer.segments.load_all(columns, joined[start : start + count, 1].copy())
            name, held = rows.ids_in(incoming)[0], []
            for _, found in self._rows_that_may_hold([name], columns):
                is_own = np.array([each == name for each in rows.ids_in(found)], np.bool_)
                held += rows.to_templates(scheme, rows.taken(found, is_own))
            self._guard(name.decode(), held, rows.to_templates(scheme, incoming))

    def take(self, batches: Iterable[Rows]) -> Transfer:
        """Stage the rows of one source."""
        self._earlier, self._staged = np.sort(np.concatenate([self._earlier, *self._staged])), []
        shares_a_code = np.zeros(self._writer.fence.state.reserved, np.bool_)  # by an id's first slot
        joined, added, skipped = [np.empty((0, 2), np.int64)], 0, 0
        for batch in batches:
            ids = _prefixed(self._prefix, rows.ids_in(batch))
            owners, is_held = self._compare_with_held(ids, batch["codes"])
            shares_a_code[owners[is_held]] = True
            if not is_held.all():
                new = rows.taken(rows.arriving(batch, ids), ~is_held if is_held.any() else slice(None))
                slots, owners = self._writer.stage(new), owners[~is_held]
                self._staged.append(np.array(list(map(rows.id_hash, rows.ids_in(new))), np.int64) << SLOT_BITS | slots)
                joined.append(np.column_stack([owners, slots])[owners >= 0])
            added, skipped = added + int((~is_held).sum()), skipped + int(is_held.sum())
            if self._progress:
                self._progress(len(ids))
        pairs = np.concatenate(joined)
        self._guard_joined(pairs[~shares_a_code[pairs[:, 0]]])
        return Transfer(added, skipped)


def bring_in(
    writer: Writer, sources: Sequence[Source], prefix: str, guard: Guard, progress: Progress
) -> list[Transfer]:
    """Add the rows of all the sources or of none, without those whose id holds the same code already.

    `guard` is called for each id that a source shares with the gallery or an earlier source, unless a code that they
    have in common shows it to be one person.
    """
    writer.prepare()
    intake, transfers = _Intake(writer, prefix, guard, progress), []
    for source in sources:
        try:
            transfers.append(intake.take(source.batches))
        except ConflictError as error:
            raise ConflictError(f"nothing was added, because of {source.name}: {error}", error.ids) from error
    if any(each.added for each in transfers) or not writer.snapshot.generation:
        writer.commit()
    return transfers


def rename(writer: Writer, slots: Array, new: str) -> None:
    """Give the rows at rising slots another id, and erase the old one."""
    name = rows.id_bytes(new)
    writer.prepare()
    for batch in writer.snapshot.batches(slots):
        writer.stage({**batch.rows, "id": rows.id_column([name] * len(batch.slots))})
    writer.commit(slots)
