import csv
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from native_files import SHAPES, write
from PIL import Image

import fastiris
from fastiris import platforms
from fastiris.evaluation import evaluate


@pytest.mark.parametrize(
    ("pattern", "cause"), [(r"eye\d\d(\d)|$", "different eyes"), (r"(.*)", "several images"), ("eye", "subjects")]
)
def test_unusable_labels(command, eye_folder, tmp_path, pattern, cause):
    for i, path in enumerate(sorted(eye_folder.glob("*/*"))):
        shutil.copy(path, tmp_path / f"eye00{i // 8}-{i}.png")
    result = command("evaluate", tmp_path, "--id-pattern", pattern)
    assert result.exit_code == 2 and cause in result.stderr


MARKUP = "<b>&$x^$"


def manifest(path, images):
    path.write_text("path,id\n" + "".join(f"{image},{image.parent.name}\n" for image in images))
    return path


def test_the_papers_and_the_report(command, eye_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("fastiris.coarse.texton.DICTIONARY_VECTORS", 3000)
    monkeypatch.setattr("fastiris.coarse.kmeans.CATEGORY_RESTARTS", 1)
    folder = shutil.copytree(eye_folder, tmp_path / "in")
    paths = sorted(folder.glob("*/*"))
    rows = [f"{path},{path.parent.name},{1 + int(path.parent.name[3:]) % 4}" for path in paths]
    (folder / "m.csv").write_text("\n".join(["path,id,category", *rows, f"{MARKUP}.png,eye000,"]))
    result = command("evaluate", folder / "m.csv", "--json", "--report", tmp_path / "r.html", "--pictures")
    figures, page = result.rows[0], (tmp_path / "r.html").read_text("utf-8")
    assert result.exit_code == 2 and figures["failures"]["by_reason"] == {"unreadable": 1}
    own = figures["verification"]["fastiris"]
    assert (own["mated_pairs"], own["non_mated_pairs"], own["failed_pairs"]) == (76, 49 * 24 - 76, 48)
    assert own["eer"]["value"] == pytest.approx(4 / 76)  # the pairs of the image that failed
    assert figures["identification"]["fastiris"]["rank_1"]["value"] == pytest.approx(36 / 37)
    assert figures["penetration"]["ranked"]["hit_rate_at"]["0.224"]["value"] == pytest.approx(36 / 37)
    assert figures["penetration"]["ranked"]["hit_rate_at"]["0.01"] is None  # less than a row
    assert [row["k"] for row in figures["textons"]["paper"]] == list(range(2, 11))
    assert "network" in figures["fractal"]["accuracy"] and figures["fusion"]["ma"]["histogram"]["mated_pairs"] == 24
    assert MARKUP not in page and "&lt;b&gt;&amp;" in page and "<figcaption>Category" in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"} and platforms.is_private(tmp_path / "r.html")
    assert page.index("<h2>Verification") < page.index("<h2>Textons")
    assert all(fact in page for fact in ("Evaluation: m.csv", fastiris.__version__, "fastiris evaluate ", "1,100"))


def test_probes_and_schemes_and_the_scores_are_those_of_compare(command, eye_folder, tmp_path):
    gallery = manifest(tmp_path / "g.csv", sorted(eye_folder.glob("eye00[0-4]/0.png")))
    probes = manifest(tmp_path / "p.csv", sorted(eye_folder.glob("eye00[1-6]/1.png")))
    schemes = "--scheme", "open-iris", "--scheme", "fastiris"
    figures = command(
        "evaluate", gallery, "--probes", probes, *schemes, "--save-scores", tmp_path / "s.csv", "--json"
    ).rows[0]
    assert list(figures["systems"]) == ["open-iris", "fastiris"] and "textons" not in figures
    assert (
        figures["identification"]["fastiris"]["mated_probes"] == figures["verification"]["fastiris"]["mated_pairs"] == 4
    )
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert len(rows) == 2 * 30
    for row in rows[1::14]:
        templates = [fastiris.extract(row[role], scheme=row["system"]) for role in ("probe", "reference")]
        assert float(row["score"]) == pytest.approx(fastiris.compare(*templates).distance, abs=1e-9)


def test_a_list_of_pairs_beside_a_matcher_that_ran_elsewhere(command, eye_folder, tmp_path):
    pairs = [(f"eye00{eye}/0", f"eye00{eye + step}/1") for eye in range(8) for step in (0, 1)]
    (tmp_path / "pairs.csv").write_text("a;b\n" + "".join(f"{a}.png;{b}.png\n" for a, b in pairs))
    rows = (f"D:\\run\\{b}.bmp,D:\\run\\{a}.bmp,{int(a[:6] == b[:6])},{MARKUP}\n" for a, b in pairs)
    (tmp_path / "theirs.csv").write_text("probe,reference,similarity,system\n" + "".join(rows))
    options = "--pairs", tmp_path / "pairs.csv", "--scores", tmp_path / "theirs.csv", "--plots", tmp_path / "plots"
    figures = command("evaluate", eye_folder, *options, "--json").rows[0]
    assert (figures["images"], figures["identification"]) == (17, {})
    assert {name: each["eer"]["value"] for name, each in figures["verification"].items()} == {"fastiris": 0, MARKUP: 0}
    assert MARKUP in ElementTree.parse(tmp_path / "plots" / "det.svg").getroot().itertext()
    shutil.copytree(eye_folder, tmp_path, dirs_exist_ok=True)
    assert re.search(r"non-mated pairs +8", command("evaluate", "--pairs", tmp_path / "pairs.csv").stdout)


def test_template_files_score_as_their_images(command, eye_folder, tmp_path):
    images = manifest(tmp_path / "m.csv", sorted(eye_folder.glob("eye00[0-2]/[01].png")))
    command("extract", images, "-o", tmp_path / "t")
    files, direct = (command("evaluate", each, "--no-papers", "--json").rows[0] for each in (tmp_path / "t", images))
    assert files["verification"]["templates"]["distributions"] == direct["verification"]["fastiris"]["distributions"]


def test_frames_with_two_eyes_are_listed_once_for_each_side(tmp_path):
    rows = []
    for person, visit in np.ndindex(2, 2):
        frame = np.hstack([fastiris.synthetic.eye(2 * person + side, visit).image for side in (0, 1)])
        Image.fromarray(frame).save(tmp_path / f"{person}-{visit}.png")
        rows += [f"{person}-{visit}.png,{person},{side}\n" for side in "LR"]
    (tmp_path / "m.csv").write_text("path,id,side\n" + "".join(rows))
    figures = evaluate(tmp_path / "m.csv", papers=False).figures
    assert (figures["subjects"], figures["eyes"], figures["two_eyes"]["fastiris"]["probes"]) == (2, 4, 2)
    assert figures["verification"]["fastiris"]["eer"]["value"] == 0


def test_no_output_replaces_an_input(command, tmp_path):
    (scores := tmp_path / "s.csv").write_text(text := "mated,score,note\n1,9,a\n0,1,b\n")
    assert "is an input" in command("evaluate", "--scores", scores, "--save-scores", scores).stderr
    assert "takes a folder" in command("evaluate", "--scores", scores, "--plots", scores).stderr
    assert scores.read_text() == text


def test_other_systems_templates(command, tmp_path):
    rng = np.random.default_rng(0)
    for system in ("usit", "masek"):
        (tmp_path / system).mkdir()
        for eye in "abc":
            code = rng.random(SHAPES[system]) < 0.5
            for name in {f"{eye}1", f"{eye}2"} - ({"c2"} if system == "masek" else set()):
                write(system, tmp_path / system, name, code ^ (rng.random(code.shape) < 0.1), np.ones_like(code))
    options = "--format", "usit", "--id-pattern", r"([a-c])\d", "--templates", "masek", tmp_path / "masek"
    result = command("evaluate", tmp_path / "usit", *options, "--json")
    assert {name: each["eer"]["value"] for name, each in result.rows[0]["verification"].items()} == pytest.approx(
        {"usit": 0, "masek": 1 / 3}
    )
    assert result.exit_code == 2 and "c2_code.png: masek has no template" in result.stderr
