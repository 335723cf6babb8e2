import numpy as np
import pytest
import twins

import fastiris
from fastiris import FractalClassifier, FractalNetwork, InputError
from fastiris.coarse.fractal import yu_strip


def test_yu_takes_the_inner_three_quarters_of_the_lower_half(textures):
    strip = textures[0][0]
    other = strip.copy()
    other[:, :256], other[61:] = 0, 0
    blocks = np.array([np.hsplit(half, 8) for half in np.vsplit(fastiris.enhance(yu_strip(strip)), 2)])
    expected = [twins.box_dimension(group).mean() for group in blocks]
    np.testing.assert_allclose(FractalClassifier().transform([strip, other]), [expected] * 2)


@pytest.mark.parametrize(
    ("pair", "searched"),
    [
        ((2.1780, 2.2009), [1]),
        ((2.2648, 2.2610), [2]),
        ((2.1925, 2.2556), [3]),
        ((2.2011, 2.2324), [4]),
        ((2.20, 2.213), [1, 4]),
        ((2.207, 2.19), [1, 4]),
        ((2.253, 2.27), [2, 3]),
        ((2.27, 2.252), [2, 3]),
        ((2.27, 2.248), [2, 3, 4]),
        ((2.23, 2.247), [3, 4]),
        ((2.30, 2.20), [4]),
    ],
)
def test_table_1_and_the_border_rules(pair, searched):
    assert (np.flatnonzero(FractalClassifier().candidates([pair])) + 1).tolist() == searched
    assert FractalClassifier().categorize([pair])[0] in searched


def test_fitting_thresholds_and_the_network():
    pairs = np.random.default_rng(0).uniform(2.0, 2.5, (900, 2))
    labels = FractalClassifier((2.2, 2.33)).predict(pairs)
    assert FractalClassifier().fit(pairs, labels).thresholds_ == pytest.approx((2.2, 2.33), abs=0.004)
    assert np.bincount(FractalClassifier().fit_predict(pairs))[1:].min() > 0.17 * 900
    assert FractalNetwork().fit(pairs[:600], labels[:600]).score(pairs[600:], labels[600:]) > 0.93
    with pytest.raises(InputError, match="1 to 4"):
        FractalNetwork().fit(pairs, labels - 1)
