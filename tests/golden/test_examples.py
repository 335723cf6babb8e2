"""A program that follows the manual of release 0.1 keeps working."""

PAGE = "tests/golden/examples-0.1.md"


def test_its_readme(run_examples, capsys):
    run_examples(PAGE, "README")
    assert capsys.readouterr().out.startswith("ada ")


def test_its_guide(run_examples, capsys):
    names = run_examples(PAGE, "Guide")
    assert len(names["gallery"]) == 24 and set(names["categories"]) == {1, 2, 3, 4, 5}
    assert capsys.readouterr().out.endswith("match eye003\nblurred None\n")
