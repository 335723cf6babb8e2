"""Which gallery a state belongs to, where it stands in that gallery's history, and what it was copied from."""

import os
from dataclasses import dataclass


def new_mark() -> int:
    """A number for one change, which tells it from the change with the same generation in a copy of the gallery."""
    return int.from_bytes(os.urandom(7), "little")


@dataclass(frozen=True)
class Bookmark:
    """The state of a source that a replica has, with which it asks for the changes since."""

    uuid: str
    generation: int
    mark: int
    model_crc: int

    def __str__(self) -> str:
        return f"{self.uuid}.{self.generation}.{self.mark}.{self.model_crc}"

    @classmethod
    def parse(cls, text: str) -> "Bookmark | None":
        """None for any text that is no bookmark."""
        try:
            uuid, generation, mark, model_crc = text.split(".")
            return cls(uuid, int(generation), int(mark), int(model_crc))
        except ValueError:
            return None


@dataclass(frozen=True, kw_only=True)
class Position:
    """What a source says of itself. An export of format 1 says nothing, and has the defaults."""

    uuid: str = ""
    generation: int = 0
    mark: int = 0
    model_crc: int = 0
    count: int = 0  # of the live rows
    office: str = ""  # the uuid of the gallery in which the people were enrolled, which its replicas share
    revision: int = 0  # counts the changes of that office
    is_replica: bool = False
    copied_from: str = ""  # the office of which a backup, a merge or an import made this gallery

    @property
    def bookmark(self) -> Bookmark:
        return Bookmark(self.uuid, self.generation, self.mark, self.model_crc)

    def is_older_than(self, other: "Position") -> bool:
        """Both must be of one office, or of one gallery. A replica that began as a copy has its office's uuid."""
        if self.office == other.office and self.revision != other.revision:
            return self.revision < other.revision
        is_same_gallery = self.uuid == other.uuid and self.is_replica == other.is_replica
        return is_same_gallery and self.generation < other.generation


@dataclass(frozen=True, kw_only=True)
class Origin:
    """What a replica remembers of the last sync that changed it."""

    position: Position  # of the source
    as_of: float  # when the office was in that state, in seconds since 1970
    file_digest: str  # tells the export from any other, if the source was a file
    not_after: int | None = None  # the time that this export states
    erasure_count: int  # the records that the replica's own log of erasures had afterwards
    is_confirmed: bool  # a sync has begun it or changed its rows, so it is no office that was named by mistake
