import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest
from image_files import encoded

from fastiris import FastIrisError, Gallery, platforms, synthetic
from fastiris.audit import AuditLog


def lines_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_each_event_is_a_line_in_a_private_file(tmp_path):
    path = tmp_path / "audit"
    audit = AuditLog(path, via="serve")
    audit.enrolled(["ada", "Zoe\u0308"], token="office")
    audit.renamed("ada", "lovelace")
    audit.named("lovelace", token="north")
    audit.erased([])
    audit.erased(["lovelace"])
    lines = lines_of(path)
    assert [(line["event"], line["id"], line["token"]) for line in lines] == [
        ("enrolled", "ada", "office"),
        ("enrolled", "Zoë", "office"),
        ("renamed", "ada", None),
        ("named", "lovelace", "north"),
        ("erased", "lovelace", None),
    ]
    assert lines[2]["new_id"] == "lovelace" and lines[0]["via"] == "serve" and lines[0]["account"]
    assert datetime.now(timezone.utc) - datetime.fromisoformat(lines[0]["time"]) < timedelta(hours=1)
    assert platforms.is_private(path)


def test_an_id_stays_text(tmp_path):
    ids = ['a"}\n{"event": "erased', "\u2028\x85\r", "\x1b[2J", "\\", "山田"]
    AuditLog(tmp_path / "audit").enrolled(ids)
    assert [line["id"] for line in lines_of(tmp_path / "audit")] == ids
    assert (tmp_path / "audit").read_text("ascii").replace("\n", "").isprintable()


@pytest.mark.skipif(platforms.WINDOWS, reason="its C library appends in two steps")
def test_writers_do_not_split_each_others_lines(tmp_path):
    ids = list(map(str, range(2500)))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: AuditLog(tmp_path / "audit").enrolled(ids), range(4)))
    assert sorted(line["id"] for line in lines_of(tmp_path / "audit")) == sorted(4 * ids)


def test_it_can_be_rotated_and_says_when_it_cannot_be_written(tmp_path):
    path = tmp_path / "logs" / "audit"
    with pytest.raises(FastIrisError, match="audit log"):
        AuditLog(path)
    path.parent.mkdir()
    audit = AuditLog(path)
    audit.named("ada")
    path.rename(tmp_path / "old")
    audit.named("bo")
    assert [line["id"] for line in lines_of(path)] == ["bo"]
    shutil.rmtree(path.parent)
    with pytest.raises(FastIrisError, match="audit log"):
        audit.named("cy")


def test_without_a_path_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    AuditLog().enrolled(["ada"])
    assert os.listdir(tmp_path) == []


def test_the_commands_record_whom_they_name(command, tmp_path, captures, monkeypatch):
    with Gallery(tmp_path / "gallery") as gallery:
        gallery.add("ada", captures[1][0])
    ada = tmp_path / "ada.bmp"
    stranger = tmp_path / "stranger.bmp"
    ada.write_bytes(encoded(synthetic.eye(1, 1).image, "BMP"))
    stranger.write_bytes(encoded(synthetic.eye(2, 1).image, "BMP"))
    command("identify", gallery.path, ada, stranger, "--audit-log", tmp_path / "audit")
    monkeypatch.setenv("FASTIRIS_AUDIT_LOG", str(tmp_path / "audit"))
    command("identify", gallery.path, "-", input=f"{stranger}\n{ada}\n")
    for image in (ada, stranger):
        command("verify", gallery.path, image, "--id", "ada")
    command("verify", ada, ada)
    recorded = [(line["event"], line["id"], line["via"]) for line in lines_of(tmp_path / "audit")]
    assert recorded == [("named", "ada", via) for via in ("identify", "identify", "verify")]
