"""Listing, renaming, merging, backups, exports and imports."""

import io
import os
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime, timezone

import numpy as np
import pytest
from galleries import contents, everything_in, exported, flip, format_1, held, in_memory, noise, people

from fastiris import (
    ConflictError,
    FastIrisError,
    Gallery,
    GalleryError,
    IncompatibleError,
    InputError,
    Transfer,
    platforms,
)
from fastiris.store import Store, folder
from fastiris.store.formats import export
from fastiris.store.transfer import copying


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
        patch.setattr(export, "FORMAT_VERSION", 7)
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


@pytest.mark.parametrize("how", ["merge", "file", "stream", "backup"])
@pytest.mark.parametrize("is_restless", [False, True])
def test_a_copy_holds_nobody_twice_and_misses_nobody(tmp_path, monkeypatch, how, is_restless):
    """A restless gallery renames someone just before each of the copy's reads, unless the copy holds its lock."""
    gallery = Gallery(tmp_path / "gallery")
    gallery.add(*people(range(300)))
    copy = Gallery(tmp_path / "copy")
    moments = [contents(gallery)]
    names = {0: "person 0.", 299: "person 299."}

    def rename_both():
        for number, old in names.items():
            names[number] = f"{old}+"
            gallery.rename(old, names[number])
        moments.append({**moments[0], **{name: [noise(number)] for number, name in names.items()}})
        del moments[-1]["person 0."], moments[-1]["person 299."]

    read = copying.Copy._read

    def restless_read(this, slots):
        with suppress(folder.BusyError):
            with gallery._store.locked(wait=False):
                pass
            rename_both()
        return read(this, slots)

    if is_restless:
        monkeypatch.setattr(copying.Copy, "_read", restless_read)
    progress = once(rename_both)
    if how == "merge":
        count = copy.merge(gallery, progress=progress).added
    elif how == "backup":
        count = gallery.backup(copy.path, progress=progress)
    else:
        file = tmp_path / "export" if how == "file" else io.BytesIO()
        count = gallery.export(file, progress=progress)
        copy.import_(file if how == "file" else io.BytesIO(file.getvalue()))
    copy.check()
    assert count == len(copy) == 300
    assert contents(copy) in moments


class Stalling(io.BytesIO):
    """A stream that lets something happen before each read and write."""

    def __init__(self, meanwhile, data=b""):
        super().__init__(data)
        self.meanwhile = meanwhile

    def read(self, size):
        self.meanwhile()
        return super().read(size)

    def write(self, data):
        self.meanwhile()
        return super().write(data)


def test_a_stalled_stream_holds_no_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "LOCK_WAIT_S", 0)
    gallery = Gallery(tmp_path)
    gallery.add(*people(range(300)))
    leavers = iter(range(299, 0, -1))

    def erase(_=None):
        assert gallery.remove(f"person {next(leavers)}.") == 1

    assert gallery.import_(Stalling(erase, exported(in_memory([1000])))).added == 1
    assert gallery.merge(in_memory([1001]), progress=erase).added == 1
    stream = Stalling(erase)
    assert gallery.export(stream) == Gallery().import_(io.BytesIO(stream.getvalue())).added


def test_an_import_leaves_out_someone_who_was_erased_while_it_waited():
    gallery = in_memory(range(2))
    stream = io.BytesIO(exported(gallery))
    assert gallery.import_(stream, progress=once(lambda: gallery.remove("person 1."))) == Transfer(0, 1, erased=1)


def test_an_export_that_is_overwritten_while_it_is_imported_adds_nothing(tmp_path):
    path = tmp_path / "export"
    in_memory(range(2)).export(path)
    target = in_memory([9])
    os.utime(path, (0, 0))
    with pytest.raises(InputError, match="changed"):
        target.import_(path, progress=once(lambda: flip(path, 20)))  # in a part that has been verified
    assert len(target) == 1


@pytest.mark.parametrize("fault", ["cut", "conflict", "long id", "scheme", "nothing new"])
def test_an_import_that_adds_nothing_leaves_an_old_gallery_as_it_was(tmp_path, captures, fault):
    gallery = Gallery(format_1(tmp_path))
    source = in_memory(range(3))
    if fault == "conflict":
        source.add("007", captures[9][0])
    elif fault == "scheme":
        source = Gallery(format_1(tmp_path, "usit", "source"))
    elif fault == "nothing new":
        source = gallery
    data = exported(source)
    before = everything_in(gallery.path)
    with nullcontext() if fault == "nothing new" else pytest.raises(FastIrisError):
        gallery.import_(io.BytesIO(data[:-1] if fault == "cut" else data), "x" * 250 if fault == "long id" else "")
    assert everything_in(gallery.path) == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
@pytest.mark.parametrize("copy", ["export", "backup"])
def test_a_copy_has_no_name_until_it_is_whole(tmp_path, copy):
    """So a kill leaves nothing of it."""
    seen = []

    def look(_):
        seen.extend(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    getattr(in_memory(range(600)), copy)(tmp_path / "copy", progress=look)
    assert b"person" not in b"".join(seen)
    look(0)
    assert b"".join(seen).count(b"person") == 600


def test_the_next_export_clears_what_a_killed_one_left(tmp_path):
    for name in ("out" + platforms.PARTIAL_SUFFIX, "out.12-34.partial", "out.mine.partial"):
        (tmp_path / name).write_bytes(b"rows")
    in_memory([0]).export(tmp_path / "out")
    assert sorted(os.listdir(tmp_path)) == ["out", "out.mine.partial"]
