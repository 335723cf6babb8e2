"""A program that follows the manual of any release keeps working."""

import pytest


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_its_readme(run_examples, capsys, version):
    run_examples(f"tests/golden/examples-{version}.md", "README")
    assert capsys.readouterr().out.startswith("ada ")


def test_the_guide_of_0_1(run_examples, capsys):
    names = run_examples("tests/golden/examples-0.1.md", "Guide")
    assert len(names["gallery"]) == 24 and set(names["categories"]) == {1, 2, 3, 4, 5}
    assert capsys.readouterr().out.endswith("match eye003\nblurred None\n")


def test_the_guide_of_0_2(run_examples, capsys):
    names = run_examples("tests/golden/examples-0.2.md", "Guide")
    assert len(names["gallery"]) == 24 and set(names["categories"]) == {1, 2, 3, 4, 5}
    blurred, match, closed = capsys.readouterr().out.splitlines()
    assert blurred.startswith("blurred Hold still")
    assert match == "match eye003"
    assert closed.startswith("occluded ")
