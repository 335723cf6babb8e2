"""Change a gallery. Each change is whole or absent after a crash, and the next writer clears what was left.

Add: commit which slots will be written, write and sync them, then commit them as live.
Remove: commit the slots as dead and dirty and their codes as erased, zero and sync them, then commit them as clean.
Migrate: write and sync the files of the new format, commit that they count, then delete the old ones.
"""

import os
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import TypeAlias

import numpy as np

from fastiris import platforms
from fastiris.checks import Array
from fastiris.codes.registry import describe
from fastiris.codes.template import Template
from fastiris.errors import GalleryError
from fastiris.store import change_log, erasures, folder, migration, rows, witness
from fastiris.store.damage import damaged
from fastiris.store.fence import Fence
from fastiris.store.formats.export import Description
from fastiris.store.lineage import new_mark
from fastiris.store.reader import Store
from fastiris.store.rows import NO_SLOTS, Rows
from fastiris.store.segments import BATCH_ROWS, Segments, slots_in
from fastiris.store.snapshot import Snapshot
from fastiris.store.transaction import UNTIMED, State, Transaction
from fastiris.threads import parallel_map, spans

# Writes more in the commit of a change. It gets the state after the change and the slots added, and gives the state.
Amendment: TypeAlias = Callable[[Transaction, State, Array], State]

WRITE_ROWS = 1024  # about 4 MB, which stays in cache between taking the checksums and writing
BRIEF_COMMIT_ROWS = 1024  # listing so many takes a few milliseconds, for which readers can wait


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """Rows that come from elsewhere in place of others, and what their source knows."""

    count: int
    batches: Iterable[Rows]
    removed: Array  # rising slots; the loss of a row is an erasure only if its code is among the `erased`
    erased: set[bytes]  # the digests that count as erased afterwards
    revived: set[bytes]  # and those that count as taken in again
    model: bytes  # empty if it stays


class Writer:
    """The holder of the writer's lock; get one from `writing`. `snapshot` is the gallery after its last change."""

    snapshot: Snapshot
    segments: Segments

    def __init__(self, store: Store) -> None:
        self._store = store
        self._open_files = ExitStack()
        self.fence = Fence(store)

    def close(self) -> None:
        self._open_files.close()
        self.fence.close()

    def add(self, ids: Sequence[str], templates: Sequence[Template]) -> None:
        """Add templates of the gallery's scheme. If one had been erased, that is undone."""
        names = rows.encoded_ids(ids)
        slots = self._reserve(len(names))
        self._write(slots, lambda span: rows.from_templates(names[span], templates[span]))
        self._commit(slots, log=self._undoings(template.record for template in templates))

    def add_rows(
        self, count: int, batches: Iterable[Rows], inherited: Collection[bytes] = (), copied_from: str = ""
    ) -> None:
        """`add` of `count` rows from elsewhere.

        The `inherited` digests count as erased, unless their codes come. `copied_from` is the office of the source with
        which a gallery begins.
        """
        slots = self._reserve(count)
        still_erased = set(inherited)
        logs = []
        for batch in self._written(slots, batches):
            logs.append(self._undoings(batch["codes"]))
            if still_erased:
                still_erased.difference_update(erasures.digests_of(batch["codes"]))
        logs.append(erasures.new_records(sorted(still_erased), self._next_generation, is_erased=True))

        def note_source(_db: Transaction, after: State, _added: Array) -> State:
            return replace(after, copied_from=copied_from or after.copied_from)

        self._commit(slots, log=np.concatenate(logs), amend=note_source)

    def exchange(self, exchange: Exchange, amend: Amendment) -> None:
        """Add rows, remove others and take another model in one change."""
        has_new_model = exchange.model and zlib.crc32(exchange.model) != self.snapshot.state.model_crc
        slots = self._reserve(exchange.count) if exchange.count or has_new_model else NO_SLOTS
        erased_that_came = set()
        for batch in self._written(slots, exchange.batches):
            erased_that_came.update(self._undoings(batch["codes"])["digest"].tolist())

        def amend_with_model(db: Transaction, after: State, added: Array) -> State:
            return self._write_model(db, amend(db, after, added), exchange.model)

        log = self._records_of(exchange, erased_that_came)
        self._commit(slots, exchange.removed, log, amend_with_model if has_new_model else amend)
        with suppress(OSError):  # the change stands, and the next one makes the spare
            self.keep_spare()

    def remove(self, slots: Array) -> None:
        """Erase the rows at distinct rising slots. An erasure never waits for a migration, or for its room."""
        if not len(slots):
            return
        log = erasures.new_records(self._digests_at(slots), self._next_generation, is_erased=True, slots=slots)
        self._commit(removed=slots, log=log)

    def rename(self, slots: Array, new_id: str, *, kept: Array) -> None:
        """Give another id to the rows at `kept`, and wipe all of those at `slots`, among which they are."""
        name = rows.id_bytes(new_id)
        if not len(kept):
            self._commit(removed=slots)
            return
        renamed = rows.concatenated([batch.rows for batch in self.snapshot.batches(kept)])
        renamed["id"] = rows.id_column([name] * len(kept))
        new_slots = self._reserve(len(kept))
        self._write(new_slots, partial(rows.taken, renamed))
        self._commit(new_slots, removed=slots)

    def replace_model(self, model: bytes) -> None:
        self.prepare()
        with self.fence.transaction() as db:
            self.fence.save(db, self._write_model(db, replace(self.fence.state, is_in_step=False), model))
        self._refresh()
        self.keep_spare()

    def _write_model(self, db: Transaction, state: State, model: bytes) -> State:
        """Returns the state with that model."""
        self.drop_spare()
        db.write_model(model)
        return replace(state, model_crc=zlib.crc32(model))

    def begin(self, description: Description) -> None:
        """Start the catalogue, or start it again if no add has ever been committed."""
        state = State(uuid=os.urandom(16).hex(), scheme=describe(description.scheme), model_crc=0)
        with self.fence.transaction() as db:
            if not self.fence.is_begun:
                db.create()
            self.fence.save(db, self._write_model(db, state, description.model))
        self._refresh()

    def prepare(self) -> None:
        """Make the gallery ready for new rows: in the newest format, and with its spare description."""
        path = self._store.folder
        if path and not self.segments.layout.is_newest:
            migration.migrate(self.fence, self.snapshot)
            self._refresh()
            self.keep_spare()
            for name in self._leftovers():
                with suppress(PermissionError):  # on Windows a search has it open, and the next change erases it
                    (path / name).unlink()
            platforms.sync_folder(path)
        self.keep_spare()

    def drop_spare(self) -> None:
        path = self._store.folder
        if path and (path / folder.SPARE).exists():
            folder.discard(path, {folder.SPARE})

    def keep_spare(self) -> None:
        path = self._store.folder
        if path and self.segments.layout.is_newest and not (path / folder.SPARE).exists():
            folder.write_spare(path, Description(self.snapshot.scheme, self._store.model_bytes()))

    def clean_up(self) -> None:
        """Finish the last change, or wipe what an unfinished one has left behind."""
        self._refresh()
        state = self.snapshot.state
        path = self._store.folder
        with self._store.catalogue.transaction() as db:
            self.fence.require(db.state())
            dirty = db.dirty(self.snapshot.dead)
        if path and witness.is_catalogue_outdated(path, state, self.segments.layout, dirty, thorough=False):
            self.fence.require(self._store.state())
            raise witness.outdated(self._store)
        must_copy_erasures = path and witness.lacks_erasures(path, state)
        if state.is_settled and not (len(dirty) or must_copy_erasures or self._leftovers()):
            return
        with self.fence.transaction() as db:
            leftovers = self._leftovers()
            if path and (leftovers or state.reserved > state.high):  # a killed writer's deletions may be unsynced
                folder.discard(path, leftovers)
            try:
                if path and must_copy_erasures:
                    witness.copy_erasures(path, db, state)
            finally:  # a disk that has no room for the copy must not keep an erased row
                self._wipe(dirty)
            db.forget_dirty_slots()
            if state.has_untimed_arrivals:
                db.time_arrivals(rows.now())
            self.fence.save(db, state.settled())
        self._refresh()

    def finish_change(self) -> None:
        """What follows a commit. The change stands whatever happens here, and the next writer catches up."""
        with suppress(OSError, GalleryError):
            self._tell_witness()
            if self.fence.state.is_settled:
                self._refresh()
            else:
                self.clean_up()

    def _tell_witness(self) -> None:
        if self._store.folder:
            with suppress(OSError):  # a witness may lag
                witness.note_change(self._store.folder, self.fence.state)

    def _refresh(self) -> None:
        self._open_files.close()
        self.snapshot = self._store.snapshot(begun=True)
        self.fence.require(self.snapshot.state)
        self.segments = self.snapshot.segments
        if self._store.folder:
            self.segments = Segments(self._store.folder, self.segments.layout, "write")
            self._open_files.callback(self.segments.close)

    def _leftovers(self) -> set[str]:
        path = self._store.folder
        if path is None:
            return set()
        names = folder.leftovers(path, self.segments.layout, self.snapshot.end)
        if not self.snapshot.state.has_history and (path / witness.FILE_NAME).exists():
            names.add(witness.FILE_NAME)
        return names

    def _wipe(self, dirty: Array) -> None:
        state = self.snapshot.state
        self.segments.close(state.high)
        self.segments.wipe_tail(state.high, state.reserved)
        for piece in self.segments.runs(dirty):
            self.segments.wipe(piece)
        self.segments.sync()

    @property
    def _next_generation(self) -> int:
        return self.snapshot.generation + 1

    def _undoings(self, codes: Iterable[Array]) -> Array:
        """The records that undo the erasures of any of these codes."""
        if not self.snapshot.has_erasures:
            return erasures.NO_RECORDS
        erased = self.snapshot.erased_among(erasures.digests_of(codes))
        return erasures.new_records(sorted(erased), self._next_generation, is_erased=False)

    def _digests_at(self, slots: Array) -> list[bytes]:
        """The rows are not verified, since damaged ones must go too."""
        digests = []
        for span in spans(len(slots), BATCH_ROWS):
            digests += erasures.digests_of(self.segments.load("codes", slots[span]))
        return digests

    def _records_of(self, exchange: Exchange, erased_that_came: set[bytes]) -> Array:
        """The records that make the log of erasures say what an exchange does."""
        generation = self._next_generation
        digests = self._digests_at(exchange.removed if exchange.erased else NO_SLOTS)
        is_erasure = np.array([digest in exchange.erased for digest in digests], np.bool_)
        wiped = list(compress(digests, is_erasure))
        wiped_slots = exchange.removed[np.flatnonzero(is_erasure)]
        states = self.snapshot.erasure_states(exchange.erased | exchange.revived)
        erased_elsewhere = {digest for digest in exchange.erased.difference(wiped) if not states.get(digest)}
        revived = {digest for digest in exchange.revived if states.get(digest, True)}
        revived |= erased_that_came - exchange.erased
        return np.concatenate(
            [
                erasures.new_records(wiped, generation, is_erased=True, slots=wiped_slots),
                erasures.new_records(sorted(erased_elsewhere), generation, is_erased=True),
                erasures.new_records(sorted(revived), generation, is_erased=False),
            ]
        )

    def _written(self, slots: Array, batches: Iterable[Rows]) -> Iterator[Rows]:
        """Fill reserved slots, and give each batch once it has been written."""
        done = 0
        for batch in batches:
            size = len(batch["id"])
            self._write(slots[done : done + size], partial(rows.taken, batch))
            done += size
            yield batch
        assert done == len(slots), "every reserved slot is filled"

    def _reserve(self, count: int) -> Array:
        """Commit which slots a change will write, and return them. Freed slots are used first."""
        self.prepare()
        end = self.snapshot.end
        reused = self.snapshot.dead[:count]
        new_end = end + count - len(reused)
        slots = np.concatenate([reused, np.arange(end, new_end)])
        with self.fence.transaction() as db:
            if self.segments.generations(slots[slots < self.segments.layout.capacity(end)]).any():
                raise damaged(self._store, "it has rows that its catalogue does not know")
            db.add_to("dirty", reused)
            self.fence.save(db, replace(self.fence.state, reserved=new_end))
        return slots

    def _write(self, slots: Array, rows_at: Callable[[slice], Rows]) -> None:
        """Fill rising reserved slots. `rows_at` gives the rows for a span of them."""
        segments = self.segments
        generation = np.array(self._next_generation)

        def completed(piece: slice) -> tuple[slice, Rows]:
            first = int(slots.searchsorted(piece.start))
            span = slice(first, first + piece.stop - piece.start)
            return piece, segments.layout.completed(rows_at(span), slots[span], generation)

        # In memory the lock cannot fail, and a transaction would hold up the searches, which share the pool.
        with self.fence.transaction() if self._store.folder else nullcontext():
            segments.make(self.snapshot.end, int(slots[-1]) + 1)
            for piece, whole in parallel_map(completed, list(segments.runs(slots, WRITE_ROWS))):
                segments.write(piece, whole)

    def _commit(
        self,
        added: Array = NO_SLOTS,
        removed: Array = NO_SLOTS,
        log: Array = erasures.NO_RECORDS,
        amend: Amendment | None = None,
    ) -> None:
        """In one change, make the written rows live, remove others, and append to the log of erasures.

        A reader that does not see the new rows must have looked before their time of arrival. So a brief commit keeps
        readers waiting while it takes the time, and a long one leaves the time open until it has been committed.
        """
        before = self.fence.state
        is_brief = len(added) + len(removed) <= BRIEF_COMMIT_ROWS
        after = replace(
            before,
            generation=self._next_generation,
            count=before.count + len(added) - len(removed),
            high=before.reserved,
            free_sum=before.free_sum - int(added[added < before.high].sum()) + int(removed.sum()),
            erasure_count=before.erasure_count + len(log),
            has_untimed_arrivals=not is_brief,
            mark=new_mark(),
            is_in_step=False,
        )

        def list_change(db: Transaction, arrived_at: int) -> None:
            for piece in self.segments.runs(added):
                db.write_entries(self.segments.entries(slots_in(piece)))
            db.take_dirty_slots()
            db.free(removed)
            db.write_erasures(log, start=before.erasure_count)
            if len(added):
                db.write_arrivals([(after.generation, arrived_at)])
            change_log.append(db, before, added, removed)
            self.fence.save(db, amend(db, after, added) if amend else after)

        if is_brief:
            self.segments.sync()
            with self.fence.transaction("exclusive") as db:
                list_change(db, rows.now())
        else:
            with self.fence.transaction() as db, _meanwhile(self.segments.sync):
                list_change(db, UNTIMED)
        if len(removed):
            self._tell_witness()
            self.clean_up()
        else:
            self.finish_change()


@contextmanager
def _meanwhile(work: Callable[[], None]) -> Iterator[None]:
    """Do some work on another thread during a block, which ends once both are done."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and only a long change needs it

    with ThreadPoolExecutor(1, "fastiris") as thread:
        done = thread.submit(work)
        yield
        done.result()


@contextmanager
def failing_clearly(store: Store) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GalleryError(f"{store} cannot be changed: {error.strerror or error}") from error


@contextmanager
def writing(store: Store, new: Description | None = None, *, wait: bool = True) -> Iterator[Writer]:
    """Hold the writer's lock over a clean gallery. With `new`, one that does not exist is begun."""
    with failing_clearly(store):
        if new is None:
            store.snapshot(begun=True)  # which says so if there is no gallery
        elif store.folder and store.state() is None:
            folder.make(store.folder)
        with store.locked(wait=wait), closing(Writer(store)) as writer:
            if writer.fence.is_begun:
                writer.clean_up()
            if not (writer.fence.is_begun and writer.snapshot.generation):
                if new is None:
                    raise store.absent()
                writer.begin(new)
            try:
                yield writer
            except BaseException:
                with suppress(OSError, GalleryError):  # or else the next writer does it
                    writer.clean_up()
                raise


def finish_interrupted_change(store: Store) -> None:
    """Wipe what a killed writer has left, unless another is at work, which does so itself."""
    with store.catalogue.transaction() as db:
        state = db.state()
        if state is None or (state.is_settled and not len(db.listed("dirty"))):
            return
    with suppress(folder.BusyError), writing(store, wait=False):
        pass  # a writer begins by finishing what the last one left
