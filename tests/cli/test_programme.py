"""The registration programme of the manual, run as it is written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastiris
from fastiris import Gallery

PAGE = Path(__file__).parents[2] / "docs" / "programme.md"
SHELL = 'set -euo pipefail; fastiris() { "$PYTHON" -m fastiris "$@"; }\n'


@pytest.mark.skipif(not shutil.which("age"), reason="the page encrypts with age")
def test_the_programme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    environment = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(Path(fastiris.__file__).parents[1])}
    printed = ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(block, {})
            continue
        script = re.sub(r"^! ([^#\n]*)", r"\1 && exit 1 || test $? = 2 ", block, flags=re.MULTILINE)
        result = subprocess.run(["bash", "-c", SHELL + script], env=environment, capture_output=True, text=True)
        assert result.returncode == 0, block + result.stderr
        printed += result.stdout
    assert re.search(r"^north/1 +south/2 +left", printed, re.MULTILINE)
    assert re.search(r"^eyes/eye004/4.png .* south/1", printed, re.MULTILINE)
    sizes = {entry.id: entry.templates for entry in Gallery("office").entries()}
    assert sizes == {"north/1": 4, "south/1": 6, "office/1": 2}
