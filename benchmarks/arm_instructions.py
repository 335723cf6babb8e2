"""Instructions of an extraction and of each search on 64-bit ARM: python benchmarks/arm_instructions.py [RELEASE]

Run make test-arm first. RELEASE is the folder build/emulated/arm64/work that it leaves in the sources of another
version. The counts are of the whole process, Python and NumPy included. They say nothing exact about time.
"""

import sys

from emulation import PACKAGE_FOLDER, executed_blocks

import fastiris
from fastiris import synthetic

ROWS = 20_000
EXAMPLES = 100
GUEST = """
import time
from dataclasses import replace
from datetime import datetime
import fastiris

def count_when_warm(name, work):
    work()
    count(name, work)

eye, mate, stranger = map(fastiris.extract, given["images"])
count_when_warm("`extract`", lambda: fastiris.extract(given["images"][0]))
count_when_warm("`compare` of strangers", lambda: fastiris.compare(eye, stranger))
count_when_warm("`compare` of mates", lambda: fastiris.compare(eye, mate))

rows = [replace(eye, record=each, descriptor=own) for each, own in zip(given["records"], given["descriptors"])]
gallery = fastiris.Gallery()
gallery.add([str(i // 2) for i in range(len(rows) - 32)] + ["eye"], [*rows[:-32], eye])
count_when_warm("`search`", lambda: gallery.search(stranger))
count_when_warm("`identify`, with a mate", lambda: gallery.identify(mate))
count_when_warm("`identify`, a stranger", lambda: gallery.identify(stranger))
count_when_warm("`identify`, a stranger's two eyes", lambda: gallery.identify([stranger, rows[-1]]))

time.sleep(1)  # a gallery keeps times to the second
since = datetime.now()
gallery.add([f"new {i}" for i in range(32)], rows[-32:])
count("`duplicates` of 32 new rows", lambda: gallery.duplicates(since=since))
"""


def inputs():
    """Every version gets the same images and the same rows."""
    examples = [fastiris.extract(synthetic.eye(identity).image) for identity in range(10, 10 + EXAMPLES)]
    rows = synthetic.templates(ROWS, like=examples)
    return {
        "images": [synthetic.eye(1, 0).image, synthetic.eye(1, 1).image, synthetic.eye(2, 0).image],
        "records": [row.record for row in rows],
        "descriptors": [row.descriptor for row in rows],
    }


def instructions(given, package_folder):
    blocks = executed_blocks(GUEST, given, package_folder)
    return {work: sum(block.instructions * block.runs for block in own) for work, own in blocks.items()}


def main(release=None):
    given = inputs()
    ours = instructions(given, PACKAGE_FOLDER)
    theirs = instructions(given, release) if release else {}
    print("| Call | Thousands of instructions |" + (" The release's | Ratio |" if release else ""))
    for work, count in ours.items():
        comparison = f" {theirs[work] / 1e3:,.0f} | {count / theirs[work]:.2f} |" if theirs else ""
        print(f"| {work} | {count / 1e3:,.0f} |{comparison}")


if __name__ == "__main__":
    main(*sys.argv[1:])
