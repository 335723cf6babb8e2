"""Every example of the manual runs."""

import re
import runpy
from pathlib import Path

import numpy as np
from native_files import SHAPES, write

import fastiris
from fastiris.cli import COMMANDS


def test_readme(run_examples, capsys):
    run_examples("README.md")
    assert capsys.readouterr().out.startswith("ada ")


def test_guide(run_examples, capsys):
    names = run_examples("docs/guide.md")
    assert len(names["gallery"]) == 24 and set(names["categories"]) == {1, 2, 3, 4, 5}
    blurred, match, closed = capsys.readouterr().out.splitlines()
    assert blurred.startswith("blurred Hold still") and match == "match eye003" and closed.startswith("occluded ")


def test_evaluating(run_examples, tmp_path):
    names = run_examples("docs/evaluating.md")
    assert list(names["result"].figures["differences"]) == ["ma"] and (tmp_path / "report.html").exists()


def test_migrating_files(run_examples, tmp_path):
    for system, shape in SHAPES.items():
        for name in "ab":
            write(system, tmp_path, name, np.random.default_rng(0).random(shape) < 0.5, np.ones(shape, bool))
    assert run_examples("docs/migrating.md", "OSIRIS, USIT and Masek")["scores"] == [0, 0, 0]


def test_migrating_any_other_system(run_examples):
    codes, masks = np.random.default_rng(0).random((2, 60, 8, 256)) < np.reshape([0.5, 0.9], (2, 1, 1, 1))
    images = [fastiris.synthetic.eye(i % 6, i // 6).image for i in range(7)]
    *strips, probe = (fastiris.normalize(image, fastiris.segment(image)).pixels[::2, ::2] for image in images)
    given = {"codes": codes, "masks": masks, "ids": list(map(str, range(60))), "probe_strip": probe}
    names = run_examples(
        "docs/migrating.md", "Any other system", **given, strips=dict(zip("abcdef", strips, strict=True))
    )
    assert names["found"].id == "0" and names["likeliest"][0] == "a"


def test_camera_loop(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "camera_loop.py"))
    assert capsys.readouterr().out.splitlines() == ["no_eye", "blurred", "open for second", "no_match"]


def test_every_command_is_on_its_page():
    page = (Path(__file__).parents[1] / "docs" / "cli.md").read_text("utf-8")
    assert COMMANDS.keys() - set(re.findall(r"(?m)^\| `(\w+)", page)) == set()


def test_links_lead_somewhere():
    root, broken = Path(__file__).parents[1], []
    for page in (root / "README.md", root / "CHANGELOG.md", *root.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
