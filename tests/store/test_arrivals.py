"""A row arrives with the commit that makes it visible, so that no run of `duplicates` since a time can miss it."""

import itertools
import os
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timezone

import pytest
from galleries import in_memory, noise, people

from fastiris import Gallery
from fastiris.store import writer


@pytest.fixture
def clock(monkeypatch):
    """Each look at it is a second later."""
    seconds = itertools.count(2_000_000_000)
    monkeypatch.setattr(time, "time", lambda: next(seconds))
    return lambda: datetime.fromtimestamp(next(seconds), timezone.utc)


def found_since(gallery, since):
    return [(pair.id, pair.other_id) for pair in gallery.duplicates(since=since)]


def visible_rows(path):
    """None while a commit keeps readers waiting."""
    with closing(sqlite3.connect(path / "catalogue.sqlite", timeout=0)) as db:
        try:
            return db.execute("SELECT count(*) FROM rows").fetchone()[0]
        except sqlite3.OperationalError:
            return None


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("change", ["add", "merge"])
def test_a_run_that_did_not_see_a_row_began_before_its_arrival(tmp_path, monkeypatch, clock, change, is_long):
    gallery = Gallery(tmp_path)
    gallery.add("ada", noise(0))
    source = in_memory([0])
    blind_starts = []
    tick = time.time

    def tick_and_start_a_run():
        now = tick()
        if visible_rows(tmp_path) == 1:
            blind_starts.append(clock())
        return now

    monkeypatch.setattr(writer, "BRIEF_COMMIT_ROWS", 0 if is_long else 1)
    monkeypatch.setattr(time, "time", tick_and_start_a_run)
    gallery.add(*people([0])) if change == "add" else gallery.merge(source)
    assert found_since(gallery, blind_starts[-1]) == [("ada", "person 0.")]
    assert found_since(gallery, clock()) == []


def test_a_long_change_that_was_killed_before_noting_its_time_counts_as_new(tmp_path, monkeypatch, clock):
    gallery = Gallery(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(writer, "BRIEF_COMMIT_ROWS", 0)
        patch.setattr(writer.Writer, "finish_change", lambda self: None)
        gallery.add(["ada", "bo"], [noise(0), noise(0)])
    assert found_since(gallery, clock()) == [("ada", "bo")]
    gallery.add("cy", noise(1))
    assert found_since(gallery, clock()) == []


def test_a_rename_is_an_arrival(clock):
    """A run that it overlaps drops the old rows, and has never seen the new ones."""
    gallery = Gallery()
    gallery.add(["ada", "bo"], [noise(0), noise(0)])
    start = clock()
    gallery.rename("bo", "cy")
    assert found_since(gallery, start) == [("ada", "cy")]


def test_arrivals_survive_a_backup_and_are_never_made_earlier_by_a_repair(tmp_path, clock):
    gallery = Gallery()
    gallery.add("ada", noise(0))
    start = clock()
    gallery.rename("ada", "bo")
    gallery.backup(tmp_path)
    with Gallery(tmp_path) as backup:
        backup.add("cy", noise(1))
        assert backup.pair_count(start) == 1
        backup.remove("cy")
        backup.add("cy", noise(0))
        assert found_since(backup, clock()) == []
    os.remove(tmp_path / "catalogue.sqlite")
    backup.repair()
    assert found_since(backup, start) == [("bo", "cy")]
