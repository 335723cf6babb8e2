"""What a programme that ran on release 0.2 has on its disks: sides, renames, exports, migrations and crashes."""

import json

import pytest
from golden.archives import copy_of, templates_in, unpacked

from fastiris import Gallery, extract, synthetic

IDS = {1: "ada", 2: "ada", 3: None, 4: None, 5: "Zoë", 6: "007", 7: None}  # by the identity of the generated eye
GALLERIES = ["gallery", "killed-in-add", "killed-in-remove"]


@pytest.fixture
def programme():
    return unpacked("0.2") / "programme"


def later(identity):
    return extract(synthetic.eye(identity, 1).image)


def assert_holds_everyone(gallery, folder):
    gallery.check()
    people = json.loads((folder / "people.json").read_text())
    entries = {entry.id: entry for entry in gallery.entries()}
    assert sorted(entries) == sorted(person["id"] for person in people)
    for number, person in enumerate(people):
        entry = entries[person["id"]]
        assert list(entry.sides) == person["sides"]
        assert [time and time.isoformat() for time in entry.enrolled_at] == person["enrolled_at"]
        assert gallery.templates(entry.id) == templates_in(folder, f"person-{number}")


def assert_identifies(gallery, ids):
    for identity, id in ids.items():
        found = gallery.identify(later(identity))
        assert (found and found.id) == id


@pytest.mark.parametrize("name", GALLERIES)
def test_a_gallery_holds_what_was_committed(programme, name, tmp_path):
    with Gallery(copy_of(programme / name, tmp_path)) as gallery:
        assert gallery.ids() == ["007", "Zoë", "ada"]
        assert_identifies(gallery, IDS)
        assert gallery.verify("ada", [later(2), later(1)]).is_match


def test_a_gallery_opens_whole(programme, tmp_path):
    with Gallery(copy_of(programme / "gallery", tmp_path)) as gallery:
        assert_holds_everyone(gallery, programme)


@pytest.mark.parametrize("name", GALLERIES)
def test_the_next_change_wipes_what_a_killed_writer_left(programme, name, tmp_path):
    path = copy_of(programme / name, tmp_path)
    with Gallery(path) as gallery:
        gallery.enroll("new", later(8))
        assert gallery.remove("new") == 1
        assert_holds_everyone(gallery, programme)
    content = b"".join(file.read_bytes() for file in path.rglob("*") if file.is_file())
    for id in (b"never added", b"half erased", b"old name"):
        assert id not in content


def test_an_export_is_imported_whole(programme, tmp_path):
    with Gallery(tmp_path / "new") as gallery:
        gallery.import_(programme / "export")
        assert_holds_everyone(gallery, programme)
        assert_identifies(gallery, IDS)


def test_a_gallery_is_merged_whole(programme, tmp_path):
    with Gallery(tmp_path / "new") as gallery:
        gallery.merge(copy_of(programme / "gallery", tmp_path))
        assert_holds_everyone(gallery, programme)


def test_a_gallery_that_0_2_migrated_opens_whole(tmp_path):
    folder = unpacked("0.2") / "migrated"
    with Gallery(copy_of(folder / "gallery", tmp_path)) as gallery:
        assert_holds_everyone(gallery, folder)
        assert_identifies(gallery, {1: "007", 2: None, 3: "ada, b", 5: "new"})
