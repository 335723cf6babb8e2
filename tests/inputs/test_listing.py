"""Folders and the ids that they give."""

import os
import sys

import pytest

from fastiris import InputError, list_inputs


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
