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
    pairs, (_, status, usage) = sum(1 for _ in child.stdout), os.wait4(child.pid, 0)
    assert status == 0, "dedup failed"
    return time.perf_counter() - start, pairs, usage.ru_maxrss // 1024


def main(folder, size="100000"):
    for copies in COPIES:  # first, since a child's peak starts at this process's size
        with tempfile.TemporaryDirectory() as path, fastiris.Gallery(path) as gallery:
            gallery.add(map(str, range(copies)), [gallery.extract(fastiris.synthetic.eye(0).image)] * copies)
            print("{:,} ids with one eye: {:.0f} s, {:,} pairs listed, {} MB".format(copies, *dedup(path)), flush=True)
    with crowd.gallery(folder, int(size)) as gallery:
        (elapsed, found, _), threads = dedup(gallery.path), fastiris.get_num_threads()
        pair_s = elapsed * threads / gallery.pair_count()
    print(f"{elapsed:.0f} s on {threads} threads, {pair_s * 1e9:.0f} ns a pair and thread; {found} pairs listed")
    for rows in (10**6, 10**9):
        print(f"at that rate, {rows:,} rows take {pair_s * rows * (rows - 1) / 2 / 3600:,.1f} core-hours")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
