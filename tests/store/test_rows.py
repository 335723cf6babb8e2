import pytest

from fastiris import InputError
from fastiris.store import rows


@pytest.mark.parametrize("names", [[], ["ada", "x" * 256], ["ada", "e\u0301", "\u00e9"]])
def test_many_ids_are_stored_as_each_is(names):
    ids = rows.encoded_ids(names)
    assert ids == [rows.id_bytes(name) for name in names]
    assert rows.id_hashes(ids).tolist() == [rows.id_hash(each) for each in ids]


@pytest.mark.parametrize("name", ["", "x" * 257, "a\0b", "\udcff", b"ada", 7])
def test_one_bad_id_among_many_is_refused(name):
    with pytest.raises(InputError, match="id"):
        rows.encoded_ids(["ada", name])
