"""Large galleries: real eyes among generated templates. They are kept in a folder, and made only once.

Each holds the first image of each eye of interval's even subjects. The rest is generated to be like the odd subjects.
"""

import time
from functools import cache, partial
from pathlib import Path

import datasets
import numpy as np

import fastiris
from fastiris import synthetic
from fastiris.threads import parallel_map

ROWS_PER_ADD = 100_000
ROWS_PER_DRAW = 5000
MOST_DISTINCT = 10**6  # beyond, the same generated templates come again under new ids

extracted = cache(datasets.Extracted)


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def median_ms(function, probes):
    return 1e3 * float(np.median([seconds(partial(function, probe)) for probe in probes]))


def _even_subjects(later):
    """The ids and templates of the even subjects' later images, or else of each eye's first."""
    interval = extracted("interval")
    return interval.pick((interval.subjects % 2 == 0) & (interval.later == later))


def enrolled():
    """The ids and templates of the real eyes in a gallery."""
    return _even_subjects(later=False)


def mated():
    """The ids and templates of their other images."""
    return _even_subjects(later=True)


def examples():
    """The templates that the generated ones are like."""
    interval = extracted("interval")
    _, templates = interval.pick(interval.subjects % 2 == 1)
    return templates


@cache
def source():
    return synthetic.TemplateSource(examples())


def gallery(folder, size):
    """The gallery of this size in `folder`. A new one begins as a copy of the next smaller."""
    path = Path(folder, str(size))
    smaller = [each for each in Path(folder).glob("[0-9]*") if int(each.name) < size]
    if smaller and not path.exists():
        with fastiris.Gallery(max(smaller, key=lambda each: int(each.name))) as start:
            start.backup(path)
    crowd = fastiris.Gallery(path)
    if not crowd.exists():
        crowd.add(*enrolled())
    batch = []
    rates = []
    for held in range(len(crowd), size, ROWS_PER_ADD):
        ids = [f"generated {i}" for i in range(held, min(held + ROWS_PER_ADD, size))]
        if held < MOST_DISTINCT or not batch:
            seeds = list(range(held, held + len(ids), ROWS_PER_DRAW))
            draws = parallel_map(partial(source().draw, ROWS_PER_DRAW), seeds)
            batch = [template for draw in draws for template in draw]
        elapsed = seconds(partial(crowd.add, ids, batch[: len(ids)]))
        rates.append(len(ids) / elapsed)
    outcome = f"added at {np.median(rates):,.0f} a second" if rates else "made before"
    print(f"{size:,} templates: {outcome}", flush=True)
    return crowd
