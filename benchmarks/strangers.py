"""False matches when every image has the same artefact: python benchmarks/strangers.py [--eyes N] [SET ...]

The first image of each eye is enrolled, and its next two are probes against every id. `compare` knows only the pair,
and `Gallery.verify` has the gallery's check of its strangers too.
"""

import argparse
from collections import defaultdict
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
    ("mirrored_room", {}),
    ("blocks", {}),
]
IMAGES_PER_EYE = 3
LAX_FMR = 1e-3
DEFAULT_FMR = 1e-6


def segmented(name, eyes):
    """The first few images of some eyes from all over a set, each as its id, its pixels and its `Segmentation`."""
    by_eye = defaultdict(list)
    for entry in datasets.entries(name):
        by_eye[entry.id].append(entry)
    plenty = [entries for entries in by_eye.values() if len(entries) >= IMAGES_PER_EYE]
    for place in np.unique(np.linspace(0, len(plenty) - 1, eyes).astype(int)):
        for entry in plenty[place][:IMAGES_PER_EYE]:
            with suppress(fastiris.NoIrisError):
                image = fastiris.read_image(entry)
                yield entry.id, image, fastiris.segment(image)


def template_with(artefact, scheme, item):
    _, image, found = item
    with suppress(fastiris.NoIrisError):
        return fastiris.extract(artefact(image, found), scheme=scheme)


def verified(gallery, probes, ids, table, fmr):
    """For each probe and id, whether `compare` matches them, and whether the gallery does. It is never the laxer."""
    by_pair = table <= gallery.scheme.threshold_at(fmr)
    by_gallery = np.zeros_like(by_pair)
    for row, column in np.argwhere(by_pair):
        by_gallery[row, column] = gallery.verify(ids[column], probes[row], fmr=fmr).is_match
    return by_pair, by_gallery


def report(ids, templates):
    enrolled = {}
    later = []
    for id, template in zip(ids, templates, strict=True):
        if template and enrolled.setdefault(id, template) is not template:
            later.append((id, template))
    accepted = f"accepted {(len(enrolled) + len(later)) / len(ids):4.0%}"
    if len(enrolled) < 2 or not later:
        return accepted
    gallery = fastiris.Gallery()
    gallery.add(enrolled, enrolled.values())
    probe_ids, probes = zip(*later, strict=True)
    table = fastiris.distances(probes, enrolled.values())
    is_mate = np.array(probe_ids)[:, None] == np.array(list(enrolled))
    lax = verified(gallery, probes, list(enrolled), table, LAX_FMR)
    default = verified(gallery, probes, list(enrolled), table, DEFAULT_FMR)
    return (
        f"{accepted}; mates {default[0][is_mate].mean():6.1%} → {default[1][is_mate].mean():6.1%}; "
        f"FMR at 1e-3 {lax[0][~is_mate].mean():.1e} → {lax[1][~is_mate].mean():.1e}; "
        f"by default {default[0][~is_mate].sum()} → {default[1][~is_mate].sum()} of {(~is_mate).sum():,}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["interval", "lamp", "mmu"])
    parser.add_argument("--eyes", type=int, default=80, help="how many to take from each set")
    parser.add_argument("--scheme", default="fastiris")
    options = parser.parse_args()
    print("Each figure is by compare → by the gallery.")
    for name in options.sets:
        items = list(segmented(name, options.eyes))
        for kind, settings in CASES:
            work = partial(template_with, partial(getattr(artefacts, kind), **settings), options.scheme)
            line = report([id for id, *_ in items], list(parallel_map(work, items)))
            print(f"{name} {kind} {settings or ''}".ljust(66), line, flush=True)
