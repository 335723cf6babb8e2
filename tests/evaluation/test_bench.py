import json
from xml.etree import ElementTree

import pytest

from fastiris.evaluation import CostModel
from fastiris.evaluation.samples import Labels
from fastiris.evaluation.speed import savings, stages
from fastiris.evaluation.speed.timing import slowdown
from fastiris.inputs.listing import ListedImage


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr("fastiris.evaluation.speed.bench.SIZES", (100, 300))
    monkeypatch.setattr("fastiris.evaluation.speed.bench.EYES", 4)
    monkeypatch.setattr("fastiris.evaluation.speed.timing.ROUNDS", 2)
    monkeypatch.setattr(stages, "CALLS", 1)


def test_each_way_with_known_times_and_two_swapped_mates(captures):
    templates = [each[capture] for capture in (0, 1) for each in captures]
    templates[-2:] = templates[-1], templates[-2]
    mates = savings.Mates(Labels([ListedImage("", str(i % 10)) for i in range(20)]), dict(enumerate(templates)))
    times = {stages.PREPROCESSING: 60, stages.TEXTONS: 600, stages.BOXES: 1, stages.EXTRACTION: 5}
    ways = savings.savings(mates, times | {savings.SHORTLIST: 1e-4, savings.SIEVE: 1e-3}, 45, 1.1, 10_000)["ways"]
    ccr, sizes = mates.qiu()
    assert ways["qiu"]["mate_saving"] == pytest.approx(CostModel(45, 660, 1.1, ccr, 5, sizes).saving(10_000))
    assert ways["qiu"]["stranger_saving"] < 0 < ways["yu"]["stranger_saving"]
    assert ways["shortlist"]["stranger_ms"] == pytest.approx(5 + 1 + 45 + 100 * 1.1)
    assert ways["sieve"]["mate_ms"] == pytest.approx(5 + 10 + 45 + 1.1)
    assert [ways[name]["lost"] for name in ("every row", "qiu", "shortlist", "sieve")] == [0, 0, 2, 2]


def test_noise_is_no_slowdown():
    assert slowdown([1.0, 1.1, 1.1, 1.2, 9.0], [1.0, 1.0, 1.0, 1.2, 1.2]) == 0
    assert slowdown([1.5, 1.5, 1.6, 1.6, 1.7], [1.0, 1.0, 1.0, 1.2, 9.0]) == pytest.approx(0.25)


def test_the_users_images_and_matcher(command, quick, eye_folder, tmp_path):
    options = "--t1", 20, "--t3", 0.5, "--size", 1_000_000, "--plot", tmp_path / "p.svg", "--json"
    result = command("bench", eye_folder, *options).rows[0]
    assert (result["mates"], result["matcher"]["probes"]) == ("given", 36)
    assert result["matcher"]["ways"]["every row"]["stranger_ms"] == 500_020
    assert "sieve: loses 0.0%" in ElementTree.parse(tmp_path / "p.svg").getroot().itertext()
    unlabelled = command("bench", eye_folder / "eye000" / "0.png").stdout
    assert "given images" in unlabelled and "Generated eyes are easy" in unlabelled
    assert "both --t1 and --t3" in command("bench", "--t1", 20).stderr


def test_a_comparison_fails_only_on_request_and_on_a_slowdown(command, quick, tmp_path, monkeypatch):
    saved = tmp_path / "b.json"
    result = command("bench", "--save", saved, "--json").rows[0]
    assert json.loads(saved.read_text()) == result and [each["size"] for each in result["searches"]] == [100, 300]
    monkeypatch.setattr("fastiris.cli.bench.run_bench", lambda *_: result)
    same = command("bench", "--compare", saved, "--max-slowdown", 0)
    assert same.exit_code == 0 and same.stdout.count("1.00x") == len(result["stages"])
    result["stages"]["T1 ma"]["rounds_ms"] = [1e6, 1e6]
    assert command("bench", "--compare", saved).exit_code == 0
    slower = command("bench", "--compare", saved, "--max-slowdown", 10)
    assert slower.exit_code == 2 and "noise: T1 ma by" in slower.stderr
    saved.write_text('{"stages": {"T1 ma": {"median_ms": 0}}}')
    assert "is not a result" in command("bench", "--compare", saved).stderr
