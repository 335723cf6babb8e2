"""Each feature through each interface, on small and large inputs: python benchmarks/interfaces.py"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from PIL import Image

import fastiris
from fastiris import Gallery, synthetic

PROGRAM = str(Path(sys.executable).with_name("fastiris"))
ENVIRONMENT = dict(os.environ)  # before Dask adds its own settings for malloc, which slow other programs
SMALL, LARGE = 20, 1500  # images
DEDUPLICATED, SEARCHED = 10_000, 200_000  # templates
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"""
# In a process of its own, as in a user's script: beside Dask's threads a batch could not use processes.
BATCH = """import fastiris, sys, time
entries, galleries = fastiris.list_inputs(sys.argv[1]), list(map(fastiris.Gallery, sys.argv[2:]))
start = time.perf_counter()
templates = list(fastiris.extract_many(entries))
for gallery in galleries:
    gallery.identify_many(templates)
print(time.perf_counter() - start)"""


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def run(*arguments, threads=2):
    environment = {**ENVIRONMENT, "FASTIRIS_NUM_THREADS": str(threads)}
    return seconds(lambda: subprocess.run(list(map(str, arguments)), env=environment, capture_output=True, check=True))


def start_up(a, b):
    commands = [PROGRAM, "verify", a, b], [sys.executable, "-c", "import numpy, PIL.Image"]
    ours, base = np.median([[run(*command) for command in commands] for _ in range(15)], axis=0)
    peak = subprocess.check_output([sys.executable, "-c", PEAK, *commands[0]], text=True).strip()
    print(f"verify: {ours * 1e3:.0f} ms, {ours / base:.2f} times the imports' {base * 1e3:.0f} ms; peak {peak} MB")


def batch(*arguments):
    return float(subprocess.check_output([sys.executable, "-c", BATCH, *arguments], env=ENVIRONMENT))


def on_threads(threads, function):
    fastiris.set_num_threads(threads)
    return seconds(function)


def show(name, n, calls, time_batch, command, dask=None, rounds=5):
    """Medians of rounds that go through the interfaces in turn. "Calls" is one call after another, on one thread."""
    timers = [
        partial(on_threads, 1, calls),
        time_batch,
        lambda: run(PROGRAM, *command(), threads=1),
        lambda: run(PROGRAM, *command(), threads=2),
        dask and partial(seconds, dask),
    ]
    times = np.median([[timer() if timer else np.nan for timer in timers] for _ in range(rounds)], axis=0)
    ratios = times[2] / times[0], times[2] / times[3]
    print(f"{name:34}", *(f"{each:8.2f}" for each in (*1e3 * times / n, *ratios)), flush=True)


def manifest_of(work, paths):
    manifest = work / f"{len(paths)}.csv"
    manifest.write_text("path,id\n" + "".join(f"{each},{i}\n" for i, each in enumerate(paths)))
    return manifest


def extraction(work, paths, client):
    manifest, n = manifest_of(work, paths), len(paths)

    def calls():
        return list(map(fastiris.extract, paths))

    def dask():
        return list(fastiris.extract_many(paths, scheduler=client))

    show(f"classify {n}", n, calls, partial(batch, manifest), lambda: ("classify", manifest), dask)
    show(f"enroll {n}", n, calls, None, lambda: ("enroll", tempfile.mkdtemp(dir=work), manifest))


def identification(work, paths, path, client):
    manifest, gallery, remote = manifest_of(work, paths), Gallery(path), Gallery(path, scheduler=client)
    show(
        f"identify {len(paths)} among {len(gallery)}",
        len(paths),
        lambda: [gallery.identify(gallery.extract(each)) for each in paths],
        partial(batch, manifest, path),
        lambda: ("identify", path, manifest),
        lambda: remote.identify_many(fastiris.extract_many(paths, scheduler=client)),
    )


def deduplication(path, client, rounds=5):
    gallery, remote = Gallery(path), Gallery(path, scheduler=client)
    both = partial(on_threads, 2, gallery.duplicates)
    n = len(gallery)
    show(f"dedup {n}", n, gallery.duplicates, both, lambda: ("dedup", path), remote.duplicates, rounds)


def doors(work, paths, client):
    print("\nms an image: calls, batch on 2 cores, CLI on 1, CLI on 2, Dask on 2; CLI over calls; gain of 2 cores")
    for n in (SMALL, LARGE):
        images, path = (paths * 5)[:n], work / f"gallery{n}"
        run(PROGRAM, "enroll", path, manifest_of(work, images))
        extraction(work, images, client)
        identification(work, images, path, client)
        deduplication(path, client)
    with Gallery(path) as gallery:
        gallery.add((f"s{i}" for i in range(LARGE, DEDUPLICATED)), synthetic.templates(DEDUPLICATED - LARGE))
        deduplication(path, client, rounds=1)
        gallery.add((f"s{i}" for i in range(DEDUPLICATED, SEARCHED)), synthetic.templates(SEARCHED - DEDUPLICATED, 1))
        identification(work, paths * 5, path, client)


def camera(frames):
    gallery = Gallery()
    gallery.add(map(str, range(8)), [gallery.extract(synthetic.eye(i).image) for i in range(8)])
    rng = np.random.default_rng(0)
    eyes = [synthetic.eye(i, 1).image for i in range(16)]
    dropped = [synthetic.eye(i, **flaw).image for i in range(8) for flaw in ({"blur_px": 7}, {"opening": 0})]
    blinks = [synthetic.eye(i, opening=0.1).image for i in range(8)]
    pool, times, memory = eyes + blinks + dropped * 9, np.zeros(frames), []
    outcomes = np.zeros(frames, "U9")
    outcomes[:], times[:] = "-", 1
    for i, which in enumerate(rng.integers(len(pool), size=frames).tolist()):
        start = time.perf_counter()
        outcomes[i] = fastiris.decide(gallery, pool[which]).outcome
        times[i] = (time.perf_counter() - start) * 1e3
        if i in (frames // 10, frames - 1):
            memory.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20)
    full = 1e3 * np.median([seconds(partial(fastiris.extract, each)) for each in eyes * 4])
    print(f"\n{frames:,} frames; extract takes {full:.2f} ms; {memory[0]:.1f} MB early, {memory[1]:.1f} MB at the end")
    for outcome in np.unique(outcomes):
        median, high = np.quantile(times[outcomes == outcome], [0.5, 0.99])
        print(f"  {outcome:9} median {median:.2f} ms, 99th percentile {high:.2f} ms")


if __name__ == "__main__":
    camera(100_000)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        paths = [work / f"{i}.jpg" for i in range(300)]
        for i, path in enumerate(paths):
            Image.fromarray(synthetic.eye(2000 + i // 2, i, shape=(300, 400)).image).save(path, quality=92)
        start_up(*paths[:2])
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
            Client(cluster) as client,
        ):
            list(fastiris.extract_many(paths[:128], scheduler=client))
            doors(work, paths, client)
