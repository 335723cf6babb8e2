"""A replica ends equal to its source, is sent only what has changed, and is never emptied by mistake."""

import io
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from galleries import edit, everything_in, exported, flip, in_memory, noise, people

from fastiris import Gallery, GalleryError, IncompatibleError, InputError, Template
from fastiris.codes.registry import BIT_SCHEMES
from fastiris.enrolment.replication import Update
from fastiris.store import Snapshot, Store, writing
from fastiris.store.transfer.deliveries import _ExportDelivery

UNCHANGED = Update(added=0, removed=0)


@pytest.fixture
def office(tmp_path):
    with Gallery(tmp_path / "office") as gallery:
        gallery.add(*people(range(10)))
        yield gallery


@pytest.fixture
def door(tmp_path, office):
    with Gallery(tmp_path / "door") as gallery:
        assert gallery.sync(office) == Update(added=10, removed=0)
        yield gallery


def as_file(gallery):
    path = gallery.path.with_name("export")
    gallery.export(path)
    return path


SOURCES = {
    "gallery": lambda gallery: gallery,
    "folder": lambda gallery: str(gallery.path),
    "export": as_file,
    "stream": lambda gallery: io.BytesIO(exported(gallery)),
}


def rows_of(gallery):
    """All that a gallery holds, whatever the order of its slots."""
    found = []
    for entry in gallery.entries():
        for template, enrolled_at in zip(gallery.templates(entry.id), entry.enrolled_at, strict=True):
            found.append((entry.id, template.to_bytes(), enrolled_at))
    return sorted(found)


def assert_equal(replica, source):
    replica.check()
    assert rows_of(replica) == rows_of(source)


def assert_refused(gallery, source, words):
    bookmark = gallery.bookmark
    with pytest.raises(GalleryError, match=words):
        gallery.sync(source)
    assert gallery.bookmark == bookmark


def change_everything(office):
    """A leaver, a new hire with the leaver's id and slot, a rename, and a second template."""
    office.remove("person 0.")
    office.add("person 0.", noise(100))
    office.rename("person 1.", "renamed")
    office.add("person 2.", noise(102))


@pytest.fixture
def rows_sent(monkeypatch):
    """How many rows each source was read for."""
    counts = []
    fetch = _ExportDelivery.fetch

    def counting(self, progress):
        fetch(self, progress)
        counts.append(self.count)

    monkeypatch.setattr(_ExportDelivery, "fetch", counting)
    return counts


@pytest.mark.parametrize("first", SOURCES)
@pytest.mark.parametrize("second", SOURCES)
def test_any_source_follows_any_other(office, tmp_path, first, second):
    door = Gallery(tmp_path / "door" if first != second else None)
    door.sync(SOURCES[first](office))
    change_everything(office)
    assert door.sync(SOURCES[second](office)) == Update(added=3, removed=2)
    assert_equal(door, office)
    assert door.identify(noise(0)) is None
    assert door.identify(noise(100)).id == "person 0."
    bookmark = door.bookmark
    assert door.sync(SOURCES[second](office)) == UNCHANGED
    assert door.bookmark == bookmark


@pytest.mark.parametrize("seed", range(3))
def test_random_changes_reach_a_chain_of_replicas(seed):
    rng = np.random.default_rng(seed)
    office = in_memory(range(3))
    hub = Gallery()
    doors = [Gallery(), Gallery()]
    hub.sync(office)
    backup = exported(office)
    for _ in range(60):
        name, other = (f"person {number}." for number in rng.integers(8, size=2))
        kind = rng.integers(10)
        if kind < 4:
            office.add([name, other], [noise(number) for number in rng.integers(12, size=2).tolist()])
        elif kind < 7:
            office.remove(name, skip_unknown=True)
        elif kind < 9 and name in office:
            office.rename(name, other, trust_ids=True)
        elif kind == 9:
            office.restore(io.BytesIO(backup))
        if rng.random() < 0.5:
            hub.sync(office)
            door = doors[rng.integers(2)]
            door.sync([office, hub, io.BytesIO(exported(hub)), io.BytesIO(exported(office))][rng.integers(4)])
            for replica in (hub, door):
                assert rows_of(replica) == rows_of(office)
    for replica in (hub, *doors):
        replica.check()


def test_only_what_changed_is_sent(office, door, rows_sent):
    bookmark = office.bookmark
    for number in range(20, 40):
        office.add(*people([number]))
        office.remove(people([number - 1])[0], skip_unknown=True)
    assert sum(map(len, office.changes(bookmark).chunks)) < 6000
    assert door.sync(office) == Update(added=1, removed=0)
    assert rows_sent == [1]


def test_an_unchanged_export_is_not_read(office, door, rows_sent):
    for _ in range(3):
        assert door.sync(as_file(office)) == UNCHANGED
    assert rows_sent == [10]


def test_a_replica_that_starts_from_another_s_export_goes_on_at_the_office(office, door, rows_sent):
    change_everything(office)
    door.sync(office)
    second = Gallery()
    second.sync(as_file(door))
    office.remove("person 0.")
    assert second.sync(office) == Update(added=0, removed=1)
    assert rows_sent[-1] == 0
    assert_equal(second, office)


def test_nothing_of_an_erased_person_is_left_on_either_side(office, door):
    bookmark = office.bookmark
    office.remove("person 4.")
    changes = b"".join(office.changes(bookmark).chunks)
    door.sync(office)
    for data in (everything_in(office.path), everything_in(door.path), changes):
        assert b"person 4." not in data
        assert noise(4).record[:32].tobytes() not in data
    assert door.merge(in_memory([4])).erased == 1
    with pytest.raises(InputError, match="only the changes"):
        Gallery().import_(io.BytesIO(changes))


def test_an_office_that_has_erased_everyone_empties_its_doors(office, door):
    office.remove(office.ids())
    assert door.sync(office) == Update(added=0, removed=10)
    new = Gallery()
    assert new.sync(office) == UNCHANGED
    assert new.exists()


def test_the_model_follows(office, door):
    office.set_model(replace(office.model, centres=office.model.centres[:2]))
    assert door.sync(office) == UNCHANGED
    assert len(door.model.centres) == 2
    door.set_model(replace(office.model, centres=office.model.centres[::-1]))
    door.sync(office)
    assert door.model.to_bytes() == office.model.to_bytes()
    door.close()
    os.remove(door.path / "catalogue.sqlite")
    door.repair()
    assert len(door.model.centres) == 2


COPIES = {
    "replica": lambda office, path: Gallery(path).sync(office),
    "backup": lambda office, path: office.backup(path),
    "import": lambda office, path: Gallery(path).import_(io.BytesIO(exported(office))),
    "merge": lambda office, path: Gallery(path).merge(office),
    "cp": lambda office, path: shutil.copytree(office.path, path),
}
CHANGES = {
    "enrolment": lambda office: office.add(*people([50])),
    "erasure": lambda office: office.remove("person 5."),
    "rename": lambda office: office.rename("person 5.", "five"),
}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_becomes_a_replica_and_the_office_does_not(office, tmp_path, copy, change):
    COPIES[copy](office, tmp_path / "copy")
    CHANGES[change](office)
    assert_refused(office, tmp_path / "copy", "swapped")
    door = Gallery(tmp_path / "copy")
    update = door.sync(office)
    assert update.added <= 1 and update.removed <= 1
    assert_equal(door, office)
    assert_refused(office, door, "swapped")
    assert office.synced_at is None


def test_a_swap_that_could_not_be_noticed_does_no_harm_later(office, door, tmp_path):
    copy = shutil.copytree(office.path, tmp_path / "copy")
    assert office.sync(copy) == UNCHANGED
    office.add(*people([50]))
    assert_refused(office, copy, "swapped")
    assert office.synced_at is None
    assert door.sync(office) == Update(added=1, removed=0)


def test_an_office_is_not_given_up_for_what_is_no_source(office, tmp_path):
    (tmp_path / "empty").mkdir()
    for source in (tmp_path / "absent", tmp_path / "empty", Gallery()):
        assert_refused(office, source, "does not exist")
    assert_refused(office, office.path, "its own source")
    assert_refused(office, in_memory(range(5, 15)), "has 5 templates")
    with pytest.raises(InputError, match="expected a Gallery"):
        office.sync(None)
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize("kind", SOURCES)
def test_another_office_is_refused_even_with_the_same_people(door, tmp_path, kind):
    other = Gallery(tmp_path / "other")
    other.add(*people(range(11)))
    assert_refused(door, SOURCES[kind](other), "another office")
    door.sync(SOURCES[kind](other), force=True)
    other.remove("person 3.")
    door.sync(SOURCES[kind](other))
    assert_equal(door, other)


def test_a_swap_with_a_door_that_is_still_to_be_made_is_named(office, tmp_path):
    (tmp_path / "empty").mkdir()
    for door in (Gallery(), Gallery(tmp_path / "new"), tmp_path / "new", tmp_path / "empty"):
        assert_refused(office, door, "swapped")


def test_another_scheme_is_refused_even_by_force(door):
    scheme = BIT_SCHEMES["open-iris"]
    other = Gallery()
    other.add("a", Template(scheme, np.full(scheme.record_size, 255, np.uint8)))
    with pytest.raises(IncompatibleError):
        door.sync(other, force=True)
    assert len(door) == 10


def test_an_older_state_is_refused(office, door, tmp_path):
    office.backup(tmp_path / "backup")
    hub = Gallery()
    hub.sync(office)
    export = as_file(office)
    office.add(*people([50]))
    door.sync(office)
    for source in (tmp_path / "backup", hub, export, io.BytesIO(exported(hub))):
        assert_refused(door, source, "older state")


def test_a_door_moves_between_the_office_and_a_replica_that_began_as_its_backup(office, door, tmp_path):
    office.backup(tmp_path / "hub")
    hub = Gallery(tmp_path / "hub")
    change_everything(office)
    hub.sync(office)
    for source in (office, hub, office):
        door.sync(source)
        assert_equal(door, office)


def test_an_office_that_was_put_back_by_hand_revives_nobody(office, door, tmp_path):
    office.backup(tmp_path / "backup")
    office.remove("person 3.")
    door.sync(office)
    office.close()
    shutil.rmtree(office.path)
    (tmp_path / "backup").rename(office.path)
    for number in (50, 51):  # which reach and pass the generation that the door knows
        office.add(*people([number]))
        assert_refused(door, office, "older state")
    office.remove("person 3.")
    assert door.sync(office) == Update(added=2, removed=0)
    assert_equal(door, office)


def test_a_cut_or_damaged_stream_changes_nothing(office, door):
    change_everything(office)
    data = exported(office)
    bookmark = door.bookmark
    for size in (5, 100, len(data) // 2, *range(len(data) - 450, len(data), 37), len(data) - 1):
        with pytest.raises(InputError, match="cut short"):
            door.sync(io.BytesIO(data[:size]))
    path = as_file(office)
    flip(path, -2000)
    with pytest.raises(InputError, match="damaged"):
        door.sync(path)
    assert door.bookmark == bookmark


@pytest.mark.parametrize("lost", ["catalogue.sqlite", "row"])
def test_doors_follow_an_office_that_was_repaired(office, door, lost):
    office.remove("person 3.")
    office.close()
    rows = office.path / "rows-2-00000.npy"
    if lost == "row":
        flip(rows, rows.read_bytes().index(noise(7).record.tobytes()))
    else:
        os.remove(office.path / lost)
    office.repair()
    assert door.sync(office) == Update(added=0, removed=2 if lost == "row" else 1)
    change_everything(office)
    door.sync(office)
    assert_equal(door, office)


def test_doors_follow_an_office_that_was_restored_into_a_new_folder(office, door, tmp_path):
    office.remove("person 3.")
    successor = Gallery(tmp_path / "successor")
    successor.restore(as_file(office))
    successor.add(*people([50]))
    assert door.sync(successor) == Update(added=1, removed=1)
    assert successor.merge(in_memory([3])).erased == 1
    assert_refused(door, office, "older state")
    assert_refused(successor, door, "swapped")


@pytest.mark.parametrize("change", ["erasure", "rename"])
@pytest.mark.parametrize("kind", ["gallery", "export"])
def test_what_was_done_to_a_replica_is_undone(office, door, change, kind):
    CHANGES[change](door)
    assert door.sync(SOURCES[kind](office)) != UNCHANGED
    assert_equal(door, office)
    change_everything(office)
    door.sync(office)
    assert_equal(door, office)


def test_a_backup_of_a_replica_is_one_too(office, door, tmp_path):
    door.backup(tmp_path / "second")
    change_everything(office)
    second = Gallery(tmp_path / "second")
    assert second.sync(office) == Update(added=3, removed=2)
    assert_equal(second, office)


@pytest.mark.parametrize("damage", ["UPDATE slot_map SET crc = 1", "DELETE FROM slot_map"])
def test_a_replica_that_has_lost_track_mends_itself(office, door, damage):
    edit(door.path, damage)
    with pytest.raises(GalleryError, match="damaged"):
        door.check()
    change_everything(office)
    door.sync(office)
    assert_equal(door, office)


def test_a_damaged_source_changes_nothing(office, door):
    office.add(*people([50]))
    office.remove("person 3.")
    rows = office.path / "rows-2-00000.npy"
    flip(rows, rows.read_bytes().index(noise(50).record.tobytes()))
    assert_refused(door, office, "office is damaged")


def test_a_gap_in_the_log_loses_no_erasure(office, door):
    office.add(*people([50]))
    office.remove("person 3.")
    office.add(*people([51, 52]))
    edit(office.path, "DELETE FROM changes WHERE number = 3")
    door.sync(office)
    assert_equal(door, office)


@pytest.mark.parametrize("is_first", [True, False])
def test_a_source_that_changes_while_it_is_read(office, monkeypatch, is_first):
    door = Gallery()
    if not is_first:
        door.sync(office)
    office.add(*people([50, 51]))
    batches = Snapshot.batches

    def overtaken(self, *arguments, **options):
        monkeypatch.undo()
        office.remove(["person 50.", "person 3."])
        office.add(*people([52]))
        return batches(self, *arguments, **options)

    monkeypatch.setattr(Snapshot, "batches", overtaken)
    door.sync(office)
    assert_equal(door, office)
    office.remove("person 52.")
    door.sync(office)
    assert_equal(door, office)


@pytest.mark.parametrize("meanwhile", ["sync", "rename"])
def test_a_replica_that_changes_while_it_fetches(office, door, meanwhile):
    office.add(*people([50]))
    calls = []

    def overtake(count):
        calls.append(count)
        if len(calls) == 1:
            office.remove("person 50.")
            door.sync(office) if meanwhile == "sync" else door.rename("person 1.", "person 60.")

    door.sync(office, progress=overtake)
    assert_equal(door, office)


@pytest.mark.parametrize("in_folder", [True, False])
def test_searches_go_on_and_see_whole_changes(tmp_path, in_folder):
    office = in_memory(range(600))
    door = Gallery(tmp_path / "door" if in_folder else None)
    door.sync(office)
    stopping = threading.Event()
    seen = set()

    def search():
        while not stopping.is_set():
            seen.add((len(door), door.identify(noise(599)).id, door.identify(noise(9999))))

    with ThreadPoolExecutor(2) as pool:
        searches = [pool.submit(search) for _ in range(2)]
        try:
            for start in range(0, 500, 50):
                office.remove(people(range(start, start + 50))[0])
                office.add(*people(range(1000 + start, 1050 + start)))
                door.sync(office)
        finally:
            stopping.set()
    assert [each.exception() for each in searches] == [None, None]
    assert seen == {(600, "person 599.", None)}


def test_an_unchanged_sync_renews_the_age_without_a_commit(office, door, monkeypatch):
    first = door.synced_at.timestamp()
    catalogue = (door.path / "catalogue.sqlite").read_bytes()
    monkeypatch.setattr(time, "time", lambda: first + 1000)
    door.sync(office)
    assert Gallery(door.path).synced_at.timestamp() == pytest.approx(first + 1000, abs=1)
    assert (door.path / "catalogue.sqlite").read_bytes() == catalogue
    flip(door.path / "synced", 10)
    assert door.synced_at.timestamp() == pytest.approx(first, abs=1)


def test_a_replica_is_as_stale_as_its_source(office):
    export = as_file(office)
    os.utime(export, (1e9, 1e9))
    hub = Gallery()
    door = Gallery()
    for _ in range(2):
        hub.sync(export)
        door.sync(hub)
        assert door.synced_at.timestamp() == pytest.approx(1e9, abs=60)


@pytest.mark.parametrize("kind", ["export", "stream"])
@pytest.mark.parametrize("through_hub", [False, True])
def test_a_copy_of_an_old_export_is_as_old(office, tmp_path, monkeypatch, kind, through_hub):
    hub = Gallery()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1e9)
        hub.sync(office)
        old = exported(office)
    if through_hub:
        old = exported(hub)
    door = Gallery()
    for _ in range(2):
        (tmp_path / "copy").write_bytes(old)
        door.sync(tmp_path / "copy" if kind == "export" else io.BytesIO(old))
        assert 1e9 <= door.synced_at.timestamp() <= 1e9 + 600
    door.sync(SOURCES[kind](office))
    assert door.synced_at.timestamp() == pytest.approx(time.time(), abs=60)


ARRIVALS = {
    "add": lambda gallery, clinic: gallery.add("new", clinic.templates("person 50.")),
    "enroll": lambda gallery, clinic: gallery.enroll("new", clinic.templates("person 50.")),
    "merge": lambda gallery, clinic: gallery.merge(clinic),
    "import": lambda gallery, clinic: gallery.import_(io.BytesIO(exported(clinic))),
}


@pytest.mark.parametrize("arrival", ARRIVALS)
def test_a_replica_takes_nobody_whom_its_next_sync_would_drop(office, door, tmp_path, arrival):
    clinic = in_memory([50])
    with pytest.raises(InputError, match=r"is a replica.*restore"):
        ARRIVALS[arrival](door, clinic)
    assert door.sync(office) == UNCHANGED
    promoted = Gallery(tmp_path / "promoted")
    promoted.restore(door)
    ARRIVALS[arrival](promoted, clinic)
    assert door.sync(promoted) == Update(added=1, removed=0)


def test_an_unchanged_sync_does_not_wait_for_a_writer(office, door):
    with closing(Store(door.path)) as store, writing(store):
        assert door.sync(office) == UNCHANGED
