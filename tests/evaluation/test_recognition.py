import numpy as np
import pytest
from weak import weakened

import fastiris
from fastiris.evaluation import ErrorCurve, evaluate
from fastiris.evaluation.reporting.tables import tables
from fastiris.evaluation.systems import Templates

SUBJECTS, CAPTURES = 30, 4
NAMES = [f"{subject:02}/{side}/{n}" for subject in range(SUBJECTS) for side in "LR" for n in range(CAPTURES)]
EYES = np.arange(len(NAMES)) // CAPTURES
EVERYONE = np.arange(len(NAMES))


def scores_of(eyes, separation, seed=0):
    """A symmetric table in which mates lie so many standard deviations below strangers."""
    noise = np.triu(np.random.default_rng(seed).normal(size=(len(eyes),) * 2), 1)
    return noise + noise.T - separation * (eyes[:, None] == eyes)


def saved(path, table, pairs=None):
    rows = zip(*(np.triu_indices(len(table), 1) if pairs is None else pairs), strict=True)
    path.write_text("probe,reference,distance\n" + "".join(f"{NAMES[a]},{NAMES[b]},{table[a, b]}\n" for a, b in rows))
    return path


@pytest.fixture(scope="module")
def two_systems(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("scores"), scores_of(EYES, 3.5)
    files = [saved(folder / "good.csv", table), saved(folder / "worse.csv", scores_of(EYES, 3.3))]
    return table, evaluate(scores=files).figures


def test_verification_and_identification_by_plain_counting(two_systems):
    table, figures = two_systems
    same, upper = EYES[:, None] == EYES, EVERYONE[:, None] < EVERYONE
    found, curve = figures["verification"]["good"], ErrorCurve.of(table[same & upper], table[~same & upper])
    assert (figures["subjects"], found["mated_pairs"], found["non_mated_pairs"]) == (30, 360, 28320)
    assert found["eer"]["value"] == pytest.approx(curve.eer())
    assert found["fnmr_at_fmr"]["0.001"]["value"] == pytest.approx(curve.fnmr_at(1e-3))
    assert found["fnmr_at_fmr"]["0.0001"] is None
    assert found["worst"]["mated"][0]["score"] == table[same & upper].max()
    searches = np.ix_(EVERYONE % CAPTURES > 0, EVERYONE % CAPTURES == 0)
    mate, stranger = table[searches][same[searches]], np.where(same, np.inf, table)[searches].min(1)
    one = figures["identification"]["good"]
    assert one["rank_1"]["value"] == pytest.approx(np.mean(mate < stranger))
    missed = (mate >= stranger) | (mate >= np.sort(stranger)[18])
    assert one["fnir_at_fpir"]["0.1"]["value"] == pytest.approx(missed.mean()) and one["fnir_at_fpir"]["0.01"] is None


def test_two_eyes_miss_fewer(two_systems):
    one, two = (two_systems[1][part]["good"] for part in ("identification", "two_eyes"))
    assert (two["enrolled"], two["probes"]) == (30, 90)
    assert two["fnir_at_fpir"]["0.1"]["value"] < one["fnir_at_fpir"]["0.1"]["value"] / 3


def test_two_eyes_have_the_distance_that_compare_gives(captures):
    enrolled = [eye[0] for eye in captures[:4]]
    system = Templates(9, dict(enumerate(enrolled + [weakened(each, 0.36) for each in enrolled])))
    for probe in ([4, 5], [5, 4], [4, 7], [6, 7], [4, 8]):  # 8 has no template
        table = system.table(np.array(probe), np.array([0, 1]))
        people = [[system.templates[i] for i in each if i < 8] for each in (probe, [0, 1])]
        assert system.of_people(table) == pytest.approx(fastiris.compare(*people).distance)
        assert probe[0] + probe[1] != 9 or system.of_people(table) < table.min()


def test_a_paired_interval_shows_what_separate_ones_hide(two_systems):
    figures = two_systems[1]
    good, worse = (figures["verification"][name]["fnmr_at_fmr"]["0.001"] for name in ("good", "worse"))
    change = figures["differences"]["worse"]["verification"]["fnmr_at_fmr"]["0.001"]
    assert worse["low"] < good["high"] and 0 < change["low"] < change["value"] == worse["value"] - good["value"]
    table = next(table for table in tables(figures) if table.title == "Verification")
    assert table.header == ["", "good", "worse", "worse − good"] and table.rows[-1][0] == "FNMR % at FMR 0.1%"


def test_a_gallery_with_several_samples_of_an_eye_and_probes_without_a_mate(tmp_path):
    table, gallery = scores_of(EYES, 3), np.flatnonzero((EVERYONE % CAPTURES < 2) & (EYES < 40))
    probes = np.flatnonzero(EVERYONE % CAPTURES == 3)
    pairs = np.repeat(probes, len(gallery)), np.tile(gallery, len(probes))
    found = evaluate(scores=saved(tmp_path / "s.csv", table, pairs)).figures["identification"]["s"]
    best = EYES[gallery][table[np.ix_(probes, gallery)].argmin(1)]
    assert (found["enrolled"], found["probes"], found["mated_probes"]) == (40, 60, 40)
    assert found["rank_1"]["value"] == pytest.approx(np.mean(best[:40] == np.arange(40)))
    partial = saved(tmp_path / "s.csv", table, [each[1:] for each in pairs])
    assert evaluate(scores=partial).figures["identification"] == {}


def test_ids_that_seem_to_be_one_eye_or_two(two_systems, tmp_path):
    assert two_systems[1]["suspects"]["good"] == {"one_eye": [], "two_eyes": []}
    truth = np.where(EYES == 7, 2, EYES)
    truth[40:42] = 99
    assert evaluate(scores=saved(tmp_path / "s.csv", scores_of(truth, 12))).figures["suspects"]["s"] == {
        "one_eye": [{"id": "01/L", "other_id": "03/R", "pairs": 16}],
        "two_eyes": [{"id": "05/L", "groups": [2, 2]}],
    }
