"""The matcher of Ma et al. at its best: with the given projection, or with one that is fitted to the data.

As in the paper it takes every usable image, although the scheme "ma" refuses those that could break its threshold.
"""

import numpy as np

from fastiris import fitting
from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.evaluation.bootstrap import curve_of
from fastiris.evaluation.dataset import Dataset
from fastiris.evaluation.papers.study import Study
from fastiris.evaluation.systems import System, Templates
from fastiris.evaluation.verification import score_pairs


def _projected(study: Study, model: Model) -> Templates:
    """Ma's templates of the study's images, under the projection of `model`."""
    templates = fitting.ma_templates(model, (each.ma_features for each in study.measured.values()))
    return Templates(len(study.entries), dict(zip(study.measured, templates, strict=True)))


class FittedMa(System):
    """Scores each pair with the projection that has not seen the probe's subject."""

    note = "Ma's matcher, with a projection fitted on the half of the subjects that the probe is not in"

    def __init__(self, study: Study) -> None:
        self.usable = study.usable
        self._half_of = study.half_of
        self._systems = [_projected(study, half.model) for half in study.halves]

    def distances(self, probes: Array, references: Array) -> Array:
        found = np.empty(len(probes))
        for half, system in enumerate(self._systems):
            chosen = self._half_of[probes] == half
            found[chosen] = system.distances(probes[chosen], references[chosen])
        return found


def best_ma(study: Study, data: Dataset) -> System:
    """Whichever has the lower EER. A projection from a few dozen eyes is worse than the shipped one."""
    given: System = _projected(study, study.model)
    given.note = "Ma's matcher, with the model's projection"
    if all(half.model.ma_version == study.model.ma_version for half in study.halves):
        return given

    def equal_error_rate(system: System) -> float:
        return curve_of(score_pairs(system, data, study.seed)).eer()

    return min(given, FittedMa(study), key=equal_error_rate)
