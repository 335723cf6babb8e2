"""Folders and the ids that they give."""

import os
import sys
import warnings

import pytest

from fastiris import InputError, list_inputs


@pytest.mark.filterwarnings("ignore:.*passed over")
def test_folders(tmp_path):
    for name in (
        "top.png",
        "Zoë K/L/10.JPG",
        "Zoë K/L/2.jpg",
        "Zoë K/Thumbs.db",
        "Zoë K/._2.jpg",
        "__MACOSX/x.png",
        "empty/notes",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    if sys.platform != "win32":
        (tmp_path / "Zoë K" / "loop").symlink_to(tmp_path)
    assert [(os.path.basename(entry.path), entry.id) for entry in list_inputs(tmp_path)] == [
        ("top.png", "top"),
        ("2.jpg", "Zoë K/L"),
        ("10.JPG", "Zoë K/L"),
    ]
    assert [entry.id for entry in list_inputs(tmp_path / "Zoë K/L", r"(\d+)\.(j|J)")] == ["2/j", "10/J"]
    for arguments in ((tmp_path / "empty",), (tmp_path, "nothing"), (tmp_path, "(")):
        with pytest.raises(InputError):
            list_inputs(*arguments)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a FIFO")
def test_a_pipe_is_passed_over_and_a_broken_link_is_not(tmp_path):
    os.mkfifo(tmp_path / "pipe.iso")
    (tmp_path / "gone.png").symlink_to(tmp_path / "absent.png")
    assert [entry.id for entry in list_inputs(tmp_path)] == ["gone"]


def test_files_that_cannot_be_read_are_counted_by_kind(tmp_path):
    (tmp_path / "ada").mkdir()
    for name in ("1.png", ".DS_Store", "._1.png", "Thumbs.db", "desktop.ini", "notes.txt", "1.AAE"):
        (tmp_path / "ada" / name).touch()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(list_inputs(tmp_path)) == 1
    for name in ("2.HEIC", "3.heic", "4.CR2", "5.mov", "6"):
        (tmp_path / "ada" / name).touch()
    kinds = r"5 files .*2 \.heic, 1 \.cr2, 1 \.mov, 1 without a suffix.*ada/2\.HEIC"
    with pytest.warns(UserWarning, match=kinds):
        assert len(list_inputs(tmp_path)) == 1
    (tmp_path / "ada/1.png").unlink()
    with pytest.raises(InputError, match=kinds):
        list_inputs(tmp_path)
