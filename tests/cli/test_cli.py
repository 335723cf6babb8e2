import fcntl
import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import termios

import numpy as np
import pytest
from PIL import Image

import fastiris

PROGRAM = [sys.executable, "-m", "fastiris"]


@pytest.fixture(scope="module")
def gallery(eye_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("g")
    fastiris.Gallery(path).add(
        [f"eye{i:03}" for i in range(6)], [fastiris.extract(eye_folder / f"eye{i:03}/0.png") for i in range(6)]
    )
    return path


def test_demo_and_info(command):
    result = command("demo", "--json")
    assert result.exit_code == 0 and [row["id"] for row in result.rows] == [
        "eye001",
        "eye004",
        "eye007",
        "eye010",
        None,
    ]
    assert command("info", "--json").rows[0]["tier"] == fastiris.kernels.active_tier()


def test_verify(command, eye_folder):
    a, b, c = (eye_folder / name for name in ("eye001/0.png", "eye001/1.png", "eye002/0.png"))
    assert [command("verify", a, other).exit_code for other in (b, c, "absent.png")] == [0, 1, 2]
    assert (
        command("verify", a, b, "--json").rows[0]["distance"]
        == fastiris.compare(*map(fastiris.extract, (a, b))).distance
    )


def test_the_life_of_a_gallery(command, eye_folder, tmp_path):
    folder, path = shutil.copytree(eye_folder, tmp_path / "in"), tmp_path / "g"
    (folder / "eye003" / "broken.JPG").write_text("no image")
    shutil.copy(folder / "eye001" / "0.png", folder / "twin\x1b[31m.png")
    for _ in range(2):
        result = command("enroll", path, folder)
        assert result.exit_code == 2 and "broken.JPG" in result.stderr and "\x1b" not in result.stdout
        assert command("info", path, "--check", "--json").rows[0]["templates"] == 49
    assert "0 added, 49 already there, 1 failed" in result.stderr
    rows = command("identify", path, folder / "eye003", "--json").rows
    assert [(row["id"], "error" in row) for row in rows] == [("eye003", False)] * 4 + [(None, True)]
    assert command("dedup", path, "--json").rows == [{"id": "eye001", "other_id": "twin\x1b[31m", "distance": 0}]
    assert command("remove", path, "eye003", "nobody").exit_code == 2
    assert command("remove", path, "eye003", "--json").rows == [{"removed": 4, "templates": 45}]
    result = command("identify", path, folder / "eye003" / "0.png", "--json")
    assert result.exit_code == 0 and result.rows[0]["id"] is None


def test_nothing_to_do_is_an_error(command, eye_folder, tmp_path):
    for arguments in (
        ("enroll", tmp_path / "g", tmp_path),
        ("identify", tmp_path / "g", eye_folder),
        ("info", tmp_path / "g"),
        ("dedup", tmp_path / "g"),
    ):
        result = command(*arguments)
        assert result.exit_code == 2 and str(tmp_path) in result.stderr
    assert not list(tmp_path.iterdir())


def test_fit_and_classify(command, eye_folder, tmp_path):
    assert command("fit", eye_folder, "-o", tmp_path / "model", "--categories", 2).exit_code == 0
    rows = command("classify", eye_folder, "--model", tmp_path / "model", "--json").rows
    assert len(rows) == 48 and {row["category"] for row in rows} == {1, 2}
    assert {row["fractal_category"] for row in rows} <= {1, 2, 3, 4}
    result = command("fit", eye_folder, "-o", tmp_path / "other", "--id-pattern", r"eye(\d\d)")
    assert result.exit_code == 2 and "different eyes" in result.stderr


def test_inspect(command, eye_folder, tmp_path):
    y, x = np.indices((200, 200))
    Image.fromarray(np.uint8(np.where(np.hypot(x - 99, y - 99) < 30, 20, 180) + x % 2)).save(tmp_path / "disc.png")
    for image, status, colours in (
        (eye_folder / "eye001/0.png", 0, [True, True]),
        (tmp_path / "disc.png", 2, [True, False]),
    ):
        assert command("inspect", image, "-o", tmp_path / "out.png").exit_code == status
        picture = np.array(Image.open(tmp_path / "out.png"))[:420, :500]
        assert [
            (picture == colour).all(2).any() for colour in (fastiris.inspection.PUPIL, fastiris.inspection.LID)
        ] == colours
    assert command("inspect", tmp_path / "disc.png", "-o", tmp_path / "disc.png").exit_code == 2
    assert Image.open(tmp_path / "disc.png").size == (200, 200)


def test_a_stream_is_answered_line_by_line(gallery, eye_folder):
    with subprocess.Popen(
        [*PROGRAM, "identify", gallery, "-", "--json"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        for name, expected in (("eye002/1.png", "match"), ("absent.png", "unreadable"), ("eye009/1.png", "no_match")):
            print(eye_folder / name, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["outcome"] == expected
    assert process.returncode == 2


@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_a_batch_ends_cleanly(gallery, eye_folder, ending):
    arguments = [*PROGRAM, "identify", gallery, *[eye_folder] * 100]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=restore) as process:
        process.stdout.readline()
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert process.stderr.read() == (b"fastiris: interrupted\n" if ending == "interrupt" else b"")
    assert process.returncode == 2


def test_bench(command, tmp_path, monkeypatch):
    monkeypatch.setattr("fastiris.cli.bench.run_bench", lambda: fastiris.evaluation.latency.run_bench([100, 300]))
    monkeypatch.setattr("fastiris.evaluation.latency.EYES", 4)
    result = command("bench", "--save", tmp_path / "b.json", "--json").rows[0]
    assert json.loads((tmp_path / "b.json").read_text()) == result and [
        each["size"] for each in result["searches"]
    ] == [100, 300]
    assert {"T1 ma", "T1 fastiris", "T3 ma, in a scan", "decoding a JPEG"} < set(result["stages"])
    monkeypatch.setattr("fastiris.cli.bench.run_bench", lambda: result)
    shown = command("bench", "--compare", tmp_path / "b.json").stdout
    assert "Pentium 4" in shown and shown.count("1.00x") == len(result["stages"])


def test_progress_shows_only_on_a_terminal(gallery, eye_folder):
    at_once = "from fastiris.cli import main, output; output.BAR_DELAY_S = 0; main()"
    arguments = [sys.executable, "-c", at_once, "identify", gallery, eye_folder]
    plain = subprocess.run(arguments, capture_output=True, check=True)
    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        assert subprocess.run(arguments, stdout=subprocess.PIPE, stderr=stderr, check=True).stdout == plain.stdout
        assert b"1/48" in shown.read(4096) and not plain.stderr
