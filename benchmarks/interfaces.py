"""Each feature through each interface, on small and large inputs: python benchmarks/interfaces.py

The service has a benchmark of its own. Each time is the best of a few rounds that go through the interfaces in turn.
"""

import compileall
import itertools
import os
import shutil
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
FEW_IMAGES = 20
MANY_IMAGES = 600
DEDUPLICATED_ROWS = 10_000
MOVED_ROWS = 30_000
SEARCHED_ROWS = 100_000
FRAMES = 20_000
PRINT_PEAK_MB = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"""


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def run(*arguments, threads=2):
    environment = {**ENVIRONMENT, "FASTIRIS_NUM_THREADS": str(threads)}
    return seconds(lambda: subprocess.run(list(map(str, arguments)), env=environment, capture_output=True, check=True))


def start_up(a, b):
    verify = [PROGRAM, "verify", a, b]
    imports = [sys.executable, "-c", "import numpy, PIL.Image"]
    rounds = [(run(*verify), run(*imports)) for _ in range(9)]
    ours, base = np.median(rounds, axis=0)
    peak = subprocess.check_output([sys.executable, "-c", PRINT_PEAK_MB, *verify], text=True).strip()
    print(f"verify: {ours * 1e3:.0f} ms, {ours / base:.2f} times the imports' {base * 1e3:.0f} ms; peak {peak} MB")


def on_threads(threads, function):
    fastiris.set_num_threads(threads)
    return seconds(function)


def show(name, n, calls, batch, command, dask=None, rounds=2):
    """One line of the table. `calls` makes one call after another, on one thread."""

    def time_each():
        return [
            on_threads(1, calls),
            on_threads(2, batch) if batch else np.nan,
            run(PROGRAM, *command(), threads=1),
            run(PROGRAM, *command(), threads=2),
            seconds(dask) if dask else np.nan,
        ]

    times_ms = 1e3 * np.min([time_each() for _ in range(rounds)], axis=0) / n
    calls_ms, _, one_core_ms, two_cores_ms, _ = times_ms
    columns = [*times_ms, one_core_ms / calls_ms, one_core_ms / two_cores_ms]
    print(f"{name:34}", *(f"{column:8.3f}" for column in columns), flush=True)


def manifest_of(work, paths):
    manifest = work / f"{len(paths)}.csv"
    manifest.write_text("path,id\n" + "".join(f"{each},{each.stem}\n" for each in paths))
    return manifest


def extraction(work, paths, client):
    manifest = manifest_of(work, paths)
    n = len(paths)
    new_folder = partial(tempfile.mkdtemp, dir=work)

    def calls():
        return list(map(fastiris.extract, paths))

    def batch(scheduler=None):
        return list(fastiris.extract_many(paths, scheduler=scheduler))

    def enrol_each():
        with Gallery(new_folder()) as gallery:
            for path in paths:
                gallery.enroll(path.stem, gallery.extract(path))

    def enrol_all():
        with Gallery(new_folder()) as gallery:
            gallery.enroll_many((path.stem, [template]) for path, template in zip(paths, batch(), strict=True))

    show(
        f"classify {n}",
        n,
        calls=calls,
        batch=batch,
        command=lambda: ("classify", manifest),
        dask=partial(batch, client),
    )
    show(
        f"extract {n}", n, calls=calls, batch=None, command=lambda: ("extract", manifest, "-o", new_folder()), rounds=1
    )
    show(
        f"enroll {n}",
        n,
        calls=enrol_each,
        batch=enrol_all,
        command=lambda: ("enroll", new_folder(), manifest),
        rounds=1,
    )


def identification(work, paths, path, client):
    manifest = manifest_of(work, paths)
    gallery = Gallery(path)
    remote = Gallery(path, scheduler=client)
    show(
        f"identify {len(paths)} among {len(gallery)}",
        len(paths),
        calls=lambda: [gallery.identify(gallery.extract(each)) for each in paths],
        batch=lambda: gallery.identify_many(fastiris.extract_many(paths)),
        command=lambda: ("identify", path, manifest),
        dask=lambda: remote.identify_many(fastiris.extract_many(paths, scheduler=client)),
    )


def deduplication(path, client, rounds=2):
    gallery = Gallery(path)
    remote = Gallery(path, scheduler=client)
    n = len(gallery)
    show(
        f"dedup {n}",
        n,
        calls=gallery.duplicates,
        batch=gallery.duplicates,
        command=lambda: ("dedup", path),
        dask=remote.duplicates,
        rounds=rounds,
    )


def management(work, path, image):
    """The commands that work on a whole gallery or on one id, each once."""
    gallery = Gallery(path)
    scratch = work / "scratch"
    names = itertools.count()
    scratch.mkdir()
    exported = scratch / "exported"
    id = image.stem

    def new():
        return scratch / str(next(names))

    gallery.export(exported)
    gallery.add(["a", "b"], synthetic.templates(2, seed=99))
    fastiris.set_num_threads(2)
    for call, command in [
        (lambda: gallery.verify(id, gallery.extract(image)), ("verify", path, image, "--id", id)),
        (lambda: gallery.rename("a", "c"), ("rename", path, "b", "d")),
        (lambda: gallery.remove("c"), ("remove", path, "d")),
        (lambda: list(gallery.entries()), ("list", path)),
        (gallery.check, ("info", path, "--check")),
        (gallery.repair, ("repair", path)),
        (lambda: gallery.export(new()), ("export", path, new())),
        (lambda: Gallery(new()).import_(exported), ("import", new(), exported)),
        (lambda: Gallery(new()).merge(path), ("merge", new(), path)),
        (lambda: gallery.backup(new()), ("backup", path, new())),
    ]:
        call_ms = 1e3 * seconds(call)
        command_ms = 1e3 * run(PROGRAM, *command)
        name = f"{command[0]}, {len(gallery)} held"
        print(f"{name:34} {call_ms:8.1f} {command_ms:8.1f}", flush=True)
    shutil.rmtree(scratch)


def grow(path, size):
    with Gallery(path) as gallery:
        numbers = range(len(gallery), size)
        gallery.add((f"s{i}" for i in numbers), synthetic.templates(len(numbers), seed=size))


def interfaces(work, paths, client):
    small = work / "small"
    large = work / "large"
    print("\nms an image: calls, batch on 2 cores, CLI on 1, CLI on 2, Dask on 2; CLI over calls; gain of 2 cores")
    for path, images in ((small, paths[:FEW_IMAGES]), (large, paths)):
        run(PROGRAM, "enroll", path, manifest_of(work, images))
        extraction(work, images, client)
        identification(work, images, path, client)
        deduplication(path, client)
    grow(large, DEDUPLICATED_ROWS)
    deduplication(large, client, rounds=1)
    print("\nms in all: the call, the command")
    grow(large, MOVED_ROWS)
    for path in (small, large):
        management(work, path, paths[0])
    print("\nms an image, as at first")
    grow(large, SEARCHED_ROWS)
    identification(work, paths, large, client)


def resident_mb():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 2**20


def camera(frames):
    gallery = Gallery()
    gallery.add(map(str, range(8)), [gallery.extract(synthetic.eye(i).image) for i in range(8)])
    rng = np.random.default_rng(0)
    eyes = [synthetic.eye(i, 1).image for i in range(16)]
    dropped = [synthetic.eye(i, **flaw).image for i in range(8) for flaw in ({"blur_px": 7}, {"opening": 0})]
    blinks = [synthetic.eye(i, opening=0.1).image for i in range(8)]
    pool = eyes + blinks + dropped * 9
    memory = []
    # Both are filled in advance, so that their pages do not count as growth of the memory.
    times = np.ones(frames)
    outcomes = np.full(frames, "-", "U9")
    for i, which in enumerate(rng.integers(len(pool), size=frames).tolist()):
        start = time.perf_counter()
        outcomes[i] = fastiris.decide(gallery, pool[which]).outcome
        times[i] = (time.perf_counter() - start) * 1e3
        if i in (frames // 10, frames - 1):
            memory.append(resident_mb())
    full = 1e3 * np.median([seconds(partial(fastiris.extract, each)) for each in eyes * 4])
    print(f"\n{frames:,} frames; extract takes {full:.2f} ms; {memory[0]:.1f} MB early, {memory[1]:.1f} MB at the end")
    for outcome in np.unique(outcomes):
        median, high = np.quantile(times[outcomes == outcome], [0.5, 0.99])
        print(f"  {outcome:9} median {median:.2f} ms, 99th percentile {high:.2f} ms")


def main():
    compileall.compile_dir(Path(fastiris.__file__).parent, quiet=1)  # as pip does; a checkout may hold no bytecode
    camera(FRAMES)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        paths = [work / f"{i}.jpg" for i in range(MANY_IMAGES)]
        for i, path in enumerate(paths):
            image = synthetic.eye(2000 + i, i, shape=(300, 400)).image
            Image.fromarray(image).save(path, quality=92)
        start_up(paths[0], paths[0])
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
            Client(cluster) as client,
        ):
            list(fastiris.extract_many(paths[:128], scheduler=client))
            interfaces(work, paths, client)


if __name__ == "__main__":
    main()
