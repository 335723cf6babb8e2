"""Follow a gallery's files, whoever changes or replaces them. Reading takes no lock of its own and writes nothing."""

import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.registry import restore
from fastiris.codes.scheme import Scheme
from fastiris.errors import GalleryError, InputError
from fastiris.store import catalogue
from fastiris.store.catalogue import Catalogue, State, Transaction
from fastiris.store.damage import damaged
from fastiris.store.folder import row_files
from fastiris.store.layout import layout_of
from fastiris.store.segments import Segments
from fastiris.store.snapshot import Snapshot


@dataclass
class _Seen:
    """The gallery as the last call found it. It holds while the state, the catalogue and the rows' times do."""

    state: State
    identity: tuple[int, ...]
    times: list[int] | None
    scheme: Scheme
    dead: Array
    segments: Segments
    derived: dict[tuple[str, int, int], Array] = field(default_factory=dict)
    snapshot: Callable[[], Snapshot | None] = field(default=lambda: None)  # weak: a circle would keep the files open


class Store:
    """A folder, or memory if there is none."""

    def __init__(self, folder: Path | None) -> None:
        self.folder, self.catalogue = folder, Catalogue(folder and folder / catalogue.FILE_NAME)
        self.memory_lock = threading.Lock()  # the writer's lock of a gallery without a folder
        self._seen: _Seen | None = None
        self._model: tuple[int, Model] | None = None

    def __str__(self) -> str:
        return f"the gallery {self.folder}" if self.folder else "the gallery"

    def close(self) -> None:
        """Let go of the files, until they are needed again."""
        self.catalogue.close()
        if self.folder:
            self._seen = None

    def absent(self) -> GalleryError:
        return GalleryError(f"{self} does not exist: nothing has been enrolled in it")

    def replaced(self) -> GalleryError:
        return GalleryError(f"{self} was replaced while it was read; try again")

    def _committed(self) -> State | None:
        if not self.catalogue.exists():
            return None
        with self.catalogue.transaction() as db:
            return db.state()

    def state(self) -> State | None:
        """What is committed, or None if nothing was ever begun."""
        state = self._committed()
        if state is None and self.folder and row_files(self.folder):
            state = self._committed()  # a first add may have begun meanwhile
            if state is None:
                raise damaged(self.catalogue.name, "it is missing or empty")
        return state

    def snapshot(self, begun: bool = False) -> Snapshot:
        """The present state. With `begun`, also that of a gallery whose first add has not been committed."""
        if self.catalogue.exists():
            with self.catalogue.transaction() as db:
                if (state := db.state()) and (state.generation or begun):
                    try:
                        return self._snapshot_of(db, state)
                    except OSError as error:
                        raise GalleryError(f"{self} cannot be read: {error}") from error
        self.close()
        self.state()
        raise self.absent()

    def _snapshot_of(self, db: Transaction, state: State) -> Snapshot:
        seen = self._seen
        times = seen.segments.modified_times() if seen else None
        if seen is None or (seen.state, seen.identity, seen.times) != (state, self.catalogue.identity, times):
            scheme, dead = restore(state.scheme), db.dead(state)
            if seen and times is not None and _can_follow(seen.state, state):
                segments = seen.segments
            else:
                segments = Segments(self.folder, layout_of(scheme, state.format))
            segments.open(state.high)
            seen = self._seen = _Seen(state, self.catalogue.identity, segments.modified_times(), scheme, dead, segments)
        snapshot = seen.snapshot()
        if snapshot is None:
            snapshot = Snapshot(self, seen.state, seen.scheme, seen.dead, seen.segments, seen.derived)
            seen.snapshot = weakref.ref(snapshot)
        return snapshot

    def model_bytes(self) -> bytes:
        with self.catalogue.transaction() as db:
            if (state := db.state()) is None:
                raise self.replaced()
            return db.model(state)

    def model(self) -> Model:
        """The gallery's own model."""
        state = self.state()
        if state is None or self._model is None or self._model[0] != state.model_crc:
            self._model = state.model_crc if state else 0, Model.from_bytes(self.model_bytes())
        return self._model[1]

    def opener(self) -> Callable[[], "Store"]:
        """A function that can be pickled, and gives another process its own view of this gallery."""
        if self.folder is None:
            raise InputError("a cluster cannot reach a gallery in memory; give the gallery a path")
        return partial(_shared_store, self.folder)


def _can_follow(earlier: State, later: State) -> bool:
    """Whether changes alone, and no restore, can have led from one state to the other."""
    return (earlier.uuid, earlier.format) == (later.uuid, later.format) and earlier.generation <= later.generation


@lru_cache(maxsize=4)
def _shared_store(folder: Path) -> Store:
    return Store(folder)
