import csv
import re

import pytest

from fastiris import InputError, platforms
from fastiris.evaluation import evaluate

CLEAN = """probe,reference,probe_id,reference_id,distance
a1,a2,007,007,0.25
b1,b2,7,7,0.46
c1,c2,c,c,
a1,b2,007,7,0.45
b1,a2,7,007,0.5
c1,a2,c,007,0.48
"""
SIMILARITIES = "a,b,genuine,score\na1,a2,1,75\nb1,b2,1,54\nc1,c2,1,NA\na1,b2,0,55\nb1,a2,0,50\nc1,a2,0,52\n"
SAVED = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spreadsheet": "\ufeffMy run,,\r\n\r\n" + CLEAN.replace("probe_id", "Probe ID").replace("\n", "\r\n") + ",,,,\r\n",
    "percent": re.sub(r"0\.(\d+)", lambda found: f"{100 * float(found[0]):g}%", CLEAN),
    "a diagonal and a repeat": CLEAN + "a1,a1,007,007,0\na1,a2,007,007,0.25\n",
    "similarities": SIMILARITIES,
    "no names": re.sub(r"(?m)^\w+,\w+,", "", SIMILARITIES),
    "ids alone": re.sub(r"(?m)^\w+,\w+,", "", CLEAN),
    "folders": "probe\treference\tscore\n" + re.sub(r"(\w)(\d),(\w)(\d),\d,", r"\1\\\2\t\3\\\4\t", SIMILARITIES[18:]),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="run.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it(saved, form):
    found = evaluate(scores=saved(SAVED[form])).figures["verification"]["run"]
    assert (found["mated_pairs"], found["non_mated_pairs"], found["failed_pairs"]) == (3, 3, 1)
    assert found["eer"]["value"] == pytest.approx(1 / 3)
    assert found["worst"]["non_mated"][0]["score"] in (0.45, 55)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("distance", "value"), "'distance' or 'similarity' or 'score'"),
        (CLEAN.replace("0.46", "high"), "line 3: the score 'high' is not a number"),
        (CLEAN.replace("b1,a2,7", "b1,a2,8"), "line 6: 'b1' has the id '8'"),
        (CLEAN + "a1,a2,007,007,0.3\n", "'a1' and 'a2' two different scores"),
        (SIMILARITIES + "a2,a1,0,3\n", "line 8 is not mated"),
        (SIMILARITIES.replace("b2,1", "b2,maybe"), "expected 1 or 0"),
        (SIMILARITIES.replace("75", '"1,275"'), "decimals or thousands"),
        ("probe,reference,score\na,b,1\n", "which pairs are mated"),
        ("probe,reference,score\n", "no pair"),
        ("probe,mated,score\na,1,1\n", "no reference"),
        ("mated,score\n0,\n1,\n", "scores is empty"),
        ("mated,score\n0,1\n", "no pair is mated"),
    ],
)
def test_a_file_that_cannot_be_used_names_the_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(scores=saved(text))


def test_systems_need_the_same_pairs(saved):
    with pytest.raises(InputError, match="no score for 'c1' and 'a2'"):
        evaluate(scores=[saved(CLEAN), saved(CLEAN.removesuffix("c1,a2,c,007,0.48\n"), "short.csv")])


def test_saved_scores_are_private_stay_text_and_read_back(saved, tmp_path):
    files = [
        saved(each.replace("a1", "=1+1").replace("007", "@x"), name)
        for each, name in ((CLEAN, "-a.csv"), (SIMILARITIES, "b.csv"))
    ]
    first = evaluate(scores=files, save_scores=tmp_path / "all.csv").figures
    rows = list(csv.reader((tmp_path / "all.csv").read_text().splitlines()))
    assert rows[1] == ["'-a", "'=1+1", "a2", "'@x", "'@x", "1", "0.25"] and len(rows) == 13
    assert platforms.is_private(tmp_path / "all.csv")
    assert evaluate(scores=tmp_path / "all.csv").figures["verification"] == first["verification"]
