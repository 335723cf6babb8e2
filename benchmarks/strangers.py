"""False matches when every image has the same artefact: python benchmarks/strangers.py [--images N] [SET ...]"""

import argparse
from contextlib import suppress
from functools import partial

import artefacts
import datasets
import numpy as np

import fastiris
from fastiris.threads import parallel_map

CASES = [
    ("blur", {"sigma_radii": 0.02}),
    ("blur", {}),
    ("blur", {"sigma_radii": 0.06}),
    ("motion", {}),
    ("motion", {"length_radii": 0.1, "axis": 0}),
    ("stripes", {}),
    ("stripes", {"depth": 0.015}),
    ("stripes", {"depth": 0.08, "period_px": 9, "degrees": 70}),
    ("glare", {}),
    ("glare", {"greys": 40, "degrees": 120}),
    ("long_lashes", {}),
    ("long_lashes", {"darkness": 0.08}),
    ("printed_lens", {}),
]
RATES = (1e-3, 1e-4, 1e-6)


def segmented(name, most):
    """Whole eyes, spread over the set, until there are about `most` images."""
    listed = datasets.entries(name)
    eyes = set(sorted({entry.id for entry in listed})[:: -(-len(listed) // most)])
    for entry in (entry for entry in listed if entry.id in eyes):
        with suppress(fastiris.NoIrisError):
            image = fastiris.read_image(entry)
            yield entry.id, image, fastiris.segment(image)


def template_with(artefact, scheme, item):
    with suppress(fastiris.NoIrisError):
        return fastiris.extract(artefact(*item[1:]), scheme=scheme)


def report(items, templates):
    kept = [i for i, each in enumerate(templates) if each]
    if len(kept) < 2:
        return "all refused"
    ids, usable = np.array([items[i][0] for i in kept]), [templates[i] for i in kept]
    table, later = fastiris.distances(usable, usable), np.triu(np.ones((len(kept),) * 2, bool), 1)
    mated, others = table[later & (ids[:, None] == ids)], table[later & (ids[:, None] != ids)]
    scheme = usable[0].scheme
    rates = ", ".join(f"{np.sum(others <= scheme.threshold_at(fmr)) / max(len(others), 1):.1e}" for fmr in RATES)
    matched = np.sum(mated <= scheme.threshold_at()) / max(len(mated), 1)
    return f"accepted {len(kept) / len(items):4.0%}, mates {matched:6.1%}, FMR {rates} of {len(others):,}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["interval", "lamp", "mmu"])
    parser.add_argument("--images", type=int, default=10**6, help="the most to take from each set")
    parser.add_argument("--scheme", default="fastiris")
    options = parser.parse_args()
    print("FMR is at a requested", ", ".join(f"{fmr:g}" for fmr in RATES))
    for name in options.sets:
        items = list(segmented(name, options.images))
        for kind, settings in CASES:
            work = partial(template_with, partial(getattr(artefacts, kind), **settings), options.scheme)
            print(
                f"{name} {kind} {settings or ''}".ljust(72), report(items, list(parallel_map(work, items))), flush=True
            )
