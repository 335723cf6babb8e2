"""For the store's tests: what a gallery holds, histories of changes, and work for other processes."""

import io
import itertools
import multiprocessing
import os
import shutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np

from fastiris import Gallery, Template, platforms
from fastiris.codes.schemes.fastiris import FASTIRIS

SPAWN = multiprocessing.get_context("spawn")


@cache
def noise(number):
    """A template of random bits, which matches no other."""
    code = np.random.default_rng(number).integers(256, size=FASTIRIS.record_size // 2, dtype=np.uint8)
    return Template(FASTIRIS, np.concatenate([code, np.full_like(code, 255)]))


def people(numbers):
    return [f"person {number}." for number in numbers], list(map(noise, numbers))


def everything_in(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.iterdir()))


def held(folder):
    """The ids of a gallery that passes its check."""
    with Gallery(folder) as gallery:
        if not gallery.exists():
            return set()
        gallery.check()
        return set(gallery.ids())


def contents(gallery):
    return {id: gallery.templates(id) for id in gallery.ids()}


def are_private(paths):
    """On Windows, SQLite's journal inherits its folder's rights, which Wine does not simulate."""
    return all(platforms.is_private(path) for path in paths if not (platforms.WINDOWS and path.match("*-journal")))


def flip(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset, os.SEEK_SET if offset >= 0 else os.SEEK_END)
        byte = file.read(1)[0]
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([byte ^ 1]))


def edit(folder, statement):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as db, db:
        db.execute(statement)


def in_memory(numbers):
    gallery = Gallery()
    gallery.add(*people(numbers))
    return gallery


def exported(gallery):
    file = io.BytesIO()
    gallery.export(file)
    return file.getvalue()


def history(ids=frozenset(), size=100):
    """Endless changes of every kind, each with the ids after it."""
    for start in itertools.count(1000, 3 * size):
        added, merged, imported = (range(start + i * size, start + (i + 1) * size) for i in range(3))
        names = people(added)[0]
        ids = ids | set(names)
        yield (lambda gallery, added=added: gallery.add(*people(added))), ids
        ids = ids - set(names[size // 2 :])
        yield (lambda gallery, names=names: gallery.remove(names[size // 2 :])), ids
        ids = ids | set(people(merged)[0])
        yield (lambda gallery, merged=merged: gallery.merge(in_memory(merged))), ids
        ids = ids - {names[0]} | {f"person once {start}."}
        yield (lambda gallery, old=names[0], new=f"person once {start}.": gallery.rename(old, new)), ids
        ids = ids | set(people(imported)[0])
        yield (lambda gallery, imported=imported: gallery.import_(io.BytesIO(exported(in_memory(imported))))), ids
        ids = ids | {names[-1]}
        yield (lambda gallery, back=added[-1:]: gallery.merge(in_memory(back), revive=True)), ids
        ids = ids - {names[-1]}
        yield (lambda gallery, again=names[-1]: gallery.remove(again)), ids


def run_history(folder, ids, done):
    gallery = Gallery(folder)
    noise(0), gallery.model
    done.value = 0
    for change, _ in history(ids):
        change(gallery)
        done.value += 1


def churn(folder, number, times):
    with Gallery(folder) as gallery:
        for _ in range(times):
            gallery.add(*people([number]))
            gallery.remove(people([number])[0])


@cache
def _unpacked_release(parent):
    shutil.unpack_archive(Path(__file__).parent / "golden" / "release-0.1.tar.xz", parent / "release")
    return parent / "release"


def format_1(tmp_path, kind="removed", name="gallery"):
    """A copy of a gallery that release 0.1 wrote."""
    return shutil.copytree(_unpacked_release(tmp_path.parent) / kind / "gallery", tmp_path / name)
