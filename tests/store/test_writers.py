"""Erasure, access, and writers beside each other and beside readers."""

import itertools
import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import filelock
import numpy as np
import pytest
from galleries import SPAWN, are_private, churn, everything_in, held, noise, people

from fastiris import Gallery, GalleryError, platforms
from fastiris.kernels.checksum import from_tiles
from fastiris.store import Store, folder, rows, writing


def test_removal_erases_every_column_and_space_is_reused(tmp_path, captures):
    gallery, (names, others) = Gallery(tmp_path), people(range(253))
    gallery.add(["Secret Person"] * 3 + names, captures[0] + others)
    before = np.load(tmp_path / "rows-2-00000.npy")
    assert gallery.remove("Secret Person") == 3
    after = np.load(tmp_path / "rows-2-00000.npy")
    for name in after.dtype.names:
        was, now = before[name], after[name]
        if name == "sieve":
            was, now = (from_tiles(each) for each in (was, now))
        assert was[:3].any(1).all() and not now[:3].any() and np.array_equal(was[3:], now[3:])
    assert b"Secret" not in everything_in(tmp_path)
    gallery.add("new", captures[1])
    assert [path.name for path in tmp_path.glob("*.npy")] == ["rows-2-00000.npy"]
    assert np.load(tmp_path / "rows-2-00000.npy")["codes"][0].tobytes() == captures[1][0].record.tobytes()


def test_erasures_can_be_replayed():
    gallery = Gallery()
    gallery.add(*people(range(3)))
    assert [gallery.remove(["person 1.", "nobody"], skip_unknown=True) for _ in range(2)] == [1, 0]
    assert gallery.ids() == ["person 0.", "person 2."]


def test_readers_beside_writers_never_see_the_wrong_person(tmp_path):
    gallery = Gallery(tmp_path)
    gallery.add(*people(range(2, 302)))
    writers = [SPAWN.Process(target=churn, args=(tmp_path, number, 10)) for number in (0, 1)]
    for each in writers:
        each.start()
    while any(each.is_alive() for each in writers):
        found = [each and each.id for each in gallery.identify_many(map(noise, range(3)))]
        assert found[0] in ("person 0.", None) and found[1] in ("person 1.", None) and found[2] == "person 2."
        gallery.check()
    assert [each.exitcode for each in writers] == [0, 0] and len(gallery) == 300


def test_a_row_that_is_reused_after_a_snapshot_is_no_hit(tmp_path):
    gallery = Gallery(tmp_path)
    gallery.add(*people(range(2)))
    snapshot = Store(tmp_path).snapshot()
    gallery.remove("person 0.")
    assert snapshot.read("codes", slice(0, 2)).shape == (2, noise(0).scheme.record_size)
    gallery.add("successor", noise(2))
    assert snapshot.resolve([0, 1]) == {1: "person 1."} and snapshot.templates(np.arange(2)) == [noise(1)]


def test_a_second_writer_gets_a_clear_error(tmp_path, monkeypatch):
    Gallery(tmp_path).add("a", noise(0))
    monkeypatch.setattr(folder, "LOCK_WAIT_S", 0.02)
    with writing(Store(tmp_path)), pytest.raises(GalleryError, match="another writer"):
        assert Gallery(tmp_path).identify(noise(0)).id == "a"
        Gallery(tmp_path).add("b", noise(1))


@pytest.fixture
def no_lock(monkeypatch):
    monkeypatch.setattr(filelock, "lock_descriptor", lambda descriptor, blocking: True)
    monkeypatch.setattr(filelock, "unlock_descriptor", lambda descriptor: None)


@pytest.mark.parametrize("has_staged", [False, True])
def test_a_writer_that_was_overtaken_is_refused(tmp_path, no_lock, has_staged):
    Gallery(tmp_path).add("first", noise(0))

    def overtaken_after_its_row():
        yield rows.from_templates([b"slow"], [noise(1)])
        Gallery(tmp_path).add("quick", noise(2))

    with pytest.raises(GalleryError, match="refused"), writing(Store(tmp_path)) as slow:
        if has_staged:
            slow.add_rows(1, overtaken_after_its_row())
        else:
            Gallery(tmp_path).add("quick", noise(2))
            slow.add(["slow"], [noise(1)])
    assert held(tmp_path) == {"first", "quick"} and Gallery(tmp_path).templates("quick") == [noise(2)]


def test_without_a_lock_no_acknowledged_add_is_lost(tmp_path, no_lock):
    Gallery(tmp_path).add("first", noise(0))

    def add(start):
        gallery, acknowledged = Gallery(tmp_path), []
        for number in range(start, start + 20):
            with suppress(GalleryError):
                gallery.add(str(number), noise(number))
                acknowledged.append(number)
        return acknowledged

    with ThreadPoolExecutor(2) as pool:
        acknowledged = list(itertools.chain(*pool.map(add, (100, 200))))
    assert acknowledged and held(tmp_path) == {"first", *map(str, acknowledged)}
    assert all(Gallery(tmp_path).templates(str(number)) == [noise(number)] for number in acknowledged)


def test_a_gallery_is_for_its_owner_only(tmp_path):
    gallery = Gallery(tmp_path / "g")
    gallery.add("a", noise(0))
    gallery.backup(tmp_path / "backup")
    gallery.export(tmp_path / "export")
    gallery.check(access=True)
    assert are_private(tmp_path.rglob("*"))


@pytest.mark.skipif(sys.platform == "win32", reason="chmod does not share a folder on Windows")
def test_a_gallery_that_others_can_read_fails_the_check(tmp_path, command):
    Gallery(tmp_path).add("a", noise(0))
    tmp_path.chmod(0o755)
    result = command("info", tmp_path, "--check")
    assert result.exit_code == 2 and "chmod" in result.stderr


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can write into another's folder")
def test_what_root_adds_belongs_to_the_owner(tmp_path):
    os.chown(tmp_path, 1234, 1234)
    Gallery(tmp_path).add("a", noise(0))
    assert {path.stat().st_uid for path in tmp_path.iterdir()} == {1234}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_that_was_forked_during_a_change_does_not_keep_the_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "LOCK_WAIT_S", 0)
    Gallery(tmp_path).add("a", noise(0))
    forking = multiprocessing.get_context("fork")
    may_end = forking.Event()
    child = forking.Process(target=may_end.wait)
    with writing(Store(tmp_path)):
        child.start()
    try:
        assert Gallery(tmp_path).add("b", noise(1)) == 1
    finally:
        may_end.set()
        child.join()


def test_a_commit_truncates_its_journal(tmp_path):
    """SQLite syncs that to the drive on every system, and not the deletion of a journal."""
    Gallery(tmp_path).add("a", noise(0))
    assert (tmp_path / "catalogue.sqlite-journal").stat().st_size == 0


def test_a_reader_opens_the_rows_again_after_each_change(tmp_path, monkeypatch):
    """Only then does an NFS client see what another host has written."""
    door = Gallery(tmp_path)
    door.add(*people(range(300)))
    Gallery(tmp_path).add("new", noise(1000))
    opened = []
    open_file = platforms.private_descriptor
    monkeypatch.setattr(platforms, "private_descriptor", lambda *args: opened.append(args[0]) or open_file(*args))
    for _ in range(2):
        assert door.identify(noise(1000)).id == "new"
    assert opened == sorted(map(str, tmp_path.glob("rows-*")))
