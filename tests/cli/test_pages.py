"""The pages of the manual that are made of commands, run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from fleet import serving

import fastiris
from fastiris import Gallery

pytestmark = pytest.mark.skipif(not shutil.which("age"), reason="the pages make their keys with age")

DOCS = Path(__file__).parents[2] / "docs"
SHELL = 'set -euo pipefail; fastiris() { "$PYTHON" -m fastiris "$@"; }\n'
SERVE = "$ fastiris serve office --port 8000\n"
ADDRESS = "http://127.0.0.1:8000"


def run_shell(block):
    """A command after ! must end with status 2."""
    environment = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(Path(fastiris.__file__).parents[1])}
    script = re.sub(r"^! ([^#\n]*)", r"\1 && exit 1 || test $? = 2 ", block, flags=re.MULTILINE)
    result = subprocess.run(["bash", "-c", SHELL + script], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, block + result.stderr
    return result.stdout + result.stderr


def run_page(name):
    """Returns what its commands have printed. Its service gets a port that is free."""
    printed = ""
    url = None
    with ExitStack() as running:
        for language, block in re.findall(r"```(\w+)\n(.*?)```", (DOCS / name).read_text("utf-8"), re.DOTALL):
            if block == SERVE:
                _, url = running.enter_context(serving("office"))
            elif language == "python":
                exec(block, {})
            elif language == "sh":
                printed += run_shell(block.replace(ADDRESS, url) if ADDRESS in block else block)
    return printed


def test_the_programme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = run_page("programme.md")
    assert re.search(r"^north/1 +south/2 +left", printed, re.MULTILINE)
    assert re.search(r"^eyes/eye004/4.png .* south/1", printed, re.MULTILINE)
    sizes = {entry.id: entry.templates for entry in Gallery("office").entries()}
    assert sizes == {"north/1": 4, "south/1": 6, "office/1": 2}


def test_many_doors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = run_page("replicas.md")
    for words in ("synced at", "revoked", "swapped", "another office", "older state", "cut short"):
        assert words in printed
    assert Gallery("lobby").ids() == ["lovelace"]
    assert Gallery("cellar").ids() == Gallery("copy").ids() == ["17", "lovelace"]
    assert b"lovelace" not in Path("door.age").read_bytes()
