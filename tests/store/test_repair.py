"""Damage is reported, and `repair` keeps all that is intact."""

import os
import shutil

import numpy as np
import pytest
from galleries import contents, edit, everything_in, flip, format_1, held, noise, people

import fastiris
from fastiris import Gallery, GalleryError
from fastiris.store.segments import Segments

FIRST, SECOND, CATALOGUE = "rows-2-00000.npy", "rows-2-00001.npy", "catalogue.sqlite"
ERASED = {5, 6, 260}
LIVE = set(range(300)) - ERASED


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Person n is in slot n."""
    folder = tmp_path_factory.mktemp("whole")
    with Gallery(folder / "gallery") as gallery:
        gallery.add(*people(range(300)))
        shutil.copy(folder / "gallery" / FIRST, folder)
        gallery.remove(people(ERASED)[0])
    return folder


@pytest.fixture
def folder(whole, tmp_path):
    """A gallery, and beside it its first file from before the erasures."""
    return shutil.copytree(whole, tmp_path, dirs_exist_ok=True) / "gallery"


def place(path, column, row=0):
    stored = np.load(path)
    return path.stat().st_size - stored.nbytes + stored.dtype.fields[column][1] + row * stored[column].shape[1]


def flip_in(folder, column, row, byte=0):
    flip(folder / FIRST, place(folder / FIRST, column, row) + byte)


def zero(path, offset, size=4096):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(bytes(size))


# For each kind of damage: how to do it, who is lost, and whether they can be named.
DAMAGE = {
    "a code": (lambda g: flip_in(g, "codes", 100), {100}, True),
    "a descriptor": (lambda g: flip_in(g, "descriptor", 100), {100}, True),
    "an id": (lambda g: flip_in(g, "id", 100, 9), {100}, False),
    "a seal": (lambda g: flip_in(g, "seals", 100), set(), True),
    "a generation": (lambda g: flip_in(g, "seals", 100, 63), set(), True),
    "a short code": (lambda g: flip_in(g, "short", 100), set(), True),
    "the sieve": (lambda g: flip_in(g, "sieve", 1), set(), True),
    "an erased row": (lambda g: flip_in(g, "codes", 5), set(), True),
    "an unused row": (lambda g: flip(g / SECOND, -1), set(), True),
    "a header": (lambda g: flip(g / FIRST, 30), set(), True),
    "zeroed codes": (lambda g: zero(g / FIRST, place(g / FIRST, "codes", 100)), {100, 101}, True),
    "zeroed ids": (lambda g: zero(g / FIRST, place(g / FIRST, "id", 100)), set(range(100, 116)), False),
    "a zeroed start": (lambda g: zero(g / FIRST, 0), set(), True),
    "a cut end": (lambda g: os.truncate(g / FIRST, place(g / FIRST, "short", 9)), set(), True),
    "cut codes": (lambda g: os.truncate(g / FIRST, place(g / FIRST, "codes", 200) + 9), set(range(200, 256)), True),
    "a longer file": (lambda g: os.truncate(g / FIRST, 2**21), set(), True),
    "missing rows": (lambda g: os.remove(g / FIRST), set(range(256)) - ERASED, False),
    "missing last rows": (lambda g: os.remove(g / SECOND), set(range(256, 300)) - ERASED, False),
    "rows from before an erasure": (lambda g: shutil.copy(g.parent / FIRST, g), set(), True),
    "a missing catalogue": (lambda g: os.remove(g / CATALOGUE), set(), True),
    "an empty catalogue": (lambda g: os.truncate(g / CATALOGUE, 0), set(), True),
    "a cut catalogue": (lambda g: os.truncate(g / CATALOGUE, 9000), set(), True),
    "a zeroed catalogue": (lambda g: zero(g / CATALOGUE, 0), set(), True),
    "the state": (lambda g: edit(g, "UPDATE state SET crc = 1"), set(), True),
    "a lost entry": (lambda g: edit(g, "DELETE FROM rows WHERE slot = 100"), set(), True),
    "a wrong entry": (lambda g: edit(g, "UPDATE rows SET checksum = 1 WHERE slot = 100"), set(), True),
    "a late entry": (lambda g: edit(g, "UPDATE rows SET generation = 99 WHERE slot = 100"), set(), True),
    "text in an entry": (lambda g: edit(g, "UPDATE rows SET id_hash = 'x' WHERE slot = 100"), set(), True),
    "a false tombstone": (lambda g: edit(g, "INSERT INTO free VALUES (100)"), set(), True),
    "a lost tombstone": (lambda g: edit(g, "DELETE FROM free"), set(), True),
    "a false erasure": (lambda g: edit(g, "INSERT INTO dirty VALUES (100)"), set(), True),
    "the model": (lambda g: flip(g / CATALOGUE, 500_000), set(), True),
    "the description": (lambda g: flip(g / "description", 5000), set(), True),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_reported_and_mended(folder, kind):
    damage, lost, are_named = DAMAGE[kind]
    damage(folder)
    gallery = Gallery(folder)
    with pytest.raises(GalleryError, match="fastiris repair") as caught:
        gallery.check()
    assert "person" not in str(caught.value)
    del caught  # on Windows, what it refers to would keep the files open
    report = gallery.repair()
    names, templates = people(sorted(LIVE - lost))
    assert held(folder) == set(names) and everything_in(folder).count(b"person ") == len(names)
    assert [gallery.templates(name) for name in names[::20]] == [[each] for each in templates[::20]]
    assert (report.kept, report.lost) == (len(names), len(lost)) and report.mended
    assert set(report.lost_ids) == set(people(lost if are_named else ())[0])
    assert gallery.identify(templates[-1]).id == names[-1] and gallery.identify(noise(5)) is None
    files = everything_in(folder)
    assert gallery.repair() == fastiris.Repair(len(names)) and everything_in(folder) == files
    gallery.add(*people(range(1000, 1010)))
    assert len(held(folder)) == len(names) + 10


@pytest.mark.parametrize("kind", ["a code", "an id", "a header", "cut codes", "a cut catalogue", "a lost entry"])
def test_a_search_does_not_pass_over_damage(folder, kind):
    DAMAGE[kind][0](folder)
    with pytest.raises(GalleryError, match="fastiris repair"):
        Gallery(folder).identify(noise(100))


def test_a_damaged_id_never_stands_for_its_neighbour(folder):
    flip_in(folder, "id", 100, 9)  # "person 100." now reads "person 101."
    gallery = Gallery(folder)
    assert gallery.templates("person 101.") == [noise(101)]
    assert gallery.remove("person 100.") == 1 and held(folder) == set(people(LIVE - {100})[0])


def test_rows_that_came_after_a_restored_catalogue_are_kept(folder):
    shutil.copy(folder / CATALOGUE, folder.parent)
    with Gallery(folder) as gallery:
        gallery.add(*people(range(1000, 1300)))
        gallery.remove("person 7.")
        ids = set(gallery.ids())
    shutil.copy(folder.parent / CATALOGUE, folder)
    gallery = Gallery(folder)
    with pytest.raises(GalleryError, match="repair"):
        gallery.add("new", noise(0))
    assert gallery.repair().kept == len(ids) and held(folder) == ids


def test_an_old_row_file_does_not_bring_back_someone_whose_slot_was_reused(folder):
    with Gallery(folder) as gallery:
        gallery.add("successor", noise(1000))
    shutil.copy(folder.parent / FIRST, folder)
    report = Gallery(folder).repair()
    assert (report.lost, report.lost_ids) == (1, ()) and held(folder) == set(people(LIVE)[0])


@pytest.mark.parametrize("page", range(-8, 9))
def test_a_zeroed_page_of_the_catalogue_loses_nothing(folder, page):
    zero(folder / CATALOGUE, 4096 * page % (folder / CATALOGUE).stat().st_size)
    Gallery(folder).repair()
    assert held(folder) == set(people(LIVE)[0])


@pytest.mark.parametrize("kind", ["strict", "fitted", "mine"])
def test_a_lost_catalogue_keeps_the_scheme_and_the_model(tmp_path, kind):
    with Gallery(folder := format_1(tmp_path, kind)) as gallery:
        gallery.set_model(gallery.model)
        before = gallery.scheme.threshold, gallery.model.to_bytes(), contents(gallery)
    os.remove(folder / CATALOGUE)
    gallery.repair()
    assert (gallery.scheme.threshold, gallery.model.to_bytes(), contents(gallery)) == before


@pytest.mark.parametrize("kind", ["removed", "ma", "open-iris", "osiris", "usit", "masek", "mine"])
def test_format_1_with_a_lost_catalogue(tmp_path, kind):
    with Gallery(folder := format_1(tmp_path, kind)) as gallery:
        scheme, before = gallery.scheme, contents(gallery)
    os.remove(folder / CATALOGUE)
    if kind == "mine":
        with pytest.raises(GalleryError, match="scheme="):
            Gallery(folder).repair()
    gallery = Gallery(folder, scheme=scheme if kind == "mine" else None)
    assert any("taken to be" in note for note in gallery.repair().mended)
    assert held(folder) == set(before) and contents(gallery) == before


def test_format_1_with_a_damaged_row(tmp_path):
    with Gallery(folder := format_1(tmp_path)) as gallery:
        ids, code = set(gallery.ids()), gallery.templates("007")[0].record.tobytes()
    flip(folder / "rows-00000.npy", (folder / "rows-00000.npy").read_bytes().index(code))
    assert gallery.repair().lost_ids == ("007",) and held(folder) == ids - {"007"}


@pytest.mark.parametrize("kind", ["from before the migration", "of another scheme"])
def test_a_catalogue_that_is_not_of_these_rows_is_set_aside(tmp_path, kind):
    folder, other = (
        format_1(tmp_path),
        format_1(tmp_path, "usit" if kind == "of another scheme" else "removed", "other"),
    )
    for each in (folder, other) if kind == "of another scheme" else (folder,):
        with Gallery(each) as gallery:
            gallery.set_model(gallery.model)
    ids = held(folder)
    shutil.copy(other / CATALOGUE, folder)
    assert Gallery(folder).repair().lost == 0 and held(folder) == ids


def test_there_is_nothing_to_repair_without_a_gallery(tmp_path):
    with pytest.raises(GalleryError, match="does not exist"):
        Gallery(tmp_path).repair()
    assert not list(tmp_path.iterdir())


def as_version_0_2_leaves_it(folder):
    """It writes no witness."""
    os.remove(folder / "witness")


@pytest.mark.parametrize("has_witness", [False, True])
@pytest.mark.parametrize("then", ["full file", "freed slots", "blank tail"])
def test_an_older_catalogue_costs_no_row_and_counts_no_erasure_as_lost(tmp_path, then, has_witness):
    folder = tmp_path / "gallery"
    with Gallery(folder) as gallery:
        gallery.add(*people(range({"full file": 256, "freed slots": 100, "blank tail": 255}[then])))
        if then == "freed slots":
            gallery.remove(people(range(10))[0])
        shutil.copy(folder / CATALOGUE, tmp_path)
        gallery.add(*people(range(1000, 1005 if then == "freed slots" else 1300)))
        gallery.rename("person 21.", "renamed")
        gallery.remove(["person 20.", "person 1000."])
        before = contents(gallery)
    shutil.copy(tmp_path / CATALOGUE, folder)
    if not has_witness:
        as_version_0_2_leaves_it(folder)
    uses = [gallery.check, lambda: gallery.add("new", noise(0)), lambda: gallery.remove("person 30.")]
    if has_witness:
        uses += [lambda: gallery.identify(noise(1001)), lambda: gallery.backup(tmp_path / "backup")]
    for use in uses:
        with pytest.raises(GalleryError, match="older"):
            use()
    report = gallery.repair()
    assert (report.kept, report.lost) == (len(before), 0)
    assert held(folder) == set(before)
    assert contents(gallery) == before


def test_a_catalogue_from_before_some_erasures_reports_none_lost(tmp_path):
    with Gallery(folder := tmp_path / "gallery") as gallery:
        gallery.add(*people(range(20)))
        shutil.copy(folder / CATALOGUE, tmp_path)
        gallery.remove(people([3, 19])[0])
    shutil.copy(tmp_path / CATALOGUE, folder)
    as_version_0_2_leaves_it(folder)
    report = gallery.repair()
    assert (report.kept, report.lost) == (18, 0)


@pytest.mark.parametrize("first_rows", [0, 10])
def test_a_catalogue_that_was_copied_during_an_add_costs_none_of_its_rows(tmp_path, monkeypatch, first_rows):
    folder = tmp_path / "gallery"
    sync = Segments.sync

    def copy_and_sync(segments):
        shutil.copy(folder / CATALOGUE, tmp_path)
        sync(segments)

    with Gallery(folder) as gallery, monkeypatch.context() as patch:
        gallery.add(*people(range(first_rows)))
        patch.setattr(Segments, "sync", copy_and_sync)
        gallery.add(*people(range(100, 400)))
    shutil.copy(tmp_path / CATALOGUE, folder)
    with pytest.raises(GalleryError, match="older"):
        gallery.add("new", noise(0))
    assert gallery.repair().kept == len(held(folder)) == first_rows + 300


def test_rows_that_an_older_row_file_lacks_are_lost(tmp_path):
    with Gallery(folder := tmp_path / "gallery") as gallery:
        gallery.add(*people(range(10)))
        shutil.copy(folder / FIRST, tmp_path)
        gallery.add(*people(range(10, 15)))
    shutil.copy(tmp_path / FIRST, folder)
    as_version_0_2_leaves_it(folder)
    report = gallery.repair()
    assert (report.kept, report.lost) == (10, 5)
