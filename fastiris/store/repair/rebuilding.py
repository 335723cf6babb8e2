"""Go through the rows of a damaged gallery, and write a new catalogue for those that are kept."""

import os
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.registry import describe
from fastiris.codes.scheme import Scheme
from fastiris.store import catalogue, checking, folder, rows, witness
from fastiris.store.catalogue import Catalogue
from fastiris.store.damage import DamageError
from fastiris.store.formats.export import Description
from fastiris.store.formats.layout import Layout
from fastiris.store.lineage import new_mark
from fastiris.store.reader import Store
from fastiris.store.repair.describing import describes_the_rows, recover_description
from fastiris.store.repair.judging import Verdict, judge
from fastiris.store.repair.salvage import SalvagedCatalogue
from fastiris.store.rows import NO_SLOTS
from fastiris.store.segment import FileSegment
from fastiris.store.segments import BATCH_ROWS, Segments, slots_in
from fastiris.store.transaction import UNTIMED, State, Transaction
from fastiris.store.writer import Writer, failing_clearly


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
    """The verdicts so far."""

    dead: list[Array] = field(default_factory=lambda: [NO_SLOTS])
    dirty: list[Array] = field(default_factory=lambda: [NO_SLOTS])
    lost_ids: set[str] = field(default_factory=set)
    kept_generations: set[int] = field(default_factory=set)
    kept: int = 0
    lost: int = 0
    end: int = 0  # of the slots that are not blank
    newest_generation: int = 0

    def count_in(self, slots: Array, verdict: Verdict) -> None:
        self.dead.append(slots[~verdict.is_kept])
        self.dirty.append(slots[~verdict.is_kept & verdict.is_used])
        self.lost_ids.update(verdict.lost_ids)
        self.kept_generations.update(np.unique(verdict.generations[verdict.is_kept]).tolist())
        self.kept += int(verdict.is_kept.sum())
        self.lost += int(verdict.is_lost.sum())
        self.end = max(self.end, int(slots[verdict.is_used].max(initial=-1)) + 1)
        self.newest_generation = max(self.newest_generation, int(verdict.generations.max()))


def _mend_piece(segments: Segments, piece: slice, old: SalvagedCatalogue, db: Transaction) -> Verdict:
    """Rewrite the checksums and the derived columns of the rows that are kept, and list those rows."""
    slots = slots_in(piece)
    stored = segments.load_all(segments.layout.columns, piece)
    verdict = judge(segments.layout, slots, stored, old)
    whole = segments.layout.completed(stored, slots, verdict.generations)
    differs = np.any([(whole[name] != stored[name]).any(1) for name in whole], axis=0)
    for run in segments.runs(slots[verdict.is_kept & differs]):
        segments.write(run, rows.taken(whole, slice(run.start - piece.start, run.stop - piece.start)))
    db.write_entries(segments.entries(slots, whole)[verdict.is_kept])
    return verdict


def _opens(path: Path, layout: Layout, number: int) -> bool:
    try:
        FileSegment(layout, number, path, "read").close()
    except DamageError:
        return False
    return True


def _count_wiped(old: SalvagedCatalogue, blank_generations: Array, newest_in_file: int) -> int:
    """How many rows of a whole file, which the catalogue lists and which are blank, were wiped on purpose.

    Either the catalogue is an older copy, and they were erased or renamed since, or the file is one, and never had
    them. A file that holds a row of the same or a later generation is no such copy.
    """
    if old.is_surely_current:
        return 0
    if old.is_outdated:
        return len(blank_generations)
    return int((blank_generations <= newest_in_file).sum()) if newest_in_file else 0


def _mend_file(path: Path, layout: Layout, number: int, old: SalvagedCatalogue, db: Transaction, tally: _Tally) -> None:
    was_whole = _opens(path, layout, number)
    start = layout.first_slot(number)
    stop = layout.first_slot(number + 1)
    blank_generations = []
    newest_generation = 0
    with closing(Segments(path, layout, "make")) as segments:
        segments.make(start, stop)
        for piece in segments.pieces(start, stop, BATCH_ROWS):
            slots = slots_in(piece)
            verdict = _mend_piece(segments, piece, old, db)
            tally.count_in(slots, verdict)
            blank_generations.append(old.entries(slots)["generation"][verdict.is_lost & ~verdict.is_used])
            newest_generation = max(newest_generation, int(verdict.generations.max()))
        segments.sync()
    if was_whole:
        tally.lost -= _count_wiped(old, np.concatenate(blank_generations), newest_generation)


def _file_count(path: Path, layout: Layout, old: SalvagedCatalogue) -> int:
    """How many files hold the gallery's rows. Those beyond a catalogue that is not outdated are leftovers."""
    known = layout.files_for(old.state.high) if old.state else 0
    if old.state and not old.is_outdated:
        return known
    return max(known, max(layout.file_numbers(folder.row_files(path)), default=-1) + 1)


def _write_catalogue(
    db: Transaction, old: SalvagedCatalogue, description: Description, layout: Layout, tally: _Tally
) -> State:
    """All but the entries of the rows."""
    high = max(tally.end, old.state.high if old.state else 0)
    dead = np.concatenate(tally.dead)
    dead = dead[dead < high]
    db.add_to("free", dead)
    db.add_to("dirty", np.concatenate(tally.dirty))
    db.write_model(description.model)
    db.write_erasures(old.erasure_log)

    # Rows whose arrival is not known may have been hidden until now, so they arrive with this repair.
    arrivals, known_until = old.known_arrivals()
    db.write_arrivals(arrivals.tolist())
    db.write_arrivals((generation, UNTIMED) for generation in tally.kept_generations if generation > known_until)

    last_generation = max(
        tally.newest_generation,
        old.state.generation if old.state else 0,
        old.witness.generation,
        int(old.erasure_log["generation"].max(initial=0)),
    )
    state = State(
        uuid=old.state.uuid if old.state else old.witness.uuid or os.urandom(16).hex(),
        scheme=describe(description.scheme),
        model_crc=zlib.crc32(description.model),
        generation=last_generation + 1,
        count=tally.kept,
        high=high,
        reserved=high,
        free_sum=int(dead.sum()),
        row_format=layout.format,
        erasure_count=len(old.erasure_log),
        has_untimed_arrivals=True,
        mark=new_mark(),
        may_have_lost_rows=True,
    )
    if old.state:
        state = replace(
            state,
            office=old.state.office,
            revision_base=old.state.revision_base,
            copied_from=old.state.copied_from,
            origin=old.state.origin,
        )
    return db.write_state(state)


def _replace_catalogue(
    store: Store, path: Path, old: SalvagedCatalogue, description: Description, layout: Layout
) -> _Tally:
    """The new catalogue is written beside the old one, so that an interrupted repair can be run again."""
    partial = path / f"{catalogue.FILE_NAME}.partial"
    folder.discard(path, {partial.name, f"{partial.name}-journal"})
    os.close(folder.open_own(partial, os.O_WRONLY))
    tally = _Tally()
    with closing(Catalogue(partial)) as new, new.transaction("write") as db:
        db.create()
        for number in range(_file_count(path, layout, old)):
            _mend_file(path, layout, number, old, db, tally)
        state = _write_catalogue(db, old, description, layout, tally)
    store.close()
    unused = folder.leftovers(path, layout, state.high) - {partial.name}
    folder.discard(path, unused | {f"{catalogue.FILE_NAME}-journal"})
    os.replace(partial, path / catalogue.FILE_NAME)
    platforms.sync_folder(path)
    with store.catalogue.transaction() as db:
        witness.copy_erasures(path, db, state)
    return tally


def _rebuild(store: Store, path: Path, scheme: str | Scheme | None, model: Model, notes: list[str]) -> _Tally:
    store.close()
    spare = None
    with suppress(DamageError):
        spare = folder.read_spare(path)
    old = SalvagedCatalogue(path, store.catalogue)
    if not describes_the_rows(path, old, spare):
        old = SalvagedCatalogue(path, None)
    description, layout = recover_description(path, old, spare, scheme=scheme, model=model, notes=notes)
    tally = _replace_catalogue(store, path, old, description, layout)
    if not old.knows_the_dead:
        notes.append(
            "the catalogue was made from the rows alone, so rows that have gone without a trace are not counted"
        )
    if old.state and len(old.erasure_log) < old.state.erasure_count:
        notes.append("some erasures are forgotten, so a merge or an import can bring those people back")
    return tally


def repair_gallery(store: Store, scheme: str | Scheme | None, model: Model) -> Repair:
    """`scheme` and `model` serve only if the gallery has lost its own."""
    with suppress(DamageError):
        store.snapshot(begun=True)  # which says so if there is no gallery
    with failing_clearly(store), store.locked():
        notes = []
        tally = _Tally()
        try:
            checking.require_whole(store)
        except DamageError as error:
            if store.folder is None:
                raise
            notes.append(error.finding)
            tally = _rebuild(store, store.folder, scheme, model, notes)
        with closing(Writer(store)) as writer:
            writer.clean_up()
            if not writer.snapshot.generation:
                raise store.absent()
            if notes:
                writer.drop_spare()
            writer.keep_spare()
            return Repair(
                kept=writer.snapshot.count, lost=tally.lost, lost_ids=tuple(sorted(tally.lost_ids)), mended=tuple(notes)
            )
