"""The real sets, as manifests in the folder that FASTIRIS_DATA names; see docs/accuracy.md."""

import os
import sys
from pathlib import Path

import numpy as np

import fastiris

NAMES = ("interval", "lamp", "lashes", "mmu", "upol", "ubiris")


def entries(name):
    if "FASTIRIS_DATA" not in os.environ:
        sys.exit("set FASTIRIS_DATA to the folder that holds interval.csv, lamp.csv and the other manifests")
    return fastiris.list_inputs(Path(os.environ["FASTIRIS_DATA"], f"{name}.csv"))


class Extracted:
    """A set's templates (None where refused), with each one's eye and subject number, and its eye's first image."""

    def __init__(self, name, **options):
        listed = entries(name)
        results = fastiris.extract_many(listed, **options)
        self.templates = [each if isinstance(each, fastiris.Template) else None for each in results]
        self.ids = np.array([entry.id for entry in listed])
        self.subjects = np.array([int(entry.id.split("/")[0]) for entry in listed])
        _, first, eyes = np.unique(self.ids, return_index=True, return_inverse=True)
        self.firsts = first[eyes]
        self.later = self.firsts != np.arange(len(listed))
        self.usable = np.array([each is not None for each in self.templates])

    def pick(self, which):
        """The ids and templates of the usable images where `which` is True."""
        chosen = np.flatnonzero(which & self.usable)
        return self.ids[chosen].tolist(), [self.templates[i] for i in chosen]

    def distances(self, change=lambda template: template):
        """Between all pairs of images. A refused image matches nothing."""
        templates = [change(each) for each in self.pick(True)[1]]
        table = np.full((len(templates),) * 2, np.inf)
        for start in range(0, len(templates), 256):  # distances are symmetric, so half of them are enough
            rows = slice(start, start + 256)
            table[rows, start:] = fastiris.distances(templates[rows], templates[start:])
        whole = np.full((len(self.ids),) * 2, np.inf)
        whole[np.ix_(self.usable, self.usable)] = np.minimum(table, table.T)
        return whole

    def pairs(self, table, which=True):
        """The distances of the mated and of the other pairs, among the images where `which` is True."""
        chosen = np.broadcast_to(which, len(table))
        counted = np.triu(np.outer(chosen, chosen), 1)
        same = self.ids[:, None] == self.ids
        return table[counted & same], table[counted & ~same]
