import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import fastiris
from fastiris import synthetic
from fastiris.cli import cli
from fastiris.kernels import isa

settings.register_profile(
    "quick", max_examples=20, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("emulated", settings.get_profile("quick"), max_examples=4)
settings.load_profile("quick")


@pytest.fixture(params=isa.available_tiers())
def tier(request):
    before = isa.active_tier()
    isa.use_tier(request.param)
    yield request.param
    isa.use_tier(before)


@pytest.fixture(scope="session")
def captures():
    """captures[identity][capture] is a template."""
    return [[fastiris.extract(synthetic.eye(i, c).image) for c in range(3)] for i in range(10)]


@pytest.fixture(scope="session")
def strangers(captures):
    return synthetic.templates(3000, like=[each[0] for each in captures[5:]])


@pytest.fixture(scope="session")
def eye_folder(tmp_path_factory):
    """Twelve eyes with four captures each."""
    folder = tmp_path_factory.mktemp("eyes")
    synthetic.write_eyes(folder, range(12), range(4))
    return folder


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    """Run the Python blocks of a page, or of one of its sections, in a folder of their own."""

    def run(page, section=None, **names):
        text = (Path(__file__).parents[1] / page).read_text()
        if section:
            text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
        blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
        assert blocks
        monkeypatch.chdir(tmp_path)
        for block in blocks:
            exec(block, names)
        return names

    return run


@pytest.fixture
def command():
    """Run the command line in this process. With --json, the result's `rows` are its parsed lines."""

    def run(*arguments, **options):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)
        result.rows = [json.loads(line) for line in result.stdout.splitlines()] if "--json" in arguments else None
        return result

    return run
