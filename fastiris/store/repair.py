"""Mend a gallery: keep every intact row that was live, wipe the rest, and write a new catalogue."""

import os
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.registry import BIT_SCHEMES, describe, restore
from fastiris.codes.scheme import Scheme
from fastiris.codes.schemes import ma
from fastiris.errors import GalleryError
from fastiris.store import catalogue, checking, folder, rows
from fastiris.store.catalogue import Catalogue, State
from fastiris.store.damage import DamageError
from fastiris.store.layout import FILE_PREFIXES, FIRST_ROWS, FORMAT_VERSION, Layout, layout_of
from fastiris.store.reader import Store
from fastiris.store.salvage import Remains, Verdict, judge
from fastiris.store.segments import BATCH_ROWS, Segments, slots_in
from fastiris.store.stream import Description
from fastiris.store.writer import NO_SLOTS, Writer, failing_clearly, lock_of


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

    def count_in(self, slots: Array, verdict: Verdict) -> None:
        self.dead.append(slots[~verdict.is_kept])
        self.dirty.append(slots[~verdict.is_kept & verdict.is_used])
        self.lost_ids.update(verdict.lost_ids)
        self.kept += int(verdict.is_kept.sum())
        self.lost += int(verdict.is_lost.sum())
        self.end = max(self.end, int(slots[verdict.is_used].max(initial=-1)) + 1)
        self.generation = max(self.generation, int(verdict.generations[verdict.is_kept].max(initial=0)))
        self.has_later_rows |= bool(verdict.came_later.any())


def _mend_piece(segments: Segments, piece: slice, remains: Remains, tally: _Tally) -> Array:
    """Rewrite the seals and derived columns of the rows that are kept, and return their entries."""
    slots, stored = slots_in(piece), segments.load_all(segments.layout.columns, piece)
    verdict = judge(segments, slots, stored, remains)
    whole = segments.layout.completed(stored, slots, verdict.generations)
    differs = np.any([(whole[name] != stored[name]).any(1) for name in whole], axis=0)
    for run in segments.runs(slots[verdict.is_kept & differs]):
        segments.write(run, rows.taken(whole, slice(run.start - piece.start, run.stop - piece.start)))
    tally.count_in(slots, verdict)
    return segments.entries(slots, whole)[verdict.is_kept]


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


def _describes_the_rows(path: Path, state: State, spare: Description | None) -> bool:
    """A catalogue from before the migration, or from a gallery of another scheme, would have every row wiped."""
    if state.format == 1:
        return bool(_file_numbers(path, 1)) or not _file_numbers(path, FORMAT_VERSION)
    has_its_files = bool(_file_numbers(path, FORMAT_VERSION)) or not _file_numbers(path, 1)
    return has_its_files and (spare is None or spare.scheme.is_comparable(restore(state.scheme)))


def _description(
    path: Path, remains: Remains, spare: Description | None, scheme: str | Scheme | None, model: Model, notes: list[str]
) -> tuple[Description, int]:
    """The gallery's scheme, model and format: from its catalogue, from the spare copy, or else from the caller."""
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


def _write_catalogue(new: Catalogue, path: Path, remains: Remains, description: Description, format: int) -> _Tally:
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
    remains, partial = Remains(store.catalogue), path / f"{catalogue.FILE_NAME}.partial"
    spare = None
    with suppress(DamageError):
        spare = folder.read_spare(path)
    if remains.state and not _describes_the_rows(path, remains.state, spare):
        remains = Remains(None)
    description, format = _description(path, remains, spare, scheme, model, notes)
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
