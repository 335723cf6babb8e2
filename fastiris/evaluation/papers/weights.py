"""Qiu's figure 7: a match score fused with coarse evidence, under a weight for each user.

An eye's first image is enrolled. Of its later images, every second one is tested, and the rest learn its weight.
"""

from collections.abc import Callable, Iterator

import numpy as np

from fastiris.checks import Array
from fastiris.evaluation.bootstrap import ErrorRates, Figure, as_pairs, differences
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
    """For each kind of coarse evidence, what gives the distances from a user's enrolled image to some probes."""
    histograms = np.zeros((len(study.entries), half.model.centres.shape[1]), np.float32)
    histograms[half.test] = histograms_of(study, half, half.test)
    categories = chi_square(histograms, half.model.centres).argmin(axis=1)

    def by_category(user: int, probes: Array) -> Array:
        return (categories[probes] != categories[user]).astype(np.float64)

    def by_histogram(user: int, probes: Array) -> Array:
        return np.sqrt(chi_square(histograms[[user]], histograms[probes])[0])

    return {"category": by_category, "histogram": by_histogram}


def _tested_pairs(study: Study, half: Half, system: System) -> Iterator[tuple[str, Array]]:
    """For each user and each kind of evidence, the pairs with the tested images; none if no weight can be learned."""
    labels = study.labels
    probes = study.probes(half.number)
    users = np.flatnonzero(~labels.later & (study.half_of == half.number))
    is_tested = labels.places(probes) % 2 == 0
    is_learned_from = ~is_tested & system.usable[probes]
    evidence = _coarse_distances(study, half)

    # Some users first give the weight that suits them all, from which each user's own starts.
    some_users = users[system.usable[users]][:COMMON_WEIGHT_USERS]
    their_probes = probes[is_learned_from & np.isin(labels.firsts[probes], some_users)]
    mated = labels.eyes[some_users][:, None] == labels.eyes[their_probes]
    if mated.all() or not mated.any():
        return
    table = system.table(some_users, their_probes)
    common = {}
    for name, coarse_distances in evidence.items():
        coarse_table = [coarse_distances(user, their_probes) for user in some_users]
        common[name] = Fusion.fit(table, coarse_table, mated)

    for span in spans(len(users), BLOCK_PROBES):
        table = system.table(users[span], probes)
        for user, match in zip(users[span].tolist(), table, strict=True):
            mated = labels.eyes[probes] == labels.eyes[user]
            fused = {"none": match}
            for name, coarse_distances in evidence.items():
                coarse = coarse_distances(user, probes)
                fusion = common[name].for_user(match[is_learned_from], coarse[is_learned_from], mated[is_learned_from])
                fused[name] = fusion.fuse(match, coarse)
            for name, distances in fused.items():
                pairs = as_pairs(probes, np.full(len(probes), user), distances, mated)
                yield name, pairs[is_tested]


def fusion_experiment(study: Study, system: System) -> dict[str, Figure]:
    """The error rates with each kind of evidence, and their paired change from those with none."""
    # A user meets only the probes of the same half, and only half of those are tested.
    count = len(study.labels.eye_names) * len(study.probes()) // 4
    samples: dict[str, PairSample] = {}
    for half in study.halves:
        for name, pairs in _tested_pairs(study, half, system):
            if name not in samples:
                samples[name] = PairSample(count, study.seed)
            samples[name].add(pairs)
    rates = {name: error_rates(ErrorRates(sample.pairs(), study.bootstrap)) for name, sample in samples.items()}
    return {name: {**each, "change": differences(each, rates["none"])} for name, each in rates.items()}
