"""How much of a gallery each strategy visits before it has reached a probe's mate.

A probe's gallery is the first image of its eye, and every image of the other subjects in its half. Rows that a
strategy cannot tell from the mate count as visited.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.fractal import PAPER_BORDER, border_rules, double_threshold
from fastiris.coarse.model import Model
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.codes.template import Template
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.metrics import share_within
from fastiris.evaluation.papers.classification import dimensions_of, histograms_of
from fastiris.evaluation.papers.study import Half, Study
from fastiris.kernels import chi_square
from fastiris.kernels.short import short_scores
from fastiris.search.ranking import coarse_places

POINTS = (0.01, 0.05, 0.224)  # the last is Qiu's: the sum of the squared shares of table 2
LEAST_SHARE = 1e-3


def _places(model: Model, templates: list[Template], probe: int, gallery: Array) -> Array:
    """The places that a gallery's own search gives its rows. The mate, which is first, goes in last to lose any tie."""
    return coarse_places([templates[probe]], [templates[i] for i in gallery[::-1]], model)[0, ::-1]


def _orders(study: Study, half: Half) -> Iterator[tuple[int, dict[str, Array]]]:
    """For each probe with a usable mate, every strategy's scores for its gallery, the mate first."""
    images, labels, model = half.test, study.labels, half.model
    templates = [study.own.templates[i] for i in images]
    stored = study.stack(images, lambda each: each.histograms[half.number])
    refitted = [replace(t, histograms=row, textons=model.textons_id) for t, row in zip(templates, stored, strict=True)]
    shipped = study.model.descriptors(np.array([each.histograms for each in templates]))
    short_rows = FASTIRIS.shorten(np.array([each.record for each in templates]))
    fitted, categories = model.descriptors(stored), model.categories(stored)
    histograms, pairs = histograms_of(study, half, images), dimensions_of(study, images)
    first, second = model.thresholds
    fractal, searched = double_threshold(pairs, first, second), border_rules(pairs, first, second, PAPER_BORDER)
    for i in np.flatnonzero(labels.later[images] & study.usable[labels.firsts[images]]).tolist():
        others = np.flatnonzero(labels.subjects[images] != labels.subjects[images[i]])
        gallery = np.append(np.searchsorted(images, labels.firsts[images[i]]), others)
        probe = FASTIRIS.short_probe(FASTIRIS.prepare(templates[i].record))
        short = short_scores([probe], short_rows)[0, gallery].astype(np.float64)
        cosines, fitted_cosines = (shipped @ shipped[i])[gallery], (fitted @ fitted[i])[gallery]
        scores = {
            "ranked": _places(study.model, templates, i, gallery),
            "ranked_after_fit": _places(model, refitted, i, gallery),
            "short_code": short,
            "descriptor": -cosines,
            "descriptor_after_fit": -fitted_cosines,
            "histogram": chi_square(histograms[[i]], histograms)[0, gallery],
            "qiu": categories[gallery] != categories[i],
            "yu": np.where(searched[i, fractal[gallery] - 1], 0, np.inf),
        }
        yield int(images[i]), scores


def penetration_experiment(study: Study) -> dict[str, Figure]:
    """Hit rate against penetration, down to one row of the smallest gallery. A refused probe or mate is a miss."""
    visited: dict[str, Array] = defaultdict(lambda: np.full(len(study.entries), np.inf))
    least = LEAST_SHARE
    for half in study.halves:
        for image, orders in _orders(study, half):
            for name, scores in orders.items():
                visited[name][image] = np.mean(scores <= scores[0]) if np.isfinite(scores[0]) else np.inf
                least = max(least, 1 / len(scores))
    probes, grid = study.probes(), np.geomspace(least, 1, 60)

    def figures(shares: Array) -> Figure:
        hits = {
            f"{point:g}": study.bootstrap.rate(probes, shares <= point) if point >= least else None for point in POINTS
        }
        curve = {"penetration": grid.tolist(), "hit_rate": share_within(shares, grid).tolist()}
        return {"hit_rate_at": hits, "curve": curve}

    return {name: figures(shares[probes]) for name, shares in visited.items()}
