"""The tables of the catalogue, and every statement that is run on them."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, starmap
from typing import Any, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.errors import IncompatibleError
from fastiris.store import erasures
from fastiris.store.damage import DamageError, damaged
from fastiris.store.formats import NEWEST_ROW_FORMAT
from fastiris.store.lineage import Bookmark, Origin, Position
from fastiris.threads import spans

Query: TypeAlias = tuple[str, list[Any]]  # a statement and its parameters

FORMAT_VERSION = 3
MAX_PARAMETERS = 500  # of one statement; old versions of SQLite take 999
FIRST_TABLES = (
    "CREATE TABLE state (json TEXT NOT NULL, crc INTEGER NOT NULL)",
    "CREATE TABLE model (data BLOB NOT NULL)",
    "CREATE TABLE rows (slot INTEGER PRIMARY KEY, id_hash INTEGER, generation INTEGER, checksum INTEGER)",
    "CREATE INDEX rows_by_id ON rows (id_hash)",
    "CREATE TABLE free (slot INTEGER PRIMARY KEY)",
    "CREATE TABLE dirty (slot INTEGER PRIMARY KEY)",
)
RECORD_TABLES = ("changes", "slot_map")  # each holds numbered arrays of int64
HISTORY_TABLES = (  # since format 3
    "CREATE TABLE erasures (number INTEGER PRIMARY KEY, digest BLOB NOT NULL, record BLOB NOT NULL)",
    "CREATE INDEX erasures_by_digest ON erasures (digest)",
    "CREATE TABLE arrivals (generation INTEGER PRIMARY KEY, time INTEGER NOT NULL)",
    *(f"CREATE TABLE {name} (number INTEGER PRIMARY KEY, record BLOB, crc INTEGER)" for name in RECORD_TABLES),
)
SLOT = np.dtype([("slot", np.int64)])
ENTRY = np.dtype([("slot", np.int64), ("id_hash", np.int64), ("generation", np.int64), ("checksum", np.int64)])
ARRIVAL = np.dtype([("generation", np.int64), ("time", np.int64)])
UNTIMED = 2**62  # the arrival of a change whose time is still to be noted, which is later than any real time


@dataclass(frozen=True, kw_only=True)
class State:
    """What the last commit says of the gallery as a whole. The names of the fields are those on disk."""

    uuid: str
    scheme: dict[str, Any]
    model_crc: int
    generation: int = 0  # counts the changes
    count: int = 0  # of the live rows
    high: int = 0  # the slots below it are live unless they are free
    reserved: int = 0  # the slots from `high` to here may hold bytes of an unfinished add
    free_sum: int = 0  # the sum of the free slots, to check their table by
    format: int = FORMAT_VERSION
    row_format: int = NEWEST_ROW_FORMAT
    erasure_count: int = 0  # the records in the log of erasures
    copied_erasure_count: int = 0  # those of them that the witness has too
    has_untimed_arrivals: bool = False
    stamp: str = ""  # is new with every commit
    mark: int = 0  # is new with every change
    office: str = ""  # the gallery whose place this one has taken, if it began with a restore
    revision_base: int = 0  # the changes of that gallery
    copied_from: str = ""  # the office of which a backup, a merge or an import made this gallery
    origin: Origin | None = None  # of the last sync
    is_in_step: bool = False  # the last change was a sync, so the slot map holds
    may_have_lost_rows: bool = False  # a repair or a restore may have taken out templates that were not erased

    @property
    def is_surely_replica(self) -> bool:
        """Whether a sync has begun it or changed its rows."""
        return self.origin is not None and self.origin.is_confirmed

    @property
    def followed(self) -> Origin | None:
        """The origin of a replica. A gallery that no sync has changed is a replica only until it is written to."""
        return self.origin if self.origin and (self.origin.is_confirmed or self.is_in_step) else None

    @property
    def exact_origin(self) -> Origin | None:
        """The origin of a replica to which nothing has been done since."""
        return self.origin if self.is_in_step else None

    @property
    def bookmark_in_source(self) -> Bookmark | None:
        """Where the source's changes can go on from."""
        origin = self.exact_origin
        return origin.position.bookmark if origin and origin.position.uuid else None

    @property
    def position(self) -> Position:
        """What it says of itself as a source."""
        own = Position(
            uuid=self.uuid,
            generation=self.generation,
            mark=self.mark,
            model_crc=self.model_crc,
            count=self.count,
            office=self.office or self.uuid,
            revision=self.revision_base + self.generation,
            is_replica=self.followed is not None,
            copied_from=self.copied_from,
        )
        if self.followed and self.followed.position.office:
            return replace(own, office=self.followed.position.office, revision=self.followed.position.revision)
        return own

    @property
    def has_history(self) -> bool:
        """Whether the catalogue has the tables of erasures and arrivals, and a witness beside it."""
        return self.format >= 3

    @property
    def is_settled(self) -> bool:
        """Whether a writer has nothing left to do, apart from any dirty slots."""
        is_copied = self.copied_erasure_count == self.erasure_count
        return self.reserved == self.high and is_copied and not self.has_untimed_arrivals

    def settled(self) -> "State":
        """This state once that has been done."""
        return replace(self, reserved=self.high, copied_erasure_count=self.erasure_count, has_untimed_arrivals=False)

    def follows(self, earlier: "State") -> bool:
        """Whether changes alone, and no restore, can have led from an earlier state to this one."""
        return self.uuid == earlier.uuid and self.generation >= earlier.generation

    def is_of_unfinished_add(self, slots: Array, generations: Array, dirty: Array) -> Array:
        """For each row, whether it belongs to an add that had begun at this state."""
        is_reserved = np.isin(slots, dirty) | ((self.high <= slots) & (slots < self.reserved))
        return is_reserved & (generations == self.generation + 1)


@lru_cache(maxsize=16)
def _parsed(text: bytes) -> State:
    fields = json.loads(text)
    fields.setdefault("format", 1)
    fields.setdefault("row_format", fields["format"])
    fields.setdefault("mark", zlib.crc32(text))
    origin = fields.get("origin")
    if origin:
        origin["position"] = Position(**origin["position"])
        fields["origin"] = Origin(**origin)
    return State(**fields)


def _record_crc(number: int, record: bytes) -> int:
    return zlib.crc32(record, number & 0xFFFFFFFF)


def _with_lists(statement: str, values: Iterable[Any]) -> Iterator[Query]:
    """A statement whose ``{}`` stands for a list, as often as it takes to list all the values."""
    listed = list(values)
    for span in spans(len(listed), MAX_PARAMETERS):
        marks = ",".join("?" * (span.stop - span.start))
        yield statement.format(marks), listed[span]


class Transaction:
    """The catalogue at one state."""

    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self._run = connection.execute
        self._run_many = connection.executemany
        self._name = name

    def damaged(self, how: str) -> DamageError:
        return damaged(self._name, how)

    def _results(self, queries: Iterable[Query]) -> Iterator[Any]:
        return chain.from_iterable(starmap(self._run, queries))

    def _array(self, dtype: np.dtype[np.void], queries: Iterable[Query]) -> Array:
        try:
            return np.fromiter(self._results(queries), dtype)
        except (TypeError, ValueError):
            raise self.damaged("it holds something else in place of a number") from None

    def state(self) -> State | None:
        """None for a catalogue that has not been written yet."""
        version = self._run("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise IncompatibleError(
                f"{self._name} has gallery format {version}, and this fastiris reads up to {FORMAT_VERSION}; upgrade it"
            )
        if version == 0 and not self._run("SELECT 1 FROM sqlite_master").fetchone():
            return None
        text, crc = self._run("SELECT CAST(json AS BLOB), crc FROM state").fetchone() or (None, None)
        state = _parsed(text) if text and zlib.crc32(text) == crc else None
        if state is None or state.format != version:
            raise self.damaged("its state is not as it was written")
        return state

    def model(self, state: State) -> bytes:
        (data,) = self._run("SELECT data FROM model").fetchone() or (None,)
        if not isinstance(data, bytes) or zlib.crc32(data) != state.model_crc:
            raise self.damaged("its model is not as it was written")
        return data

    def listed(self, table: str) -> Array:
        """The slots of the table ``free`` or ``dirty``, rising."""
        return self._array(SLOT, [(f"SELECT slot FROM {table} ORDER BY slot", [])])["slot"]

    def dead(self, state: State) -> Array:
        """The free slots, checked against the state."""
        dead = self.listed("free")
        adds_up = len(dead) == state.high - state.count and int(dead.sum()) == state.free_sum
        if not adds_up or (np.diff(dead) <= 0).any():
            raise self.damaged("its free rows do not add up")
        return dead

    def dirty(self, dead: Array) -> Array:
        """The slots that are to be wiped, checked against the free ones."""
        dirty = self.listed("dirty")
        if len(dirty) and not np.isin(dirty, dead).all():
            raise self.damaged("it would have a live row wiped")
        return dirty

    def entries(self, slots: Array) -> Array:
        """The entries of those of the rising slots that are live."""
        if len(slots) and slots[-1] - slots[0] < len(slots):
            ends = [int(slots[0]), int(slots[-1])]
            return self._array(ENTRY, [("SELECT * FROM rows WHERE slot BETWEEN ? AND ?", ends)])
        return self._array(ENTRY, _with_lists("SELECT * FROM rows WHERE slot IN ({})", slots.tolist()))

    def slots_with(self, id_hashes: Iterable[int], generation: int) -> Array:
        """The rising slots whose ids have these hashes, and that have been live since a generation."""
        statement = f"SELECT slot FROM rows WHERE generation <= {generation} AND id_hash IN ({{}})"
        return np.sort(self._array(SLOT, _with_lists(statement, id_hashes))["slot"])

    def id_hashes_from(self, first: int, limit: int, generation: int) -> list[int]:
        """The lowest hashes from `first` on, of ids that have been live since a generation."""
        statement = "SELECT DISTINCT id_hash FROM rows WHERE id_hash >= ? AND generation <= ? ORDER BY id_hash LIMIT ?"
        return [id_hash for (id_hash,) in self._run(statement, (first, generation, limit))]

    def _intact_records(self, queries: Iterable[Query]) -> Array:
        found = [record for (record,) in self._results(queries)]
        records = erasures.intact_among(found)
        if len(records) != len(found):
            raise self.damaged("a record of an erasure is not as it was written")
        return records

    def erasure_log(self, state: State, start: int = 0) -> Array:
        """The records that the log of erasures had at a state, from the number `start` on."""
        if start >= state.erasure_count:
            return erasures.NO_RECORDS
        statement = "SELECT record FROM erasures WHERE number >= ? AND number < ? ORDER BY number"
        records = self._intact_records([(statement, [start, state.erasure_count])])
        if len(records) != state.erasure_count - start:
            raise self.damaged("it has lost the record of an erasure")
        return records

    def salvaged_erasure_log(self, state: State) -> Array:
        """Those records of the log that are intact."""
        if not state.has_history:
            return erasures.NO_RECORDS
        return erasures.intact_among(record for (record,) in self._run("SELECT record FROM erasures ORDER BY number"))

    def erasures_of(self, digests: Iterable[bytes]) -> Array:
        """The records of some digests. Those of each are in the order of time."""
        statement = "SELECT record FROM erasures WHERE digest IN ({}) ORDER BY number"
        return self._intact_records(_with_lists(statement, digests))

    def records(self, table: str, first: int = 0, last: int = 2**62) -> dict[int, Array]:
        """The arrays in one of the `RECORD_TABLES`, by their rising numbers."""
        statement = f"SELECT * FROM {table} WHERE number BETWEEN ? AND ? ORDER BY number"
        found = {}
        for number, record, crc in self._run(statement, (first, last)):
            if not isinstance(record, bytes) or _record_crc(number, record) != crc:
                raise self.damaged(f"a record of its {table} is not as it was written")
            found[number] = np.frombuffer(record, "<i8")
        return found

    def arrivals(self, state: State) -> Array:
        """When each change that added rows became visible, up to a state and in rising generations."""
        if not state.has_history:
            return np.empty(0, ARRIVAL)
        statement = "SELECT * FROM arrivals WHERE generation <= ? ORDER BY generation"
        return self._array(ARRIVAL, [(statement, [state.generation])])

    def check(self, state: State) -> None:
        self.model(state)
        self.dirty(self.dead(state))
        expected = FIRST_TABLES + HISTORY_TABLES if state.has_history else FIRST_TABLES
        if not set(expected) <= {statement for (statement,) in self._run("SELECT sql FROM sqlite_master")}:
            raise self.damaged("its tables are not as they were made")
        counted = self._run("SELECT count(*) FROM rows").fetchone()[0]
        if counted != state.count or self._run("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise self.damaged("its tables do not agree")
        self.arrivals(state)
        log = self.erasure_log(state)
        if len(log) and erasures.states(self.erasures_of(set(log["digest"].tolist()))) != erasures.states(log):
            raise self.damaged("it cannot find all of its erasures")
        if state.has_history:
            for table in RECORD_TABLES:
                self.records(table)

    def create(self, tables: Iterable[str] = FIRST_TABLES + HISTORY_TABLES) -> None:
        for statement in tables:
            self._run(statement)

    def write_state(self, state: State) -> State:
        """Returns the state as it will be read."""
        text = json.dumps(state, default=vars)
        self._run("INSERT OR REPLACE INTO state (rowid, json, crc) VALUES (1, ?, ?)", (text, zlib.crc32(text.encode())))
        self._run(f"PRAGMA user_version = {state.format}")
        return _parsed(text.encode())

    def write_model(self, model: bytes) -> None:
        self._run("INSERT OR REPLACE INTO model (rowid, data) VALUES (1, ?)", (model,))

    def write_entries(self, entries: Array) -> None:
        """Many rows in a statement take half as long as a statement for each."""
        for span in spans(len(entries), MAX_PARAMETERS // 4):
            marks = ",".join(["(?, ?, ?, ?)"] * (span.stop - span.start))
            self._run(f"INSERT OR REPLACE INTO rows VALUES {marks}", entries[span].view(np.int64).tolist())

    def write_erasures(self, records: Array, start: int = 0) -> None:
        """Append to the log of erasures, which has `start` records."""
        numbers = range(start, start + len(records))
        values = zip(numbers, records["digest"].tolist(), erasures.encoded(records), strict=True)
        self._run_many("INSERT INTO erasures VALUES (?, ?, ?)", values)

    def write_arrivals(self, arrivals: Iterable[tuple[int, int]]) -> None:
        """Each is a generation and its time."""
        self._run_many("INSERT OR REPLACE INTO arrivals VALUES (?, ?)", arrivals)

    def write_records(self, table: str, arrays: Mapping[int, Array]) -> None:
        for number, array in arrays.items():
            record = array.astype("<i8").tobytes()
            self._run(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", (number, record, _record_crc(number, record)))

    def clear_records(self, table: str) -> None:
        self._run(f"DELETE FROM {table}")

    def time_arrivals(self, now: int) -> None:
        self._run("UPDATE arrivals SET time = ? WHERE time = ?", (now, UNTIMED))

    def add_to(self, table: str, slots: Array) -> None:
        """List slots as ``free`` or as ``dirty``."""
        self._run_many(f"INSERT INTO {table} VALUES (?)", zip(slots.tolist()))

    def take_dirty_slots(self) -> None:
        """They have been filled, so they stop being free."""
        self._run("DELETE FROM free WHERE slot IN dirty")
        self.forget_dirty_slots()

    def forget_dirty_slots(self) -> None:
        self._run("DELETE FROM dirty")

    def free(self, slots: Array) -> None:
        """Make slots free and dirty, where none was dirty."""
        self.add_to("dirty", slots)
        self._run("INSERT INTO free SELECT slot FROM dirty")
        self._run("DELETE FROM rows WHERE slot IN dirty")
