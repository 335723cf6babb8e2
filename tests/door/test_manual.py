"""The door's page runs, and its unit is sound."""

import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fastiris.door import challenge

ROOT = Path(__file__).parents[2]
UNIT = ROOT / "examples" / "door" / "fastiris-door.service"

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="this needs systemd-analyze")


def in_bash(script):
    command = f'fastiris() {{ "{sys.executable}" -m fastiris "$@"; }}\n{script}'
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    result = subprocess.run(["bash", "-eo", "pipefail", "-c", command], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="the page's commands are for a shell")
def test_the_page(tmp_path, monkeypatch):
    monkeypatch.setattr(challenge, "chance", random.Random(0))
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    names = {}
    printed = ""
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "docs" / "door.md").read_text("utf-8")):
        if language == "python":
            exec(block, names)
        elif language == "sh":
            printed += in_bash(block)
        elif language == "text":
            assert re.sub(r"(?m)^\S+ ", "", printed).endswith(re.sub(r"(?m)^\S+ ", "", block))
    assert printed.endswith(" opened for ada\nclick\n") and names["hints"][-1] is None


def test_the_unit_gives_watch_arguments_that_it_takes(command, tmp_path):
    arguments = re.search(r"bin/fastiris (watch .*?) \|", UNIT.read_text())[1].split()
    arguments[1] = tmp_path / "people"
    result = command(*arguments, env={"FASTIRIS_VIDEO": str(tmp_path / "absent.mkv")})
    assert "absent.mkv: there is no such file" in result.stderr


@needs_systemd
def test_systemd_finds_no_fault_in_the_unit():
    result = subprocess.run(["systemd-analyze", "verify", UNIT], capture_output=True, text=True)
    assert result.returncode == 0 and UNIT.name not in result.stderr


@needs_systemd
def test_the_unit_is_confined():
    exposure_at_most_2 = ["systemd-analyze", "security", "--offline=true", "--threshold=20", UNIT]
    assert subprocess.run(exposure_at_most_2, capture_output=True).returncode == 0
