"""The files of a gallery's folder that are not rows: the writer's lock, and the spare description."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fastiris import platforms
from fastiris.errors import GalleryError, InputError
from fastiris.store import catalogue, stream
from fastiris.store.damage import damaged
from fastiris.store.layout import FILE_PREFIXES, Layout
from fastiris.store.stream import Description

LOCK = "lock"
SPARE = "description"  # the scheme and the model once more, for the day that the catalogue is lost
LOCK_WAIT_S = 120
ZEROED_BYTES = 2**22  # at a time


def _names(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []


def row_files(folder: Path) -> set[str]:
    """The names of the row files of every format."""
    return {name for name in _names(folder) if name.startswith("rows-") and name.endswith(".npy")}


def has_format_1_rows(folder: Path) -> bool:
    return any(not name.startswith(FILE_PREFIXES[2]) for name in row_files(folder))


def open_own(path: Path, flags: int) -> int:
    """Open or create a file for the gallery's owner."""
    descriptor = platforms.private_descriptor(path, flags | os.O_CREAT)
    platforms.give_to_folder_owner(descriptor, path.parent)
    return descriptor


def make(folder: Path) -> None:
    """Create the folder and an empty catalogue, for their owner only."""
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
def locked(folder: Path) -> Iterator[None]:
    """Hold the writer's lock. It is on a file, since Linux keeps the lock of a folder on NFS to itself."""
    with ExitStack() as stack:
        descriptors = [open_own(folder / LOCK, os.O_RDWR)]
        stack.callback(os.close, descriptors[0])
        if has_format_1_rows(folder) and not platforms.WINDOWS:  # version 0.1 may write them too, and locks the folder
            descriptors.append(os.open(folder, os.O_RDONLY))
            stack.callback(os.close, descriptors[1])
        deadline = time.monotonic() + LOCK_WAIT_S
        for descriptor in descriptors:
            while not platforms.try_lock(descriptor):
                if time.monotonic() > deadline:
                    raise GalleryError(
                        f"another writer has held {folder} for {LOCK_WAIT_S} s; try again when it is done"
                    )
                time.sleep(0.005)
            stack.callback(platforms.unlock, descriptor)
        yield


def read_spare(folder: Path) -> Description | None:
    """None if there is none: a writer removes it before it becomes untrue, and makes it again afterwards."""
    try:
        with open(folder / SPARE, "rb") as file:
            description, batches = stream.read(file)
            list(batches)
            return description
    except FileNotFoundError:
        return None
    except InputError as error:
        raise damaged(folder / SPARE, "it is not as it was written") from error


def write_spare(folder: Path, description: Description) -> None:
    with platforms.replacing_privately(folder / SPARE) as file:
        platforms.give_to_folder_owner(file.fileno(), folder)
        stream.write(file, description, ())


def leftovers(folder: Path, layout: Layout, end: int) -> set[str]:
    """What an unfinished change, a migration, or a restore over a larger gallery has left behind."""
    ours = (SPARE, catalogue.FILE_NAME)
    partial = {name for name in _names(folder) if name.startswith(ours) and ".partial" in name}
    spare = {SPARE} if layout.format == 1 and (folder / SPARE).exists() else set()
    return (row_files(folder) - set(map(layout.file_name, range(layout.files_for(end))))) | partial | spare


def discard(folder: Path, names: set[str]) -> None:
    """Delete files. Windows keeps one that a reader has open, so that is zeroed, and deleted by a later change."""
    for name in names:
        try:
            (folder / name).unlink(missing_ok=True)
        except PermissionError:
            _zero(folder / name)
    platforms.sync_folder(folder)


def _zero(path: Path) -> None:
    """From the end, so that a blank header shows the work to be done."""
    with open(path, "r+b") as file:
        if not any(file.read(8)):
            return
        for at in reversed(range(0, path.stat().st_size, ZEROED_BYTES)):
            file.seek(at)
            if (data := file.read(ZEROED_BYTES)) != bytes(len(data)):
                file.seek(at)
                file.write(bytes(len(data)))
                file.flush()
                platforms.sync(file.fileno())
