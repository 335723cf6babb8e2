"""Every difference between operating systems: syncing, sparse and unnamed files, and access for the owner only."""

import errno
import mmap
import os
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO, TypeAlias

_Path: TypeAlias = str | os.PathLike[str]

WINDOWS = sys.platform == "win32"
PARTIAL_SUFFIX = ".fastiris.partial"

if sys.platform == "win32":
    import ctypes
    import msvcrt
    import re
    from ctypes import byref, c_void_p, wintypes
    from functools import cache

    _BINARY = os.O_BINARY
    _DACL = 4
    _PROTECTED_DACL = 0x80000000
    _TOKEN_USER = 1
    _FSCTL_SET_SPARSE = 0x900C4
    _CURRENT_PROCESS_TOKEN = c_void_p(-4)
    # The system and its administrators, who are to Windows what root is to Unix, and the names of a file's owner.
    _TRUSTED = ("SY", "BA", "LA", "OW", "CO")
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _security = ctypes.WinDLL("advapi32", use_last_error=True)
    _seeking = threading.Lock()

    def _require(success: int) -> None:
        if not success:
            raise ctypes.WinError(ctypes.get_last_error())

    def _taken(text: wintypes.LPWSTR) -> str:
        """A string that Windows allocated for us."""
        value = text.value or ""
        _kernel.LocalFree(text)
        return value

    @cache
    def _user() -> str:
        record = (c_void_p * 32)()
        size = wintypes.DWORD()
        text = wintypes.LPWSTR()
        room = ctypes.sizeof(record)
        _require(_security.GetTokenInformation(_CURRENT_PROCESS_TOKEN, _TOKEN_USER, record, room, byref(size)))
        _require(_security.ConvertSidToStringSidW(c_void_p(record[0]), byref(text)))
        return _taken(text)

    def make_private(path: _Path) -> None:
        """Let nobody but the user into a file or a folder. What is made in the folder inherits that."""
        inherited = "OICI" if os.path.isdir(path) else ""
        descriptor = c_void_p()
        rules = f"D:P(A;{inherited};FA;;;{_user()})(A;{inherited};FA;;;SY)"
        _require(_security.ConvertStringSecurityDescriptorToSecurityDescriptorW(rules, 1, byref(descriptor), None))
        try:
            _require(_security.SetFileSecurityW(os.fspath(path), wintypes.DWORD(_DACL | _PROTECTED_DACL), descriptor))
        finally:
            _kernel.LocalFree(descriptor)

    def is_private(path: _Path) -> bool:
        """Whether only its owner has access to a file or a folder."""
        descriptor = ctypes.create_string_buffer(2**16)
        size = wintypes.DWORD()
        text = wintypes.LPWSTR()
        _require(_security.GetFileSecurityW(os.fspath(path), _DACL, descriptor, len(descriptor), byref(size)))
        _require(
            _security.ConvertSecurityDescriptorToStringSecurityDescriptorW(descriptor, 1, _DACL, byref(text), None)
        )
        allowed = set(re.findall(r"\(A;[^)]*;([^;)]+)\)", _taken(text)))
        return bool(allowed) and allowed <= {_user(), *_TRUSTED}  # without any rule, everyone has access

    def how_to_make_private(path: _Path) -> str:
        """The command for a user to run. Only ``/reset`` removes the entries that other accounts have of their own."""
        inherited = "(OI)(CI)" if os.path.isdir(path) else ""
        reset = f'icacls "{path}" /reset /t' if inherited else f'icacls "{path}" /reset'
        return f'{reset} && icacls "{path}" /inheritance:r /grant:r "%USERNAME%:{inherited}F"'

    def give_to_folder_owner(descriptor: int, folder: _Path) -> None:
        """A new file inherits its folder's rules."""

    def sync(descriptor: int) -> None:
        """Make what was written last through a power cut."""
        os.fsync(descriptor)

    def sync_folder(path: _Path) -> None:
        """NTFS journals names, and syncing a file flushes that journal."""

    def read_at(descriptor: int, size: int, offset: int) -> bytes:
        """Up to `size` bytes from a place in a file that threads share."""
        with _seeking:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.read(descriptor, size)

    def write_at(descriptor: int, data: memoryview, offset: int) -> int:
        """Write at a place in a file, and return how many of the bytes were written."""
        with _seeking:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.write(descriptor, data)

    def set_size(descriptor: int, size: int) -> None:
        """Cut a file, or lengthen it by a hole. ``os.ftruncate`` would write the zeros."""
        handle = c_void_p(msvcrt.get_osfhandle(descriptor))
        returned = wintypes.DWORD()
        _kernel.DeviceIoControl(handle, _FSCTL_SET_SPARSE, None, 0, None, 0, byref(returned), None)  # FAT has no holes
        os.lseek(descriptor, size, os.SEEK_SET)
        _require(_kernel.SetEndOfFile(handle))

else:
    import fcntl
    import shlex

    _BINARY = 0

    def make_private(path: _Path) -> None:
        """Let nobody but the user into a file or a folder, if it is the user's own."""
        status = os.stat(path)
        if status.st_uid == os.geteuid():
            os.chmod(path, 0o700 if stat.S_ISDIR(status.st_mode) else 0o600)

    def is_private(path: _Path) -> bool:
        """Whether only its owner has access to a file or a folder."""
        return not os.stat(path).st_mode & 0o077

    def how_to_make_private(path: _Path) -> str:
        """The command for a user to run."""
        return f"chmod -R go= {shlex.quote(os.fspath(path))}"

    def give_to_folder_owner(descriptor: int, folder: _Path) -> None:
        """A private file that root makes in another's folder would lock its owner out."""
        if os.geteuid() == 0:
            status = os.stat(folder)
            with suppress(PermissionError):  # NFS does not trust root
                os.fchown(descriptor, status.st_uid, status.st_gid)

    def sync(descriptor: int) -> None:
        """Make what was written last through a power cut. On macOS, ``fsync`` stops at the drive's cache."""
        os.fsync(descriptor)
        if hasattr(fcntl, "F_FULLFSYNC"):
            with suppress(OSError):  # network file systems do not have it
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)

    def sync_folder(path: _Path) -> None:
        """Make the names in a folder last through a power cut."""
        descriptor = os.open(path, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)

    def read_at(descriptor: int, size: int, offset: int) -> bytes:
        """Up to `size` bytes from a place in a file that threads share."""
        return os.pread(descriptor, size, offset)

    def write_at(descriptor: int, data: memoryview, offset: int) -> int:
        """Write at a place in a file, and return how many of the bytes were written."""
        return os.pwrite(descriptor, data, offset)

    def set_size(descriptor: int, size: int) -> None:
        """Cut a file, or lengthen it by a hole."""
        os.ftruncate(descriptor, size)


def usable_cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def after_fork(reset: Callable[[], None]) -> None:
    """Call `reset` in each child that this process forks. Windows has no fork."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=reset)


def write_all_at(descriptor: int, data: memoryview, offset: int) -> None:
    """`write_at`, until all is written."""
    while data:
        written = write_at(descriptor, data, offset)
        data = data[written:]
        offset += written


def holes(descriptor: int, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The ranges of a file that have no space of their own. Touching one through a map can take space, or kill."""
    if sys.platform == "linux":
        while start < stop:
            first = os.lseek(descriptor, start, os.SEEK_HOLE)
            if first >= stop:
                return
            start = stop
            with suppress(OSError):  # the hole goes on to the end
                start = min(os.lseek(descriptor, first, os.SEEK_DATA), stop)
            yield first, start


def is_cached(descriptor: int, offset: int) -> bool:
    """Whether a byte of a file can be read without waiting for the disk; True where the system cannot tell."""
    if sys.platform == "linux":
        try:
            os.preadv(descriptor, [bytearray(1)], offset, os.RWF_NOWAIT)
        except OSError as error:
            return error.errno != errno.EAGAIN
    return True


def read_soon(descriptor: int, offset: int, size: int) -> None:
    """Start to read a range of a file into the cache, without waiting for it."""
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_WILLNEED)


def make_hole(descriptor: int, start: int, stop: int) -> None:
    """Give the whole pages within a range of a file back to the disk, where the system can. They then read as zeros."""
    first = -(-start // mmap.PAGESIZE) * mmap.PAGESIZE
    last = stop // mmap.PAGESIZE * mmap.PAGESIZE
    if sys.platform == "linux" and first < last:
        with suppress(OSError), mmap.mmap(descriptor, last - first, offset=first) as pages:
            pages.madvise(mmap.MADV_REMOVE)


def private_descriptor(path: _Path, flags: int) -> int:
    """``os.open``, for a file that only its owner can read if it is created. It also serves as an `opener`."""
    is_new = not os.path.exists(path)
    descriptor = os.open(path, flags | _BINARY, 0o600)
    if WINDOWS and is_new:
        make_private(path)
    return descriptor


def open_private(path: _Path) -> BinaryIO:
    """Open a file for writing bytes that only its owner can read, whether it exists or not."""
    if os.path.isfile(path):
        make_private(path)
    return open(path, "wb", opener=private_descriptor)


def unnamed_descriptor(folder: _Path) -> int | None:
    """A private file that goes with its process unless `give_name` is called. None if the folder cannot have one."""
    if sys.platform == "linux" and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):  # not every file system has them
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600)
    return None


def give_name(descriptor: int, path: _Path) -> None:
    """Put the file of an `unnamed_descriptor` at a path where there is none."""
    # Only with a `src_dir_fd`, which an absolute path ignores, does every Python make the call that follows the link.
    os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor, follow_symlinks=True)


def scratch_file(near: Path) -> IO[bytes]:
    """A private file that goes with its process, in a folder or else in the closest of its parents that exists."""
    import tempfile  # slow to import, and most commands never need it

    folder = next(each for each in (near, *near.parents) if each.is_dir())
    file = tempfile.TemporaryFile(dir=folder, prefix=".")  # noqa: SIM115
    if WINDOWS:
        make_private(file.name)
    return file


@contextmanager
def replacing_privately(path: _Path) -> Iterator[BinaryIO]:
    """`open_private`, but the file appears whole and synced, or not at all. A pipe or a device is written as it is.

    Until it is whole, the file has no name. Where the system needs one, the next call for this path clears it.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(target.name + PARTIAL_SUFFIX)
    partial.unlink(missing_ok=True)
    unnamed = unnamed_descriptor(target.parent)
    descriptor = private_descriptor(partial, os.O_RDWR | os.O_CREAT | os.O_EXCL) if unnamed is None else unnamed
    written = os.fstat(descriptor)
    try:
        with open(descriptor, "wb") as file:
            try:
                yield file
                file.flush()
                sync(descriptor)
            finally:
                written = os.fstat(descriptor)  # on some file systems, a file gets its number with its first bytes
            if unnamed is not None:
                give_name(descriptor, partial)
        if not _is_at(partial, written):
            raise FileExistsError(errno.EEXIST, "another program is writing it too", os.fspath(path))
        os.replace(partial, target)
        sync_folder(target.parent)
    finally:
        if _is_at(partial, written):
            partial.unlink()


def _is_at(path: Path, file: os.stat_result) -> bool:
    return path.exists() and os.path.samestat(path.stat(), file)


def make_private_folder(path: _Path) -> None:
    """Create a folder for its owner only, with its parents, unless it exists."""
    folder = Path(os.path.abspath(path))
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if missing:
        make_private(folder)
    for each in missing:
        sync_folder(each.parent)
