"""What the exact scans cost on AVX-512 and NEON, without such a CPU: python benchmarks/scan_instructions.py

Run make test-arm first, on x86-64. Needs Debian's llvm-19; LLVM_SUFFIX names another version, as in "-20".

The first part finds the tiled scan's inner loop in both builds, and fails if it spills or has an operation too many.
The second counts what each scan executes on NEON, from QEMU's log. Cycles are llvm-mca's models of the execution units,
with every load in the first-level cache: no time is measured.
"""

import importlib.util
import os
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from arm_instructions import LIBRARIES, ROOT

import fastiris
from fastiris import synthetic

LLVM_SUFFIX = os.environ.get("LLVM_SUFFIX", "-19")
TILE_PAIRS = 9
ROWS = 384  # whole blocks of every scan
BRANCH_TARGET = re.compile(r"0x([0-9a-f]+) <.*>$")
GUEST = """
import sys, numpy as np
from fastiris.kernels import _neon as core, hamming, isa
isa.use_tier("neon")
mapped = [line.split()[0].split("-") for line in open("/proc/self/maps") if "_neon" in line]
print(mapped[0][0], mapped[-1][1], flush=True)
variants = np.load(sys.argv[1])
rows = np.zeros((int(sys.argv[2]), variants.shape[1]), np.uint8)
scoring = hamming.plain_scoring(4 * rows.shape[1]).compiled
scores, best = np.empty((1, len(rows))), np.empty((1, len(rows)), np.int32)
def begin(name):
    print("WORK", name, file=sys.stderr, flush=True)
begin("row by row")
core.hamming_rows(variants, rows, scoring, scores[0], best[0])
begin("tiled")
core.hamming_tiled([variants], rows, scoring, scores, best)
begin("plan")
plan = core.SlicedPlan(variants, rows.shape[1] // 2)
begin("sliced")
core.hamming_sliced([plan], rows, scoring, scores, best)
begin("exit")
"""


@dataclass(frozen=True)
class Target:
    triple: str
    cpus: tuple[str, ...]
    popcount: str  # a pattern for the instruction that counts bits
    vector_operation: str  # for any that computes or copies a vector, and does not load it
    spill: str  # for any that stores, or that uses the stack
    operations: int  # that a pair needs


# A pair needs the AND of its masks, an XOR and an AND for the differing bits, two counts and two additions. AVX-512
# does that XOR and AND in one operation; NEON has none that does.
AVX512 = Target(
    triple="x86_64",
    cpus=("icelake-server", "sapphirerapids", "znver4"),
    popcount=r"vpopcntq",
    vector_operation=r"(?!vmov\w+ \S*\().*%[xyz]mm",
    spill=r".*\(%r[sb]p|v?mov.*\)$|push",
    operations=6,
)
NEON = Target(
    triple="aarch64",
    cpus=("cortex-a72", "neoverse-n1", "neoverse-v1", "neoverse-v2"),
    popcount=r"cnt",
    vector_operation=r"(?!ld).*\bv\d",
    spill=r".*\[sp|st",
    operations=7,
)


def output_of(*command, text=None):
    finished = subprocess.run(command, input=text, capture_output=True, text=True)
    if finished.returncode:
        raise SystemExit(finished.stderr)
    return finished.stdout


def disassemble(module):
    """The instruction at each address."""
    listing = output_of(f"llvm-objdump{LLVM_SUFFIX}", "--disassemble", "--no-show-raw-insn", module)
    lines = re.findall(r"^ +([0-9a-f]+):\s+(.*?)\s*(?:(?:# |//).*)?$", listing, re.MULTILINE)
    return {int(address, 16): " ".join(instruction.split()) for address, instruction in lines}


def modelled_cycles(blocks, target, cpu):
    """For each block of instructions, the cycles that a run of it keeps the CPU's busiest unit busy."""
    source = []
    for block in blocks:
        source.append("# LLVM-MCA-BEGIN")
        source += [BRANCH_TARGET.sub("anywhere", instruction) for instruction in block]
        source.append("# LLVM-MCA-END")
    options = [f"-mtriple={target.triple}", f"-mcpu={cpu}", "-iterations=1", "-all-views=false", "-summary-view"]
    options.append("-skip-unsupported-instructions=any")  # the Cortex-A72 lacks the atomics that count references
    report = output_of(f"llvm-mca{LLVM_SUFFIX}", *options, text="\n".join(source))
    return [float(cycles) for cycles in re.findall(r"Block RThroughput: (\S+)", report)]


def matching(pattern, instructions):
    return [instruction for instruction in instructions if re.match(pattern, instruction)]


def tiled_loop(program, target):
    """The one loop without a branch inside that counts bits twice for each pair of a tile."""
    loops = []
    for end, instruction in program.items():
        branch = BRANCH_TARGET.search(instruction)
        if not branch:
            continue
        start = int(branch[1], 16)
        if not 0 < end - start < 2000:
            continue
        body = [program[address] for address in range(start, end + 1) if address in program]
        is_straight = not any(BRANCH_TARGET.search(each) for each in body[:-1])
        if is_straight and len(matching(target.popcount, body)) == 2 * TILE_PAIRS:
            loops.append(body)
    [loop] = loops
    return loop


def check_tiled_loop(program, target):
    loop = tiled_loop(program, target)
    operations = matching(target.vector_operation, loop)
    spills = matching(target.spill, loop)
    print(f"The tiled loop on {target.triple}: {len(loop)} instructions for {TILE_PAIRS} pairs, {len(spills)} spills")
    print(
        f"  {len(operations) / TILE_PAIRS:.2f} vector operations a pair:",
        dict(Counter(op.split()[0] for op in operations)),
    )
    for cpu in target.cpus:
        [cycles] = modelled_cycles([loop], target, cpu)
        print(f"  {cpu:16} {cycles / TILE_PAIRS:.2f} cycles a pair and vector")
    if spills or len(operations) != target.operations * TILE_PAIRS:
        raise SystemExit("\n".join([f"Expected {target.operations} operations a pair and no spill:", *loop]))


def trace_scans(variants):
    """Where the module was loaded, and QEMU's log of its blocks. The first run only finds those addresses."""
    variables = f"PYTHONHOME={ROOT}/usr,LD_LIBRARY_PATH={LIBRARIES},PYTHONHASHSEED=0,PYTHONDONTWRITEBYTECODE=1"
    with tempfile.NamedTemporaryFile(suffix=".npy") as saved:
        np.save(saved.name, variants)
        guest = [
            "-L",
            ROOT,
            "-E",
            variables,
            "-E",
            f"PYTHONPATH={ROOT.parent}/pure",
            ROOT / "usr/bin/python3",
            "-c",
            GUEST,
        ]

        def emulate(*options):
            command = ["qemu-aarch64", *options, *guest, saved.name, str(ROWS)]
            return subprocess.run(command, cwd=ROOT / "work", capture_output=True, text=True, check=True)

        start, end = emulate().stdout.split()
        traced = emulate("-d", "in_asm,exec,nochain", "-dfilter", f"0x{start}..0x{end}")
    assert traced.stdout.split() == [start, end], "the module was loaded at another address"
    return int(start, 16), traced.stderr


def executed_blocks(program, base, log):
    """For each piece of work, how often each block of instructions ran. QEMU lists a block once, then logs its runs."""
    blocks = {}
    runs = defaultdict(Counter)
    work = None
    for line in log.splitlines():
        listed = re.match(r"0x([0-9a-f]+):", line)
        executed = re.match(r"Trace .*\[\w+/(\w+)/", line)
        if line.startswith("WORK "):
            work = line.removeprefix("WORK ")
        elif line.startswith("IN:"):
            block = []
        elif listed:
            address = int(listed[1], 16)
            if not block:
                blocks[address] = block
            block.append(program[address - base])
        elif executed and work:
            runs[work][tuple(blocks[int(executed[1], 16)])] += 1
    return runs


def compare_neon_scans(program):
    template = fastiris.extract(synthetic.eye(0).image)
    variants = template.scheme.prepare(template.record).variants
    runs = executed_blocks(program, *trace_scans(variants))
    print(f"\nNEON, {len(variants)} rotations of {4 * variants.shape[1]} bits: instructions, and cycles on each CPU")
    print(" " * 20 + "".join(f"{title:>14}" for title in ("instructions", *NEON.cpus)))
    for work in ("row by row", "tiled", "sliced", "plan"):
        blocks = list(runs[work])
        costs = [[len(block) for block in blocks]] + [modelled_cycles(blocks, NEON, cpu) for cpu in NEON.cpus]
        totals = np.array(costs) @ list(runs[work].values())
        unit, count = ("a probe", 1) if work == "plan" else ("a row", ROWS)
        print(f"{work + ', ' + unit:20}" + "".join(f"{total / count:14,.0f}" for total in totals))


def main():
    check_tiled_loop(disassemble(importlib.util.find_spec("fastiris.kernels._avx512").origin), AVX512)
    neon = disassemble(ROOT / "work/fastiris/kernels/_neon.so")
    check_tiled_loop(neon, NEON)
    compare_neon_scans(neon)


if __name__ == "__main__":
    main()
