"""What is stored comes back, in either format, and format 1 moves to format 2."""

import hashlib
import pickle
import shutil
import sqlite3
import sys
import tempfile
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from galleries import contents, edit, everything_in, exported, flip, format_1, held, noise, people

import fastiris
from fastiris import Gallery, GalleryError, InputError, Template
from fastiris.kernels.checksum import from_tiles
from fastiris.store import Store
from fastiris.store.formats import layout, layout_of

KINDS = ["fastiris", "removed", "fitted", "bare", "strict", "ma", "open-iris", "osiris", "usit", "masek", "mine"]


@pytest.mark.parametrize("on_disk", [False, True])
def test_templates_come_back_as_they_were_added(tmp_path, captures, on_disk):
    gallery, whole = Gallery(tmp_path if on_disk else None), captures[0][0]
    templates = [whole, captures[0][1].with_side("left"), noise(0).with_side("right"), replace(whole, quality=0.1)]
    templates += [replace(whole, **{name: None}) for name in ("category", "quality", "dimensions", "histograms")]
    gallery.add(["Zoe\u0308"] * 8 + ["other"], [*templates, noise(1)])
    assert gallery.templates("Zoë") == templates and gallery.format == 3
    with pytest.raises(InputError, match="no id 'nobody'"):
        gallery.templates("nobody")


def test_the_bytes_of_a_row_never_change(tmp_path, monkeypatch):
    """Galleries and exports hold them. If this fails, the change needs a new format."""
    monkeypatch.setattr("time.time", lambda: 1.8e9)
    pattern, gallery = np.frombuffer(hashlib.shake_128().digest(2816), np.uint8), Gallery(tmp_path)
    parts = pattern[2048:2560], 7, pattern[2560:].view(np.int8), "left"
    gallery.add("a", Template(noise(0).scheme, pattern[:2048], 3, 50.5, (2.0, 2.5), *parts))
    stored = np.load(tmp_path / "rows-2-00000.npy")
    assert stored.dtype.names == ("seals", "id", "facts", "descriptor", "histograms", "codes", "short", "sieve")
    assert zlib.crc32((tmp_path / "rows-2-00000.npy").read_bytes()) == 347235366
    block = b"\1\0\0\0" + b"".join(stored[name][0].tobytes() for name in stored.dtype.names[1:6])
    assert block in exported(gallery)


def test_files_double_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(layout, "MAX_FILE_ROWS", 1024)
    files = layout_of.__wrapped__(noise(0).scheme)
    assert [files.first_slot(number) for number in range(6)] == [0, 256, 512, 1024, 2048, 3072]
    assert [files.file_of(slot) for slot in (0, 255, 256, 1023, 1024, 2047, 2048, 3072)] == [0, 0, 1, 2, 3, 3, 4, 5]


def columns_of(folder):
    snapshot = Store(folder).snapshot()
    names = [name for name in layout_of(snapshot.scheme).checked if name != "facts"]
    names += ["quality", "dimensions", "textons", "category", "side", "enrolled_at", "arrived_at", "generation"]
    found = {}
    for piece in snapshot.pieces(0, snapshot.end):
        live = snapshot.live_in(piece)
        for name in names:
            found[name, piece.start] = snapshot.read(name, live).tolist()
            assert snapshot.read(name, piece)[live - piece.start].tolist() == found[name, piece.start]
        if "sieve" in names:
            samples = snapshot.scheme.sampler(snapshot.read("codes", live))
            assert np.array_equal(from_tiles(snapshot.tiles("sieve", piece))[live - piece.start], samples)
    snapshot.location.close()
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_format_1_reads_the_same_before_and_after_its_migration(tmp_path, kind):
    folder = format_1(tmp_path, kind)
    files, gallery = everything_in(folder), Gallery(folder)
    before, columns = contents(gallery), columns_of(folder)
    gallery.check()
    gallery.backup(tmp_path / "backup")
    assert gallery.format == 1 and everything_in(folder) == files
    for path in (tmp_path.parent / "release" / kind).glob("enrolled-*"):
        enrolled = Template.from_bytes(path.read_bytes()).with_scheme(gallery.scheme)
        assert any(enrolled in own for own in before.values())
    gallery.set_model(gallery.model)
    gallery.check()
    assert gallery.format == 3 and contents(gallery) == before and columns_of(folder) == columns
    assert not list(folder.glob("rows-0*")) and columns_of(tmp_path / "backup") == columns


def test_a_search_that_is_under_way_outlasts_the_migration(tmp_path):
    folder = format_1(tmp_path)
    snapshot = Store(folder).snapshot()
    live = snapshot.live_in(slice(0, snapshot.end))
    names, reference = snapshot.resolve(live.tolist()), pickle.dumps(snapshot.reference())
    Gallery(folder).add("new", noise(0))
    assert snapshot.resolve(live.tolist()) == pickle.loads(reference).open().resolve(live.tolist()) == names


def test_an_old_file_that_cannot_be_deleted_is_erased(tmp_path, monkeypatch):
    """As on Windows, while a reader has it open."""
    folder, unlink = format_1(tmp_path), Path.unlink

    def refuse(path, missing_ok=False):
        if path.name == "rows-00000.npy":
            raise PermissionError
        unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", refuse)
    gallery = Gallery(folder)
    gallery.add("new", noise(0))
    gallery.remove("ada, b")
    assert b"ada, b" not in everything_in(folder) and not any((folder / "rows-00000.npy").read_bytes())
    monkeypatch.undo()
    gallery.remove("new")
    assert not (folder / "rows-00000.npy").exists()


def test_erasure_needs_no_migration_and_damage_is_not_migrated(tmp_path):
    folder = format_1(tmp_path)
    ids, rows = held(folder), folder / "rows-00000.npy"
    flip(rows, rows.read_bytes().index(b"ada, b"))
    gallery = Gallery(folder)
    with pytest.raises(GalleryError, match="repair"):
        gallery.add("new", noise(0))
    assert not list(folder.glob("rows-2*")) and gallery.remove("ada, b") == 1 and gallery.format == 1
    gallery.add("new", noise(0))
    assert held(folder) == ids - {"ada, b"} | {"new"}


def test_a_newer_format_is_refused_by_name(tmp_path):
    gallery = Gallery(tmp_path)
    gallery.add("a", noise(0))
    edit(tmp_path, "PRAGMA user_version = 7")
    for use in (lambda: Gallery(tmp_path), gallery.repair):
        with pytest.raises(fastiris.IncompatibleError, match="format 7"):
            use()


@pytest.mark.skipif(sys.platform != "linux" or not Path("/dev/shm").is_dir(), reason="needs Linux's tmpfs")
def test_searching_a_sparse_copy_takes_no_space(tmp_path):
    """On tmpfs, reading a hole through a map takes a page, and on a full one that is SIGBUS."""
    gallery = Gallery(tmp_path)
    gallery.add(*people(range(600)))
    gallery.remove(people(range(100, 400))[0])
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        shutil.copy(tmp_path / "catalogue.sqlite", folder)
        for path in tmp_path.glob("rows-*"):
            with open(path, "rb") as source, open(Path(folder, path.name), "wb") as copy:
                while page := source.read(4096):
                    copy.write(page) if any(page) else copy.seek(len(page), 1)
                copy.truncate()
        space = [path.stat().st_blocks for path in Path(folder).iterdir()]
        assert Gallery(folder).search(noise(500), 3) == gallery.search(noise(500), 3)
        assert columns_of(Path(folder)) == columns_of(tmp_path) and held(folder) == held(tmp_path)
        assert [path.stat().st_blocks for path in Path(folder).iterdir()] == space


def test_an_erasure_makes_earlier_versions_refuse_the_gallery(tmp_path):
    """They go by `user_version`, and their next merge would bring the person back."""
    with Gallery(format_1(tmp_path)) as gallery:
        gallery.remove("007")
    with closing(sqlite3.connect(gallery.path / "catalogue.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)
