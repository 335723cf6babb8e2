"""Verification, identification and fusion. Pairs are scored a block at a time, so memory grows only with the images."""

from collections.abc import Callable, Iterator

import numpy as np

from fastiris import fitting
from fastiris.checks import Array
from fastiris.codes.matching import record_distances, stacked
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.codes.template import Template
from fastiris.evaluation.bootstrap import FMR_POINTS, Figure, ScoreCounts
from fastiris.evaluation.classification import histograms_of
from fastiris.evaluation.fusion import Fusion
from fastiris.evaluation.metrics import ErrorCurve, mate_ranks, share_within
from fastiris.evaluation.study import Half, Study
from fastiris.kernels import chi_square
from fastiris.threads import spans

BLOCK = 64
CMC_RANKS = 20
REJECTED_SHARES = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3)
COMMON_WEIGHT_USERS = 200
FUSED_ORIGIN, FUSED_SCALE = 0.75, 40  # brings standard deviations within 0 to 1


class Matcher:
    """The templates of some images. The distance to or from any other image is infinite."""

    def __init__(self, count: int, images: Array, templates: list[Template]) -> None:
        self.scheme, self._records = templates[0].scheme, stacked([each.record for each in templates])
        self._rows = np.full(count, -1)
        self._rows[images] = np.arange(len(images))

    def blocks(self, probes: Array, references: Array, later_only: bool = False) -> Iterator[tuple[Array, Array]]:
        """Blocks of probes and their distances; with `later_only`, those to earlier references may be left out."""
        known = np.flatnonzero(self._rows[references] >= 0)
        records = self._records[self._rows[references[known]]]
        for span in spans(len(probes), BLOCK):
            rows = self._rows[probes[span]]
            first = int(np.searchsorted(references[known], probes[span.start])) if later_only else 0
            scores = np.full((len(rows), len(references)), np.inf)
            scores[np.ix_(rows >= 0, known[first:])] = record_distances(
                self.scheme, self._records[rows[rows >= 0]], records[first:]
            )
            yield probes[span], scores


def own_matcher(study: Study) -> Matcher:
    return Matcher(
        len(study.entries), np.flatnonzero(study.usable), [each.template for each in study.measured.values()]
    )


def ma_matcher(study: Study, half: Half) -> Matcher:
    templates = fitting.ma_templates(half.model, (study.measured[i].ma_features for i in half.test))
    return Matcher(len(study.entries), half.test, templates)


def verification(study: Study, parts: list[tuple[Matcher, Array]]) -> Figure | None:
    """All pairs within each part."""
    counts, eyes = ScoreCounts(study.bootstrap), study.labels.eyes
    mated_scores, mated_pairs = [], []
    for matcher, images in parts:
        for probes, block in matcher.blocks(images, images, later_only=True):
            for probe, scores in zip(probes.tolist(), block, strict=True):
                after = np.searchsorted(images, probe, "right")
                mated = eyes[images[after:]] == eyes[probe]
                counts.add(probe, scores[after:], mated)
                mated_scores.append(scores[after:][mated])
                mated_pairs += [(probe, other) for other in images[after:][mated].tolist()]
    figures = counts.summary()
    if figures and parts[0][0].scheme == FASTIRIS:
        curve = counts.curve()
        at = {f"{fmr:g}": curve.rates_at(FASTIRIS.threshold_at(fmr)) for fmr in (*FMR_POINTS[1:], 1e-6)}
        figures["at_requested_fmr"] = {name: {"fmr": fmr, "fnmr": fnmr} for name, (fmr, fnmr) in at.items()}
        figures["error_against_rejection"] = _rejection(study, np.array(mated_pairs), np.concatenate(mated_scores))
    return figures


def _rejection(study: Study, pairs: Array, scores: Array) -> Figure:
    """The false non-match rate at the default threshold, once the images of lowest quality are left out."""
    quality = np.full(len(study.entries), -1.0)
    quality[study.usable] = [each.template.quality for each in study.measured.values()]
    places = np.argsort(np.argsort(quality, kind="stable"))[pairs].min(1)
    kept = [scores[places >= share * len(quality)] for share in REJECTED_SHARES]
    errors = [float((each > FASTIRIS.threshold_at()).mean()) if len(each) else None for each in kept]
    return {"rejected": list(REJECTED_SHARES), "fnmr": errors}


def identification(study: Study, parts: list[tuple[Matcher, Array]]) -> Figure:
    """The first image of each eye is enrolled. A probe searches once with its mate there, and once without."""
    labels, found = study.labels, []
    for matcher, images in parts:
        gallery = images[~labels.later[images]]
        for probes, scores in matcher.blocks(images[labels.later[images]], gallery):
            mates = np.arange(len(probes)), np.searchsorted(gallery, labels.firsts[probes])
            mate, scores[mates] = scores[mates], np.inf
            found.append([probes, mate, mate_ranks(mate, scores), scores.min(1)])
    probes, mate, ranks, stranger = (np.concatenate(column) for column in zip(*found, strict=True))
    curve, grid = ErrorCurve.of(np.where(ranks == 1, mate, np.inf), stranger), np.geomspace(1 / len(probes), 1, 40)
    return {
        "probes": len(probes),
        "rank_1": study.bootstrap.rate(probes, ranks == 1),
        "cmc": share_within(ranks, np.arange(1, CMC_RANKS + 1)).tolist(),
        "fnir_at_fpir_0.01": study.bootstrap.rate(
            probes, (ranks > 1) | (mate > curve.thresholds[np.searchsorted(curve.fmr, 0.01, "right") - 1])
        ),
        "open_set": {"fpir": grid.tolist(), "fnir": [curve.fnmr_at(fpir) for fpir in grid]},
    }


def _coarse_distances(study: Study, half: Half) -> dict[str, Callable[[int, Array], Array]]:
    histograms = np.zeros((len(study.entries), half.model.centres.shape[1]), np.float32)
    histograms[half.test] = histograms_of(study, half, half.test)
    categories = chi_square(histograms, half.model.centres).argmin(1)
    return {
        "category": lambda user, probes: (categories[probes] != categories[user]) * 1.0,
        "histogram": lambda user, probes: np.sqrt(chi_square(histograms[[user]], histograms[probes])[0]),
    }


def fusion(study: Study, matchers: list[Matcher]) -> dict[str, Figure | None]:
    """Qiu's figure 7. An eye's first image is enrolled; its others in turn are tested and learn its weight."""
    labels = study.labels
    order = np.argsort(labels.eyes, kind="stable")
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order)) - np.searchsorted(labels.eyes[order], labels.eyes[order])
    counts = {name: ScoreCounts(study.bootstrap) for name in ("none", "category", "histogram")}
    for half, matcher in zip(study.halves, matchers, strict=True):
        users, probes = np.flatnonzero((place == 0) & (labels.halves == half.number)), study.probes(half.number)
        tested, learning = place[probes] % 2 == 1, (place[probes] % 2 == 0) & study.usable[probes]
        sample, coarse = users[study.usable[users]][:COMMON_WEIGHT_USERS], _coarse_distances(study, half)
        others = probes[learning & np.isin(labels.firsts[probes], sample)]
        mated = labels.eyes[sample][:, None] == labels.eyes[others]
        if mated.all() or not mated.any():
            return dict.fromkeys(counts)
        match = np.vstack([block for _, block in matcher.blocks(sample, others)])
        common = {
            name: Fusion.fit(match, [each(user, others) for user in sample], mated) for name, each in coarse.items()
        }
        for block_users, block in matcher.blocks(users, probes):
            for user, scores in zip(block_users.tolist(), block, strict=True):
                same = labels.eyes[probes] == labels.eyes[user]
                counts["none"].add(user, scores[tested], same[tested])
                for name, distance in coarse.items():
                    soft = distance(user, probes)
                    own = common[name].for_user(scores[learning], soft[learning], same[learning])
                    counts[name].add(
                        user, FUSED_ORIGIN + own.fuse(scores[tested], soft[tested]) / FUSED_SCALE, same[tested]
                    )
    return {name: each.summary() for name, each in counts.items()}
