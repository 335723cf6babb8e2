import math
import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import fastiris
from fastiris import InputError
from fastiris.evaluation import CostModel, ErrorCurve, Fusion
from fastiris.evaluation.bootstrap import Bootstrap, ScoreCounts
from fastiris.evaluation.metrics import mate_ranks, share_within

scores = st.lists(st.integers(0, 12).map(lambda n: n / 16), min_size=1, max_size=30)


def test_the_cost_model():
    paper = CostModel(45, 660, 1.1, 0.95, 5)
    assert (round(paper.break_even()), round(paper.saving(10_000), 2)) == (1579, 0.63)
    assert paper.time_with(paper.break_even()) == pytest.approx(paper.time_without(paper.break_even()))
    assert CostModel(45, 660, 1.1, 1, 5, [14.3, 12.2, 30.5, 25.6, 17.4]).penetration == pytest.approx(0.224, abs=5e-4)
    assert CostModel(1, 1, 1, 0.9, 1).break_even() == math.inf
    with pytest.raises(InputError):
        CostModel(45, 660, 1.1, 95, 5)


@given(scores, scores)
def test_curves_agree_with_scikit_learn(mated, others):
    fpr, tpr, _ = metrics.roc_curve(
        [1] * len(mated) + [0] * len(others), -np.array(mated + others), drop_intermediate=False
    )
    counts = ScoreCounts(Bootstrap(np.arange(2), 0))
    counts.add(1, np.array(mated + others), np.arange(len(mated + others)) < len(mated))
    curve = ErrorCurve.of(mated, others)
    np.testing.assert_allclose([curve.fmr, curve.fnmr], [fpr, 1 - tpr])
    for each in (curve, counts.curve()):
        assert each.eer() == pytest.approx(np.interp(0, fpr + tpr - 1, fpr))
        assert each.fnmr_at(0.25) == pytest.approx(1 - tpr[fpr <= 0.25].max())


def test_worked_cases():
    assert [ErrorCurve.of(*each).eer() for each in (([1], [2]), ([2], [1]), ([1, 1], [1]), ([1, np.inf], [2]))] == [
        0,
        1,
        0.5,
        0.5,
    ]
    tied = ErrorCurve.of([1, 2, 2, 3], [2, 4, 5, 6])
    assert (tied.rates_at(2), tied.fnmr_at(0), tied.eer()) == ((0.25, 0.25), 0.75, 0.25)
    ranks = mate_ranks(np.array([1, 2, np.inf]), np.array([[2, 3], [2, 1], [1, 1]]))
    assert ranks.tolist() == [1, 3, np.inf] and share_within(ranks, [1, 2, 3]).tolist() == [1 / 3, 1 / 3, 2 / 3]


def test_intervals_resample_subjects_and_not_images():
    subjects = np.arange(1000) // 50
    figure = Bootstrap(subjects, 0).rate(np.arange(1000), subjects % 2 == 0)
    assert figure["value"] == 0.5 and 0.3 < figure["high"] - figure["low"] < 0.55


def test_fusion_weighs_each_user_by_what_helps_them():
    rng, mated = np.random.default_rng(0), np.arange(600) < 200
    match, helpful, useless = rng.normal(size=(3, 600)) - [2 * mated, 2 * mated, 0 * mated]
    common = Fusion.fit(match, helpful, mated)
    assert common.weight >= 0.35 and common.for_user(match, useless, mated).weight <= 0.25
    fused = common.fuse(match, helpful)
    assert ErrorCurve.of(fused[mated], fused[~mated]).eer() < 0.7 * ErrorCurve.of(match[mated], match[~mated]).eer()


def test_evaluate(command, eye_folder, tmp_path):
    folder, hostile = shutil.copytree(eye_folder, tmp_path / "in"), "<img src=x onerror=alert(1)>"
    (folder / f"{hostile}.png").touch()
    rows = [
        f"{path.parent.name}/{path.name},{path.parent.name},{1 + int(path.parent.name[3:]) % 4}"
        for path in sorted(folder.glob("*/*"))
    ]
    (folder / "m.csv").write_text("\n".join(["path,id,category", *rows, f"{hostile}.png,eye000,"]))
    result = command("evaluate", folder / "m.csv", "--json", "--report", tmp_path / "r.html")
    figures, page = result.rows[0], (tmp_path / "r.html").read_text()
    assert result.exit_code == 2 and figures["failures"]["by_reason"] == {"unreadable": 1}
    own = figures["verification"]["fastiris"]
    assert (own["mated_pairs"], own["non_mated_pairs"]) == (76, 49 * 24 - 76)
    assert own["eer"]["value"] == pytest.approx(4 / 76)  # the pairs of the image that failed
    assert figures["identification"]["fastiris"]["rank_1"]["value"] == pytest.approx(36 / 37)
    assert figures["penetration"]["ranked"]["hit_rate_at"]["0.224"]["value"] == pytest.approx(36 / 37)
    assert [row["k"] for row in figures["textons"]["paper"]] == list(range(2, 11))
    assert "network" in figures["fractal"]["accuracy"] and figures["fusion"]["ma"]["histogram"]["mated_pairs"] == 24
    assert hostile not in page and "&lt;img src=x" in page and "<figcaption>" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}

    again = fastiris.evaluation.evaluate(folder / "m.csv")
    assert again.figures["textons"] == figures["textons"] and again.figures["verification"] == figures["verification"]
    for half in again.study.halves:
        assert not set(again.study.labels.subjects[half.train]) & set(again.study.labels.subjects[half.test])
    fastiris.evaluation.write_report(again, tmp_path / "r.html", pictures=True)
    assert "<figcaption>Category" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("pattern", "cause"), [(r"eye\d\d(\d)|$", "different eyes"), (r"(.*)", "several images"), ("eye", "subjects")]
)
def test_unusable_labels(command, eye_folder, tmp_path, pattern, cause):
    for i, path in enumerate(sorted(eye_folder.glob("*/*"))):
        shutil.copy(path, tmp_path / f"eye00{i // 8}-{i}.png")
    result = command("evaluate", tmp_path, "--id-pattern", pattern)
    assert result.exit_code == 2 and cause in result.stderr
