"""What the exact scans cost on AVX-512 and NEON, without such a CPU: python benchmarks/scan_instructions.py

Run make test-arm first, on x86-64. Needs Debian's llvm-19; LLVM_SUFFIX names another version, as in "-20".

The first part finds the tiled scan's inner loop in both builds, and fails if it spills or has an operation too many.
The second counts what each scan executes on NEON, under QEMU. Cycles are llvm-mca's models of the execution units,
with every load in the first-level cache: no time is measured.
"""

import importlib.util
import os
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
from emulation import PACKAGE_FOLDER, executed_blocks, output_of

import fastiris
from fastiris import synthetic

LLVM_SUFFIX = os.environ.get("LLVM_SUFFIX", "-19")
TILE_PAIRS = 9
ROWS = 384  # whole blocks of every scan
BRANCH_TARGET = re.compile(r"0x([0-9a-f]+) <.*>$")
GUEST = """
from fastiris.kernels import hamming

variants = given["variants"]
rows = given["rows"]
scoring = hamming.plain_scoring(4 * rows.shape[1]).compiled
scores = np.empty((1, len(rows)))
best = np.empty((1, len(rows)), np.int32)
plan = hamming.Probe(variants).plan
count("row by row", lambda: _neon.hamming_rows(variants, rows, scoring, scores[0], best[0]))
count("tiled", lambda: _neon.hamming_tiled([variants], rows, scoring, scores, best))
count("sliced", lambda: _neon.hamming_sliced([plan], rows, scoring, scores, best))
count("plan", lambda: hamming.Probe(variants).plan)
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
    report = output_of(f"llvm-mca{LLVM_SUFFIX}", *options, input="\n".join(source))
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


def instructions_of(block, program):
    """Every instruction on ARM has four bytes."""
    return [program[block.address + 4 * i] for i in range(block.instructions)]


def compare_neon_scans(program):
    template = fastiris.extract(synthetic.eye(0).image)
    variants = template.scheme.prepare(template.record).variants
    given = {"variants": variants, "rows": np.zeros((ROWS, variants.shape[1]), np.uint8)}
    print(f"\nNEON, {len(variants)} rotations of {4 * variants.shape[1]} bits: instructions, and cycles on each CPU")
    print(" " * 20 + "".join(f"{title:>14}" for title in ("instructions", *NEON.cpus)))
    for work, executed in executed_blocks(GUEST, given).items():
        in_module = [block for block in executed if block.address in program]
        blocks = [instructions_of(block, program) for block in in_module]
        costs = [[len(block) for block in blocks]] + [modelled_cycles(blocks, NEON, cpu) for cpu in NEON.cpus]
        totals = np.array(costs) @ [block.runs for block in in_module]
        unit, count = ("a probe", 1) if work == "plan" else ("a row", ROWS)
        print(f"{work + ', ' + unit:20}" + "".join(f"{total / count:14,.0f}" for total in totals))


def main():
    check_tiled_loop(disassemble(importlib.util.find_spec("fastiris.kernels._avx512").origin), AVX512)
    neon = disassemble(PACKAGE_FOLDER / "fastiris/kernels/_neon.so")
    check_tiled_loop(neon, NEON)
    compare_neon_scans(neon)


if __name__ == "__main__":
    main()
