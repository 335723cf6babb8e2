"""A gallery's folder: making it, the writer's lock, the spare description, and the files that do not belong."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastiris import platforms
from fastiris.errors import GalleryError, InputError
from fastiris.store import catalogue
from fastiris.store.damage import damaged
from fastiris.store.formats.export import Description, ExportReader, export_chunks
from fastiris.store.formats.layout import Layout
from fastiris.store.streams import write_chunks

ENCRYPTED_SUFFIX = ".age"  # promises encryption, so nothing is written in the clear under such a name
LOCK = "lock"
SPARE = "description"  # the scheme and the model once more, for the day that the catalogue is lost
LOCK_WAIT_S = 120
LOCK_POLL_S = 0.005
ZEROED_BYTES = 2**22  # at a time


class BusyError(GalleryError):
    """Another writer holds the lock."""


def _names(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []


def _is_row_file(name: str) -> bool:
    return name.startswith("rows-") and name.endswith(".npy")


def row_files(folder: Path) -> set[str]:
    """The names of the row files of every format."""
    return set(filter(_is_row_file, _names(folder)))


def open_own(path: Path, flags: int) -> int:
    """Open or create a file for the gallery's owner."""
    descriptor = platforms.private_descriptor(path, flags | os.O_CREAT)
    platforms.give_to_folder_owner(descriptor, path.parent)
    return descriptor


def make(folder: Path) -> None:
    """Create the folder and an empty catalogue, for their owner only."""
    if folder.suffix.lower() == ENCRYPTED_SUFFIX and not folder.exists():
        raise InputError(
            f"{folder} is named as if it were encrypted, and a gallery's folder is not; give it another name, or "
            "write an encrypted file with export or sync (fastiris.replica.Replica in Python)"
        )
    platforms.make_private_folder(folder)
    names = [name for name in os.listdir(folder) if not name.startswith(".") and name != "lost+found"]
    if catalogue.FILE_NAME not in names:
        if names:
            raise GalleryError(f"{folder} holds other files and no gallery; name a new or empty folder")
        platforms.make_private(folder)
        with suppress(FileExistsError):
            os.close(open_own(folder / catalogue.FILE_NAME, os.O_WRONLY | os.O_EXCL))
        platforms.sync_folder(folder)


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold the writer's lock, which ends with the process.

    The lock is taken on a descriptor of ours, so that its file belongs to the gallery's owner and is never deleted, and
    so that no marker file stands in for it, which a kill would leave behind.
    """
    import filelock  # slow to import, and a reader never needs it

    deadline = time.monotonic() + LOCK_WAIT_S
    descriptor = open_own(folder / LOCK, os.O_RDWR)
    try:
        while not filelock.lock_descriptor(descriptor, blocking=False):
            if not wait or time.monotonic() > deadline:
                raise BusyError(f"another writer has held {folder} for {LOCK_WAIT_S} s; try again when it is done")
            time.sleep(LOCK_POLL_S)
        try:
            yield
        finally:
            filelock.unlock_descriptor(descriptor)  # closing would leave the lock to a process forked meanwhile
    finally:
        os.close(descriptor)


def read_spare(folder: Path) -> Description | None:
    """None if there is none: a writer removes it before it becomes untrue, and makes it again afterwards."""
    try:
        with open(folder / SPARE, "rb") as file:
            reader = ExportReader(file)
            list(reader.blocks())
            return reader.description
    except FileNotFoundError:
        return None
    except InputError as error:
        raise damaged(folder / SPARE, "it is not as it was written") from error


def write_spare(folder: Path, description: Description) -> None:
    with platforms.replacing_privately(folder / SPARE) as file:
        platforms.give_to_folder_owner(file.fileno(), folder)
        write_chunks(file, export_chunks(description))


def leftovers(folder: Path, layout: Layout, end: int) -> set[str]:
    """What an unfinished change, a migration, or a restore over a larger gallery has left behind."""
    names = _names(folder)
    found = set(filter(_is_row_file, names)) - set(map(layout.file_name, range(layout.files_for(end))))
    found.update(name for name in names if name.startswith((SPARE, catalogue.FILE_NAME)) and ".partial" in name)
    if SPARE in names and not layout.is_newest:
        found.add(SPARE)
    return found


def discard(folder: Path, names: set[str]) -> None:
    """Delete files. Windows keeps one that a reader has open, so that is zeroed, and deleted by a later change."""
    for name in names:
        try:
            (folder / name).unlink(missing_ok=True)
        except PermissionError:
            _zero(folder / name)
    platforms.sync_folder(folder)


def _zero(path: Path) -> None:
    """Work from the end, so that a blank header shows the work to be done."""
    with open(path, "r+b") as file:
        if not any(file.read(8)):
            return
        for offset in reversed(range(0, path.stat().st_size, ZEROED_BYTES)):
            file.seek(offset)
            data = file.read(ZEROED_BYTES)
            zeros = bytes(len(data))
            if data != zeros:
                file.seek(offset)
                file.write(zeros)
                file.flush()
                platforms.sync(file.fileno())
