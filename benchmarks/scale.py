"""Search among a million templates: python benchmarks/scale.py FOLDER [SIZE ...]

The galleries are those of crowd.py. Mated probes are the other images of the eyes in them, and strangers are lamp's.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import crowd
import numpy as np
from crowd import median_ms, seconds

import fastiris


def drop_cache(folder):
    for path in Path(folder).iterdir():
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def unmapped_mb():
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["RssAnon"].split()[0]) // 1024


def measure(folder, mated, strangers):
    """In a process of its own, so that the memory is that of searching alone."""
    figures = {}
    for name, method, probe in (
        ("identify, with a mate", "identify", mated[0]),
        ("identify, a stranger", "identify", strangers[0]),
        ("search", "search", mated[0]),
    ):
        drop_cache(folder)
        with fastiris.Gallery(folder) as gallery:
            figures[f"cold {name}"] = median_ms(getattr(gallery, method), [probe])
    figures["opening"] = 1e3 * seconds(lambda: len(fastiris.Gallery(folder)))
    gallery = fastiris.Gallery(folder)
    budgeted = partial(gallery.identify, budget=0.01)
    figures["search"] = median_ms(gallery.search, mated[:5])
    for name, probes in (("with a mate", mated), ("a stranger", strangers)):
        figures[f"identify, {name}"] = median_ms(gallery.identify, probes)
        figures[f"identify(budget=0.01), {name}"] = median_ms(budgeted, probes)
    for threads in (1, 2):
        fastiris.set_num_threads(threads)
        batch = seconds(lambda: gallery.identify_many(strangers))
        figures[f"a batch of strangers on {threads} threads, a probe"] = 1e3 * batch / len(strangers)
    return figures, unmapped_mb()


def compare_strangers(probes):
    """Real probes must meet close strangers among generated templates as often as among real ones."""
    real = crowd.examples()
    for name, others in (("real", real), ("generated", crowd.source().draw(len(real)))):
        quantiles = np.quantile(fastiris.distances(probes, others), [0.5, 1e-2, 1e-3, 1e-4]).round(3)
        print(f"distances to {name} strangers, quantiles 0.5, 1e-2, 1e-3, 1e-4:", quantiles)


def accuracy(gallery, ids, mated, strangers):
    def right(**options):
        found = gallery.identify_many(mated, **options)
        return sum(each is not None and each.id == name for each, name in zip(found, ids, strict=True))

    print(f"  of {len(mated)} mated probes, right by default: {right()}; with budget=0.01: {right(budget=0.01)}")
    accepted = sum(each is not None for each in gallery.identify_many(strangers))
    print(f"  of {len(strangers)} strangers, accepted: {accepted}")


def main(folder, sizes):
    ids, mated = crowd.mated()
    _, strangers = crowd.extracted("lamp").pick(True)
    compare_strangers(mated[::4])
    for size in sizes:
        with crowd.gallery(folder, size) as gallery:
            if size == 10**6:
                accuracy(gallery, ids, mated, strangers[::5])
        with ProcessPoolExecutor(1, get_context("spawn")) as child:
            figures, memory_mb = child.submit(measure, gallery.path, mated[::40], strangers[::100]).result()
        for name, ms in figures.items():
            print(f"  {name:48} {ms:10.1f} ms")
        print(f"  memory beside the mapped files: {memory_mb} MB", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], [int(size) for size in sys.argv[2:]] or [100_000, 1_000_000])
