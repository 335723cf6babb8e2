"""Move a whole gallery in each way: python benchmarks/transfer.py FOLDER [SIZE]

SIZE is a million by default, and FOLDER then needs 12 GB. Each step runs in a process of its own, whose peak memory
includes any pages of files that it maps. "plain copy" is what the disk allows: the same files, copied and synced.
"""

import os
import resource
import shutil
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import fastiris
from fastiris import Gallery, synthetic

BULK = 20_000


def build(folder, size):
    """Moving a row costs the same whatever its bits are, so the same templates come again under new ids."""
    templates = synthetic.templates(1000, like=[fastiris.extract(synthetic.eye(i).image) for i in range(4)])
    gallery = Gallery(folder / "source")
    for start in range(0, size, BULK):
        numbers = range(start, min(start + BULK, size))
        gallery.add([f"person {n}" for n in numbers], [templates[n % len(templates)] for n in numbers])


def plain_copy(folder):
    (folder / "target").mkdir()
    for path in (folder / "source").iterdir():
        with open(path, "rb") as source, open(folder / "target" / path.name, "wb") as target:
            shutil.copyfileobj(source, target, 2**22)
            target.flush()
            os.fsync(target.fileno())


STEPS = {
    "plain copy": plain_copy,
    "backup": lambda folder: Gallery(folder / "source").backup(folder / "target"),
    "merge": lambda folder: Gallery(folder / "target").merge(folder / "source"),
    "export": lambda folder: Gallery(folder / "source").export(folder / "export"),
    "import": lambda folder: Gallery(folder / "target").import_(folder / "export"),
    "import again": lambda folder: Gallery(folder / "target").import_(folder / "export"),
    "list": lambda folder: deque(Gallery(folder / "source").entries(), maxlen=0),
    "check": lambda folder: Gallery(folder / "source").check(),
}


def measure(step, folder):
    start = time.perf_counter()
    STEPS[step](folder)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(parent, size=10**6):
    size = int(size)
    Path(parent).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as name:
        folder = Path(name)
        in_new_process(build, folder, size)
        print(f"| {size:,} templates | Seconds | Templates a second | Peak memory, MB |\n|---|---|---|---|")
        for step in STEPS:
            if step != "import again":
                shutil.rmtree(folder / "target", ignore_errors=True)
            seconds, megabytes = in_new_process(measure, step, folder)
            print(f"| {step} | {seconds:.1f} | {size / seconds:,.0f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
