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
    rows = [templates[i] for i in gallery[::-1]]
    return coarse_places([templates[probe]], rows, model)[0, ::-1]


def _scores_by_strategy(study: Study, half: Half) -> Iterator[tuple[int, dict[str, Array]]]:
    """For each probe with a usable mate, every strategy's scores for its gallery, the mate first."""
    images = half.test
    labels = study.labels

    # What the shipped model gives each image.
    templates = [study.own.templates[i] for i in images]
    descriptors = study.model.descriptors(np.array([template.histograms for template in templates]))
    short_codes = FASTIRIS.shorten(np.array([template.record for template in templates]))

    # What the model that was fitted on the other half gives it.
    stored = study.stack(images, lambda each: each.histograms[half.number])
    fitted_templates = [
        replace(template, histograms=row, textons=half.model.textons_id)
        for template, row in zip(templates, stored, strict=True)
    ]
    fitted_descriptors = half.model.descriptors(stored)
    histograms = histograms_of(study, half, images)
    qiu_categories = half.model.categories(stored)
    dimensions = dimensions_of(study, images)
    first, second = half.model.thresholds
    yu_categories = double_threshold(dimensions, first, second)
    yu_searched = border_rules(dimensions, first, second, PAPER_BORDER)

    has_usable_mate = labels.later[images] & study.usable[labels.firsts[images]]
    for probe in np.flatnonzero(has_usable_mate).tolist():
        image = int(images[probe])
        mate = np.searchsorted(images, labels.firsts[image])
        strangers = np.flatnonzero(labels.subjects[images] != labels.subjects[image])
        gallery = np.append(mate, strangers)
        short_probe = FASTIRIS.short_probe(FASTIRIS.prepare(templates[probe].record))
        scores = {
            "ranked": _places(study.model, templates, probe, gallery),
            "ranked_after_fit": _places(half.model, fitted_templates, probe, gallery),
            "short_code": short_scores([short_probe], short_codes)[0, gallery].astype(np.float64),
            "descriptor": -(descriptors @ descriptors[probe])[gallery],
            "descriptor_after_fit": -(fitted_descriptors @ fitted_descriptors[probe])[gallery],
            "histogram": chi_square(histograms[[probe]], histograms)[0, gallery],
            "qiu": qiu_categories[gallery] != qiu_categories[probe],
            "yu": np.where(yu_searched[probe, yu_categories[gallery] - 1], 0, np.inf),
        }
        yield image, scores


def penetration_experiment(study: Study) -> dict[str, Figure]:
    """Hit rate against penetration, down to one row of the smallest gallery. A refused probe or mate is a miss."""
    visited: dict[str, Array] = defaultdict(lambda: np.full(len(study.entries), np.inf))
    least_share = LEAST_SHARE
    for half in study.halves:
        for image, strategies in _scores_by_strategy(study, half):
            for name, scores in strategies.items():
                mate_score = scores[0]
                visited[name][image] = np.mean(scores <= mate_score) if np.isfinite(mate_score) else np.inf
                least_share = max(least_share, 1 / len(scores))
    probes = study.probes()
    grid = np.geomspace(least_share, 1, 60)

    def figures(shares: Array) -> Figure:
        hit_rates = {}
        for point in POINTS:
            is_supported = point >= least_share
            hit_rates[f"{point:g}"] = study.bootstrap.rate(probes, shares <= point) if is_supported else None
        curve = {"penetration": grid.tolist(), "hit_rate": share_within(shares, grid).tolist()}
        return {"hit_rate_at": hit_rates, "curve": curve}

    return {name: figures(shares[probes]) for name, shares in visited.items()}
