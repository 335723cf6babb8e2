"""fastiris export, import, merge and backup"""

import signal

import pytest

from fastiris import Gallery, platforms


def test_through_a_file_and_a_pipe(command, gallery, tmp_path):
    assert command("export", gallery, tmp_path / "file", "--json").rows == [{"exported": 6}]
    piped = command("export", gallery, "-").stdout_bytes
    assert command("import", tmp_path / "g", "-", input=piped[:-50]).exit_code == 2 and not len(Gallery(tmp_path / "g"))
    assert command("import", tmp_path / "g", "-", "--json", input=piped).rows == [
        {"added": 6, "skipped": 0, "templates": 6}
    ]
    assert command("import", tmp_path / "g", tmp_path / "file", "--json").rows[0]["skipped"] == 6


def test_merge_and_backup(command, gallery, captures, tmp_path):
    Gallery(tmp_path / "g").add("eye001", captures[9][0])
    result = command("merge", tmp_path / "g", gallery)
    assert result.exit_code == 2 and "eye001" in result.stderr and len(Gallery(tmp_path / "g")) == 1
    assert command("merge", tmp_path / "g", gallery, "--prefix", "n/", "--json").rows[0]["added"] == 6
    assert command("backup", tmp_path / "g", tmp_path / "copy", "--json").rows[0]["templates"] == 7
    assert Gallery(tmp_path / "copy").ids() == ["eye001", *(f"n/eye00{i}" for i in range(6))]


def test_erased_people_are_mentioned_and_can_be_revived(command, gallery, tmp_path):
    command("merge", tmp_path / "g", gallery)
    command("remove", tmp_path / "g", "eye001")
    command("export", gallery, tmp_path / "file")
    for verb, source in (("merge", gallery), ("import", tmp_path / "file")):
        result = command(verb, tmp_path / "g", source, "--json")
        assert (result.exit_code, result.rows[0]["erased"]) == (0, 1)
        assert "--revive" in result.stderr
        assert "erased" in command(verb, tmp_path / "g", source).stdout
        assert command(verb, tmp_path / "g", source, "--revive", "--json").rows[0]["added"] == 1
        command("remove", tmp_path / "g", "eye001")


def test_trusted_ids_are_not_guarded(command, gallery, captures, tmp_path):
    Gallery(tmp_path / "g").add("eye001", captures[9][0])
    assert command("merge", tmp_path / "g", gallery, "--trust-ids", "--json").rows[0]["added"] == 6
    assert command("rename", tmp_path / "g", "eye002", "eye001").exit_code == 2
    assert command("rename", tmp_path / "g", "eye002", "eye001", "--trust-ids").exit_code == 0


@pytest.mark.parametrize("verb", ["export", "backup"])
def test_a_terminated_copy_leaves_no_rows(command, gallery, tmp_path, monkeypatch, verb):
    """Also where files cannot be without a name."""
    monkeypatch.setattr(platforms, "unnamed_descriptor", lambda folder: None)
    sync = platforms.sync
    terminations = []

    def rows_on_disk():
        return any(b"eye001" in path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())

    def terminate_once_there_are_rows(descriptor):
        if rows_on_disk() and not terminations:
            terminations.append(signal.SIGTERM)
            signal.raise_signal(signal.SIGTERM)
        sync(descriptor)

    monkeypatch.setattr(platforms, "sync", terminate_once_there_are_rows)
    (tmp_path / "out").mkdir()
    assert command(verb, gallery, tmp_path / "out" / "copy").exit_code == 2
    assert terminations
    assert not rows_on_disk()
