"""A gallery keeps every acknowledged change and no half of one, whatever happens to its writer."""

import errno
import itertools
import os
import shutil
import time
from contextlib import closing, contextmanager
from datetime import datetime

import numpy as np
import pytest
from galleries import SPAWN, everything_in, flip, format_1, held, history, noise, people, run_history

from fastiris import Gallery, GalleryError, platforms
from fastiris.store import Store, catalogue, digests_of, writer

KILLS = int(os.environ.get("FASTIRIS_KILLS", 6))
STRIDE = 5 if platforms.WINDOWS else 1  # of the moments that are tried; files are slow under Wine
KINDS = {  # and their places in a history
    "add": 0,
    "long add": 0,
    "remove": 1,
    "merge": 2,
    "rename": 3,
    "import": 4,
    "revival": 5,
    "second erasure": 6,
    "migration": 0,
    "erasure in format 1": 0,
}


@pytest.fixture(autouse=True)
def without_waiting_for_the_disk(monkeypatch):
    """No power is really cut."""
    monkeypatch.setattr(catalogue, "PRAGMAS", (*catalogue.PRAGMAS, "synchronous = OFF"))
    monkeypatch.setattr(platforms, "sync", lambda descriptor: None)


def erased_in(folder):
    with closing(Store(folder)) as store:
        return store.snapshot().erased_digests()


def assert_remembers(folder, states):
    """Those who were in one of the states and are gone count as erased, also once the catalogue has been lost."""
    with Gallery(folder) as gallery:
        codes = [template.record for id in gallery.ids() for template in gallery.templates(id)]
        is_renamed = any(id.startswith("person once") for id in gallery.ids())
        gone = states[0] - set(gallery.ids())
    erased = erased_in(folder)
    assert erased.isdisjoint(digests_of(codes))
    assert len(erased) >= len(gone) - is_renamed
    if erased:
        os.remove(folder / "catalogue.sqlite")
        assert gallery.repair().kept == len(codes)
        gallery.close()
        assert erased_in(folder) == erased


def assert_recovers(folder, allowed):
    """It opens in an allowed state; and after the next change, nothing of any other id is left in its files."""
    ids = held(folder)
    assert ids in allowed
    with Gallery(folder) as gallery:
        gallery.add("later", noise(0))
    assert held(folder) == ids | {"later"}
    assert everything_in(folder).count(b"person ") == sum(id.startswith("person ") for id in ids)
    assert not list(folder.glob("rows-0*")) and not list(folder.glob("*.partial*"))
    with Gallery(folder) as gallery:
        assert gallery.pair_count(datetime(2999, 1, 1)) == 0
    assert_remembers(folder, allowed)
    shutil.rmtree(folder)


@pytest.mark.parametrize("seed", range(KILLS))
def test_kill_at_a_random_moment(tmp_path, seed):
    folder, done = format_1(tmp_path) if seed % 2 else tmp_path / "gallery", SPAWN.RawValue("i", -1)
    start = held(folder)
    process = SPAWN.Process(target=run_history, args=(folder, start, done))
    process.start()
    while done.value < 0 and process.is_alive():
        time.sleep(0.001)
    time.sleep(np.random.default_rng(seed).uniform(0, 0.04 if seed % 2 else 0.3))
    assert process.is_alive()
    process.kill()
    process.join()
    states = [start, *(ids for _, ids in itertools.islice(history(start), done.value + 1))]
    assert_recovers(folder, states[-2:])


def final_name(name):
    return name.removesuffix(platforms.PARTIAL_SUFFIX)


class Disk:
    """Keeps what a power cut would leave of a folder, and calls `moment` around each write, sync and commit.

    SQLite's commit is taken at its word: atomic, and synced when it returns.
    """

    def __init__(self, folder, monkeypatch, moment):
        self.folder = folder
        write_at = platforms.write_at
        give_name = platforms.give_name
        transaction = catalogue.Catalogue.transaction
        self.named = self.files()
        self.synced_unnamed = {}  # by inode
        self.synced = {name: (folder / name).read_bytes() for name in self.named}

        def write(*arguments):
            moment()
            return write_at(*arguments)

        def sync(descriptor):
            moment()
            status = os.fstat(descriptor)
            if status.st_nlink == 0:
                self.synced_unnamed[status.st_ino] = os.pread(descriptor, status.st_size, 0)
            for name in self.files():
                if os.path.samestat(os.stat(folder / name), status):
                    self.synced[final_name(name)] = (folder / name).read_bytes()

        def name_file(descriptor, path):
            moment()
            give_name(descriptor, path)
            self.synced[final_name(os.path.basename(path))] = self.synced_unnamed.pop(os.fstat(descriptor).st_ino, b"")

        def sync_folder(path):
            moment()
            self.named = self.files() if path == folder else self.named

        @contextmanager
        def commit(this, mode="read"):
            is_change = mode != "read" and this.path
            with transaction(this, mode) as db:
                yield db
                if is_change:
                    moment()
            if is_change:
                moment()

        patches = {"write_at": write, "sync": sync, "sync_folder": sync_folder, "give_name": name_file}
        for name, function in patches.items():
            monkeypatch.setattr(platforms, name, function)
        monkeypatch.setattr(catalogue.Catalogue, "transaction", commit)

    def files(self):
        return {path.name for pattern in ("rows-*", "description*", "witness") for path in self.folder.glob(pattern)}

    def cut_power(self, target, rng):
        """Each sector that was not synced is old or new, by chance, and so are the names."""
        target.mkdir()
        for path in self.folder.glob("catalogue*"):
            shutil.copy(path, target)
        for name in self.named if rng.random() < 0.5 else self.files():
            synced = self.synced.get(name, b"")
            new = np.frombuffer((self.folder / name).read_bytes() if (self.folder / name).exists() else synced, "u1")
            old = np.frombuffer(synced[: len(new)].ljust(len(new), b"\0"), np.uint8)
            arrived = (rng.random(len(new) // 512 + 1) < rng.choice([0, 0.5])).repeat(512)[: len(new)]
            np.where(arrived, new, old).tofile(target / name)


def power_cuts(folder, monkeypatch, change, before, after):
    """What a cut at each moment of a change leaves, with the states that it may be in."""
    rng, steps, cuts, allowed = np.random.default_rng(0), itertools.count(), [], [before, after]

    def moment():
        if next(steps) % STRIDE == 0:
            cuts.append((folder.with_name(f"cut {len(cuts)}"), allowed))
            disk.cut_power(cuts[-1][0], rng)

    with monkeypatch.context() as patch:
        disk = Disk(folder, patch, moment)
        change(folder)
        allowed = [after]
        for _ in range(3 * STRIDE):
            moment()
    assert next(steps) > 10
    return cuts


def full_disks(start, monkeypatch, change):
    """Copies of a folder in which the disk filled at each moment of a change, and last one in which it did not."""
    for room in itertools.count(0, STRIDE):
        folder, steps = start.with_name(f"room {room}"), itertools.count(-room)
        if start.exists():
            shutil.copytree(start, folder)

        def moment(steps=steps):
            if next(steps) >= 0:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            Disk(folder, patch, moment)
            try:
                change(folder)
                break
            except GalleryError as error:
                assert "No space" in str(error)
        yield folder
    assert room > 5
    yield folder


def in_folder(change):
    def run(folder):
        with Gallery(folder) as gallery:
            change(gallery)

    return run


def prepared(tmp_path, monkeypatch, kind):
    """A folder, a change of this kind to it, and the ids before and after."""
    if kind == "erasure in format 1":
        folder = format_1(tmp_path)
        return folder, in_folder(lambda gallery: gallery.remove("007")), held(folder), held(folder) - {"007"}
    if kind == "long add":
        monkeypatch.setattr(writer, "BRIEF_COMMIT_ROWS", 0)
    folder = format_1(tmp_path) if kind == "migration" else tmp_path / "gallery"
    size = 110 if kind == "import" else 4  # so that the import begins another file
    *earlier, (change, after) = itertools.islice(history(held(folder), size), KINDS[kind] + 1)
    for each, _ in earlier:
        in_folder(each)(folder)
    return folder, in_folder(change), held(folder), after


@pytest.mark.parametrize("kind", KINDS)
def test_power_cut_at_every_step(tmp_path, monkeypatch, kind):
    folder, *steps = prepared(tmp_path, monkeypatch, kind)
    for cut, states in power_cuts(folder, monkeypatch, *steps):
        assert_recovers(cut, states)


@pytest.mark.parametrize("kind", KINDS)
def test_full_disk_at_every_step(tmp_path, monkeypatch, kind):
    start, change, before, after = prepared(tmp_path, monkeypatch, kind)
    for folder in full_disks(start, monkeypatch, change):
        last = held(folder)
        assert_recovers(folder, [before, after])
    assert last == after


def test_a_backup_is_whole_or_absent(tmp_path, monkeypatch):
    source = Gallery()
    source.add(*people(range(20)))
    source.remove("person 3.")
    ids = set(source.ids())
    for cut, states in power_cuts(tmp_path / "backup", monkeypatch, source.backup, set(), ids):
        assert not held(cut) or erased_in(cut) == set(digests_of([noise(3).record]))
        assert_recovers(cut, states)
    for folder in full_disks(tmp_path / "absent", monkeypatch, source.backup):
        if not held(folder):
            source.backup(folder)
        assert_recovers(folder, [ids])


def test_an_interrupted_repair_can_be_run_again(tmp_path, monkeypatch):
    folder, repair = tmp_path / "gallery", in_folder(Gallery.repair)
    with Gallery(folder) as gallery:
        gallery.add(*people(range(20)))
        gallery.remove("person 3.")
        ids = set(gallery.ids()) - {"person 7."}
    rows = folder / "rows-2-00000.npy"
    flip(rows, rows.read_bytes().index(noise(7).record.tobytes()))
    os.truncate(rows, rows.stat().st_size - 256 * 560)
    shutil.copytree(folder, tmp_path / "start")
    cuts = [cut for cut, _ in power_cuts(folder, monkeypatch, repair, ids, ids)]
    for each in itertools.chain(cuts, full_disks(tmp_path / "start", monkeypatch, repair)):
        repair(each)
        assert erased_in(each) == set(digests_of([noise(3).record]))
        assert_recovers(each, [ids])


@pytest.mark.parametrize("kind", ["first sync", "sync", "restore"])
def test_a_sync_or_a_restore_is_whole_or_absent(tmp_path, monkeypatch, kind):
    office = Gallery()
    office.add(*people(range(6)))
    start = tmp_path / "gallery"
    if kind != "first sync":
        in_folder(lambda gallery: (gallery.sync if kind == "sync" else gallery.restore)(office))(start)
    before = held(start)
    office.remove("person 3.")
    office.rename("person 4.", "person once 4.")
    office.add(*people([7]))  # into a slot that another person has in the gallery
    after = set(office.ids())
    change = in_folder(
        lambda gallery: gallery.restore(office, force=True) if kind == "restore" else gallery.sync(office)
    )
    full = [(folder, [before, after]) for folder in full_disks(start, monkeypatch, change)]
    for folder, states in full + power_cuts(start, monkeypatch, change, before, after):
        with Gallery(folder) as gallery:
            assert set(gallery.ids() if gallery.exists() else ()) in states
        change(folder)
        assert everything_in(folder).count(b"person ") == len(after)
        assert held(folder) == after
        assert erased_in(folder) == set(digests_of([noise(3).record]))
        shutil.rmtree(folder)
