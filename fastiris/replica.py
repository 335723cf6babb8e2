"""Keep a gallery in step with its source while a program works with it."""

import os
import threading
import time
import warnings
from collections.abc import Callable
from datetime import timedelta
from typing import IO

from fastiris import store
from fastiris.enrolment.replication import Update
from fastiris.errors import FastIrisError, GalleryError, InputError, naming
from fastiris.gallery import Gallery
from fastiris.inputs.files import PathLike

DEFAULT_EVERY_S = 10
CLOCK_SLACK_S = 300  # a sync that lies further in the future shows that the clock is wrong, and the age unknown
STOPPING_S = 5  # a sync that takes longer is left behind, which is safe because it is whole or absent


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


class Replica:
    """Inside a ``with`` block, a thread syncs a gallery again and again. A sync that fails is tried at the next turn.

    Parameters
    ----------
    gallery : Gallery
    source : Gallery, path or URL, optional
        As for `Gallery.sync`. Without one, another program does the syncing.
    every_s : float
        The pause between two syncs.
    max_age_s : float, optional
        The age beyond which `is_stale` holds.
    file : path, optional
        For a gallery in memory: an encrypted copy, from which it starts, and which is written anew after each change.
    key : path, optional
        The file of the secret key, for `file` and for an encrypted source. The default is systemd's credential
        ``fastiris-key``.
    token : str, optional
        As for `Gallery.sync`.
    on_failure : callable, optional
        Is told why a sync has failed. The default is a warning.

    Examples
    --------
    >>> from fastiris import synthetic
    >>> office = Gallery()
    >>> _ = office.add("ada", office.extract(synthetic.eye(1).image))
    >>> with Replica(Gallery(), office, max_age_s=3600) as door:
    ...     door.gallery.ids(), door.is_stale
    (['ada'], False)
    """

    def __init__(
        self,
        gallery: Gallery,
        source: Gallery | PathLike | IO[bytes] | None = None,
        *,
        every_s: float = DEFAULT_EVERY_S,
        max_age_s: float | None = None,
        file: PathLike | None = None,
        key: PathLike | None = None,
        token: str | None = None,
        on_failure: Callable[[str], None] = _warn,
    ) -> None:
        for name, seconds in (("every_s", every_s), ("max_age_s", max_age_s)):
            if seconds is not None and not 0 < seconds <= threading.TIMEOUT_MAX:
                raise InputError(f"{name} is {seconds}; expected a positive number of seconds")
        if file is not None and gallery.path is not None:
            raise InputError(f"`file` is for a gallery in memory, and {gallery.path} is a folder; pass Gallery()")
        self.gallery = gallery
        self._source = source
        self._every_s = every_s
        self._max_age_s = max_age_s
        self._file = file
        self._key = key if file is None else store.key_file(key)
        self._token = token
        self._on_failure = on_failure
        self._is_loaded = False
        self._saved_bookmark: str | None = None  # of the gallery when the file was last equal to it
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def __enter__(self) -> "Replica":
        """Start from the file, and sync. If that fails, the error is raised only when the gallery is no replica yet."""
        self.load()
        if self._source is None:
            self.require_fresh()
            return self
        try:
            self.sync()
        except (FastIrisError, OSError) as error:
            if self.gallery.synced_at is None:
                raise
            self._on_failure(f"the sync has failed: {error}")
        self._stopping.clear()
        self._thread = threading.Thread(target=self._keep_syncing, name="fastiris-sync", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(STOPPING_S)

    def _keep_syncing(self) -> None:
        while not self._stopping.wait(self._every_s):
            try:
                self.sync()
            except (FastIrisError, OSError, MemoryError) as error:
                self._on_failure(f"the sync has failed: {error}")

    def load(self) -> None:
        """Fill the gallery from the file, unless that has been done.

        Examples
        --------
        >>> door = Replica(Gallery(), file="door.age", key="door.key")  # doctest: +SKIP
        >>> door.load()  # doctest: +SKIP
        """
        if self._file is None or self._is_loaded:
            return
        if os.path.exists(self._file) or self._source is None:
            self.gallery.sync(self._file, key=self._key)
            synced_at = self.gallery.synced_at
            # An export that was copied here states an older time than its file has, and must be written anew.
            if synced_at and os.path.getmtime(self._file) - synced_at.timestamp() < 1:
                self._saved_bookmark = self.gallery.bookmark
        self._is_loaded = True

    def sync(self, *, force: bool = False, progress: store.Progress = None) -> Update:
        """Sync once, and bring the file up to date.

        Parameters
        ----------
        force, progress
            As for `Gallery.sync`.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> office = Gallery()
        >>> _ = office.add("ada", synthetic.templates(1))
        >>> Replica(Gallery(), office).sync()
        Update(added=1, removed=0)
        """
        if self._source is None:
            raise InputError("this replica has no source to sync with")
        self.load()
        update = self.gallery.sync(self._source, token=self._token, key=self._key, force=force, progress=progress)
        self._save()
        return update

    def _save(self) -> None:
        """The file's time of modification is the time of its sync, from which the next start knows its age."""
        synced_at = self.gallery.synced_at
        if self._file is None or self._key is None or synced_at is None:
            return
        bookmark = self.gallery.bookmark
        if bookmark != self._saved_bookmark or not os.path.exists(self._file):
            self.gallery.export(self._file, recipients=self._key, dated=False)
            self._saved_bookmark = bookmark
        with naming(self._file):
            os.utime(self._file, (synced_at.timestamp(), synced_at.timestamp()))

    def _why_stale(self) -> str | None:
        if self._max_age_s is None:
            return None
        synced_at = self.gallery.synced_at
        if synced_at is None:
            return "the gallery has never been synced, so its age is not known"
        age_s = time.time() - synced_at.timestamp()
        if age_s < -CLOCK_SLACK_S:
            return "the gallery's last sync lies in the future, so the clock is wrong and its age is not known"
        if age_s > self._max_age_s:
            age = timedelta(seconds=round(age_s))
            return f"the gallery is stale: it was last in step {age} ago, and the limit is {self._max_age_s:g} s"
        return None

    @property
    def is_stale(self) -> bool:
        """Whether the gallery is older than `max_age_s`, so that it may hold people who have been erased."""
        return self._why_stale() is not None

    def require_fresh(self) -> None:
        """Raise `GalleryError` if the gallery `is_stale`.

        Examples
        --------
        >>> Replica(Gallery(), max_age_s=3600).require_fresh()
        Traceback (most recent call last):
        fastiris.errors.GalleryError: the gallery has never been synced, so its age is not known; sync it
        """
        cause = self._why_stale()
        if cause:
            raise GalleryError(f"{cause}; sync it")
