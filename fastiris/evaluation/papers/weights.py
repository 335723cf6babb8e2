"""Qiu's figure 7: a match score fused with coarse evidence, under a weight for each user.

An eye's first image is enrolled. Its others in turn are tested and learn its weight.
"""

from collections.abc import Callable, Iterator

import numpy as np

from fastiris.checks import Array
from fastiris.evaluation.bootstrap import Errors, Figure, as_pairs, differences
from fastiris.evaluation.fusion import Fusion
from fastiris.evaluation.pairs import BLOCK_PROBES
from fastiris.evaluation.papers.classification import histograms_of
from fastiris.evaluation.papers.study import Half, Study
from fastiris.evaluation.systems import System
from fastiris.evaluation.verification import PairSample, error_rates
from fastiris.kernels import chi_square
from fastiris.threads import spans

COMMON_WEIGHT_USERS = 200


def _coarse_distances(study: Study, half: Half) -> dict[str, Callable[[int, Array], Array]]:
    histograms = np.zeros((len(study.entries), half.model.centres.shape[1]), np.float32)
    histograms[half.test] = histograms_of(study, half, half.test)
    categories = chi_square(histograms, half.model.centres).argmin(1)
    return {
        "category": lambda user, probes: (categories[probes] != categories[user]) * 1.0,
        "histogram": lambda user, probes: np.sqrt(chi_square(histograms[[user]], histograms[probes])[0]),
    }


def _tested_pairs(study: Study, half: Half, system: System) -> Iterator[tuple[str, Array]]:
    """For each user and each kind of evidence, the pairs with the tested images; none if no weight can be learned."""
    labels, probes = study.labels, study.probes(half.number)
    users = np.flatnonzero(~labels.later & (study.half_of == half.number))
    tested = labels.places(probes) % 2 == 0
    learning = ~tested & system.usable[probes]
    sample, coarse = users[system.usable[users]][:COMMON_WEIGHT_USERS], _coarse_distances(study, half)
    others = probes[learning & np.isin(labels.firsts[probes], sample)]
    mated = labels.eyes[sample][:, None] == labels.eyes[others]
    if mated.all() or not mated.any():
        return
    match = system.table(sample, others)
    common = {name: Fusion.fit(match, [each(user, others) for user in sample], mated) for name, each in coarse.items()}
    for span in spans(len(users), BLOCK_PROBES):
        for user, scores in zip(users[span].tolist(), system.table(users[span], probes), strict=True):
            same, fused = labels.eyes[probes] == labels.eyes[user], {"none": scores}
            for name, distance in coarse.items():
                soft = distance(user, probes)
                fused[name] = common[name].for_user(scores[learning], soft[learning], same[learning]).fuse(scores, soft)
            for name, distances in fused.items():
                yield name, as_pairs(probes, np.full(len(probes), user), distances, same)[tested]


def fusion_experiment(study: Study, system: System) -> dict[str, Figure]:
    """The error rates with each kind of evidence, and their paired change from those with none."""
    count = len(study.labels.eye_names) * len(study.probes()) // 4
    samples: dict[str, PairSample] = {}
    for half in study.halves:
        for name, pairs in _tested_pairs(study, half, system):
            if name not in samples:
                samples[name] = PairSample(count, study.seed)
            samples[name].add(pairs)
    rates = {name: error_rates(Errors(sample.pairs(), study.bootstrap)) for name, sample in samples.items()}
    return {name: {**each, "change": differences(each, rates["none"])} for name, each in rates.items()}
