import os
import shutil
import subprocess
import sys
from pathlib import Path

import fastiris


def python(*arguments, cwd=None, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=cwd, env={**os.environ, **environment}, capture_output=True, text=True)


def test_the_environment_picks_the_tier(tier):
    code = "import fastiris.kernels as k; print(k.active_tier())"
    assert python("-c", code, FASTIRIS_ISA=tier.upper()).stdout.strip() == tier


def test_an_unusable_tier_in_the_environment_is_a_failure_and_not_a_mismatch():
    result = python("-m", "fastiris", "verify", "a.png", "b.png", FASTIRIS_ISA="vax")
    assert result.returncode == 2
    assert "cannot run the tier 'vax'" in result.stderr and "Traceback" not in result.stderr


def test_an_environment_without_compiled_kernels_says_what_to_do(tmp_path):
    uncompiled = shutil.ignore_patterns("*.so", "*.pyd", "*.npz")
    shutil.copytree(Path(fastiris.__file__).parent, tmp_path / "fastiris", ignore=uncompiled)
    # An editable install would lend this copy its modules.
    code = "import sys; sys.meta_path = [f for f in sys.meta_path if 'editable' not in repr(f)]; import fastiris"
    message = python("-c", code, cwd=tmp_path).stderr
    assert "pip install -e ." in message and "circular" not in message
