"""Mend a gallery: keep every intact row that was live, wipe the rest, and write a new catalogue.

A row vouches for itself with its seals, and an erased one is blank, so the rows alone are enough. What is left of the
catalogue adds which slots were free, and a second witness for rows whose seals are damaged.
"""

import os
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.registry import BIT_SCHEMES, describe, restore
from fastiris.codes.scheme import Scheme
from fastiris.codes.schemes import ma
from fastiris.errors import GalleryError
from fastiris.store import catalogue, checking, folder, rows
from fastiris.store.catalogue import Catalogue, State, Transaction
from fastiris.store.damage import DamageError
from fastiris.store.layout import FILE_PREFIXES, FIRST_ROWS, FORMAT_VERSION, Layout, catalogue_checksums, layout_of
from fastiris.store.reader import Store
from fastiris.store.segments import BATCH_ROWS, ENTRY, Segments, slots_in
from fastiris.store.stream import Description
from fastiris.store.writer import NO_SLOTS, Writer, failing_clearly, lock_of

T = TypeVar("T")


@dataclass(frozen=True)
class Repair:
    """The result of `Gallery.repair`.

    Attributes
    ----------
    kept, lost : int
        How many templates the gallery has now, and how many are known to be gone.
    lost_ids : tuple of str
        The ids that have lost a template, where the id itself was intact.
    mended : tuple of str
        What was found and done. It is empty if nothing was damaged.
    """

    kept: int
    lost: int = 0
    lost_ids: tuple[str, ...] = ()
    mended: tuple[str, ...] = ()


class _Remains:
    """What can still be read of a catalogue."""

    def __init__(self, old: Catalogue) -> None:
        self._old = old
        self.state = state = self._read(Transaction.state, None)
        self.model = self._read(lambda db: db.model(state), None) if state else None
        dead = self._read(lambda db: db.dead(state), None) if state else None
        self.knows_the_dead = dead is not None
        self.free = self._read(lambda db: db.listed("free"), NO_SLOTS) if dead is None else dead
        self.dirty = self._read(lambda db: db.listed("dirty"), NO_SLOTS)

    def _read(self, part: Callable[[Transaction], T], otherwise: T) -> T:
        if self._old.exists():
            with suppress(DamageError), self._old.transaction() as db:
                return part(db)
        return otherwise

    def entries(self, slots: Array) -> Array:
        """An entry for each slot of a piece; its generation is 0 where there is none."""
        found, entries = self._read(lambda db: db.entries(slots), np.empty(0, ENTRY)), np.zeros(len(slots), ENTRY)
        found = found[(slots[0] <= found["slot"]) & (found["slot"] <= slots[-1])]
        entries[found["slot"] - slots[0]] = found
        return entries

    def were_dead(self, slots: Array, is_listed: Array) -> Array:
        dead = np.isin(slots, self.free)
        if not self.knows_the_dead:
            dead = (dead | np.isin(slots, self.dirty)) & ~is_listed
        return dead | (slots >= self.state.high) if self.state else dead

    def came_later(self, slots: Array, generations: Array) -> Array:
        """The rows that were added after this catalogue was copied, unlike those of an add that it saw begin."""
        if self.state is None:
            return np.zeros(len(slots), np.bool_)
        begun = np.isin(slots, self.dirty) | ((self.state.high <= slots) & (slots < self.state.reserved))
        return (generations > self.state.generation) & ~(begun & (generations == self.state.generation + 1))


@dataclass
class _Tally:
    dead: list[Array] = field(default_factory=lambda: [NO_SLOTS])
    dirty: list[Array] = field(default_factory=lambda: [NO_SLOTS])
    lost_ids: set[str] = field(default_factory=set)
    kept: int = 0
    lost: int = 0
    end: int = 0
    generation: int = 0
    has_later_rows: bool = False


def _mend_piece(segments: Segments, piece: slice, remains: _Remains, tally: _Tally) -> Array:
    """Rewrite the seals and derived columns of the rows that are kept, and return their entries."""
    layout, slots = segments.layout, slots_in(piece)
    stored, listed = segments.load_all(layout.columns, piece), remains.entries(slots)
    seals, is_listed = segments.seals(stored["seals"]), listed["generation"] > 0
    is_used = np.any([column.any(1) for column in stored.values()], axis=0)

    fits = (
        segments.seals(layout.completed(stored, slots, seals["generation"])["seals"])["checksums"] == seals["checksums"]
    )
    is_sealed = fits[:, [layout.seal_index[name] for name in layout.essential]].all(1)
    as_listed = segments.seals(layout.completed(stored, slots, listed["generation"])["seals"])
    is_vouched_for = is_listed & (catalogue_checksums(as_listed) == listed["checksum"])
    generations = np.where(is_vouched_for, listed["generation"], seals["generation"].view(np.int64))
    # An old copy of a row file can hold someone who was erased, in a slot that has been used again since.
    is_outdated = (generations < listed["generation"]) & (catalogue_checksums(seals) != listed["checksum"])

    was_dead, came_later = remains.were_dead(slots, is_listed), is_sealed & remains.came_later(slots, generations)
    is_kept = (is_sealed | is_vouched_for) & ~is_outdated & (~was_dead | came_later)
    is_lost = ~is_kept & ~was_dead & (is_listed | is_used | remains.knows_the_dead)
    is_named = is_lost & ~is_outdated & is_used & fits[:, layout.seal_index[layout.holder("id")]]
    for i, name in zip(np.flatnonzero(is_lost), layout.ids_in(rows.taken(stored, is_lost)), strict=True):
        if name and (is_named[i] or (is_listed[i] and rows.id_hash(name) == listed["id_hash"][i])):
            tally.lost_ids.add(name.decode(errors="replace"))

    whole = layout.completed(stored, slots, generations)
    differs = np.any([(whole[name] != stored[name]).any(1) for name in whole], axis=0)
    for run in segments.runs(slots[is_kept & differs]):
        segments.write(run, rows.taken(whole, slice(run.start - piece.start, run.stop - piece.start)))

    tally.dead.append(slots[~is_kept])
    tally.dirty.append(slots[~is_kept & is_used])
    tally.kept, tally.lost = tally.kept + int(is_kept.sum()), tally.lost + int(is_lost.sum())
    tally.end = max(tally.end, int(slots[is_kept | is_used].max(initial=-1)) + 1)
    tally.generation = max(tally.generation, int(generations[is_kept].max(initial=0)))
    tally.has_later_rows |= bool(came_later.any())
    return segments.entries(slots, whole)[is_kept]


def _has_rows_of(path: Path, layout: Layout, number: int) -> bool:
    """Whether a file has this layout, and most of its first rows have the seals that the layout would give them."""
    with suppress(DamageError), closing(Segments(path, layout)) as segments:
        slots = layout.first_slot(number) + np.arange(FIRST_ROWS)
        stored = segments.load_all(layout.columns, slots)
        generations = segments.seals(stored["seals"])["generation"]
        fits = (layout.completed(stored, slots, generations)["seals"] == stored["seals"]).all(1)
        return bool(2 * fits.sum() > np.count_nonzero(generations))
    return False


def _file_numbers(path: Path, format: int) -> list[int]:
    numbers = (name.removeprefix(FILE_PREFIXES[format]).removesuffix(".npy") for name in folder.row_files(path))
    return sorted(int(number) for number in numbers if len(number) == 5 and number.isdecimal())


def _description(
    path: Path, remains: _Remains, scheme: str | Scheme | None, model: Model, notes: list[str]
) -> tuple[Description, int]:
    """The gallery's scheme, model and format: from its catalogue, from the spare copy, or else from the caller."""
    spare = None
    with suppress(DamageError):
        spare = folder.read_spare(path)
    state = remains.state
    stored_model = remains.model or (spare and spare.model)
    if not stored_model:
        notes.append(
            "its model was lost, and the one that it was opened with, or else the shipped one, takes its place"
        )
    model_bytes = stored_model or model.to_bytes()
    if state:
        return Description(restore(state.scheme), model_bytes), state.format
    if spare and _file_numbers(path, FORMAT_VERSION):
        return spare, FORMAT_VERSION
    format = 1 if folder.has_format_1_rows(path) else FORMAT_VERSION
    shipped = [*BIT_SCHEMES.values(), ma.scheme_of(model)]
    candidates = [scheme] if isinstance(scheme, Scheme) else [each for each in shipped if scheme in (None, each.name)]
    for candidate in candidates:
        layout = layout_of(candidate, format)
        if any(_has_rows_of(path, layout, number) for number in _file_numbers(path, format)):
            notes.append(
                f"its scheme was lost, and is taken to be {candidate}, with the threshold {candidate.threshold}"
            )
            return Description(candidate, model_bytes), format
    raise GalleryError(
        f"{path} has lost the description of its scheme, and no known scheme fits its rows; open it in Python with "
        "Gallery(path, scheme=...) and repair it there, or restore it from a backup"
    )


def _write_catalogue(new: Catalogue, path: Path, remains: _Remains, description: Description, format: int) -> _Tally:
    state, layout, tally = remains.state, layout_of(description.scheme, format), _Tally()
    known_end = layout.capacity(state.high) if state else 0
    end = max(known_end, layout.first_slot(max(_file_numbers(path, format), default=-1) + 1))
    with closing(Segments(path, layout, "make")) as segments, new.transaction(write=True) as db:
        db.create()
        for piece in segments.pieces(0, end, BATCH_ROWS):
            if state and state.high < known_end <= piece.start and not tally.has_later_rows:
                break  # the files from here on are leftovers
            segments.make(piece.start, piece.stop)
            db.write_entries(_mend_piece(segments, piece, remains, tally))
        segments.sync()
        high, dead = max(tally.end, state.high if state else 0), np.concatenate(tally.dead)
        dead, generation = dead[dead < high], max(tally.generation, state.generation if state else 0) + 1
        db.add_to("free", dead)
        db.add_to("dirty", np.concatenate(tally.dirty))
        db.write_model(description.model)
        uuid, crc = state.uuid if state else os.urandom(16).hex(), zlib.crc32(description.model)
        db.write_state(
            State(uuid, describe(description.scheme), crc, generation, tally.kept, high, high, int(dead.sum()), format)
        )
    return tally


def _rebuild(store: Store, path: Path, scheme: str | Scheme | None, model: Model, notes: list[str]) -> _Tally:
    store.close()
    remains, partial = _Remains(store.catalogue), path / f"{catalogue.FILE_NAME}.partial"
    description, format = _description(path, remains, scheme, model, notes)
    folder.discard(path, {partial.name, f"{partial.name}-journal"})
    os.close(folder.open_own(partial, os.O_WRONLY))
    with closing(Catalogue(partial)) as new:
        tally = _write_catalogue(new, path, remains, description, format)
    store.close()
    folder.discard(path, {f"{catalogue.FILE_NAME}-journal"})
    os.replace(partial, path / catalogue.FILE_NAME)
    platforms.sync_folder(path)
    if not remains.knows_the_dead:
        notes.append(
            "the catalogue was made from the rows alone, so rows that have gone without a trace are not counted"
        )
    return tally


def repair(store: Store, scheme: str | Scheme | None, model: Model) -> Repair:
    """`scheme` and `model` serve only if the gallery has lost its own."""
    with suppress(DamageError):
        store.snapshot()  # which says so if there is no gallery
    with failing_clearly(store), lock_of(store):
        notes, tally = [], _Tally()
        try:
            checking.check(store)
        except DamageError as error:
            if store.folder is None:
                raise
            notes.append(error.finding)
            tally = _rebuild(store, store.folder, scheme, model, notes)
        with closing(Writer(store)) as writer:
            writer.clean_up()
            if notes:
                writer.drop_spare()
            writer.keep_spare()
            return Repair(writer.snapshot.count, tally.lost, tuple(sorted(tally.lost_ids)), tuple(notes))
