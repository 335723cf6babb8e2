"""A gallery at one moment: all that a search sees of the store. Rows are checked before they count."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastiris.checks import Array
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.errors import GalleryError, InputError
from fastiris.store import erasures, rows
from fastiris.store.caching import Derived, derived_tiles
from fastiris.store.formats import layout_of
from fastiris.store.formats.layout import MAX_FILE_ROWS, ROW_CHECKSUMS
from fastiris.store.location import Location
from fastiris.store.rows import Rows
from fastiris.store.segments import BATCH_ROWS, Segments, slots_in
from fastiris.store.transaction import State
from fastiris.store.verification import Verifier, rows_within
from fastiris.threads import spans

FACT_NAMES = frozenset(rows.FACTS.names or ())


@dataclass(frozen=True)
class Batch:
    """Whole rows at rising slots."""

    slots: Array
    generations: Array
    rows: Rows


@dataclass(eq=False, kw_only=True)
class Snapshot:
    """The live slots are those below `end` that are not in `dead`.

    A row may be removed, and its slot reused, while it is read. That is no damage, and `resolve` discards it as a hit.
    """

    location: Location
    state: State
    scheme: Scheme
    dead: Array
    segments: Segments
    derived: Derived
    open_elsewhere: "Callable[[], Snapshot] | None"  # can be pickled, and gives another process its latest snapshot

    def __post_init__(self) -> None:
        self._verifier = Verifier(self.location, self.state, self.dead, self.segments)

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

    @property
    def format(self) -> int:
        """The gallery's format, or that of its rows while they await their migration."""
        return self.state.format if self.segments.layout.is_newest else self.state.row_format

    @property
    def has_erasures(self) -> bool:
        return self.state.erasure_count > 0

    def reference(self) -> "SnapshotReference":
        """What another process needs to open this very snapshot. It can be pickled."""
        if self.open_elsewhere is None:
            raise InputError("a cluster cannot reach a gallery in memory; give the gallery a path")
        return SnapshotReference(self.open_elsewhere, self.state, self.dead)

    def pieces(self, start: int, stop: int, size: int = MAX_FILE_ROWS) -> Iterator[slice]:
        """Cut a range of slots into pieces that `read` takes: at the ends of files and at multiples of `size`."""
        return self.segments.pieces(start, stop, size)

    def dead_in(self, piece: slice) -> Array:
        """The dead rows of a piece, counted from its start."""
        return rows_within(self.dead, piece)

    def live_in(self, piece: slice) -> Array:
        """The live slots of a piece."""
        return np.delete(slots_in(piece), self.dead_in(piece))

    def read(self, column: str, slots: slice | Array) -> Array:
        """A column at a piece, dead rows included, or at rising live slots.

        The columns are id, generation, the fields of `rows.FACTS`, descriptor, histograms, codes, short and sieve.
        """
        layout = self.segments.layout
        if column == "generation":
            return self.segments.generations(slots)
        if column in FACT_NAMES:
            values = layout.fact(column, self._verifier.column(layout.holder("facts"), slots), self.location.model)
            return np.maximum(values, self._commit_times(slots)) if column == "arrived_at" else values
        data = layout.adapted(column, self._verifier.column(layout.holder(column), slots), self.location.model)
        if column == "id":
            return data.view(rows.ID)[:, 0]
        return data.view(np.int8) if column == "descriptor" else data

    def codes_for(self, piece: slice, chosen: Array) -> Array:
        """The codes of a piece, where they lie. Only the `chosen` live rows, counted from its start, may be read."""
        return self._verifier.rows_for("codes", piece, chosen)

    def arrivals(self) -> Array:
        """When each change that added rows became visible."""
        key = "arrivals", 0, self.end
        if key not in self.derived:
            with self.location.catalogue.transaction() as db:
                self.derived[key] = db.arrivals(self.state)
        return self.derived[key]

    def _commit_times(self, slots: slice | Array) -> Array:
        """When each row became visible, or 0 if it is older than the catalogue's format."""
        arrivals = self.arrivals()
        generations = self.segments.generations(slots)
        if not len(arrivals):
            return np.zeros_like(generations)
        nearest = arrivals.take(arrivals["generation"].searchsorted(generations), mode="clip")
        return np.where(nearest["generation"] == generations, nearest["time"], 0)

    def tiles(self, column: str, piece: slice) -> Array:
        """A tiled column at a piece that starts with a tile, as (tiles, bytes). The last may have rows to spare."""
        if column in self.segments.layout.checked:
            return self._verifier.tiles(column, piece)
        width = layout_of(self.scheme).checked[column].width
        return derived_tiles(self.derived, column, piece, width=width, end=self.end, read=partial(self.read, column))

    def resolve(self, slots: Iterable[int]) -> dict[int, str]:
        """The ids of hits whose rows are whole and agree with the catalogue, without those removed meanwhile."""
        names: dict[int, str] = {}
        for batch in self.batches(np.array(sorted(set(slots)), np.int64), ("id", "codes"), mapped=True):
            names.update(zip(batch.slots.tolist(), map(bytes.decode, rows.ids_in(batch.rows)), strict=True))
        return names

    def slots_of(self, id: str) -> Array:
        """The rising slots of an id, with those that have its hash and an id that cannot be read."""
        encoded = rows.id_bytes(id)
        slots = self.slots_that_may_hold([encoded])
        if not len(slots):
            return slots
        layout = self.segments.layout
        holder = layout.holder("id")
        stored = self.segments.load_all((holder, ROW_CHECKSUMS), slots, mapped=True)
        is_own = np.array([each == encoded for each in layout.ids_in(stored)])
        if not is_own.all():
            is_own |= layout.broken([holder], slots, stored)
        return slots[is_own]

    def slots_that_may_hold(self, ids: Iterable[bytes]) -> Array:
        """The rising slots of some ids, and of a few others with the same hashes."""
        with self.location.catalogue.transaction() as db:
            slots = db.slots_with(set(map(rows.id_hash, ids)), self.generation)
            if len(slots) and not 0 <= slots[0] <= slots[-1] < self.end:
                raise db.damaged("its index names rows that do not exist")
        return slots

    def templates(self, slots: Array) -> list[Template]:
        """The templates at rising live slots, without those removed meanwhile."""
        templates = []
        for batch in self.batches(slots, mapped=True):
            templates += rows.to_templates(self.scheme, batch.rows)
        return templates

    def templates_of(self, id: str) -> list[Template]:
        """None at all for an id that the gallery does not have."""
        return self.templates(self.slots_of(id))

    def batches(self, slots: Array, columns: Sequence[str] = (), mapped: bool = False) -> Iterator[Batch]:
        """Copies of the rows at rising live slots, without those removed meanwhile.

        They are checked against their checksums and the catalogue. `columns` include "id", and by default a whole
        template. A few scattered rows are quicker `mapped`; a pass over many would fill the memory.
        """
        layout = self.segments.layout
        holders = {name: layout.holder(name) for name in columns or rows.column_widths(self.scheme)}
        model = self.location.model
        for span in spans(len(slots), BATCH_ROWS):
            listed, stored = self._verifier.live_rows(set(holders.values()), slots[span], mapped)
            wanted = {name: layout.adapted(name, stored[holder], model) for name, holder in holders.items()}
            yield Batch(listed["slot"], listed["generation"], wanted)

    def erasure_log(self, start: int = 0) -> Array:
        """Every erasure and every undoing of one, as `erasures.RECORD`, from the number `start` on."""
        with self.location.catalogue.transaction() as db:
            return db.erasure_log(self.state, start)

    def erased_digests(self) -> set[bytes]:
        """The digests of all the codes that were erased, and have not been taken in again."""
        return erasures.still_erased(self.erasure_log())

    def erased_at_last_sync(self) -> set[bytes]:
        """`erased_digests`, without what has been done to a replica behind the back of its source."""
        origin = self.state.followed
        return erasures.still_erased(self.erasure_log()[: origin.erasure_count if origin else None])

    def erasure_states(self, digests: Iterable[bytes]) -> dict[bytes, bool]:
        """For those of some digests whose codes were ever erased, whether they are erased now."""
        if not self.has_erasures:
            return {}
        with self.location.catalogue.transaction() as db:
            return erasures.states(db.erasures_of(digests))

    def erased_among(self, digests: Iterable[bytes]) -> set[bytes]:
        """Those of some digests whose codes are erased now."""
        return {digest for digest, is_erased in self.erasure_states(digests).items() if is_erased}


@dataclass(frozen=True, eq=False)
class SnapshotReference:
    """A snapshot on its way to another process."""

    open_latest: Callable[[], Snapshot]
    state: State
    dead: Array

    def open(self) -> Snapshot:
        latest = self.open_latest()
        if not latest.state.follows(self.state):
            raise GalleryError(
                f"a worker sees another or an older copy of {latest.location}; all must share one folder"
            )
        if latest.state == self.state:
            return latest
        return replace(latest, state=self.state, dead=self.dead, derived={})
