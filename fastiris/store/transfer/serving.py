"""What a gallery gives to a replica that asks for its changes."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastiris.errors import GalleryError
from fastiris.store import freshness
from fastiris.store.lineage import Bookmark
from fastiris.store.reader import Store
from fastiris.store.transfer.copying import Copy

CHANGES_PATH = "/changes"
AGE_HEADER = "Fastiris-Age"


class RefusedSourceError(GalleryError):
    """A source is the wrong one, or wrongly given, so that trying it again will not help."""


@dataclass(frozen=True)
class Feed:
    """The answer to a replica.

    Attributes
    ----------
    chunks : iterator of memoryview, or None
        An export of the changes, or of the whole gallery if its log does not lead on from the bookmark. It is made as
        it is read. None if nothing has changed.
    is_whole : bool
        Which of the two it is.
    age_s : float
        How far the gallery is behind its office, if it is a replica itself.
    """

    chunks: Iterator[memoryview] | None
    is_whole: bool
    age_s: float


def feed(store: Store, since: Bookmark | None) -> Feed:
    """If nothing has changed, this reads the catalogue's state alone."""
    state = store.state()
    if state is None or not state.generation:
        raise store.absent()
    age_s = freshness.age_s(store, state)
    if since == state.position.bookmark:
        return Feed(None, is_whole=False, age_s=age_s)
    copy = Copy(store, since=since)
    return Feed(copy.export_chunks(), is_whole=copy.is_whole, age_s=age_s)
