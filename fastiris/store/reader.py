"""Read a gallery: a snapshot of what is committed, and rows that are checked before they count."""

import threading
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from fastiris.checks import Array
from fastiris.codes.registry import restore
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template, derived_descriptors
from fastiris.errors import GalleryError, InputError
from fastiris.store import rows
from fastiris.store.catalogue import Catalogue, State, slots_in
from fastiris.store.segments import MOST_ROWS, Segments
from fastiris.threads import spans

RESOLVED_ROWS = 256  # at a time, so that a writer never waits long for the catalogue


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The gallery at one moment. The live slots are those below ``state.high`` that are not in `dead`."""

    store: "Store"
    state: State
    scheme: Scheme
    dead: Array

    @property
    def count(self) -> int:
        """The number of live rows."""
        return self.state.count

    @property
    def end(self) -> int:
        """The end of the slots."""
        return self.state.high

    @property
    def generation(self) -> int:
        """The number of changes so far. Each row has that of the change that added it."""
        return self.state.generation

    def pieces(self, start: int, stop: int, size: int = MOST_ROWS) -> Iterator[slice]:
        """Cut a range of slots into pieces that `read` takes: at the ends of files and at multiples of `size`."""
        return self.store.segments.pieces(start, stop, size)

    def read(self, column: str, slots: slice | Array) -> Array:
        """A column at a piece, dead rows included, or at rising live slots, checked against the rows' seals."""
        if column in ("codes", "short"):
            return self.store.read(self, column, slots)
        if column == "generation":
            return self.store.segments.read("seals", slots).view(np.uint64)[:, 3]
        about = self.store.about(self, slots)
        if column == "descriptor":
            return derived_descriptors(about["histograms"], about["textons"])
        if column in ("side", "enrolled_at"):
            return np.zeros(len(about), np.uint8 if column == "side" else np.int64)
        return about[column]

    def resolve(self, slots: Iterable[int]) -> dict[int, str]:
        """The ids of hits whose rows are whole and agree with the catalogue, without those removed meanwhile."""
        return self.store.resolve(self, slots)

    def slots_of(self, id: str) -> Array:
        """The rising slots of an id; none if it is unknown."""
        return self.store.slots_of(self, rows.id_bytes(id))

    def templates(self, slots: Array) -> list[Template]:
        """The templates at rising live slots, without those removed meanwhile."""
        names = ("codes", "quality", "dimensions", "histograms", "textons", "descriptor")
        columns, live = [self.read(name, slots) for name in names], self.resolve(slots.tolist())
        return [
            Template(self.scheme, code, None, float(quality), tuple(sizes), counts, int(textons), descriptor)
            if textons
            else Template(self.scheme, code)
            for slot, code, quality, sizes, counts, textons, descriptor in zip(slots.tolist(), *columns, strict=True)
            if slot in live
        ]

    def reference(self) -> "SnapshotReference":
        """What another process needs to open this very snapshot. It can be pickled."""
        if self.store.folder is None:
            raise InputError("a cluster cannot reach a gallery in memory; give the gallery a path")
        return SnapshotReference(self.store.folder, self.state, self.dead)

    def dead_in(self, piece: slice) -> Array:
        """The dead rows of a piece, counted from its start."""
        first, last = np.searchsorted(self.dead, (piece.start, piece.stop))
        return self.dead[first:last] - piece.start

    def live_in(self, piece: slice) -> Array:
        """The live slots of a piece."""
        return np.delete(np.arange(piece.start, piece.stop), self.dead_in(piece))


@lru_cache(maxsize=4)
def _shared_store(folder: Path, uuid: str) -> "Store":
    return Store(folder)


@dataclass(frozen=True, eq=False)
class SnapshotReference:
    """A snapshot on its way to another process."""

    folder: Path
    state: State
    dead: Array

    def open(self) -> Snapshot:
        present = _shared_store(self.folder, self.state.uuid).snapshot()
        if present.state.uuid != self.state.uuid or present.generation < self.state.generation:
            raise GalleryError(
                f"a worker sees another or an older gallery at {self.folder}; all must share the same folder"
            )
        return Snapshot(present.store, self.state, present.scheme, self.dead)


class Store:
    """A folder, or memory if there is none. Reading takes no lock of its own and writes nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder, self.catalogue = folder, Catalogue(folder)
        self.memory_lock = threading.Lock()  # the writer's lock of a gallery without a folder
        self._segments: Segments | None = None
        self._latest: Snapshot | None = None
        self._verified: set[tuple[str, int, int]] = set()

    def __str__(self) -> str:
        return f"the gallery {self.folder}" if self.folder else "the gallery"

    @property
    def segments(self) -> Segments:
        assert self._segments is not None, "the layout is known from the first snapshot on"
        return self._segments

    def state(self) -> State | None:
        """What is committed, or None if nothing was ever begun."""
        state = None
        had_rows = self.folder is not None and (self.folder / "rows-00000.npy").exists()
        if self.catalogue.exists():
            with self.catalogue.transaction() as db:
                state = self.catalogue.state(db)
        if state is None and had_rows:
            raise GalleryError(f"{self.catalogue.path} is missing or empty; restore the gallery from a backup")
        return state

    def snapshot(self, begun: bool = False) -> Snapshot:
        """The present state. With `begun`, also that of a gallery whose first add has not been committed."""
        state = self.state()
        if state is None or not (state.generation or begun):
            raise GalleryError(f"{self} does not exist: nothing has been enrolled in it")
        with self.catalogue.transaction() as db:
            latest = self._latest
            if latest is None or latest.state != state:
                state = self.catalogue.state(db) or state
                dead = np.fromiter(slots_in(db, "free"), np.int64)
                if len(dead) != state.high - state.count or int(dead.sum()) != state.free_sum:
                    raise self.catalogue.damaged()
                previous, latest = latest, Snapshot(self, state, restore(state.scheme), dead)
                if previous is None or previous.state.uuid != state.uuid:
                    self._segments, self._verified = Segments(self.folder, rows.column_widths(latest.scheme)), set()
                try:
                    self.segments.reach(state.high)
                except OSError as error:
                    raise GalleryError(f"{self} cannot be read: {error}") from error
                self._latest = latest
        self.segments.check_files(state.high)
        return latest

    def model_bytes(self) -> bytes:
        with self.catalogue.transaction() as db:
            state, (data,) = self.catalogue.state(db), db.execute("SELECT data FROM model").fetchone() or (None,)
        if state is None or not isinstance(data, bytes) or zlib.crc32(data) != state.model_crc:
            raise self.catalogue.damaged()
        return data

    def entries(self, snapshot: Snapshot, slots: list[int]) -> dict[int, tuple[int, int]]:
        """The id hash and checksum of those of the distinct slots that have been live from the snapshot until now."""
        query = "SELECT id_hash, checksum FROM rows WHERE slot = ? AND generation <= ?"
        with self.catalogue.transaction() as db:
            live = {slot: entry for slot in slots for entry in db.execute(query, (slot, snapshot.state.generation))}
            if len(live) < len(slots):
                now = self.catalogue.state(db)
                if now is None or now.generation == snapshot.state.generation:  # one is gone, yet nothing has changed
                    raise self.catalogue.damaged()
        return live

    def blame(self, snapshot: Snapshot, suspects: list[int]) -> None:
        """Report the first of these rows as damaged, unless a writer has removed them all meanwhile."""
        if suspects and (live := self.entries(snapshot, suspects)):
            raise self.damaged_row(min(live))

    def damaged_row(self, slot: int) -> GalleryError:
        name = self.segments.read("about", slice(slot, slot + 1)).view(rows.ABOUT)["id"].item()
        return GalleryError(
            f"{self} is damaged in row {slot}, whose id reads {name.decode(errors='replace')!r}; remove that id and "
            "enrol it again, or restore the gallery from a backup"
        )

    def broken(self, column: str, slots: slice | Array, data: Array) -> Array:
        """The slots at which `data`, read from this column, does not fit its seal."""
        numbers = np.arange(slots.start, slots.stop) if isinstance(slots, slice) else slots
        seals = self.segments.read("seals", slots).view(np.uint64)
        return numbers[rows.seal(data, numbers, seals[:, 3]) != seals[:, rows.SEALED.index(column)]]

    def read(self, snapshot: Snapshot, column: str, slots: slice | Array, again: bool = False) -> Array:
        """A piece or chosen live rows, checked against their seals; a piece only the first time, or if asked `again`.

        A row may be removed or reused while it is read. That is no damage, and `resolve` discards it as a hit.
        """
        data = self.segments.read(column, slots)
        key = (column, slots.start, slots.stop) if isinstance(slots, slice) else None
        if again or key not in self._verified:
            if len(suspects := self.broken(column, slots, data)):
                self.blame(snapshot, np.setdiff1d(suspects, snapshot.dead, True).tolist())
            if key and (key[2] % 256 == 0):  # a piece that is still growing would leave a key at every size
                self._verified.add(key)
        return data

    def about(self, snapshot: Snapshot, slots: slice | Array) -> Array:
        """The `about` column, as one `rows.ABOUT` record a row."""
        return self.read(snapshot, "about", slots).view(rows.ABOUT)[:, 0]

    def resolve(self, snapshot: Snapshot, hits: Iterable[int]) -> dict[int, str]:
        """The ids of hits whose rows are whole and agree with the catalogue, without those removed meanwhile."""
        ordered, names = sorted(set(hits)), {}
        for span in spans(len(ordered), RESOLVED_ROWS):
            slots = np.array(ordered[span])
            where = slots if len(slots) > 1 else slice(slots.item(), slots.item() + 1)  # a slice is quicker
            codes, about, seals = (self.segments.read(name, where).copy() for name in ("codes", "about", "seals"))
            broken = {*self.broken("codes", where, codes), *self.broken("about", where, about)}
            live = self.entries(snapshot, ordered[span])  # after the reads: nothing touched those that are still live
            ids = about.view(rows.ABOUT)["id"][:, 0].tolist()
            checksums = rows.catalogue_checksums(seals.view(np.uint64))
            for slot, name, checksum in zip(ordered[span], ids, checksums, strict=True):
                if slot in live:
                    if slot in broken or live[slot] != (rows.id_hash(name), checksum):
                        raise self.damaged_row(slot)
                    names[slot] = name.decode()
        return names

    def slots_of(self, snapshot: Snapshot, encoded: bytes) -> Array:
        """The slots of an id, with those whose id has its hash but cannot be read."""
        with self.catalogue.transaction() as db:
            query = "SELECT slot FROM rows WHERE id_hash = ? AND generation <= ? ORDER BY slot"
            found = db.execute(query, (rows.id_hash(encoded), snapshot.state.generation)).fetchall()
        slots = np.array(found, np.int64).reshape(-1)
        if not found:
            return slots
        about = self.segments.read("about", slots)
        own = about.view(rows.ABOUT)["id"][:, 0] == encoded
        return slots if own.all() else np.union1d(slots[own], self.broken("about", slots, about))
