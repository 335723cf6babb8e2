"""When a replica was last known to be equal to its office.

A sync that finds nothing new notes that in a small file. A commit would wait for the disk, and would make every reader
look at the gallery anew. If the file is lost, the replica seems as old as the last sync that changed it.
"""

import os
import struct
import time
import zlib

from fastiris import platforms
from fastiris.store import folder
from fastiris.store.location import Location
from fastiris.store.transaction import State

FILE_NAME = "synced"
NOTE = struct.Struct("<qd")  # the mark of the source's state, and a time at which the office was in that state
CRC_BYTES = 4


def _encoded(mark: int, as_of: float) -> bytes:
    fields = NOTE.pack(mark, as_of)
    return fields + zlib.crc32(fields).to_bytes(CRC_BYTES, "little")


def _read(location: Location) -> bytes:
    if location.folder is None:
        return location.freshness_note
    try:
        return (location.folder / FILE_NAME).read_bytes()
    except FileNotFoundError:
        return b""


def synced_at(location: Location, state: State | None) -> float | None:
    """The time in seconds since 1970, or None for a gallery that is no replica."""
    if state is None or state.followed is None:
        return None
    note = _read(location).ljust(NOTE.size)
    _, as_of = NOTE.unpack_from(note)
    return as_of if note == _encoded(state.followed.position.mark, as_of) else state.followed.as_of


def age_s(location: Location, state: State | None) -> float:
    """How far a gallery is behind its office, as it tells those who copy it. An office is not behind."""
    seconds = synced_at(location, state)
    if seconds is None or state is None or not state.is_surely_replica:
        return 0
    return abs(time.time() - seconds)


def note_sync(location: Location, state: State, as_of: float) -> None:
    """Note that the office was in the replica's state at a time, unless a later time is known that has passed."""
    known = synced_at(location, state)
    if state.followed is None or (known is not None and as_of <= known <= time.time()):
        return
    note = _encoded(state.followed.position.mark, as_of)
    if location.folder is None:
        location.freshness_note = note
        return
    descriptor = folder.open_own(location.folder / FILE_NAME, os.O_WRONLY)
    try:
        platforms.write_all_at(descriptor, memoryview(note), 0)
    finally:
        os.close(descriptor)
