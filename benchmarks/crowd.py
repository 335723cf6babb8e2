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

BULK, DRAW = 100_000, 5000
MOST_DISTINCT = 10**6  # beyond, the same generated templates come again under new ids

extracted = cache(datasets.Extracted)


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def median_ms(function, probes):
    return 1e3 * float(np.median([seconds(partial(function, probe)) for probe in probes]))


def _interval(is_even, is_later):
    interval = extracted("interval")
    return interval.pick((interval.subjects % 2 != is_even) & np.isin(interval.later, is_later))


def enrolled():
    """The ids and templates of the real eyes in a gallery."""
    return _interval(True, [False])


def mated():
    """The ids and templates of their other images."""
    return _interval(True, [True])


def examples():
    """The templates that the generated ones are like."""
    return _interval(False, [False, True])[1]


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
    crowd, batch, rates = fastiris.Gallery(path), [], []
    if not crowd.exists():
        crowd.add(*enrolled())
    while (held := len(crowd)) < size:
        names = [f"generated {i}" for i in range(held, min(held + BULK, size))]
        if held < MOST_DISTINCT or not batch:
            seeds = list(range(held, held + len(names), DRAW))
            batch = [template for part in parallel_map(partial(source().draw, DRAW), seeds) for template in part]
        rates.append(len(names) / seconds(partial(crowd.add, names, batch[: len(names)])))
    print(f"{size:,} templates:", f"added at {np.median(rates):,.0f} a second" if rates else "made before", flush=True)
    return crowd
