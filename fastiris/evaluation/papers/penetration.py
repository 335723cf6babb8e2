"""How much of a gallery each strategy visits before it has reached a probe's mate.

A probe's gallery is the first image of its eye, and every image of the other subjects in its half. Rows that a
strategy cannot tell from the mate count as visited.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.fractal import PAPER_BORDER, border_rules, double_threshold
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.metrics import share_within
from fastiris.evaluation.papers.classification import dimensions_of, histograms_of
from fastiris.evaluation.papers.study import Half, Study
from fastiris.kernels import chi_square
from fastiris.kernels.short import short_scores
from fastiris.search.strategies import DESCRIPTOR_WEIGHT, RERANKED_ROWS

POINTS = (0.01, 0.05, 0.224)  # the last is Qiu's: the sum of the squared shares of table 2
GRID = np.geomspace(1e-3, 1, 60)


def _ranked(short: Array, cosines: Array) -> Array:
    """Scores in the order of the gallery's own search: the short code, with its head sorted again."""
    head = np.argsort(short, kind="stable")[:RERANKED_ROWS]
    scores = short.copy()
    scores[head] -= 2 + DESCRIPTOR_WEIGHT * cosines[head]
    return scores


def _orders(study: Study, half: Half) -> Iterator[tuple[int, dict[str, Array]]]:
    """For each probe with a usable mate, every strategy's scores for its gallery, the mate first."""
    images, labels, model = half.test, study.labels, half.model
    records, stored = (
        np.array([study.own.templates[i].record for i in images]),
        study.stack(images, lambda each: each.histograms[half.number]),
    )
    shipped = study.model.descriptors(np.array([study.own.templates[i].histograms for i in images]))
    short_rows, fitted, categories = FASTIRIS.shorten(records), model.descriptors(stored), model.categories(stored)
    histograms, pairs, (first, second) = (
        histograms_of(study, half, images),
        dimensions_of(study, images),
        model.thresholds,
    )
    fractal, searched = double_threshold(pairs, first, second), border_rules(pairs, first, second, PAPER_BORDER)
    for i in np.flatnonzero(labels.later[images] & study.usable[labels.firsts[images]]).tolist():
        others = np.flatnonzero(labels.subjects[images] != labels.subjects[images[i]])
        gallery = np.append(np.searchsorted(images, labels.firsts[images[i]]), others)
        probe = FASTIRIS.short_probe(FASTIRIS.prepare(records[i]))
        short = short_scores([probe], short_rows)[0, gallery].astype(np.float64)
        cosines, fitted_cosines = (shipped @ shipped[i])[gallery], (fitted @ fitted[i])[gallery]
        scores = {
            "ranked": _ranked(short, cosines),
            "ranked_after_fit": _ranked(short, fitted_cosines),
            "short_code": short,
            "descriptor": -cosines,
            "descriptor_after_fit": -fitted_cosines,
            "histogram": chi_square(histograms[[i]], histograms)[0, gallery],
            "qiu": categories[gallery] != categories[i],
            "yu": np.where(searched[i, fractal[gallery] - 1], 0, np.inf),
        }
        yield int(images[i]), scores


def penetration_experiment(study: Study) -> dict[str, Figure]:
    """Hit rate against penetration. A probe that was refused, or whose mate was, is a miss."""
    visited: dict[str, Array] = defaultdict(lambda: np.full(len(study.entries), np.inf))
    for half in study.halves:
        for image, orders in _orders(study, half):
            for name, scores in orders.items():
                visited[name][image] = np.mean(scores <= scores[0]) if np.isfinite(scores[0]) else np.inf
    probes = study.probes()
    return {
        name: {
            "hit_rate_at": {f"{point:g}": study.bootstrap.rate(probes, shares[probes] <= point) for point in POINTS},
            "curve": {"penetration": GRID.tolist(), "hit_rate": share_within(shares[probes], GRID).tolist()},
        }
        for name, shares in visited.items()
    }
