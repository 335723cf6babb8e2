"""What the store and the commands rely on, on whichever system runs the tests."""

import os
import sys

import pytest

from fastiris import platforms


def test_files_and_folders_are_for_their_owner_only(tmp_path):
    platforms.make_private_folder(tmp_path / "a" / "b")
    (tmp_path / "old").write_bytes(b"anyone's")
    for name in ("new", "old"):
        with platforms.open_private(tmp_path / name) as file:
            file.write(b"one\ntwo")
        assert platforms.is_private(tmp_path / name) and (tmp_path / name).read_bytes() == b"one\ntwo"
    assert platforms.is_private(tmp_path / "a" / "b") and not platforms.is_private(os.path.abspath(os.sep))


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    path = tmp_path / "file"
    with platforms.replacing_privately(path) as file:
        file.write(b"first")
    with pytest.raises(KeyError), platforms.replacing_privately(path) as file:
        file.write(b"second")
        raise KeyError
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"first" and platforms.is_private(path)


def test_reading_and_writing_at_a_place_in_a_sparse_file(tmp_path):
    with open(tmp_path / "file", "w+b", 0) as file:
        platforms.set_size(file.fileno(), 2**20)
        assert platforms.write_at(file.fileno(), memoryview(b"\r\n\x1a"), 2**19) == 3
        platforms.sync(file.fileno())
        assert platforms.read_at(file.fileno(), 5, 2**19 - 1) == b"\0\r\n\x1a\0"
        assert len(platforms.read_at(file.fileno(), 100, 2**20 - 7)) == 7
        assert all(stop <= 2**19 or start > 2**19 for start, stop in platforms.holes(file.fileno(), 0, 2**20))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fcntl")
def test_sync_reaches_the_drive_on_macos(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(platforms.fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(platforms.fcntl, "fcntl", lambda descriptor, command: calls.append(command))
    platforms.sync_folder(tmp_path)
    assert calls == [51]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows refuses to delete a file that is open")
def test_of_two_writers_of_a_named_file_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(platforms, "unnamed_descriptor", lambda folder: None)
    with pytest.raises(FileExistsError), platforms.replacing_privately(tmp_path / "file") as slow:
        slow.write(b"slow")
        with platforms.replacing_privately(tmp_path / "file") as quick:
            quick.write(b"quick")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"quick"]
