"""What all commands share: statuses, endings and progress."""

import os
import signal
import struct
import subprocess
import sys

import pytest

import fastiris

PROGRAM = [sys.executable, "-m", "fastiris"]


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


def test_nothing_to_do_is_an_error(command, eye_folder, tmp_path):
    for arguments in (
        ("enroll", tmp_path / "g", tmp_path),
        ("identify", tmp_path / "g", eye_folder),
        ("info", tmp_path / "g"),
        *((name, tmp_path / "g") for name in ("dedup", "list", "repair")),
        *((name, tmp_path / "g", tmp_path / "other") for name in ("export", "import", "merge", "backup", "remove")),
    ):
        result = command(*arguments)
        assert result.exit_code == 2 and str(tmp_path) in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="it needs signals")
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


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_progress_shows_only_on_a_terminal(gallery, eye_folder):
    import fcntl
    import termios

    at_once = "from fastiris.cli import main, output; output.BAR_DELAY_S = 0; main()"
    arguments = [sys.executable, "-c", at_once, "identify", gallery, eye_folder]
    plain = subprocess.run(arguments, capture_output=True, check=True)
    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        assert subprocess.run(arguments, stdout=subprocess.PIPE, stderr=stderr, check=True).stdout == plain.stdout
        assert b"1/48" in shown.read(4096) and not plain.stderr
