"""A restore goes back to a backup under running readers, and brings back nobody who was erased since."""

import io
import json
import os
import shutil
from contextlib import closing

import pytest
from galleries import contents, everything_in, exported, flip, in_memory, noise, people
from golden.archives import unpacked

from fastiris import Gallery, GalleryError, InputError
from fastiris.audit import AuditLog
from fastiris.enrolment.replication import Update
from fastiris.store import Store, writing


@pytest.fixture
def office(tmp_path):
    with Gallery(tmp_path / "office") as gallery:
        gallery.add(*people(range(10)))
        gallery.add("person 3.", noise(103))
        yield gallery


@pytest.fixture(params=["backup", "export"])
def backup(request, office, tmp_path):
    getattr(office, request.param)(tmp_path / "backup")
    return tmp_path / "backup"


def test_those_erased_since_stay_erased(office, backup):
    expected = contents(office)
    del expected["person 3."], expected["person 4."]
    reader = Gallery(office.path)
    door = Gallery()
    office.rename("person 3.", "three")
    office.remove(["three", "person 4."])
    office.add("person 4.", noise(50))
    office.rename("person 5.", "five")
    door.sync(office)
    assert reader.identify(noise(50)).id == "person 4."
    assert office.restore(backup) == Update(added=1, removed=2, erased=3)
    assert door.sync(office) == Update(added=1, removed=2)
    for gallery in (reader, door):
        gallery.check()
        assert contents(gallery) == expected
    assert b"five" not in everything_in(office.path)
    assert office.restore(backup) == Update(added=0, removed=0, erased=3)


def test_a_restore_can_be_undone_with_a_later_backup(office, backup, tmp_path):
    office.add(["new", "person 0."], [noise(50), noise(51)])
    office.backup(tmp_path / "later")
    office.restore(backup)
    office.remove("person 0.")  # whose second template is in the later backup alone
    assert office.restore(tmp_path / "later") == Update(added=1, removed=0, erased=2)
    assert "new" in office and "person 0." not in office


def test_someone_who_was_taken_in_again_stays(office, backup):
    office.remove("person 0.")
    office.add(*people([0]))
    assert office.restore(backup).erased == 0
    assert office.templates("person 0.") == [noise(0)]


@pytest.mark.parametrize("damage", ["catalogue.sqlite", "rows-2-00000.npy", "a bit"])
def test_a_damaged_gallery_is_restored(office, backup, damage):
    office.remove("person 3.")
    expected = contents(office)
    office.close()  # Windows neither deletes nor replaces a file that is open
    rows = office.path / "rows-2-00000.npy"
    if damage == "a bit":
        flip(rows, rows.read_bytes().index(noise(7).record.tobytes()))
    else:
        os.remove(office.path / damage)
    assert Gallery(office.path).restore(backup).erased == 2
    office.check()
    assert contents(office) == expected


def test_wrong_backups_are_refused(office, tmp_path):
    office.backup(tmp_path / "backup")
    office.add(*people([50]))
    before = everything_in(tmp_path / "backup"), everything_in(office.path)
    with pytest.raises(GalleryError, match="swapped"):
        Gallery(tmp_path / "backup").restore(office.path)
    with pytest.raises(GalleryError, match="another office"):
        office.restore(in_memory(range(5)))
    with pytest.raises(GalleryError, match="another office"):
        office.restore(unpacked("0.2") / "programme" / "export")
    with pytest.raises(InputError, match="cut short"):
        office.restore(io.BytesIO(exported(Gallery(tmp_path / "backup"))[:-1]))
    assert (everything_in(tmp_path / "backup"), everything_in(office.path)) == before
    office.remove("person 3.")
    assert office.restore(in_memory(range(5)), force=True).erased == 1
    assert len(office) == 4


def test_the_audit_log_hears_who_came_and_went(office, backup, tmp_path):
    office.rename("person 5.", "five")
    office.add("person 6.", noise(50))
    audit = AuditLog(tmp_path / "audit")
    office.restore(backup, audit=audit)
    office.merge(in_memory([0, 60]), audit=audit)
    lines = map(json.loads, (tmp_path / "audit").read_text().splitlines())
    events = [(line["event"], line["id"]) for line in lines]
    assert events == [("enrolled", "person 5."), ("erased", "five"), ("enrolled", "person 60.")]


RELEASED = [
    *(("0.1", f"{name}/gallery") for name in ("removed", "ma", "fitted")),
    *(("0.2", f"programme/{name}") for name in ("gallery", "killed-in-add", "killed-in-remove")),
]


@pytest.mark.parametrize(("version", "name"), RELEASED)
def test_a_released_gallery_is_a_source_a_start_and_a_backup(tmp_path, version, name):
    office, door, backup = (Gallery(shutil.copytree(unpacked(version) / name, tmp_path / each)) for each in "odb")
    expected = contents(office)
    first, second, *_ = expected
    files = everything_in(office.path)
    new = Gallery()
    new.sync(office)
    assert new.sync(office) == Update(added=0, removed=0)
    assert contents(new) == expected
    assert everything_in(office.path) == files

    office.remove(first)
    office.rename(second, "renamed")  # which migrates the rows of 0.1
    for replica in (new, door):
        assert replica.sync(office).added == len(expected[second])
        replica.check()
        assert contents(replica) == contents(office)
    assert office.restore(backup).erased == len(expected.pop(first))
    assert contents(office) == expected


def test_a_released_export_is_a_source_a_start_and_a_backup(tmp_path):
    export = unpacked("0.2") / "programme" / "export"
    office = Gallery(shutil.copytree(export.with_name("gallery"), tmp_path / "office"))
    synced = Gallery()
    imported = Gallery()
    synced.sync(export)
    imported.import_(export)
    assert contents(synced) == contents(office)
    assert synced.sync(export) == Update(added=0, removed=0)
    office.remove("ada")
    office.rename("007", "bond")
    for door in (synced, imported):
        door.sync(office)
        assert contents(door) == contents(office)
        with pytest.raises(GalleryError, match="older state"):
            door.sync(export)
    office.restore(export)
    assert office.ids() == ["007", "Zoë"]


def erase_without_a_record(gallery, id):
    """As the versions 0.1 and 0.2 did."""
    with closing(Store(gallery.path)) as store, writing(store) as writer:
        writer._commit(removed=writer.snapshot.slots_of(id))


@pytest.mark.parametrize("source", ["gallery", "export"])
def test_those_whom_an_earlier_version_erased_stay_erased(tmp_path, source):
    backup = unpacked("0.2") / "programme" / source
    office = Gallery(shutil.copytree(backup.with_name("gallery"), tmp_path / "office"))
    expected = contents(office)
    count = len(expected.pop("007"))
    erase_without_a_record(office, "007")
    for name in expected:
        office.rename(name, f"mistaken {name}")
    for _ in range(2):
        assert office.restore(backup).erased == count
        assert contents(office) == expected
    office.check()


def test_rows_lost_to_damage_are_not_taken_for_erasures_of_an_earlier_version(tmp_path):
    backup = unpacked("0.2") / "programme" / "gallery"
    office = Gallery(shutil.copytree(backup, tmp_path / "office"))
    expected = contents(office)
    code = office.templates("ada")[0].record.tobytes()
    (rows,) = office.path.glob("rows-*")
    flip(rows, rows.read_bytes().index(code))
    assert office.repair().lost == 1
    assert office.restore(backup) == Update(added=1, removed=0)
    assert contents(office) == expected
