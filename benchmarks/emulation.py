"""Run Python on 64-bit ARM under QEMU, and count the instructions that pieces of work execute. Needs make test-arm."""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parents[1] / "build" / "emulated" / "arm64"
PACKAGE_FOLDER = ROOT / "work"
LIBRARY_FOLDERS = (
    "lib/aarch64-linux-gnu",
    "usr/lib/aarch64-linux-gnu",
    "usr/lib/aarch64-linux-gnu/blas",
    "usr/lib/aarch64-linux-gnu/lapack",
)
VARIABLES = {
    "PYTHONHOME": ROOT / "usr",
    "PYTHONPATH": ROOT.parent / "pure",
    "LD_LIBRARY_PATH": ":".join(str(ROOT / folder) for folder in LIBRARY_FOLDERS),
    "PYTHONHASHSEED": 0,
    "FASTIRIS_NUM_THREADS": 1,
    "FASTIRIS_ISA": "neon",
}
# A guest has the arrays in `given`, and calls `count` for each piece of work. block_counts.c explains getppid.
PRELUDE = """
import os, sys
import numpy as np
from fastiris.kernels import _neon

given = dict(np.load(sys.argv[1]))
print("BASE", next(line for line in open("/proc/self/maps") if "_neon" in line).split("-")[0])

def count(name, work):
    print("WORK", name, flush=True)
    os.getppid()
    work()
    os.getppid()
"""


class Block(NamedTuple):
    """Instructions that run one after another. The address counts from the start of the NEON module."""

    address: int
    instructions: int
    runs: int


def output_of(*command, **options):
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    if finished.returncode:
        raise SystemExit(finished.stderr)
    return finished.stdout


def _blocks_by_work(report):
    blocks = {}
    for line in report.splitlines():
        kind, _, rest = line.partition(" ")
        if kind == "BASE":
            base = int(rest, 16)
        elif kind == "WORK":
            own = blocks[rest] = []
        elif kind == "BLOCK":
            address, instructions, runs = map(int, rest.split())
            own.append(Block(address - base, instructions, runs))
    return blocks


def executed_blocks(guest, given, package_folder=PACKAGE_FOLDER):
    """Run the source of a guest with some arrays. For each piece of work that it counts, the blocks that ran."""
    with tempfile.TemporaryDirectory() as folder:
        plugin = Path(folder, "block_counts.so")
        arrays = Path(folder, "given.npz")
        output_of("gcc", "-O2", "-shared", "-fPIC", "-o", plugin, Path(__file__).with_name("block_counts.c"))
        np.savez(arrays, **given)
        variables = ",".join(f"{name}={value}" for name, value in VARIABLES.items())
        emulator = ["qemu-aarch64", "-plugin", plugin, "-L", ROOT, "-E", variables]
        report = output_of(*emulator, ROOT / "usr/bin/python3", "-c", PRELUDE + guest, arrays, cwd=package_folder)
    return _blocks_by_work(report)
