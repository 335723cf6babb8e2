"""The rows of gallery format 1, which keeps all but the codes in one column and lacks the rest."""

from collections.abc import Callable

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.descriptor import HISTOGRAM_SIZE
from fastiris.coarse.model import Model
from fastiris.codes.template import derived_descriptors
from fastiris.store.rows import FACTS, ID, OPTIONAL, as_bytes

ABOUT = np.dtype(
    [("id", ID), ("dimensions", "<f8", 2), ("quality", "<f4"), ("textons", "<u4"), ("histograms", "u1", HISTOGRAM_SIZE)]
)


def column(name: str, stored: Array, model: Callable[[], Model]) -> Array:
    """What format 2 would hold in a column, from the column `about`."""
    about = stored.view(ABOUT)[:, 0]
    if name == "id":
        return as_bytes(about["id"])
    if name == "histograms":
        return np.ascontiguousarray(about["histograms"])
    if name == "descriptor":
        return derived_descriptors(about["histograms"], about["textons"]).view(np.uint8)
    facts = np.zeros(len(about), FACTS)
    for field in ("quality", "dimensions", "textons"):
        facts[field] = about[field]
    facts["known"] = (about["textons"] != 0) * (2 ** len(OPTIONAL) - 1)
    counted = about["textons"] == model().textons_id
    if counted.any():
        facts["category"][counted] = model().categories(about["histograms"][counted])
    facts["known"][~counted] &= ~np.uint8(1 << OPTIONAL.index("category"))
    return as_bytes(facts)
