"""Manifests, as people save them."""

import pytest
from hypothesis import given, settings
from image_files import changes, mutated

from fastiris import InputError, list_inputs

CLEAN = "path,id\nmy eyes/a.png,007\né/b.JPG,Zoë\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("path,id", "Path,ID"),
        CLEAN.replace("/", "\\"),
        'Eyes, "March" 2026\n\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\n,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("ë", "ë"),
        '"id","note","path"\n"007","a, b","my eyes/a.png"\nZoë,,é/b.JPG',
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    (tmp_path / "m.CSV").write_bytes(text.encode())
    found = [(entry.path, entry.id) for entry in list_inputs(tmp_path / "m.CSV")]
    assert found == [(str(tmp_path / "my eyes/a.png"), "007"), (str(tmp_path / "é/b.JPG"), "Zoë")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        (b"a.png,1\n", "header"),
        (b"path,person\na.png,1\n", "'id'"),
        (b"path,id,ID\na.png,1,2\n", "two columns"),
        (b"Title\npath,id\na.png,1\nb.png,\n", "line 4 has no id"),
        (b"path,id\na.png,Smith, Jo\n", "line 2 has more cells"),
        (b'path,id\na.png,"1\nb.png,2\n', "quotes"),
        (b"path,id\na.png,1\nid,path\n2,b.png\n", "another order"),
        (b"path,id\n", "no images"),
        (b"path,id,side\na.png,1,1\n", "line 2 has the side '1'"),
    ],
)
def test_ambiguous_manifests_name_the_cause(tmp_path, content, cause):
    (tmp_path / "m.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        list_inputs(tmp_path / "m.csv")


@settings(max_examples=300)
@given(changes)
def test_fuzzed_manifests_give_entries_or_our_error(tmp_path, changes):
    (tmp_path / "m.csv").write_bytes(mutated(CLEAN.encode(), changes))
    try:
        assert all(entry.id and entry.path for entry in list_inputs(tmp_path / "m.csv"))
    except InputError as error:
        assert "m.csv" in str(error)


def test_a_no_break_space_gives_the_same_id(tmp_path):
    (tmp_path / "m.csv").write_text("path,id\na.png,Jo\N{NO-BREAK SPACE}K\n", "utf-8")
    assert list_inputs(tmp_path / "m.csv")[0].id == "Jo K"


@pytest.mark.parametrize(
    ("words", "side"),
    [("left,L, Left eye,OS,o.s.,LEFT_IRIS", "left"), ("Right,r,OD,RE", "right"), (",-,?,N/A,both,Unknown", None)],
)
def test_sides_as_people_type_them(tmp_path, words, side):
    (tmp_path / "m.csv").write_text("path,id,Side\n" + "".join(f"a.png,1,{word}\n" for word in words.split(",")))
    assert {entry.side for entry in list_inputs(tmp_path / "m.csv")} == {side}


def test_utf_16_as_spreadsheets_save_it(tmp_path):
    (tmp_path / "m.txt").write_bytes(CLEAN.replace(",", "\t").encode("utf-16"))
    assert [entry.id for entry in list_inputs(tmp_path / "m.txt")] == ["007", "Zoë"]
