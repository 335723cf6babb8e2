"""Open the archives that the releases wrote."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from fastiris import Template


@cache
def unpacked(version):
    """The folder of a release's archive. Tests share it, so they open only copies of its galleries."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    shutil.unpack_archive(Path(__file__).with_name(f"release-{version}.tar.xz"), folder)
    return folder


def copy_of(gallery, tmp_path):
    copy = shutil.copytree(gallery, tmp_path / "gallery")
    copy.chmod(0o700)
    return copy


def templates_in(folder, kind):
    return [Template.from_bytes(path.read_bytes()) for path in sorted(folder.glob(f"{kind}-*.bin"))]
