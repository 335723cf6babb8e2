"""Time dedup on a large gallery (crowd.py) and on copies of one eye: python benchmarks/dedup.py FOLDER [SIZE]"""

import os
import subprocess
import sys
import tempfile
import time

import crowd

import fastiris

COPIES = (1250, 2500)


def dedup(path):
    """The seconds that it takes, the pairs that it lists, and its peak memory with the mapped files, in MB."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "fastiris", "dedup", path, "--json"], stdout=subprocess.PIPE)
    pairs = sum(1 for _ in child.stdout)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, "dedup failed"
    return time.perf_counter() - start, pairs, usage.ru_maxrss // 1024


def main(folder, size="100000"):
    for copies in COPIES:  # first, since a child's peak starts at this process's size
        with tempfile.TemporaryDirectory() as path, fastiris.Gallery(path) as gallery:
            template = gallery.extract(fastiris.synthetic.eye(0).image)
            gallery.add(map(str, range(copies)), [template] * copies)
            elapsed, found, peak_mb = dedup(path)
            print(f"{copies:,} ids with one eye: {elapsed:.0f} s, {found:,} pairs listed, {peak_mb} MB", flush=True)
    with crowd.gallery(folder, int(size)) as gallery:
        elapsed, found, _ = dedup(gallery.path)
        threads = fastiris.get_num_threads()
        pair_s = elapsed * threads / gallery.pair_count()
    print(f"{elapsed:.0f} s on {threads} threads, {pair_s * 1e9:.0f} ns a pair and thread; {found} pairs listed")
    for rows in (10**6, 10**9):
        core_hours = pair_s * rows * (rows - 1) / 2 / 3600
        print(f"at that rate, {rows:,} rows take {core_hours:,.1f} core-hours")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
