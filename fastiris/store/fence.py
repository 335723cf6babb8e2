"""A writer's way to the catalogue, which refuses it once another has overtaken it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from fastiris.errors import GalleryError
from fastiris.store.catalogue import Catalogue, State, Transaction
from fastiris.store.reader import Store


class Fence:
    """Files are written only inside a transaction that has found the state as this writer left it. So even where the
    writer's lock fails, SQLite's own keeps a stale writer from doing harm."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._catalogue = Catalogue(store.catalogue.path) if store.folder else store.catalogue  # readers go on
        self._committed = self._saved = store.state()

    @property
    def is_begun(self) -> bool:
        return self._committed is not None

    @property
    def state(self) -> State:
        """As this writer left it."""
        assert self._committed is not None, "a gallery is begun before anything else is done to it"
        return self._committed

    def require(self, found: State | None) -> None:
        if found != self._committed:
            raise GalleryError(
                f"{self._store} was changed or replaced in spite of the writer's lock, so this change was refused; try "
                "again, and check that its file system has locks"
            )

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self._catalogue.transaction(write=True) as db:
            self.require(db.state())
            self._saved = self._committed
            yield db
        self._committed = self._saved

    def save(self, db: Transaction, state: State) -> None:
        """Inside `transaction`: the state to commit."""
        self._saved = db.write_state(replace(state, stamp=os.urandom(8).hex()))

    def close(self) -> None:
        self._catalogue.close()
