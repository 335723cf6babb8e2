"""fastiris list, rename, remove, repair and dedup"""

from datetime import datetime
from pathlib import Path

import pytest

from fastiris import Gallery


@pytest.fixture
def office(captures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    left, right, other = captures[0][0].with_side("left"), captures[1][0].with_side("right"), captures[2][0]
    with Gallery("g") as gallery:
        gallery.add(["ada", "ada", "007", "twin"], [left, right, other, captures[1][1].with_side("right")])


pytestmark = pytest.mark.usefixtures("office")


def test_list_and_rename(command):
    assert command("rename", "g", "twin", "ada", "--json").rows == [{"renamed": 1, "joined": True}]
    rows = {row["id"]: row for row in command("list", "g", "--json").rows}
    assert {name: (row["templates"], row["sides"]) for name, row in rows.items()} == {
        "ada": (3, ["left", "right"]),
        "007": (1, []),
    }
    assert abs(datetime.fromisoformat(rows["ada"]["enrolled_at"]).timestamp() - datetime.now().timestamp()) < 600
    assert "left,right" in command("list", "g").stdout and command("rename", "g", "twin", "x").exit_code == 2


def test_erasures_are_replayed(command):
    Path("erased.txt").write_text("007\nnobody\n")
    assert command("remove", "g", "--from", "erased.txt").exit_code == 2 and "007" in Gallery("g")
    result = command("remove", "g", "twin", "--from", "-", "--skip-unknown", "--json", input="007\nnobody\n")
    assert result.rows == [{"removed": 2, "templates": 2, "unknown": ["nobody"]}] and "nobody" in result.stderr
    assert command("remove", "g", "--from", "erased.txt", "--skip-unknown").exit_code == 0


def test_duplicates_for_a_clerk(command):
    (pair,) = command("dedup", "g", "--json").rows
    (eyes,) = pair["eyes"]
    assert (pair["id"], pair["other_id"], eyes["side"], eyes["other_side"]) == ("ada", "twin", "right", "right")
    assert eyes["enrolled_at"] in command("dedup", "g").stdout
    Path("settled.csv").write_text("ID;Other ID;Note\ntwin;ada;sisters\n")
    for options, expected in (
        (["--settled", "settled.csv"], []),
        (["--since", "2999-01-01"], []),
        (["--since", eyes["enrolled_at"]], [pair]),
    ):
        assert command("dedup", "g", *options, "--json").rows == expected


def test_repair(command, captures):
    path = next(path for path in Path("g").iterdir() if captures[2][0].record.tobytes() in path.read_bytes())
    content = bytearray(path.read_bytes())
    content[content.index(captures[2][0].record.tobytes())] ^= 1
    path.write_bytes(content)
    result = command("info", "g", "--check")
    assert result.exit_code == 2 and "repair" in result.stderr
    result = command("repair", "g", "--json")
    assert result.exit_code == 0, result.stderr
    (row,) = result.rows
    assert (row["kept"], row["lost"], row["lost_ids"]) == (3, 1, ["007"])
    assert command("info", "g", "--check").exit_code == 0
