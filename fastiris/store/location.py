"""Where a gallery lives, and what its catalogue says without a look at the rows."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastiris.coarse.model import Model
from fastiris.errors import GalleryError
from fastiris.store import catalogue
from fastiris.store.catalogue import Catalogue
from fastiris.store.damage import damaged
from fastiris.store.folder import BusyError, locked, row_files
from fastiris.store.transaction import State


class Location:
    """A folder, or memory if there is none."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.catalogue = Catalogue(folder / catalogue.FILE_NAME if folder else None)
        self._memory_lock = threading.Lock()
        self._model: tuple[int, Model] | None = None  # with its CRC
        self.freshness_note = b""  # in memory, what a folder has in the file that `freshness` writes

    def __str__(self) -> str:
        return f"the gallery {self.folder}" if self.folder else "the gallery"

    def absent(self) -> GalleryError:
        return GalleryError(f"{self} does not exist: nothing has been enrolled in it")

    def replaced(self) -> GalleryError:
        return GalleryError(f"{self} was replaced while it was read; try again")

    @contextmanager
    def locked(self, *, wait: bool = True) -> Iterator[None]:
        """Hold the writer's lock."""
        if self.folder:
            with locked(self.folder, wait=wait):
                yield
            return
        if not self._memory_lock.acquire(blocking=wait):
            raise BusyError(f"another writer holds {self}")
        try:
            yield
        finally:
            self._memory_lock.release()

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

    def model_bytes(self) -> bytes:
        with self.catalogue.transaction() as db:
            state = db.state()
            if state is None:
                raise self.replaced()
            return db.model(state)

    def model(self) -> Model:
        """The gallery's own model."""
        state = self.state()
        if state is None:
            raise self.replaced()
        if self._model is None or self._model[0] != state.model_crc:
            self._model = state.model_crc, Model.from_bytes(self.model_bytes())
        return self._model[1]
