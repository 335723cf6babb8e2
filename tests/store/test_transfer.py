"""Listing, renaming, merging, backups, exports and imports."""

import io
import os
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timezone

import numpy as np
import pytest
from galleries import contents, everything_in, exported, format_1, held, in_memory, noise, people

from fastiris import ConflictError, Gallery, GalleryError, IncompatibleError, InputError, Transfer
from fastiris.store import stream
from fastiris.store.reader import Store


def by_merge(target, source, prefix=""):
    return target.merge(source, prefix)


def by_import(target, source, prefix=""):
    return target.import_(io.BytesIO(exported(source)), prefix)


either_way = pytest.mark.parametrize("bring", [by_merge, by_import])


def test_entries_give_each_id_once(tmp_path):
    gallery, start = in_memory(range(300)), datetime.now(timezone.utc).replace(microsecond=0)
    gallery.add("person 1.", noise(1000).with_side("left"))
    gallery.remove("person 2.")
    entries = list(gallery.entries())
    assert [each.id for each in entries] == people([0, 1, *range(3, 300)])[0]
    assert (entries[1].templates, entries[1].sides) == (2, (None, "left"))
    assert start <= entries[1].enrolled_at[1] <= datetime.now(timezone.utc)
    assert {time for each in Gallery(format_1(tmp_path)).entries() for time in each.enrolled_at} == {None}


def test_ids_with_the_same_hash_stay_apart():
    first_with = {}
    a, b = next(
        (first_with[key], name)
        for name in (f"{n * 2654435761 % 2**32:x}" for n in range(10**6))
        if first_with.setdefault(key := zlib.crc32(name.encode()) & 0xFFFFFF, name) != name
    )
    gallery, other = Gallery(), Gallery()
    gallery.add(a, noise(0))
    other.add(b, noise(1))
    gallery.merge(other)
    assert [(each.id, each.templates) for each in gallery.entries()] == [(a, 1), (b, 1)]
    assert gallery.remove(a) == 1 and gallery.templates(b) == [noise(1)]


def test_rename_erases_the_old_id_and_joins(tmp_path, captures):
    gallery = Gallery(tmp_path)
    gallery.add(["Maiden Name", "Maiden Name", "other"], captures[0])
    times = next(gallery.entries()).enrolled_at
    assert gallery.rename("Maiden Name", "new") == gallery.rename("new", "new") == 2
    assert b"Maiden" not in everything_in(tmp_path) and gallery.templates("new") == captures[0][:2]
    assert {each.id: each.enrolled_at for each in gallery.entries()}["new"] == times
    for old, new in (("nobody", "x"), ("new", "")):
        with pytest.raises(InputError):
            gallery.rename(old, new)
    gallery.rename("other", "new")
    assert held(tmp_path) == {"new"} and set(gallery.templates("new")) == set(captures[0])


@either_way
def test_a_transfer_is_exact_and_can_be_repeated(tmp_path, captures, bring, monkeypatch):
    source, target = in_memory(range(300)), Gallery(tmp_path)
    source.add("ada", [captures[0][0].with_side("left"), captures[0][1], captures[0][1]])
    source.remove("person 3.")
    monkeypatch.setattr(time, "time", lambda: 4e9)
    assert bring(target, source) == Transfer(302, 0) and bring(target, source) == Transfer(0, 302)
    assert contents(target) == contents(source) and list(target.entries()) == list(source.entries())
    assert Store(tmp_path).snapshot().read("arrived_at", np.array([0])) == 4e9
    source.add("ada", captures[0][2])
    assert bring(target, source) == Transfer(1, 302) and bring(target, source, "north/") == Transfer(303, 0)
    assert target.templates("north/ada") == source.templates("ada") and len(held(tmp_path)) == 600


@either_way
def test_an_id_that_means_two_people_stops_it_all(tmp_path, captures, bring):
    source, target = in_memory(range(300)), Gallery(tmp_path)
    source.add(["ada", "7"], [captures[0][1], captures[1][0]])
    target.add(["ada", "7", "gone"], [captures[0][0], captures[2][0], noise(1000)])
    target.remove("gone")
    with pytest.raises(ConflictError) as caught:
        bring(target, source)
    assert caught.value.ids == ("7",) and held(tmp_path) == {"ada", "7"} and b"person" not in everything_in(tmp_path)
    source.rename("7", "8")
    assert bring(target, source) == Transfer(302, 0) and set(target.templates("ada")) == set(captures[0][:2])


@either_way
def test_a_new_gallery_takes_the_scheme_and_the_model_but_no_laxer_threshold(tmp_path, bring):
    for kind in ("fitted", "strict", "ma", "mine"):
        source, target = Gallery(format_1(tmp_path, kind, kind)), Gallery()
        bring(target, source)
        assert contents(target) == contents(source) and target.model.to_bytes() == source.model.to_bytes()
    with pytest.raises(IncompatibleError):
        bring(target, in_memory([0]))
    lax, target = Gallery(scheme=replace(noise(0).scheme, threshold=0.49)), Gallery()
    lax.add("a", noise(0))
    bring(target, lax)
    assert target.scheme.threshold == noise(0).scheme.threshold


def test_merge_takes_a_path_and_refuses_what_cannot_come_in(tmp_path):
    source, target = Gallery(tmp_path / "source"), in_memory([0])
    source.add(*people([1]))
    assert target.merge(tmp_path / "source").added == 1 and target.merge(target) == Transfer(0, 2)
    with pytest.raises(GalleryError, match="does not exist"):
        target.merge(tmp_path / "absent")
    with pytest.raises(InputError, match="256"):
        target.merge(source, "x" * 250)
    assert len(target) == 2


def test_an_export_goes_through_a_pipe():
    source, target, (reading, writing), done = in_memory(range(300)), Gallery(), os.pipe(), []

    def send():
        with open(writing, "wb", 0) as pipe:
            return source.export(pipe)

    with ThreadPoolExecutor(1) as pool, open(reading, "rb", 0) as pipe:
        sent = pool.submit(send)
        assert target.import_(pipe, progress=done.append).added == sent.result() == sum(done) == 300


def test_a_cut_or_damaged_export_changes_nothing(tmp_path):
    data, target = exported(in_memory(range(300))), Gallery(tmp_path)
    target.add("a", noise(1000))
    places = [0, 5, 17, 30, 5000, len(data) - 200_000, len(data) - 100, len(data) - 8, len(data) - 1]
    flipped = [data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :] for at in places]
    for bad in [*(data[:at] for at in places), *flipped, data + data]:
        with pytest.raises(InputError, match="export"):
            target.import_(io.BytesIO(bad))
    for bad, cause in ((io.StringIO("x"), "as text"), (tmp_path / "absent", "No such file")):
        with pytest.raises(InputError, match=cause):
            target.import_(bad)
    assert held(tmp_path) == {"a"} and b"person" not in everything_in(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives the space back")
def test_a_failed_import_gives_its_space_back(tmp_path):
    """Or else one that fills the disk would leave no room even for an erasure."""
    target = Gallery(tmp_path)
    target.add("a", noise(1000))
    before = (tmp_path / "rows-2-00000.npy").stat().st_blocks
    with pytest.raises(InputError, match="cut short"):
        target.import_(io.BytesIO(exported(in_memory(range(300)))[:-1]))
    assert sum(path.stat().st_blocks for path in tmp_path.glob("rows-*")) < 3 * before and held(tmp_path) == {"a"}


def test_a_newer_export_is_refused_by_name(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(stream, "FORMAT_VERSION", 7)
        data = exported(in_memory([0]))
    with pytest.raises(IncompatibleError, match="format 7"):
        Gallery().import_(io.BytesIO(data))


def once(*changes):
    """A progress callback that changes the gallery after the first piece has been read."""
    left = list(changes)

    def progress(_):
        while left:
            left.pop(0)()

    return progress


@pytest.mark.parametrize("is_old", [False, True])
def test_a_backup_is_the_gallery_at_one_moment(tmp_path, is_old):
    gallery = Gallery(format_1(tmp_path, "mine") if is_old else tmp_path / "gallery")
    if not is_old:
        gallery.add(*people(range(300)))
    first, *_, last = (each.id for each in gallery.entries())
    before, template = contents(gallery), gallery.templates(first)[0]
    gallery.backup(tmp_path / "first", progress=once(lambda: gallery.add("added", template)))
    changes = [
        lambda: gallery.remove(first),
        lambda: gallery.rename(last, "new"),
        lambda: gallery.add("many", [template] * 300),
    ]
    assert gallery.backup(tmp_path / "second", progress=once(*changes)) == len(gallery)
    for name, expected in (("first", before), ("second", contents(gallery))):
        assert held(tmp_path / name) == set(expected) and contents(Gallery(tmp_path / name)) == expected
    for taken in (tmp_path / "first", gallery.path, tmp_path):
        with pytest.raises(GalleryError, match="new or empty"):
            gallery.backup(taken)


def test_an_export_does_not_miss_an_id_that_is_renamed_meanwhile(tmp_path):
    gallery, copy = in_memory(range(300)), Gallery()
    gallery.export(tmp_path / "export", progress=once(lambda: gallery.rename("person 299.", "new")))
    copy.import_(tmp_path / "export")
    assert contents(copy) == contents(gallery)


def test_several_galleries_merge_in_one_change(tmp_path, captures):
    north, south, west, office = in_memory(range(300)), in_memory(range(200, 400)), Gallery(), Gallery(tmp_path)
    office.add("7", captures[2][0])
    north.add("ada", captures[0][0])
    south.add("ada", captures[0][1])
    west.add("ada", captures[1][0])
    with pytest.raises(ConflictError, match="'ada'"):
        office.merge_many([north, south, west])
    assert held(tmp_path) == {"7"} and b"person" not in everything_in(tmp_path)
    assert office.merge_many([north, south, north]) == [Transfer(301, 0), Transfer(101, 100), Transfer(0, 301)]
    assert len(held(tmp_path)) == 402 and office.templates("ada") == captures[0][:2]


def test_no_copy_goes_inside_its_gallery(tmp_path):
    gallery = Gallery(tmp_path)
    gallery.add("a", noise(0))
    for copy in (gallery.export, gallery.backup):
        with pytest.raises(InputError, match="is inside"):
            copy(tmp_path / "catalogue.sqlite")
    assert held(tmp_path) == {"a"}
