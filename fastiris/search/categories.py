"""The papers' categories of a gallery's rows, and those in which each paper looks for a probe."""

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.fractal import PAPER_BORDER, border_rules, double_threshold
from fastiris.coarse.model import Model
from fastiris.codes.template import Template
from fastiris.errors import InputError
from fastiris.search.scanning import Scanner
from fastiris.store.snapshot import Snapshot
from fastiris.threads import parallel_map

NO_CATEGORY, DEAD = 0, -1
PIECE_ROWS = 2048


def _row_categories(snapshot: Snapshot, model: Model, paper: str) -> Array:
    def categorize(piece: slice) -> Array:
        textons = snapshot.read("textons", piece)
        if paper == "qiu":
            return model.categories(snapshot.read("histograms", piece)) * (textons == model.textons_id)
        return double_threshold(snapshot.read("dimensions", piece), *model.thresholds) * (textons != 0)

    key = paper, 0, snapshot.end
    if key not in snapshot.derived:  # which lasts until the gallery or its model changes
        pieces = list(snapshot.pieces(0, snapshot.end, PIECE_ROWS))
        categories = np.concatenate([each.astype(np.int16) for each in parallel_map(categorize, pieces)])
        categories[snapshot.dead] = DEAD
        snapshot.derived[key] = categories
    return snapshot.derived[key]


def _wanted(model: Model, paper: str, probe: Template) -> Array:
    if probe.histograms is None or probe.dimensions is None or (paper == "qiu" and probe.textons != model.textons_id):
        raise InputError(f"the strategy {paper!r} needs a probe that was extracted with this gallery's model")
    if paper == "qiu":
        return model.categories(probe.histograms[None])
    return np.flatnonzero(border_rules(np.array([probe.dimensions]), *model.thresholds, PAPER_BORDER)) + 1  # type: ignore[call-arg]


def slots_by_category(scanner: Scanner, model: Model, paper: str, probe: Template, own: bool) -> Array:
    """The live rows that a paper searches first, with those that have no category; or, without `own`, the others.

    Qiu begins with the probe's category. Yu takes that and those of the border rules.
    """
    categories = _row_categories(scanner.snapshot, model, paper)[scanner.rows]
    is_own = np.isin(categories, [NO_CATEGORY, *_wanted(model, paper, probe)], kind="table")
    at = np.flatnonzero(is_own if own else ~is_own & (categories != DEAD))
    return at if scanner.slots is None else scanner.slots[at]
