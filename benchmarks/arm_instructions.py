"""Instructions that each kernel executes on aarch64, NEON against portable: python benchmarks/arm_instructions.py

Run make test-arm first. The counts come from QEMU's log of executed blocks; they say nothing exact about time.
"""

import re
import subprocess
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1] / "build" / "emulated" / "arm64"
LIBRARY_FOLDERS = (
    "lib/aarch64-linux-gnu",
    "usr/lib/aarch64-linux-gnu",
    "usr/lib/aarch64-linux-gnu/blas",
    "usr/lib/aarch64-linux-gnu/lapack",
)
LIBRARIES = ":".join(f"{ROOT}/{folder}" for folder in LIBRARY_FOLDERS)
GUEST = """
import sys, numpy as np
from fastiris import kernels
from fastiris.kernels import isa
for tier in ("portable", "neon"):
    isa.use_tier(tier)
maps = [line.split()[0] for line in open("/proc/self/maps") if "_portable" in line or "_neon" in line]
print(",".join("0x" + each.replace("-", "..0x") for each in maps), flush=True)
data = np.random.default_rng(0).integers(0, 256, (288, 4096), np.uint8)
work = {
    "texton histogram, 80x64": lambda: kernels.texton_histogram(data[:80, :64], data[:64, :40] / 16),
    "box dimensions, 16 blocks": lambda: kernels.box_dimension(data[:4].reshape(16, 32, 32)),
    "chi-square, 10 x 256": lambda: kernels.chi_square(data[:10, :64], data[:256, :64]),
    "Hamming, 31 x 32 rows": lambda: kernels.masked_hamming(data[:31], data[31:63]),
}
for tier in ("portable", "neon"):
    isa.use_tier(tier)
    for name, call in work.items():
        print("WORK", name + ",", tier, file=sys.stderr, flush=True)
        call()
"""


def emulate(options):
    """A fixed hash seed and no new bytecode make each run allocate alike, so the modules load at the same place."""
    places = f"PYTHONHOME={ROOT}/usr,PYTHONPATH={ROOT.parent}/pure,LD_LIBRARY_PATH={LIBRARIES}"
    variables = f"{places},PYTHONHASHSEED=0,PYTHONDONTWRITEBYTECODE=1"
    command = ["qemu-aarch64", *options, "-L", ROOT, "-E", variables]
    return subprocess.run(
        [*command, ROOT / "usr/bin/python3", "-c", GUEST],
        cwd=ROOT / "work",
        capture_output=True,
        text=True,
        check=True,
    )


def count_instructions(log):
    """The instructions executed for each piece of work. QEMU lists a block once, and then logs each run of it."""
    block_sizes = {}
    counts = Counter()
    block = None
    work = None
    for line in log.splitlines():
        instruction = re.match(r"0x([0-9a-f]+):", line)
        executed = re.match(r"Trace .*\[\w+/(\w+)/", line)
        if line.startswith("WORK "):
            work = line.removeprefix("WORK ")
        elif line.startswith("IN:"):
            block = None
        elif instruction:
            if block is None:
                block = int(instruction[1], 16)
                block_sizes[block] = 0
            block_sizes[block] += 1
        elif executed and work:
            counts[work] += block_sizes[int(executed[1], 16)]
    return counts


def main():
    addresses = emulate([]).stdout
    traced = emulate(["-d", "in_asm,exec,nochain", "-dfilter", addresses.strip()])
    assert traced.stdout == addresses, "the modules were loaded at other addresses"
    for name, count in sorted(count_instructions(traced.stderr).items()):
        print(f"{name:40} {count:12,}")


if __name__ == "__main__":
    main()
