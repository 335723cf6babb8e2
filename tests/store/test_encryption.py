"""Exports in age's format, and a replica that leaves nothing readable on its disk."""

import errno
import io
import os
import shutil
import subprocess
import tempfile
import threading
import time

import pyrage
import pytest
from galleries import contents, everything_in, exported, flip, in_memory, noise, people

from fastiris import Gallery, GalleryError, InputError, platforms
from fastiris.replica import Replica

needs_age = pytest.mark.skipif(not shutil.which("age"), reason="age is not installed")


def new_key(path):
    """Returns the public half."""
    identity = pyrage.x25519.Identity.generate()
    path.write_text(f"# public key: {identity.to_public()}\n{identity}\n")
    return str(identity.to_public())


@pytest.fixture
def key(tmp_path):
    new_key(tmp_path / "key")
    return tmp_path / "key"


@pytest.fixture
def office():
    return in_memory(range(5))


@needs_age
@pytest.mark.parametrize("armour", [[], ["--armor"]])
def test_age_reads_ours_and_we_read_its(office, tmp_path, armour):
    subprocess.run(["age-keygen", "-o", tmp_path / "key"], check=True, capture_output=True)
    public = subprocess.check_output(["age-keygen", "-y", tmp_path / "key"], text=True).strip()
    office.export(tmp_path / "ours.age", recipients=public, dated=False)
    office.export(tmp_path / "plain", dated=False)
    decrypted = subprocess.check_output(["age", "-d", "-i", tmp_path / "key", tmp_path / "ours.age"])
    assert decrypted == (tmp_path / "plain").read_bytes()
    theirs = subprocess.check_output(["age", *armour, "-r", public], input=exported(office))
    for take in (Gallery.import_, Gallery.sync, Gallery.restore):
        gallery = Gallery()
        take(gallery, io.BytesIO(theirs), key=tmp_path / "key")
        assert contents(gallery) == contents(office)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_keys_as_people_save_them(office, tmp_path, key, monkeypatch, encoding):
    (tmp_path / "public").write_text(f"# office\r\n\r\n {new_key(tmp_path / 'fastiris-key')} \r\n", encoding)
    key.write_text(key.read_text(), encoding)
    office.export(tmp_path / "export.age", recipients=[tmp_path / "public", key])
    assert Gallery().import_(tmp_path / "export.age", key=key).added == 5
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert Gallery(tmp_path / "gallery").import_(tmp_path / "export.age").added == 5


def test_wrong_keys_and_files_are_named_and_no_key_is_quoted(office, tmp_path, key, monkeypatch):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    export = tmp_path / "export.age"
    office.export(export, recipients=key)
    secret = key.read_text().split()[-1]
    (tmp_path / "public").write_text(new_key(tmp_path / "other"))
    (tmp_path / "mistyped").write_text(secret[:-1])
    (tmp_path / "empty").touch()
    causes = {
        None: "needs its key",
        secret: "in place of the name",
        tmp_path / "other": "not encrypted for",
        tmp_path / "public": "a public key",
        tmp_path / "mistyped": "expected a secret key",
        tmp_path / "empty": "holds no key",
    }
    for wrong, cause in causes.items():
        with pytest.raises(InputError, match=cause) as refusal:
            Gallery(tmp_path / "gallery").import_(export, key=wrong)
        assert secret[20:40] not in str(refusal.value)
    data = export.read_bytes()
    flip(export, -100)
    for damaged in (export, io.BytesIO(data[:60]), io.BytesIO(data[:-1]), io.BytesIO(data[:-70_000])):
        with pytest.raises(InputError, match="cut short or damaged"):
            Gallery(tmp_path / "gallery").import_(damaged, key=key)
    assert not (tmp_path / "gallery").exists()


@pytest.mark.parametrize("recipients", [(), "", "age1mistyped", "absent.pub"])
def test_nothing_is_written_in_the_clear_by_mistake(office, tmp_path, recipients):
    with pytest.raises(InputError):
        office.export(tmp_path / "export.age", recipients=recipients)
    assert not list(tmp_path.iterdir())


def test_a_failure_is_not_hidden_by_the_cipher(office, tmp_path, key):
    class Full(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > len(exported(office)):  # which leaves out only the last bytes
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    def interrupt(count):
        raise KeyboardInterrupt

    with pytest.raises(OSError, match="No space"):
        office.export(Full(), recipients=key)
    with pytest.raises(KeyboardInterrupt):
        office.export(tmp_path / "export.age", recipients=key, progress=interrupt)
    assert list(tmp_path.iterdir()) == [key]


def test_an_unchanged_file_is_not_decrypted_again(office, tmp_path, key):
    door = Gallery()
    office.export(tmp_path / "export.age", recipients=key)
    door.sync(tmp_path / "export.age", key=key)
    assert door.sync(tmp_path / "export.age", key=tmp_path / "absent").added == 0
    office.rename("person 1.", "person 9.")  # which leaves the size of the file as it is
    office.export(tmp_path / "export.age", recipients=key)
    assert door.sync(tmp_path / "export.age", key=key).added == 1


def test_a_door_in_memory_starts_offline_and_writes_nothing_readable(office, tmp_path, key, monkeypatch):
    office.backup(tmp_path / "office")
    disk = tmp_path / "door"
    disk.mkdir()
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    monkeypatch.setattr(platforms, "scratch_file", None)
    Replica(Gallery(), tmp_path / "office", file=disk / "people.age", key=key).sync()
    (tmp_path / "office").rename(tmp_path / "away")
    failures = []
    door = Replica(Gallery(), tmp_path / "office", file=disk / "people.age", key=key, on_failure=failures.append)
    with door:
        assert door.gallery.identify(noise(2)).id == "person 2."
    assert "does not exist" in failures[0]

    (tmp_path / "away").rename(tmp_path / "office")
    Gallery(tmp_path / "office").remove("person 2.")
    read = []
    assert door.sync(progress=read.append).removed == 1
    assert read == []  # only the erasure has travelled
    with Replica(Gallery(), file=disk / "people.age", key=key) as restarted:
        assert restarted.gallery.identify(noise(2)) is None
    data = everything_in(disk)
    assert b"person" not in data
    assert not any(noise(number).record[:16].tobytes() in data for number in range(5))


def test_the_file_keeps_the_age(office, tmp_path, key):
    file = tmp_path / "people.age"
    Replica(Gallery(), office, file=file, key=key).sync()
    written = file.read_bytes()
    for moment, cause in ((time.time() - 7200, "stale"), (time.time() + 7200, "clock is wrong")):
        os.utime(file, (moment, moment))
        with pytest.raises(GalleryError, match=cause), Replica(Gallery(), file=file, key=key, max_age_s=3600):
            pass
        Replica(Gallery(), office, file=file, key=key).sync()
        with Replica(Gallery(), file=file, key=key, max_age_s=3600) as door:
            assert not door.is_stale
    assert file.read_bytes() == written


def test_an_old_export_that_is_copied_to_a_door_is_stale_until_it_has_synced(office, tmp_path, key, monkeypatch):
    file = tmp_path / "people.age"
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1e9)
        office.export(file, recipients=key)
    with pytest.raises(GalleryError, match="stale"), Replica(Gallery(), file=file, key=key, max_age_s=3600):
        pass
    Replica(Gallery(), office, file=file, key=key).sync()
    with Replica(Gallery(), file=file, key=key, max_age_s=3600) as door:
        assert not door.is_stale


WRITES = {
    "add": lambda office, path: Gallery(path).add("ada", noise(1)),
    "sync": lambda office, path: Gallery(path).sync(office),
    "restore": lambda office, path: Gallery(path).restore(office),
    "merge": lambda office, path: Gallery(path).merge(office),
    "backup": lambda office, path: office.backup(path),
}


@pytest.mark.parametrize("write", WRITES)
def test_no_plain_folder_gets_the_name_of_an_encrypted_file(office, tmp_path, write):
    with pytest.raises(InputError, match="named as if it were encrypted"):
        WRITES[write](office, tmp_path / "people.AGE")
    assert not (tmp_path / "people.AGE").exists()


def test_a_file_that_is_not_the_door_s_own_is_left_alone(office, tmp_path, key):
    file = tmp_path / "people.age"
    for recipient, cause in ((new_key(tmp_path / "other"), "not encrypted for"), (key, "another office")):
        in_memory([9]).export(file, recipients=recipient)
        written = file.read_bytes()
        with pytest.raises((InputError, GalleryError), match=cause):
            Replica(Gallery(), office, file=file, key=key).sync()
        assert file.read_bytes() == written
    with pytest.raises(InputError, match="in memory"):
        Replica(Gallery(tmp_path / "folder"), office, file=file, key=key)


def test_the_thread_goes_on_after_failures(tmp_path):
    office = Gallery(tmp_path / "office")
    office.add(*people(range(3)))
    has_failed = threading.Event()
    with Replica(Gallery(), office.path, every_s=0.01, on_failure=lambda message: has_failed.set()) as door:
        office.path.rename(tmp_path / "away")
        assert has_failed.wait(60)
        Gallery(tmp_path / "away").remove("person 1.")
        (tmp_path / "away").rename(office.path)
        deadline = time.monotonic() + 60
        while "person 1." in door.gallery and time.monotonic() < deadline:
            time.sleep(0.01)
    assert door.gallery.ids() == ["person 0.", "person 2."]
    assert Replica(office, max_age_s=10**6).is_stale  # it has never been synced
    with pytest.raises(GalleryError, match="does not exist"), Replica(Gallery(), tmp_path / "absent"):
        pass
