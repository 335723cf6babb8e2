"""A list of ids is read exactly, or refused."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastiris import InputError
from fastiris.cli.output import text
from fastiris.inputs.id_lists import read_ids, read_pairs

KNOWN = {"007", "Jo K", "kept"}
awkward_ids = st.sampled_from(["id", "ID", "Id ", "a", " a", "a ", "a b", "a  b", "a\xa0b", "a,b", '"a"', "a;", " "])
any_ids = awkward_ids | st.text('ab ,;|"\t\n\\\xa0é', min_size=1, max_size=4)
galleries = st.lists(any_ids, min_size=1, max_size=6, unique=True)


@pytest.mark.parametrize(
    "content",
    [
        b"007\nJo K",
        b'\xef\xbb\xbf"007"\r\n\r\n Jo\xc2\xa0K \r\n',
        b"007;\nJo K;\n",
        b"007\rJo K\r",
        "007\r\nJo K\r\n".encode("utf-16"),
        b"ID\n007\nID\nJo K\n",
        b"007\nid\nJo K\n",
        b"sep=;\nid\n007\nJo K\n",
        b"Erasures of May\n\nid\n007\nJo K\n",
        b"Erasures, May\n\nDate;ID\n1.5.;007\n;\n2.5.;Jo K\n",
        b"Erasures\nid\tdate\n007\t1.5.\n\xef\xbb\xbfid\tdate\nJo K\t2.5.\n",
        b'date, id\n1.5., 007\n2.5., "Jo K"\n',
    ],
)
def test_lists_as_people_save_them(content):
    assert read_ids(content, KNOWN) == ["007", "Jo K"]


@pytest.mark.parametrize("may_be_gone", [False, True])
@pytest.mark.parametrize(
    ("content", "known", "cause"),
    [
        (b"007;1.5.\n", KNOWN, r"line 1 has more cells.*header 'id'"),
        (b"id  templates\n007  1\n", KNOWN, "line 2 has more cells"),
        (b"id,date\n007,1.5.\nJo K;2.5.\n", KNOWN, "line 3 has more cells"),
        (b"007\nid,date\nJo K,1.5.\n", KNOWN, "line 1 has the id '007'"),
        (b"007,1.5.\nid,date\nJo K,1.5.\n", KNOWN, "line 1 has the id '007'"),
        (b"007,ID,Jo K\n", KNOWN, "may be a header"),
        (b"ID\nKL\n", {"ID", "KL"}, "may be a header"),
        (b'"a"\n', {"a", '"a"'}, "has both"),
        (b"date, id\n1.5., a\n", {"a", " a"}, "has both"),
        (b'"a\nb"\n', {"a\nb"}, "quote"),
        (b"date,id\n1.5.,\n", KNOWN, "line 2 has no id"),
        ("007\n".encode("utf-16-le"), KNOWN, "UTF-8"),
    ],
)
def test_an_ambiguous_list_names_the_cause(content, known, cause, may_be_gone):
    with pytest.raises(InputError, match=cause):
        read_ids(content, known, may_be_gone=may_be_gone)


def test_nothing_above_a_line_that_says_id_is_dropped():
    assert read_ids(b"AB\nGH\nID\nKL\n", {"AB", "GH", "ID", "KL"}) == ["AB", "GH", "ID", "KL"]
    assert read_ids(b"gone\nid\n007\n", KNOWN, may_be_gone=True) == ["gone", "007"]
    with pytest.raises(InputError, match="title"):
        read_ids(b"mistyped\nid\n007\n", KNOWN)


@pytest.mark.parametrize("erased", ["Jo\xa0K", " Jo K", "Jo K ", "Jo  K"])
def test_a_replayed_list_does_not_erase_a_lookalike(erased):
    assert read_ids(erased.encode(), KNOWN | {erased}, may_be_gone=True) == [erased]
    with pytest.raises(InputError, match="looks like 'Jo K'"):
        read_ids(erased.encode(), KNOWN, may_be_gone=True)


@settings(max_examples=500)
@given(galleries, st.integers(1, 6), st.booleans(), st.sampled_from([str, text]))
def test_a_plain_list_is_read_exactly_or_refused(ids, count, may_be_gone, spelled):
    listed = [name for name in ids[:count] if "\n" not in spelled(name)]
    content = "".join(spelled(name) + "\n" for name in listed).encode()
    try:
        found = read_ids(content, set(ids), may_be_gone=may_be_gone)
    except InputError:
        return
    assert found == listed


@settings(max_examples=300)
@given(galleries, st.integers(1, 6), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_any_id_can_be_listed_in_a_table(ids, count, quoting):
    file = io.StringIO()
    csv.writer(file, quoting=quoting).writerows([["iD"], *([name] for name in ids[:count])])
    assert read_ids(file.getvalue().encode(), set(ids), may_be_gone=True) == ids[:count]


@pytest.mark.parametrize("name", ["Jo\xa0K", " Jo K ", "Jo\tK\n", "Jo\u200bK", "K, Jo", " "])
def test_an_id_can_be_listed_as_it_is_printed(name):
    assert read_ids(text(name).encode(), KNOWN | {name}, may_be_gone=True) == [name]


@pytest.mark.parametrize("content", [b"007,Jo K", b"007, Jo K", b"007\tJo K\n", b"Note;Other ID;ID\ntwins;Jo K;007\n"])
def test_pairs_of_ids(content):
    assert read_pairs(content, KNOWN) == [("007", "Jo K")]


def test_pairs_are_read_exactly_or_refused():
    assert read_pairs("K, Jo\tJo\xa0K".encode(), KNOWN | {"Jo\xa0K"}) == [("K, Jo", "Jo\xa0K")]
    with pytest.raises(InputError, match="line 2 has no other_id"):
        read_pairs(b"a,b\nc\n")
    with pytest.raises(InputError, match="line 1 has the id '007'"):
        read_pairs(b"007,Jo K\nid,other\na,b\n", KNOWN)
