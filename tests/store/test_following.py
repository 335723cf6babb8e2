"""An open gallery follows its files, however they are replaced."""

import os
import shutil
import sys

import pytest
from galleries import format_1, held, noise, people

from fastiris import Gallery, GalleryError
from fastiris.store import Store

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows refuses to replace files that are open")


def move(new, old):
    old.rename(old.with_name("aside"))
    new.rename(old)


def restore(new, old):
    shutil.rmtree(old)
    shutil.copytree(new, old)


def rsync(new, old):
    for path in new.iterdir():
        os.replace(path, old / path.name)


def copy_over(new, old):
    shutil.copytree(new, old, dirs_exist_ok=True)


def relink(new, old):
    shutil.rmtree(old)
    old.symlink_to(new)


WAYS = [move, restore, rsync, copy_over, relink]


def seen(gallery, numbers):
    return [each and each.id for each in gallery.identify_many(map(noise, numbers))]


@pytest.mark.parametrize("replace", WAYS)
@pytest.mark.parametrize("kind", ["later", "diverged", "earlier", "unrelated"])
def test_replaced_files_are_followed(tmp_path, replace, kind):
    old, new = tmp_path / "old", tmp_path / "new"
    door = Gallery(old)
    door.add(*people(range(1, 10)))
    if kind == "unrelated":
        Gallery(new).add(*people(range(1, 10)))
    elif kind != "later":
        shutil.copytree(old, new)
    door.add(*people([0, *range(100, 400 if kind == "earlier" else 100)]))
    if kind == "later":
        shutil.copytree(old, new)
        Gallery(new).remove("person 0.")
    if kind != "earlier":
        Gallery(new).add(*people([10]))  # into the slot that person 0 has at the door
    assert seen(door, [0, 1, 10]) == ["person 0.", "person 1.", None]
    expected = held(new)
    replace(new, old)
    assert seen(door, [0, 1, 10]) == [None, "person 1.", None if kind == "earlier" else "person 10."]
    assert "person 0." not in door and set(door.ids()) == expected
    door.check()
    door.add(*people(range(500, 800)))
    assert held(old) == expected | set(people(range(500, 800))[0])


@pytest.mark.parametrize("replace", WAYS)
def test_a_backup_in_format_1_can_be_restored(tmp_path, replace):
    old, new = format_1(tmp_path, name="old"), format_1(tmp_path, name="new")
    door, expected = Gallery(old), held(new)
    door.add("since", noise(0))
    replace(new, old)
    assert door.identify(noise(0)) is None and held(old) == expected
    door.add("again", noise(1))
    assert held(old) == expected | {"again"}


def test_a_deleted_gallery_matches_nobody(tmp_path):
    door = Gallery(tmp_path / "g")
    door.add(*people([0]))
    shutil.rmtree(tmp_path / "g")
    with pytest.raises(GalleryError, match="does not exist"):
        door.identify(noise(0))
    door.add(*people([1]))
    assert seen(door, [0, 1]) == [None, "person 1."]


def test_a_search_that_is_under_way_names_nobody_from_the_old_files(tmp_path):
    Gallery(tmp_path / "old").add(*people([0]))
    Gallery(tmp_path / "new").add(*people([1]))
    snapshot = Store(tmp_path / "old").snapshot()
    move(tmp_path / "new", tmp_path / "old")
    with pytest.raises(GalleryError, match="was replaced"):
        snapshot.resolve([0])
