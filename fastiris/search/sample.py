"""A sample of enrolled templates that is no larger in a larger gallery, and the same in every process."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastiris.checks import Array
from fastiris.codes.matching import stacked
from fastiris.codes.template import Template
from fastiris.store import Snapshot

RUNS = 16  # of rows, from all over the gallery
QUICK_RUNS = 4
RUN_ROWS = 128
NEIGHBOUR_ROWS = 256  # that were enrolled beside a match, and so probably by its camera


@dataclass(frozen=True)
class Sample:
    """Some enrolled templates, as columns."""

    ids: Array
    records: Array
    descriptors: Array

    @classmethod
    def of_templates(cls, ids: Sequence[str], templates: Sequence[Template]) -> "Sample":
        """An even sample, as large as a gallery's."""
        step = math.ceil(len(templates) / (RUNS * RUN_ROWS))
        return cls(
            ids=np.array([name.encode() for name in ids[::step]]),
            records=stacked([template.record for template in templates[::step]]),
            descriptors=stacked([template.descriptor for template in templates[::step]]).view(np.int8),
        )

    @classmethod
    def of_gallery(cls, snapshot: Snapshot, beside_slot: int = 0, is_quick: bool = False) -> "Sample":
        """Runs of rows from all over it, and the neighbours of a slot."""
        slots = _sampled_slots(snapshot, beside_slot, QUICK_RUNS if is_quick else RUNS)
        return cls(*(snapshot.read(column, slots) for column in ("id", "codes", "descriptor")))

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(
            ids=np.concatenate([self.ids, other.ids]),
            records=np.concatenate([self.records, other.records]),
            descriptors=np.concatenate([self.descriptors, other.descriptors]),
        )


def _sampled_slots(snapshot: Snapshot, beside_slot: int, runs: int) -> Array:
    """Rising live slots. Rows are counted without the dead, so that erasures do not thin the sample."""
    count = snapshot.count
    beside = beside_slot - int(snapshot.dead.searchsorted(beside_slot))
    run_starts = np.arange(runs) * max(count - RUN_ROWS, 0) // (runs - 1)
    in_runs = (run_starts[:, None] + np.arange(RUN_ROWS)).ravel()
    neighbours = beside - NEIGHBOUR_ROWS // 2 + np.arange(NEIGHBOUR_ROWS)
    places = np.union1d(in_runs, neighbours)
    places = places[(places >= 0) & (places < count)]
    live_before_each_dead = snapshot.dead - np.arange(len(snapshot.dead))
    return places + live_before_each_dead.searchsorted(places, side="right")
