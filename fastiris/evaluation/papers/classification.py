"""The classification experiments of both papers. A refused image has no category, and so agrees with none."""

import numpy as np

from fastiris.checks import Array
from fastiris.coarse import descriptor
from fastiris.coarse.fractal import PAPER_BORDER, PAPER_THRESHOLDS, border_rules, double_threshold, fit_thresholds
from fastiris.coarse.kmeans import learn_categories, nearest_category
from fastiris.coarse.network import FractalNetwork
from fastiris.errors import InputError
from fastiris.evaluation.bootstrap import Estimate, Figure
from fastiris.evaluation.papers.study import Half, Study

CATEGORY_COUNTS = range(2, 11)
PLANE_POINTS = 3000


def histograms_of(study: Study, half: Half, images: Array, enhancement: str = "contrast") -> Array:
    """Whole-iris histograms over the textons that were learned for a half."""
    if enhancement == "paper":
        return study.stack(images, lambda each: each.paper_histograms[half.number])
    return descriptor.whole_histograms(study.stack(images, lambda each: each.histograms[half.number]))


def _agreement(study: Study, searched: Array, categories: Array) -> Estimate:
    """How often the category of an eye's first image is among those that a later image searches."""
    probes = study.probes()
    enrolled = categories[study.labels.firsts[probes]]
    return study.bootstrap.rate(probes, searched[probes, enrolled - 1] & (enrolled > 0))


def _one_hot(categories: Array, k: int) -> Array:
    return categories[:, None] == np.arange(1, k + 1)


def texton_experiment(study: Study, enhancement: str) -> list[Figure]:
    """Qiu's tables 1 and 2 and figure 5. The halves number their categories differently, so shares go by size."""
    training = [histograms_of(study, half, half.train, enhancement) for half in study.halves]
    testing = [histograms_of(study, half, half.test, enhancement) for half in study.halves]
    most_categories = min(len(np.unique(histograms, axis=0)) for histograms in training)
    rows = []
    for k in CATEGORY_COUNTS:
        if k > most_categories:
            break
        categories = np.zeros(len(study.entries), np.int64)
        sizes = np.zeros(k)
        for half in study.halves:
            centres = learn_categories(training[half.number], k, np.random.default_rng(study.seed))
            categories[half.test] = nearest_category(testing[half.number], centres)
            sizes_in_half = _one_hot(categories[half.test], k).sum(axis=0)
            sizes += np.sort(sizes_in_half)[::-1]
        shares = sizes / sizes.sum()
        ccr = _agreement(study, _one_hot(categories, k), categories)
        rows.append({"k": k, "shares": shares.tolist(), "ccr": ccr, "chance": float((shares**2).sum())})
    return rows


def dimensions_of(study: Study, images: Array) -> Array:
    """Yu's upper and lower dimension of each of these usable images."""
    return np.array([study.own.templates[image].dimensions for image in images.tolist()])


def _by_thresholds(study: Study, thresholds: list[tuple[float, float]]) -> tuple[Array, Array]:
    """Each image's category, and the categories that it searches, with each half's thresholds."""
    categories = np.zeros(len(study.entries), np.int64)
    searched = np.zeros((len(study.entries), 4), np.bool_)
    for half, (first, second) in zip(study.halves, thresholds, strict=True):
        pairs = dimensions_of(study, half.test)
        categories[half.test] = double_threshold(pairs, first, second)
        searched[half.test] = border_rules(pairs, first, second, PAPER_BORDER)
    return categories, searched


def _consistency(study: Study, thresholds: list[tuple[float, float]]) -> Figure:
    categories, searched = _by_thresholds(study, thresholds)
    shares = _one_hot(categories[study.usable], 4).mean(axis=0)
    return {
        "thresholds": thresholds,
        "shares": shares.tolist(),
        "agreement": _agreement(study, _one_hot(categories, 4), categories),
        "agreement_with_borders": _agreement(study, searched, categories),
        "chance": float((shares**2).sum()),
        "searched_with_borders": float((searched[study.usable] @ shares).mean()),
    }


def given_categories(texts: list[str]) -> Array:
    """The manifest's categories, with 0 for none. A spreadsheet may have written 2 as 2.0."""
    known = {"": 0}
    for category in range(1, 5):
        for decimals in ("", ".0", ",0", ".00", ",00"):
            known[f"{category}{decimals}"] = category
    unknown = set(texts) - set(known)
    if unknown:
        raise InputError(f"the category {min(unknown)!r} is not one of Yu's; expected 1 to 4, or an empty cell")
    return np.array([known[text] for text in texts])


def _against_labels(study: Study) -> Figure | None:
    """Yu's table 2, and the network."""
    truth = given_categories([entry.category for entry in study.entries])
    training = [half.train[truth[half.train] > 0] for half in study.halves]
    if not all(map(len, training)):
        return None
    labelled = np.flatnonzero(truth)
    labels = truth[labelled]
    fitted = [fit_thresholds(dimensions_of(study, images), truth[images]) for images in training]
    figures = {}
    for name, thresholds in (("paper", [PAPER_THRESHOLDS] * 2), ("fitted", fitted)):
        categories, searched = _by_thresholds(study, thresholds)
        figures[f"{name}_thresholds"] = study.bootstrap.rate(labelled, categories[labelled] == labels)
        figures[f"{name}_thresholds_with_borders"] = study.bootstrap.rate(labelled, searched[labelled, labels - 1])

    categories = np.zeros(len(study.entries), np.int64)
    for half, images in zip(study.halves, training, strict=True):
        network = FractalNetwork(random_state=study.seed).fit(dimensions_of(study, images), truth[images])
        categories[half.test] = network.predict(dimensions_of(study, half.test))
    figures["network"] = study.bootstrap.rate(labelled, categories[labelled] == labels)
    return figures


def fractal_experiment(study: Study) -> Figure:
    """Yu's categories with the paper's thresholds, and with thresholds that balance them."""
    balanced = [tuple(half.model.thresholds.tolist()) for half in study.halves]
    step = 1 + len(study.measured) // PLANE_POINTS
    shown = np.flatnonzero(study.usable)[::step]
    return {
        "border": PAPER_BORDER,
        "paper": _consistency(study, [PAPER_THRESHOLDS] * 2),
        "balanced": _consistency(study, balanced),
        "accuracy": _against_labels(study),
        "plane": dimensions_of(study, shown).round(4).tolist(),
    }
