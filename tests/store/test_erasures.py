"""A gallery remembers whom it erased, whatever happens to its files."""

import hashlib
import io
import os
import shutil

import pytest
from galleries import edit, everything_in, exported, flip, format_1, held, in_memory, noise, people

from fastiris import Gallery, GalleryError, Transfer
from fastiris.store import Store, folder, writing
from fastiris.store.segments import Segments

CATALOGUE = "catalogue.sqlite"


@pytest.fixture
def clinic():
    return in_memory(range(4))


@pytest.fixture
def office(tmp_path, clinic):
    """It has erased person 1. Beside it lie its catalogue and its rows from before that."""
    with Gallery(tmp_path / "office") as gallery:
        gallery.merge(clinic)
        for name in (CATALOGUE, "rows-2-00000.npy"):
            shutil.copy(gallery.path / name, tmp_path)
        gallery.remove("person 1.")
    return gallery


def assert_remembers(path, clinic):
    with Gallery(path) as gallery:
        assert gallery.merge(clinic) == Transfer(0, 3, erased=1)
    assert held(path) == set(people([0, 2, 3])[0])


def test_the_memory_holds_neither_the_id_nor_the_code(office):
    files = everything_in(office.path) + exported(office)
    traces = [b"person 1.", hashlib.sha256(b"person 1.").digest()[:8], noise(1).record.tobytes()[:8]]
    assert not any(trace in files for trace in traces)


def test_a_backup_and_a_gallery_rebuilt_from_an_export_remember(office, clinic, tmp_path):
    office.backup(tmp_path / "backup")
    assert_remembers(tmp_path / "backup", clinic)
    with Gallery(tmp_path / "rebuilt") as rebuilt:
        rebuilt.import_(io.BytesIO(exported(office)))
    assert_remembers(tmp_path / "rebuilt", clinic)
    assert Gallery().merge_many([office, clinic]) == [Transfer(3, 0), Transfer(0, 3, erased=1)]


def test_a_gallery_that_exists_does_not_take_over_the_erasures_of_a_source(office, clinic):
    other = in_memory([9])
    other.merge(office)
    assert other.merge(clinic) == Transfer(1, 3)


DAMAGE = {
    "a lost catalogue": lambda path: os.remove(path / CATALOGUE),
    "an older catalogue": lambda path: shutil.copy(path.parent / CATALOGUE, path),
    "a lost record": lambda path: edit(path, "DELETE FROM erasures"),
    "a wrong record": lambda path: edit(path, "UPDATE erasures SET record = zeroblob(40)"),
    "a wrong digest": lambda path: edit(path, "UPDATE erasures SET digest = zeroblob(16)"),
    "a cut witness": lambda path: os.truncate(path / "witness", 70),
    "the witness's header": lambda path: flip(path / "witness", 3),
    "the witness's record": lambda path: flip(path / "witness", -30),
    "older rows and no catalogue": lambda path: (
        shutil.copy(path.parent / "rows-2-00000.npy", path),
        os.remove(path / CATALOGUE),
    ),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_the_memory_survives_a_repair(office, clinic, kind):
    DAMAGE[kind](office.path)
    with pytest.raises(GalleryError, match="repair"):
        office.check()
    report = office.repair()
    assert (report.kept, report.lost) == (3, 0)
    assert_remembers(office.path, clinic)
    office.close()
    os.remove(office.path / CATALOGUE)  # the second copy has been mended too
    office.repair()
    assert_remembers(office.path, clinic)


def test_the_next_change_makes_a_lost_witness_again(office, clinic):
    os.remove(office.path / "witness")
    office.rename("person 0.", "renamed")
    office.rename("renamed", "person 0.")
    office.close()
    os.remove(office.path / CATALOGUE)
    office.repair()
    assert_remembers(office.path, clinic)


def test_an_undone_erasure_stays_undone_after_a_repair(office, clinic):
    office.merge(clinic, revive=True)
    office.close()
    os.remove(office.path / CATALOGUE)
    assert office.repair().kept == 4
    assert office.merge(clinic, "again/") == Transfer(4, 0)


def test_a_row_that_repair_loses_is_no_erasure(office, clinic):
    rows = office.path / "rows-2-00000.npy"
    flip(rows, rows.read_bytes().index(noise(2).record.tobytes()))
    assert office.repair().lost == 1
    assert office.merge(clinic) == Transfer(1, 2, erased=1)


def test_format_1_remembers_before_and_after_its_migration(tmp_path):
    source = Gallery(format_1(tmp_path, name="source"))
    gallery = Gallery(format_1(tmp_path))
    count = gallery.remove("007")
    assert gallery.merge(source).erased == count
    assert gallery.format == 1
    gallery.add("new", noise(0))
    assert gallery.merge(source).erased == count
    assert "007" not in held(gallery.path)


class Killed(BaseException):
    pass


@pytest.fixture
def cut_short(tmp_path, monkeypatch):
    """A gallery whose removal of person 1 was committed, and never wiped."""

    def die(*_):
        raise Killed

    with Gallery(tmp_path / "g") as gallery, monkeypatch.context() as patch:
        gallery.add(*people(range(3)))
        patch.setattr(Segments, "wipe", die)
        with pytest.raises(Killed):
            gallery.remove("person 1.")
    assert b"person 1." in everything_in(gallery.path)
    return gallery.path


@pytest.mark.parametrize(
    "retry",
    [["remove", "person 1."], ["remove", "person 1.", "--skip-unknown"], ["info", "--check"], ["repair"]],
)
def test_an_erasure_that_was_cut_short_is_finished(cut_short, command, retry):
    command(retry[0], cut_short, *retry[1:])
    files = everything_in(cut_short)
    assert b"person 1." not in files
    assert noise(1).record.tobytes() not in files


def test_the_check_fails_if_it_cannot_finish_an_erasure(cut_short, monkeypatch):
    def read_only(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(folder, "open_own", read_only)
    with pytest.raises(GalleryError, match="still holds"):
        Gallery(cut_short).check()


def test_the_check_leaves_an_erasure_to_the_writer_that_is_at_work(cut_short):
    with Store(cut_short).locked():
        Gallery(cut_short).check()
    assert b"person 1." in everything_in(cut_short)
    with writing(Store(cut_short)):
        assert b"person 1." not in everything_in(cut_short)
