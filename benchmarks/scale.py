"""Search among a million templates: python benchmarks/scale.py FOLDER [SIZE ...]

The gallery in FOLDER grows to each SIZE. It holds the first image of each eye of interval's even subjects, among
templates generated to be like those of the odd subjects. Probes are the other images of the even subjects, and, as
strangers, all of lamp. Beyond a million, the same generated templates are added again under new ids.
"""

import json
import os
import pickle
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import datasets
import numpy as np

import fastiris
from fastiris import synthetic
from fastiris.kernels.short import short_scores
from fastiris.threads import parallel_map

BULK = 100_000


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def median_ms(function, probes):
    return round(1e3 * float(np.median([seconds(partial(function, probe)) for probe in probes])), 2)


def drop_cache(folder):
    for path in Path(folder).iterdir():
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def unmapped_mb():
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["RssAnon"].split()[0]) // 1024


def measure(folder, mated, strangers):
    """In a process of its own, so that the memory is that of searching alone."""
    figures, gallery_class = {}, fastiris.Gallery
    for name, search in (
        ("exact", lambda g: g.search(mated[0])),
        ("budget", lambda g: g.identify(mated[0], budget=0.01)),
    ):
        drop_cache(folder)
        figures["cold open ms"] = round(1e3 * seconds(lambda: len(gallery_class(folder))), 1)
        with gallery_class(folder) as gallery:
            figures[f"cold {name} ms"] = round(1e3 * seconds(partial(search, gallery)))
    figures["open ms"] = round(1e3 * seconds(lambda: len(gallery_class(folder))), 1)
    gallery = gallery_class(folder)
    few = 5 if len(gallery) <= 10**6 else 2
    gallery.search(mated[0])
    figures["exact ms"] = median_ms(gallery.search, mated[:few])
    budgeted = partial(gallery.identify, budget=0.01)
    figures["budget ms, mated"] = median_ms(budgeted, mated[::40])
    figures["budget ms, strangers"] = median_ms(budgeted, strangers[::60])
    figures["default ms, mated"] = median_ms(gallery.identify, mated[::40][: 5 * few])
    if len(gallery) <= 10**6:
        batch = {}
        for threads in (1, 2):
            fastiris.set_num_threads(threads)
            batch[threads] = seconds(lambda: gallery.search_many(mated[:16])) / 16
        figures["batch ms a probe, 1 and 2 threads"] = [round(1e3 * each, 1) for each in batch.values()]
    figures["unmapped MB"] = unmapped_mb()
    return figures


def compare_ranks(probes, real, generated):
    """Real probes must meet close strangers among generated templates as often as among real ones."""
    scheme = probes[0].scheme
    short = [scheme.short_probe(scheme.prepare(probe.record)) for probe in probes]
    for name, others in (("real", real), ("generated", generated)):
        rows = scheme.shorten(np.array([each.record for each in others]))
        for code, scores in (
            ("full", fastiris.distances(probes, others)),
            ("short", short_scores(short, rows)),
        ):
            print(
                f"{code} code against {name}: quantiles 0.5, 1e-2, 1e-3, 1e-4:",
                np.quantile(scores, [0.5, 1e-2, 1e-3, 1e-4]).round(3),
            )


def accuracy(gallery, ids, mated, strangers):
    def right(results):
        return np.array([found is not None and found.id == name for found, name in zip(results, ids, strict=True)])

    budget, default = right(gallery.identify_many(mated, budget=0.01)), right(gallery.identify_many(mated))
    print(f"  {len(mated)} mated probes: right by default {default.sum()}, with budget=0.01 {budget.sum()}")
    closest = np.array([found[0].distance for found in gallery.search_many(strangers, 1)])
    for fpir in (0.1, 0.01, 0.001):
        accepted = (closest <= gallery.scheme.threshold_at(min(1e-6, fpir / len(gallery)))).sum()
        print(f"  fpir={fpir}: {accepted} of {len(strangers)} strangers accepted")


def main(folder, sizes):
    interval, lamp = datasets.Extracted("interval"), datasets.Extracted("lamp")
    even = interval.subjects % 2 == 0
    (ids, mated), like, strangers = (
        interval.pick(even & interval.later),
        interval.pick(~even)[1],
        lamp.pick(lamp.later)[1],
    )
    source = synthetic.TemplateSource(like)
    compare_ranks(mated[::4], like, source.draw(len(like)))
    for size in sizes:
        with fastiris.Gallery(folder) as gallery:
            if not gallery.exists():
                gallery.add(*interval.pick(even & ~interval.later))
            rates, batch = [], []
            while (held := len(gallery)) < size:
                if held < 10**6 or not batch:
                    parts = parallel_map(partial(source.draw, BULK // 20), list(range(held, held + 20)))
                    batch = [template for part in parts for template in part]
                names = [f"generated {i}" for i in range(held, min(held + BULK, size))]
                rates.append(len(names) / seconds(partial(gallery.add, names, batch[: len(names)])))
            print(f"{size:,} templates;", f"added at {np.median(rates):,.0f} a second" if rates else "there already")
            if size == 10**6:
                accuracy(gallery, ids, mated, strangers)
        child = subprocess.run(
            [sys.executable, __file__],
            input=pickle.dumps((folder, mated, strangers)),
            stdout=subprocess.PIPE,
            check=True,
        )
        print(" ", child.stdout.decode(), flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(sys.argv[1], [int(size) for size in sys.argv[2:]] or [100_000, 1_000_000])
    elif sys.stdin.isatty():
        sys.exit(__doc__)
    else:
        print(json.dumps(measure(*pickle.load(sys.stdin.buffer))))
