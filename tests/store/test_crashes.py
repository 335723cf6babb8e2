"""A gallery keeps every acknowledged change and no half of one, whatever happens to its writer."""

import errno
import itertools
import os
import shutil
import time
from contextlib import contextmanager

import numpy as np
import pytest
from galleries import SPAWN, everything_in, flip, format_1, held, history, noise, people, run_history

from fastiris import Gallery, GalleryError, platforms
from fastiris.store import catalogue

KILLS = int(os.environ.get("FASTIRIS_KILLS", 6))
STRIDE = 5 if platforms.WINDOWS else 1  # of the moments that are tried; files are slow under Wine
KINDS = {"add": 0, "remove": 1, "merge": 2, "rename": 3, "import": 4, "migration": 0}  # and their places in a history


@pytest.fixture(autouse=True)
def without_waiting_for_the_disk(monkeypatch):
    """No power is really cut."""
    monkeypatch.setattr(catalogue, "PRAGMAS", (*catalogue.PRAGMAS, "synchronous = OFF"))
    monkeypatch.setattr(platforms, "sync", lambda descriptor: None)


def assert_recovers(folder, allowed):
    """It opens in an allowed state; and after the next change, nothing of any other id is left in its files."""
    ids = held(folder)
    assert ids in allowed
    with Gallery(folder) as gallery:
        gallery.add("later", noise(0))
    assert held(folder) == ids | {"later"}
    assert everything_in(folder).count(b"person ") == sum(id.startswith("person ") for id in ids)
    assert not list(folder.glob("rows-0*")) and not list(folder.glob("*.partial*"))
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


class Disk:
    """Keeps what a power cut would leave of a folder, and calls `moment` around each write, sync and commit.

    SQLite's commit is taken at its word: atomic, and synced when it returns.
    """

    def __init__(self, folder, monkeypatch, moment):
        self.folder, write_at, transaction = folder, platforms.write_at, catalogue.Catalogue.transaction
        self.named = self.files()
        self.synced = {name: (folder / name).read_bytes() for name in self.named}

        def write(*arguments):
            moment()
            return write_at(*arguments)

        def sync(descriptor):
            moment()
            for name in self.files():
                if os.path.samestat(os.stat(folder / name), os.fstat(descriptor)):
                    self.synced[name.split(".")[0] if ".partial" in name else name] = (folder / name).read_bytes()

        def sync_folder(path):
            moment()
            self.named = self.files() if path == folder else self.named

        @contextmanager
        def commit(this, write=False):
            with transaction(this, write) as db:
                yield db
                if write and this.path:
                    moment()
            if write and this.path:
                moment()

        for name, function in {"write_at": write, "sync": sync, "sync_folder": sync_folder}.items():
            monkeypatch.setattr(platforms, name, function)
        monkeypatch.setattr(catalogue.Catalogue, "transaction", commit)

    def files(self):
        return {path.name for pattern in ("rows-*", "description*") for path in self.folder.glob(pattern)}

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


def prepared(tmp_path, kind):
    """A folder, a change of this kind to it, and the ids before and after."""
    folder = format_1(tmp_path) if kind == "migration" else tmp_path / "gallery"
    size = 110 if kind == "import" else 4  # so that the import begins another file
    *earlier, (change, after) = itertools.islice(history(held(folder), size), KINDS[kind] + 1)
    for each, _ in earlier:
        in_folder(each)(folder)
    return folder, in_folder(change), held(folder), after


@pytest.mark.parametrize("kind", KINDS)
def test_power_cut_at_every_step(tmp_path, monkeypatch, kind):
    folder, *steps = prepared(tmp_path, kind)
    for cut, states in power_cuts(folder, monkeypatch, *steps):
        assert_recovers(cut, states)


@pytest.mark.parametrize("kind", KINDS)
def test_full_disk_at_every_step(tmp_path, monkeypatch, kind):
    start, change, before, after = prepared(tmp_path, kind)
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
        assert_recovers(each, [ids])
