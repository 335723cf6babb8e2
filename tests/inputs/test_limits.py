"""Input past a stated limit is refused before it costs memory, and a lack of memory is called that."""

import io
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

CAPPED = """import resource, fastiris.cli
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 48 * 2**20,) * 2)
fastiris.cli.main()"""


def sparse(start, size):
    def write(path):
        path.write_bytes(start)
        os.truncate(path, size)

    return write


def png_of(side):
    def write(path):
        Image.new("L", (8, 8)).save(path)
        data = bytearray(path.read_bytes())
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        path.write_bytes(data)

    return write


def model_that_claims(shape):
    def write(path):
        np.lib.format.write_array_header_1_0(
            header := io.BytesIO(), dict(descr="<f8", fortran_order=False, shape=shape)
        )
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("format.npy", header.getvalue())

    return write


def sound_but_large(path):
    Image.new("L", (8000, 8000)).save(path, compress_level=1)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set from /proc")
@pytest.mark.parametrize(
    ("name", "write", "option", "cause"),
    [
        ("a.png", png_of(9000), None, "crop it"),
        ("a.png", png_of(12000), None, "crop it"),
        ("a.png", png_of(100_000), None, "crop it"),
        ("a.png", sound_but_large, None, "not enough memory"),
        ("a.iso", sparse(b"IIR\0", 2**28 + 1), None, "256 MiB"),
        ("a.csv", sparse(b"path,id\n", 2**30 + 1), None, "1 GiB"),
        ("a.npz", sparse(b"PK", 2**30), "--model", "64 MiB"),
        ("a.npz", model_that_claims((10**5, 10**5)), "--model", "not a fastiris model"),
    ],
)
def test_refused_under_a_cap_on_memory(tmp_path, name, write, option, cause):
    write(tmp_path / name)
    arguments = ["classify", *(["eye.png", option] if option else []), name]
    result = subprocess.run([sys.executable, "-c", CAPPED, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert f"{name}: " in result.stderr and cause in result.stderr and result.stderr.count("\n") == 1
