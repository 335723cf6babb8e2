"""What MOSIP's pass mark means on the real sets: python benchmarks/mosip_quality.py

The scale was chosen on the odd subjects. A mated pair passes if both of its images do, and a refused image misses.
"""

from collections import defaultdict

import datasets
import numpy as np

import fastiris
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.compat.mosip.sdk.quality import PASS_MARK, mosip_quality
from fastiris.pipeline import ExtractionOptions, extractions_of
from fastiris.threads import parallel_map


def best_eye(entry):
    return max(extractions_of(entry, ExtractionOptions()), key=mosip_quality)


def eyes_of(name):
    """For each eye of a set, the extractions of its images."""
    entries = datasets.entries(name)
    eyes = defaultdict(list)
    for entry, extraction in zip(entries, parallel_map(best_eye, entries), strict=True):
        eyes[entry.id].append(extraction)
    return eyes


def judged(extractions):
    """Of one eye: whether each image passes, whether each pair passes, and whether each pair is missed."""
    passes = np.array([mosip_quality(each) >= PASS_MARK for each in extractions])
    usable = [place for place, each in enumerate(extractions) if each.template is not None]
    table = np.ones((len(extractions), len(extractions)))
    if usable:
        templates = [extractions[place].template for place in usable]
        table[np.ix_(usable, usable)] = fastiris.distances(templates, templates)
    first, second = np.triu_indices(len(extractions), 1)
    return passes, passes[first] & passes[second], table[first, second] > FASTIRIS.threshold_at()


def share(flags):
    return f"{flags.sum():,} of {len(flags):,} ({flags.mean():.1%})" if len(flags) else "no pairs"


def main():
    print("| Set | Subjects | Images that pass | Missed, if both pass | Missed, if either fails |")
    for name in datasets.NAMES:
        eyes = eyes_of(name)
        for parity, half in enumerate(("even", "odd")):
            results = [judged(own) for id, own in eyes.items() if int(id.split("/")[0]) % 2 == parity]
            images_pass, pairs_pass, missed = map(np.concatenate, zip(*results, strict=True))
            cells = [name, half, share(images_pass), share(missed[pairs_pass]), share(missed[~pairs_pass])]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
