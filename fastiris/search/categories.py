"""The papers' categories of a gallery's rows, and those in which each paper looks for a probe."""

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.fractal import PAPER_BORDER, border_rules, double_threshold
from fastiris.coarse.model import Model
from fastiris.codes.template import Template
from fastiris.errors import InputError
from fastiris.search.scanning import Scanner
from fastiris.store import Snapshot
from fastiris.threads import parallel_map

NO_CATEGORY = 0
DEAD = -1
PIECE_ROWS = 2048


def _row_categories(snapshot: Snapshot, model: Model, paper: str) -> Array:
    def categorize(piece: slice) -> Array:
        textons = snapshot.read("textons", piece)
        if paper == "qiu":
            categories = model.categories(snapshot.read("histograms", piece))
            return np.where(textons == model.textons_id, categories, NO_CATEGORY).astype(np.int16)
        categories = double_threshold(snapshot.read("dimensions", piece), *model.thresholds)
        return np.where(textons != 0, categories, NO_CATEGORY).astype(np.int16)

    key = paper, 0, snapshot.end
    if key not in snapshot.derived:  # which lasts until the gallery or its model changes
        pieces = list(snapshot.pieces(0, snapshot.end, PIECE_ROWS))
        categories = np.concatenate(list(parallel_map(categorize, pieces)))
        categories[snapshot.dead] = DEAD
        snapshot.derived[key] = categories
    return snapshot.derived[key]


def _wanted(model: Model, paper: str, probe: Template) -> Array:
    has_other_textons = paper == "qiu" and probe.textons != model.textons_id
    if probe.histograms is None or probe.dimensions is None or has_other_textons:
        raise InputError(f"the strategy {paper!r} needs a probe that was extracted with this gallery's model")
    if paper == "qiu":
        return model.categories(probe.histograms[None])
    is_wanted = border_rules(np.array([probe.dimensions]), *model.thresholds, PAPER_BORDER)  # type: ignore[call-arg]
    return np.flatnonzero(is_wanted) + 1


def slots_by_category(scanner: Scanner, model: Model, paper: str, probe: Template, own: bool) -> Array:
    """The live rows that a paper searches first, with those that have no category; or, without `own`, the others.

    Qiu begins with the probe's category. Yu takes that and those of the border rules.
    """
    categories = _row_categories(scanner.snapshot, model, paper)[scanner.rows]
    is_own = np.isin(categories, [NO_CATEGORY, *_wanted(model, paper, probe)], kind="table")
    is_other = ~is_own & (categories != DEAD)
    places = np.flatnonzero(is_own if own else is_other)
    return places if scanner.slots is None else scanner.slots[places]
