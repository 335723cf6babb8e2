"""What a sync or a restore reads from: a gallery, an export or a service."""

import hashlib
import os
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from fastiris.errors import GalleryError, InputError, naming
from fastiris.inputs.files import PathLike
from fastiris.store.lineage import Bookmark
from fastiris.store.reader import Store
from fastiris.store.streams import reader_of
from fastiris.store.transaction import State
from fastiris.store.transfer.deliveries import Delivery, changes_delivery, export_delivery, gallery_delivery
from fastiris.store.transfer.serving import RefusedSourceError, feed

END_BYTES = 4096  # of each end of a file, which hold an export's checksum and the random key of its encryption


@dataclass(frozen=True)
class Offer:
    """What a source has for a gallery."""

    delivery: Delivery | None  # not fetched yet; None if the source is where the gallery last found it
    as_of: float  # when the office was in this state, in seconds since 1970 by this machine's clock
    file_digest: str = ""


@dataclass(frozen=True)
class Source:
    """`place` is a gallery's store or folder, an export's path or open file, or a service's URL."""

    place: Store | PathLike | IO[bytes]
    token: str | None = field(default=None, repr=False)  # for a service
    key: PathLike | None = None  # for an encrypted export

    def __post_init__(self) -> None:
        if not isinstance(self.place, Store | str | os.PathLike) and not hasattr(self.place, "read"):
            kind = type(self.place).__name__
            raise InputError(f"the source is of type {kind}; expected a Gallery, a path, a binary file or a URL")

    @property
    def can_be_read_again(self) -> bool:
        """An open file and a pipe cannot."""
        if isinstance(self.place, str | os.PathLike):
            return _is_url(self.place) or os.path.isfile(self.place) or os.path.isdir(self.place)
        return isinstance(self.place, Store)

    def offer(self, target: Store, state: State | None, resources: ExitStack) -> Offer:
        """The changes for a `target` in this state, or without one everything. It lasts as long as `resources`."""
        place = self.place
        known = state.bookmark_in_source if state else None
        if state and state.generation and state.origin is None and _is_absent(place):
            raise RefusedSourceError(
                f"nothing was changed: {place} does not exist or has never held anyone, so the arguments may be "
                "swapped; name the gallery that is to change first, and its source second"
            )
        if isinstance(place, Store):
            return _offer_of_gallery(place, target, known, resources)
        if isinstance(place, str) and _is_url(place):
            return self._offer_of_service(place, target, known, resources)
        if isinstance(place, str | os.PathLike):
            if os.path.isdir(place):
                store = resources.enter_context(closing(Store(Path(os.path.abspath(place)))))
                return _offer_of_gallery(store, target, known, resources)
            if os.path.isfile(place):
                return self._offer_of_file(place, target, state, resources)
            if not os.path.exists(place):
                raise GalleryError(f"{os.fspath(place)} does not exist; expected a gallery, an export or a URL")
        asked_at = time.time()
        delivery = export_delivery(place, "", target, resources, key=self.key)
        return Offer(delivery, _no_later(asked_at, delivery.not_after))

    def _offer_of_file(self, path: PathLike, target: Store, state: State | None, resources: ExitStack) -> Offer:
        """An export is as fresh as its file, but no fresher than it says, since a copy of a file seems new."""
        with naming(path), open(path, "rb") as file:
            written_at = os.fstat(file.fileno()).st_mtime
            digest = _digest_of_ends(file)
        if state and state.exact_origin and state.exact_origin.file_digest == digest:
            return Offer(None, _no_later(written_at, state.exact_origin.not_after), digest)
        delivery = export_delivery(path, "", target, resources, key=self.key)
        return Offer(delivery, _no_later(written_at, delivery.not_after), digest)

    def _offer_of_service(self, url: str, target: Store, known: Bookmark | None, resources: ExitStack) -> Offer:
        from fastiris.store.transfer import remote  # slow to import, and most commands never need it

        asked_at = time.time()
        answer = remote.ask(url, self.token, known, resources)
        delivery = changes_delivery(answer.changes, url, target, resources) if answer.changes else None
        if known is None and not (delivery and delivery.is_whole):
            raise GalleryError(f"{url} was asked for its whole gallery, and has not sent it; try again")
        return Offer(delivery, asked_at - answer.age_s)


def _no_later(moment: float, not_after: int | None) -> float:
    return moment if not_after is None else min(moment, not_after)


def _is_url(place: PathLike) -> bool:
    return "://" in os.fspath(place)


def _is_absent(place: Store | PathLike | IO[bytes]) -> bool:
    """Whether it is what a door is before its first sync."""
    if isinstance(place, Store):
        state = place.state()
        return state is None or not state.generation
    if not isinstance(place, str | os.PathLike) or _is_url(place):
        return False
    return not os.listdir(place) if os.path.isdir(place) else not os.path.exists(place)


def _digest_of_ends(file: IO[bytes]) -> str:
    start = file.read(END_BYTES)
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - END_BYTES, 0))
    return hashlib.sha256(b"%d" % size + start + file.read(END_BYTES)).hexdigest()


def _is_same(source: Store, target: Store) -> bool:
    if source.folder and target.folder:
        return source.folder.resolve() == target.folder.resolve()
    return source is target


def _offer_of_gallery(source: Store, target: Store, known: Bookmark | None, resources: ExitStack) -> Offer:
    if _is_same(source, target):
        raise RefusedSourceError(f"{target} is named as its own source; name another")
    asked_at = time.time()
    answer = feed(source, known)
    delivery = None
    if answer.is_whole:  # which is quicker read where it lies
        delivery = gallery_delivery(source, "", target, resources)
    elif answer.chunks:
        delivery = changes_delivery(reader_of(answer.chunks), str(source), target, resources)
    return Offer(delivery, asked_at - answer.age_s)
