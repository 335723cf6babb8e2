import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.usefixtures("tier")


def test_the_environment_picks_the_tier(tier):
    def run(name):
        code = "import fastiris.kernels as k; print(k.active_tier())"
        environment = {**os.environ, "FASTIRIS_ISA": name}
        return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)

    assert run(tier).stdout.strip() == tier
    assert "cannot run the tier 'vax'" in run("vax").stderr
