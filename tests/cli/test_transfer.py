"""fastiris export, import, merge and backup"""

from fastiris import Gallery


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
