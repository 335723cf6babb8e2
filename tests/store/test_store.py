"""A gallery keeps every acknowledged change and no half of one, whatever happens to it."""

import errno
import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
import stat
import time
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

import fastiris
from fastiris import Gallery, GalleryError, synthetic
from fastiris.store import catalogue, writer

FORK = multiprocessing.get_context("fork")
KILLS = int(os.environ.get("FASTIRIS_KILLS", 12))


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def held(folder):
    with Gallery(folder) as gallery:
        if not gallery.exists():
            return set()
        gallery.check()
        return set(gallery.ids())


def batch(strangers, number, size=100):
    return [f"person {number}:{i}." for i in range(size)], strangers[number % 25 * 100 :][:size]


def changes(strangers):
    """An endless history, as (change, the ids after it): batches come, and every second one goes."""
    ids = set()
    for number in itertools.count():
        names, templates = batch(strangers, number)
        ids = ids | set(names)
        yield (lambda gallery, names=names, templates=templates: gallery.add(names, templates)), ids
        if number % 2:
            ids = ids - set(names)
            yield (lambda gallery, names=names: gallery.remove(names)), ids


def assert_recovers(folder, allowed, strangers):
    """It opens in an allowed state; and after the next change, nothing of any other id is left in its files."""
    ids = held(folder)
    assert ids in allowed
    Gallery(folder).add("later", strangers[-1])
    assert held(folder) == ids | {"later"}
    assert everything_in(folder).count(b"person ") == len(ids)


@pytest.mark.parametrize("seed", range(KILLS))
def test_kill_at_a_random_moment(tmp_path, strangers, seed):
    done = FORK.RawValue("i", 0)

    def work():
        gallery = Gallery(tmp_path / "g")
        for change, _ in changes(strangers):
            change(gallery)
            done.value += 1

    process = FORK.Process(target=work)
    process.start()
    time.sleep(np.random.default_rng(seed).uniform(0, 0.15))
    process.kill()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    states = [set(), *(ids for _, ids in itertools.islice(changes(strangers), done.value + 1))]
    assert_recovers(tmp_path / "g", states[-2:], strangers)


class Disk:
    """Keeps what a power cut would leave of the row files, and calls `moment` around each write, sync and commit.

    SQLite's commit is taken at its word: atomic, and synced when it returns.
    """

    def __init__(self, folder, monkeypatch, moment):
        self.folder, self.synced, self.named = folder, {}, set()
        pwrite, fsync, transaction = os.pwrite, os.fsync, catalogue.Catalogue.transaction

        def write(*arguments):
            moment()
            return pwrite(*arguments)

        def sync(descriptor):
            moment()
            fsync(descriptor)
            files = {path.name: path for path in folder.glob("rows-*")}
            if stat.S_ISDIR(os.fstat(descriptor).st_mode):
                self.named = set(files)
            self.synced |= {
                name: path.read_bytes() for name, path in files.items() if os.path.samefile(path, descriptor)
            }

        @contextmanager
        def commit(this, write=False):
            with transaction(this, write) as db:
                yield db
                if write:
                    moment()
            if write:
                moment()

        monkeypatch.setattr(os, "pwrite", write)
        monkeypatch.setattr(os, "fsync", sync)
        monkeypatch.setattr(catalogue.Catalogue, "transaction", commit)

    def cut_power(self, target, rng):
        """Each sector that was not synced is old or new, by chance."""
        target.mkdir()
        for path in self.folder.glob("catalogue*"):
            shutil.copy(path, target)
        for name in (name for name in self.named if (self.folder / name).exists()):
            new = np.fromfile(self.folder / name, np.uint8)
            old = np.frombuffer(self.synced.get(name, b"").ljust(len(new), b"\0"), np.uint8)
            arrived = (rng.random(len(new) // 512 + 1) < rng.choice([0, 0.5])).repeat(512)[: len(new)]
            np.where(arrived, new, old).tofile(target / name)


def test_power_cut_at_every_step(tmp_path, strangers, monkeypatch):
    rng, cuts, allowed = np.random.default_rng(0), [], [set()]

    def moment():
        cuts.append((tmp_path / str(len(cuts)), allowed))
        disk.cut_power(cuts[-1][0], rng)

    disk, gallery = Disk(tmp_path / "g", monkeypatch, moment), Gallery(tmp_path / "g")
    for change, ids in itertools.islice(changes(strangers), 6):
        allowed = [allowed[-1], ids]
        change(gallery)
        allowed = [ids]
        moment()
    monkeypatch.undo()
    assert len(cuts) > 60
    for folder, states in cuts:
        assert_recovers(folder, states, strangers)
        shutil.rmtree(folder)


def test_full_disk_at_every_step(tmp_path, strangers, monkeypatch):
    start = Gallery(tmp_path / "start")
    (_, before), (change, after) = [
        (change(start), ids) if i < 4 else (change, ids)
        for i, (change, ids) in enumerate(itertools.islice(changes(strangers), 5))
    ][-2:]
    for room in itertools.count():
        folder, steps = shutil.copytree(tmp_path / "start", tmp_path / str(room)), itertools.count(-room)

        def moment(steps=steps):
            if next(steps) >= 0:
                raise OSError(errno.ENOSPC, "No space left on device")

        Disk(folder, monkeypatch, moment)
        try:
            change(Gallery(folder))
            break
        except GalleryError as error:
            assert "No space" in str(error)
        finally:
            monkeypatch.undo()
        assert_recovers(folder, [before, after], strangers)
    assert room > 10 and held(folder) == after


def test_removal_erases_and_space_is_reused(tmp_path, strangers, captures):
    gallery = Gallery(tmp_path)
    gallery.add(["Secret Person"] * 3 + list(map(str, range(253))), captures[0] + strangers[:253])
    assert captures[0][1].record.tobytes() in everything_in(tmp_path)
    assert gallery.remove("Secret Person") == 3
    content = everything_in(tmp_path)
    for template in captures[0]:
        for trace in (
            b"Secret",
            template.record[600:640].tobytes(),
            template.histograms[:40].tobytes(),
            template.scheme.shorten(template.record[None]).tobytes(),
        ):
            assert trace not in content
    gallery.add("new", captures[1])
    assert [path.name for path in tmp_path.glob("*.npy")] == ["rows-00000.npy"]
    assert np.load(tmp_path / "rows-00000.npy")["codes"][0].tobytes() == captures[1][0].record.tobytes()


def test_readers_beside_a_writer_never_see_the_wrong_person(tmp_path, strangers, captures):
    gallery = Gallery(tmp_path)
    gallery.add([*map(str, range(300)), "steady"], [*strangers[:300], captures[2][0]])

    def churn(eye):
        for _ in range(25):
            Gallery(tmp_path).add(f"eye{eye}", captures[eye][0])
            Gallery(tmp_path).remove(f"eye{eye}")

    writers = [FORK.Process(target=churn, args=(eye,)) for eye in (0, 1)]
    for each in writers:
        each.start()
    while any(each.is_alive() for each in writers):
        found = [each and each.id for each in gallery.identify_many([captures[eye][1] for eye in range(3)])]
        assert found[0] in ("eye0", None) and found[1] in ("eye1", None) and found[2] == "steady"
        gallery.check()
    assert [each.exitcode for each in writers] == [0, 0] and len(gallery) == 301


def test_a_row_reused_during_a_search_is_not_reported(tmp_path, captures, monkeypatch):
    gallery, resolve = Gallery(tmp_path), fastiris.store.reader.Store.resolve
    gallery.add(["first", "other"], [captures[0][0], captures[1][0]])

    def late(*arguments):
        monkeypatch.undo()
        Gallery(tmp_path).remove("first")
        Gallery(tmp_path).add("successor", captures[2][0])
        return resolve(*arguments)

    monkeypatch.setattr(fastiris.store.reader.Store, "resolve", late)
    assert [each.id for each in gallery.search(captures[0][1], 1)] == ["other"]


def test_a_second_writer_gets_a_clear_error(tmp_path, captures, monkeypatch):
    gallery = Gallery(tmp_path)
    gallery.add("a", captures[0][0])
    monkeypatch.setattr(writer, "LOCK_WAIT_S", 0.02)
    with writer.writing(gallery._store), pytest.raises(GalleryError, match="another writer"):
        assert Gallery(tmp_path).identify(captures[0][1]).id == "a"
        Gallery(tmp_path).add("b", captures[1][0])


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 4
    path.write_bytes(data)


def edit(folder, statement):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as db, db:
        db.execute(statement)


def flip_in(folder, trace):
    flip(folder / "rows-00000.npy", (folder / "rows-00000.npy").read_bytes().index(trace))


DAMAGE = {
    "the mate's code": lambda folder, t: flip_in(folder, t[0][0].record.tobytes()),
    "another's code": lambda folder, t: flip_in(folder, t[1][0].record.tobytes()),
    "an id": lambda folder, t: flip_in(folder, b"the mate"),
    "a header": lambda folder, t: flip(folder / "rows-00000.npy", 30),
    "cut rows": lambda folder, t: os.truncate(folder / "rows-00000.npy", 5000),
    "missing rows": lambda folder, t: os.remove(folder / "rows-00000.npy"),
    "missing catalogue": lambda folder, t: os.remove(folder / "catalogue.sqlite"),
    "empty catalogue": lambda folder, t: os.truncate(folder / "catalogue.sqlite", 0),
    "cut catalogue": lambda folder, t: os.truncate(folder / "catalogue.sqlite", 9000),
    "a lost entry": lambda folder, t: edit(folder, "DELETE FROM rows WHERE slot = 0"),
    "a false tombstone": lambda folder, t: edit(folder, "INSERT INTO free VALUES (0)"),
    "the model": lambda folder, t: flip(folder / "catalogue.sqlite", 500_000),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_reported(tmp_path, captures, kind):
    with Gallery(tmp_path) as gallery:
        gallery.add(["the mate", "another"], [captures[0][0], captures[1][0]])
    DAMAGE[kind](tmp_path, captures)
    for use in (Gallery.check, lambda gallery: gallery.identify(captures[0][1])):
        with pytest.raises(GalleryError):
            use(Gallery(tmp_path))


def test_a_damaged_row_can_be_removed_and_unused_rows_are_checked(tmp_path, captures):
    Gallery(tmp_path).add(["the mate", "another"], [captures[0][0], captures[1][0]])
    flip_in(tmp_path, b"another")
    assert Gallery(tmp_path).remove("another") == 1 and held(tmp_path) == {"the mate"}
    flip(tmp_path / "rows-00000.npy", -1)
    with pytest.raises(GalleryError, match="not blank"):
        held(tmp_path)


def test_a_newer_format_is_refused_by_name(tmp_path, captures):
    Gallery(tmp_path).add("a", captures[0][0])
    edit(tmp_path, "PRAGMA user_version = 7")
    with pytest.raises(fastiris.IncompatibleError, match="format 7"):
        Gallery(tmp_path)


def test_format_1_opens_on_every_tier_and_reading_writes_nothing(tmp_path, tier):
    """The fixture holds generated eyes 1 and 2, with a removed row between them. It must never be made again."""
    zipfile.ZipFile(Path(__file__).parents[1] / "golden" / "format-1.zip").extractall(tmp_path)
    before = everything_in(tmp_path / "gallery")
    with Gallery(tmp_path / "gallery") as gallery:
        gallery.check()
        assert [gallery.identify(gallery.extract(synthetic.eye(i, 1).image)).id for i in (1, 2)] == ["007", "Zoë"]
        stored = fastiris.Template.from_bytes((tmp_path / "template.bin").read_bytes())
        assert gallery.identify(stored) == fastiris.Candidate("007", 0)
        assert fastiris.compare(stored, gallery.extract(synthetic.eye(1).image)).distance < 0.1
    assert everything_in(tmp_path / "gallery") == before
