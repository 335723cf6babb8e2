from dataclasses import replace

import numpy as np
import pytest

import fastiris
from fastiris.evaluation import evaluate


@pytest.mark.parametrize("fitted_is_better", [True, False])
def test_ma_gets_the_better_of_its_projections(eye_folder, monkeypatch, fitted_is_better):
    """The worse projection keeps a single direction."""
    shipped = fastiris.Gallery().model
    poor = replace(shipped, ma_projection=shipped.ma_projection * (np.arange(200) == 0))
    given, fitted = (poor, shipped) if fitted_is_better else (shipped, poor)
    monkeypatch.setattr("fastiris.fitting.LEAST_REPEATS", 1)
    monkeypatch.setattr("fastiris.fitting.fit_coarse", lambda base, *_: base)
    monkeypatch.setattr("fastiris.fitting.with_ma_projection", lambda *_: fitted)
    monkeypatch.setattr("fastiris.evaluation.papers.study.Study._learn_textons", lambda *_: (given, given.textons))
    monkeypatch.setattr("fastiris.evaluation.run._papers", lambda *_: {})
    result = evaluate(fastiris.list_inputs(eye_folder)[:24], model=given)
    assert result.figures["verification"]["ma"]["eer"]["value"] < 0.1
    assert ("fitted" in result.figures["systems"]["ma"]) == fitted_is_better
    for half in result.study.halves:
        assert not set(result.study.labels.subjects[half.train]) & set(result.study.labels.subjects[half.test])
