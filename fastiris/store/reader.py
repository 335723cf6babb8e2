"""Follow a gallery's files, whoever changes or replaces them. Reading takes no lock of its own and writes nothing."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from fastiris.checks import Array
from fastiris.codes.registry import restore
from fastiris.codes.scheme import Scheme
from fastiris.errors import GalleryError
from fastiris.store import witness
from fastiris.store.caching import Derived
from fastiris.store.formats import layout_of
from fastiris.store.location import Location
from fastiris.store.segments import Segments
from fastiris.store.snapshot import Snapshot
from fastiris.store.transaction import State, Transaction


@dataclass(kw_only=True)
class _Seen:
    """The gallery as the last call found it. It holds while the state, the catalogue and the rows' times do."""

    state: State
    identity: tuple[int, ...]
    times: list[int] | None
    scheme: Scheme
    dead: Array
    segments: Segments
    derived: Derived = field(default_factory=dict)
    snapshot: Callable[[], Snapshot | None] = field(default=lambda: None)  # weak: a circle would keep the files open


class Store(Location):
    """A gallery's rows, in a folder or in memory. It gives snapshots, and `writing` changes it."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(folder)
        self._seen: _Seen | None = None
        self._open_elsewhere = partial(_shared_snapshot, folder) if folder else None

    def close(self) -> None:
        """Let go of the files, until they are needed again."""
        self.catalogue.close()
        if self.folder:
            self._seen = None

    def snapshot(self, begun: bool = False) -> Snapshot:
        """The present state. With `begun`, also that of a gallery whose first add has not been committed."""
        if self.catalogue.exists():
            with self.catalogue.transaction() as db:
                state = db.state()
                if state and (state.generation or begun):
                    try:
                        return self._snapshot_of(self._follow(db, state))
                    except OSError as error:
                        raise GalleryError(f"{self} cannot be read: {error}") from error
        self.close()
        self.state()  # which tells a lost catalogue from a gallery that never was
        raise self.absent()

    def _follow(self, db: Transaction, state: State) -> _Seen:
        seen = self._seen
        times = seen.segments.modified_times() if seen else None
        if seen and (seen.state, seen.identity, seen.times) == (state, self.catalogue.identity, times):
            return seen
        # Nothing is committed during this transaction, so a witness that is ahead shows rows that a search would miss.
        if self.folder and state.has_history and witness.read(self.folder).contradicts(state):
            raise witness.outdated(self)
        scheme = restore(state.scheme)
        dead = db.dead(state)
        if seen and times is not None and state.follows(seen.state) and state.row_format == seen.state.row_format:
            segments = seen.segments
        else:
            segments = Segments(self.folder, layout_of(scheme, state.row_format))
        segments.open(state.high)
        seen = self._seen = _Seen(
            state=state,
            identity=self.catalogue.identity,
            times=segments.modified_times(),
            scheme=scheme,
            dead=dead,
            segments=segments,
        )
        return seen

    def _snapshot_of(self, seen: _Seen) -> Snapshot:
        snapshot = seen.snapshot()
        if snapshot is None:
            snapshot = Snapshot(
                location=self,
                state=seen.state,
                scheme=seen.scheme,
                dead=seen.dead,
                segments=seen.segments,
                derived=seen.derived,
                open_elsewhere=self._open_elsewhere,
            )
            seen.snapshot = weakref.ref(snapshot)
        return snapshot


@lru_cache(maxsize=4)
def _shared_store(folder: Path) -> Store:
    return Store(folder)


def _shared_snapshot(folder: Path) -> Snapshot:
    return _shared_store(folder).snapshot()
