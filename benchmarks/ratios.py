"""The searches against faiss and simsimd, as ratios on one thread: python benchmarks/ratios.py FOLDER

The rivals scan the same bits at the same rotations, without masks. The rows are generated to be like real eyes if
FASTIRIS_DATA is set, and otherwise like drawn ones; the probes are strangers. FOLDER keeps them for the next run.
"""

import one_thread  # noqa: F401

# isort: split
import os
import pickle
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import datasets
import faiss
import numpy as np
import rivals

import fastiris
from fastiris import synthetic
from fastiris.kernels import active_tier

ROWS = 200_000
FEW_ROWS = 12_000
# Only our own scheme's time depends on what the rows hold, so the other's, which are slow to generate, repeat.
DISTINCT = {"fastiris": ROWS, "open-iris": 10_000}
EXAMPLES = 400  # with a few, generated strangers would be too unlike one another, and so too easy to dismiss
PROBES = 8
NEW_ROWS = 128
ROUNDS = 5


@dataclass
class Case:
    """A gallery, and what the rivals need of it."""

    gallery: fastiris.Gallery
    probes: list
    since: datetime  # the last NEW_ROWS rows came after this
    codes: np.ndarray
    variants: np.ndarray  # of the first probe: the rivals take the same time for any


@dataclass
class Runner:
    """A call, and how many pairs of a probe and a row it covers."""

    call: Callable
    pairs: int


def usable_templates(images, scheme):
    results = fastiris.extract_many(images, scheme=scheme)
    return [result for result in results if isinstance(result, fastiris.Template)]


def eyes(scheme):
    """Templates of the examples, and of other people."""
    if "FASTIRIS_DATA" in os.environ:
        entries = datasets.entries("interval")
        examples = entries[:EXAMPLES]
        others = entries[2 * EXAMPLES :: 100]
    else:
        examples = (synthetic.eye(i).image for i in range(EXAMPLES))
        others = (synthetic.eye(i).image for i in range(1000, 1000 + 2 * PROBES))
    return usable_templates(examples, scheme), usable_templates(others, scheme)[:PROBES]


def make_case(folder, scheme, rows):
    examples, probes = eyes(scheme)
    distinct = min(DISTINCT[scheme], rows)
    templates = synthetic.templates(distinct, like=examples) * (rows // distinct)
    ids = list(map(str, range(rows)))
    folder.mkdir(parents=True)
    with fastiris.Gallery(folder / "gallery") as gallery:
        gallery.add(ids[:-NEW_ROWS], templates[:-NEW_ROWS])
        time.sleep(1)  # a gallery keeps times to the second
        since = datetime.now()
        gallery.add(ids[-NEW_ROWS:], templates[-NEW_ROWS:])
    code_bytes = probes[0].scheme.bits // 8
    np.save(folder / "codes.npy", [each.record[:code_bytes] for each in templates])
    (folder / "probes").write_bytes(pickle.dumps(([probe.to_bytes() for probe in probes], since)))


def case_in(parent, scheme, rows):
    folder = Path(parent, f"{scheme}-{rows}")
    if not folder.exists():
        make_case(folder, scheme, rows)
    stored_probes, since = pickle.loads((folder / "probes").read_bytes())
    probes = list(map(fastiris.Template.from_bytes, stored_probes))
    codes = np.load(folder / "codes.npy")
    variants = probes[0].scheme.prepare(probes[0].record).variants[:, : codes.shape[1]].copy()
    return Case(fastiris.Gallery(folder / "gallery"), probes, since, codes, variants)


def rivals_for(case):
    """faiss has two flat scans, and which is quicker depends on the machine. All must find the same closest row."""
    index = faiss.IndexBinaryFlat(8 * case.codes.shape[1])
    index.add(case.codes)
    calls = {
        "faiss": partial(rivals.faiss_hamming, case.variants, case.codes),
        "faiss's flat index": lambda: index.search(case.variants, 1)[0],
        "simsimd": partial(rivals.simsimd_hamming, case.variants, case.codes),
    }
    assert len({call().min() for call in calls.values()}) == 1
    return {name: Runner(call, len(case.codes)) for name, call in calls.items()}


def for_each_probe(method, probes):
    return Runner(lambda: list(map(method, probes)), len(probes) * ROWS)


def duplicates_in(gallery, since=None):
    return Runner(partial(gallery.duplicates, since=since), gallery.pair_count(since))


def median_ns(runners):
    """The time for a pair. The runners take turns, so that a busy moment slows them alike."""
    times = {name: [] for name in runners}
    for _ in range(ROUNDS):
        for name, runner in runners.items():
            start = time.process_time()
            runner.call()
            times[name].append((time.process_time() - start) / runner.pairs)
    return {name: 1e9 * np.median(own) for name, own in times.items()}


def race(works, case):
    """Print each work's time, and its ratio to the quicker scan of faiss and to simsimd."""
    times = median_ns(works | rivals_for(case))
    faiss_ns = min(times["faiss"], times["faiss's flat index"])
    simsimd_ns = times["simsimd"]
    for work in works:
        ratios = (
            f"{faiss_ns / times[work]:.1f}× ({faiss_ns:,.0f}) | {simsimd_ns / times[work]:.1f}× ({simsimd_ns:,.0f})"
        )
        print(f"| {work} | {times[work]:,.1f} | {ratios} |", flush=True)


def main(folder):
    print(f"| Work, on the {active_tier()} tier | Ours, ns a pair | faiss (ns) | simsimd (ns) |\n|---|---|---|---|")
    large = case_in(folder, "fastiris", ROWS)
    small = case_in(folder, "fastiris", FEW_ROWS)
    assert not any(map(large.gallery.identify, large.probes)), "the probes are strangers"
    works = {
        f"`search` of {ROWS:,}": for_each_probe(large.gallery.search, large.probes[:4]),
        f"`identify` of a stranger among {ROWS:,}": for_each_probe(large.gallery.identify, large.probes),
        f"`duplicates` among {ROWS:,}": duplicates_in(large.gallery, large.since),
    }
    race(works, large)
    race({f"`duplicates` among {FEW_ROWS:,}": duplicates_in(small.gallery)}, small)
    other = case_in(folder, "open-iris", ROWS)
    race({f"`search` of {ROWS:,}, open-iris's code": for_each_probe(other.gallery.search, other.probes[:4])}, other)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
