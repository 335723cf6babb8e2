"""fastiris sync and restore, and encrypted exports."""

import json
import os
import time

import pyrage
import pytest
from galleries import exported, people

from fastiris import Gallery


@pytest.fixture(autouse=True)
def office(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key").write_text(str(pyrage.x25519.Identity.generate()))
    with Gallery("office") as gallery:
        gallery.add(*people(range(3)))
        yield gallery


def test_sync_and_its_age(command, office):
    assert command("sync", "door", "office", "--json").rows == [{"added": 3, "removed": 0, "templates": 3}]
    office.remove("person 0.")
    assert command("sync", "door", "-", "--json", input=exported(office)).rows[0]["removed"] == 1
    assert "age_s" not in command("info", "office", "--json").rows[0]
    office.remove("person 1.")
    office.export("export")
    os.utime("export", (time.time() - 90_000,) * 2)
    command("sync", "door", "export")
    assert command("info", "door", "--json").rows[0]["age_s"] == pytest.approx(90_000, abs=600)
    assert "1 day, 1:0" in command("info", "door").stdout


def test_refusals_end_with_status_2(command, office):
    command("sync", "door", "office")
    cases = {
        "swapped": ("sync", "office", "door"),
        "seem swapped": ("sync", "office", "door", "--every", 1),
        "is a URL": ("sync", "http://127.0.0.1:1", "door"),
        "single sync": ("sync", "door", "office", "--every", 1, "--force"),
        "needs its key": ("sync", "door.age", "office"),
        "file cannot be read": ("sync", "door", "office", "--token-file", "the-token-itself"),
        "does not exist": ("restore", "office", "absent"),
    }
    for cause, arguments in cases.items():
        result = command(*arguments, env={"CREDENTIALS_DIRECTORY": None})
        assert result.exit_code == 2
        assert cause in result.stderr and "the-token-itself" not in result.stderr
    assert len(office) == 3


def test_every_goes_on_after_a_failure_and_reports_only_changes(command, office, monkeypatch):
    def stop():
        raise KeyboardInterrupt

    steps = [
        lambda: None,
        lambda: os.rename("office", "away"),
        lambda: (os.rename("away", "office"), office.remove("person 0.")),
        stop,
    ]
    monkeypatch.setattr(time, "sleep", lambda seconds: steps.pop(0)())
    result = command("sync", "door", "office", "--every", 5, "--json")
    assert result.exit_code == 0
    assert [row["templates"] for row in result.rows] == [3, 2]
    assert result.stderr.count("the sync has failed") == 1


def test_encrypted_files_go_through_every_command(command, office):
    sent = command("export", "office", "-", "--recipient", "key").stdout_bytes
    assert sent.startswith(b"age-encryption.org/v1\n")
    assert command("import", "copy", "-", "--key-file", "key", "--json", input=sent).rows[0]["added"] == 3
    assert command("sync", "door.age", "office", "--key-file", "key", "--json").rows[0]["added"] == 3
    assert command("info", "door.age", "--key-file", "key", "--json").rows[0]["age_s"] < 600
    assert "swapped" in command("sync", "office", "door.age", "--key-file", "key").stderr
    office.remove("person 0.")
    office.rename("person 1.", "one")
    result = command("restore", "office", "door.age", "--key-file", "key", "--json")
    assert result.rows == [{"added": 1, "removed": 1, "templates": 2, "erased": 1}]


def test_the_audit_log_has_each_change_once(command, office):
    log = ("--audit-log", "audit")
    office.export("export")
    command("rename", "office", "person 0.", "zero", *log)
    command("rename", "office", "zero", "zero", *log)
    command("remove", "office", "person 1.", "person 1.", "nobody", "--skip-unknown", *log)
    command("import", "office", "export", *log)
    command("restore", "office", "export", *log)
    command("merge", "copy", "office", *log)
    with open("audit") as file:
        events = [(line["via"], line["event"], line["id"]) for line in map(json.loads, file)]
    assert sorted(events) == [
        ("import", "enrolled", "person 0."),
        ("merge", "enrolled", "person 0."),
        ("merge", "enrolled", "person 2."),
        ("remove", "erased", "person 1."),
        ("rename", "renamed", "person 0."),
        ("restore", "erased", "zero"),
    ]


def test_a_change_that_the_next_sync_undoes_says_so(command):
    command("sync", "door", "office")
    for change in (("rename", "person 0.", "zero"), ("remove", "zero")):
        assert "is a replica" in command(change[0], "door", *change[1:]).stderr
        assert "is a replica" not in command(change[0], "office", *change[1:]).stderr
