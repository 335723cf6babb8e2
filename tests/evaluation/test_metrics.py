import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from fastiris.evaluation import ErrorCurve
from fastiris.evaluation.bootstrap import as_pairs, curve_of
from fastiris.evaluation.metrics import mate_ranks, share_within

scores = st.lists(st.integers(0, 12).map(lambda n: n / 16), min_size=1, max_size=30)


@given(scores, scores)
def test_curves_agree_with_scikit_learn(mated, others):
    truth, distances = np.arange(len(mated + others)) < len(mated), np.array(mated + others)
    fpr, tpr, _ = metrics.roc_curve(truth, -distances, drop_intermediate=False)
    nobody = np.zeros(len(truth), int)
    for curve in (ErrorCurve.of(mated, others), curve_of(as_pairs(nobody, nobody, distances, truth))):
        np.testing.assert_allclose([curve.fmr, curve.fnmr], [fpr, 1 - tpr])
        assert curve.eer() == pytest.approx(np.interp(0, fpr + tpr - 1, fpr))
        assert curve.fnmr_at(0.25) == pytest.approx(1 - tpr[fpr <= 0.25].max())


@pytest.mark.parametrize(
    ("mated", "others", "eer"), [([1], [2], 0), ([2], [1], 1), ([1, 1], [1], 0.5), ([1, np.inf], [2], 0.5)]
)
def test_worked_equal_error_rates(mated, others, eer):
    assert ErrorCurve.of(mated, others).eer() == eer


def test_ties():
    tied = ErrorCurve.of([1, 2, 2, 3], [2, 4, 5, 6])
    assert (tied.rates_at(2), tied.fnmr_at(0), tied.eer()) == ((0.25, 0.25), 0.75, 0.25)
    ranks = mate_ranks(np.array([1, 2, np.inf]), np.array([[2, 3], [2, 1], [1, 1]]))
    assert ranks.tolist() == [1, 3, np.inf] and share_within(ranks, [1, 2, 3]).tolist() == [1 / 3, 1 / 3, 2 / 3]
