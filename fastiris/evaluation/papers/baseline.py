"""The matcher of Ma et al. at its best: with the given projection, or with one that is fitted to the data."""

import numpy as np

from fastiris import fitting
from fastiris.checks import Array
from fastiris.evaluation.bootstrap import curve_of
from fastiris.evaluation.dataset import Dataset
from fastiris.evaluation.papers.study import Study
from fastiris.evaluation.systems import System, Templates
from fastiris.evaluation.verification import score_pairs


class FittedMa(System):
    """Scores each pair with the projection that has not seen the probe's subject."""

    note = "Ma's scheme, with a projection fitted on the half of the subjects that the probe is not in"

    def __init__(self, study: Study) -> None:
        self.usable = study.usable
        self._half_of, features = study.half_of, [each.ma_features for each in study.measured.values()]
        self._systems = [
            Templates(len(study.entries), dict(zip(study.measured, templates, strict=True)))
            for templates in (fitting.ma_templates(half.model, features) for half in study.halves)
        ]

    def distances(self, probes: Array, references: Array) -> Array:
        found = np.empty(len(probes))
        for half, system in enumerate(self._systems):
            chosen = self._half_of[probes] == half
            found[chosen] = system.distances(probes[chosen], references[chosen])
        return found


def best_ma(given: System, study: Study, data: Dataset) -> System:
    """Whichever has the lower EER. A projection from a few dozen eyes is worse than the shipped one."""
    if all(half.model.ma_version == study.model.ma_version for half in study.halves):
        return given
    return min(given, FittedMa(study), key=lambda system: curve_of(score_pairs(system, data, study.seed)).eer())
