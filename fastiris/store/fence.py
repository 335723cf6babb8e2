"""A writer's way to the catalogue, which refuses it once another has overtaken it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from fastiris.errors import GalleryError
from fastiris.store.catalogue import Catalogue
from fastiris.store.location import Location
from fastiris.store.transaction import FORMAT_VERSION, HISTORY_TABLES, State, Transaction


class Fence:
    """Rows are written only inside a transaction that has found the state as this writer left it.

    So even where the writer's lock fails, SQLite's own keeps a stale writer from doing harm.
    """

    def __init__(self, location: Location) -> None:
        self._location = location
        # A connection of its own lets the readers in this process go on.
        self._catalogue = Catalogue(location.catalogue.path) if location.folder else location.catalogue
        self._committed = self._saved = location.state()

    @property
    def is_begun(self) -> bool:
        return self._committed is not None

    @property
    def state(self) -> State:
        """The state as this writer last committed it."""
        assert self._committed is not None, "a gallery is begun before anything else is done to it"
        return self._committed

    def require(self, found: State | None) -> None:
        if found != self._committed:
            raise GalleryError(
                f"{self._location} was changed or replaced in spite of the writer's lock, so this change was refused; "
                "try again, and check that its file system has locks"
            )

    @contextmanager
    def transaction(self, mode: str = "write") -> Iterator[Transaction]:
        """The first one brings a catalogue of an earlier format up to the present one, which touches no row."""
        with self._catalogue.transaction(mode) as db:
            self.require(db.state())
            self._saved = self._committed
            if self._committed and not self._committed.has_history:
                db.create(HISTORY_TABLES)
                self.save(db, self._committed)
            yield db
        self._committed = self._saved

    def save(self, db: Transaction, state: State) -> None:
        """Inside `transaction`: set the state to commit."""
        self._saved = db.write_state(replace(state, format=FORMAT_VERSION, stamp=os.urandom(8).hex()))

    def close(self) -> None:
        self._catalogue.close()
