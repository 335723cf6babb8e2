import numpy as np
import pytest

from fastiris.evaluation import ErrorCurve, verification
from fastiris.evaluation.bootstrap import Bootstrap, ErrorRates, as_pairs, curve_of


def random_pairs(count, seed=0):
    """All pairs of samples, of which three show each subject; some scores tie, and some fail."""
    rng, (first, second) = np.random.default_rng(seed), np.triu_indices(count, 1)
    mated = first // 3 == second // 3
    distances = np.where(rng.random(len(first)) < 0.01, np.inf, (rng.normal(size=len(first)) - 3 * mated).round(2))
    return as_pairs(first, second, distances, mated)


def test_intervals_resample_subjects_and_not_images():
    subjects = np.arange(1000) // 50
    figure = Bootstrap(subjects, 0).rate(np.arange(1000), subjects % 2 == 0).figure()
    assert figure["value"] == 0.5 and 0.3 < figure["high"] - figure["low"] < 0.55


def test_a_resample_is_the_pairs_of_the_subjects_drawn():
    pairs, bootstrap = random_pairs(45), Bootstrap(np.arange(45) // 3, 0)
    errors = ErrorRates(pairs, bootstrap)
    for i, draw in enumerate(bootstrap.draws[:20].astype(int)):
        first, second = draw[pairs["probe"] // 3], draw[pairs["reference"] // 3]
        drawn = pairs.repeat(np.where(pairs["mated"], first, first * second))
        curve = ErrorCurve.of(drawn["distance"][drawn["mated"]], drawn["distance"][~drawn["mated"]])
        assert errors.eer().resamples[i] == pytest.approx(curve.eer())
        assert errors.misses_at((0.01,))["0.01"].resamples[i] == pytest.approx(curve.fnmr_at(0.01))


def test_no_rate_that_the_pairs_cannot_support():
    samples = np.arange(360)
    errors = ErrorRates(as_pairs(samples, samples, 1.0 * (samples >= 60), samples < 60), Bootstrap(samples, 0))
    at = errors.misses_at((0.01, 0.009))
    assert at["0.009"] is None and at["0.01"].figure() == {"value": 0, "low": 0, "high": 3 / 60}
    assert (errors.eer() - errors.eer()).figure() == {"value": 0, "low": -3 / 60, "high": 3 / 60}
    assert min(errors.trade_off()[0]) == pytest.approx(3 / 300)


def test_many_pairs_take_little_room_and_keep_the_rates_that_matter(monkeypatch):
    monkeypatch.setattr(verification, "CLOSEST_STRANGERS", 5000)
    monkeypatch.setattr(verification, "DRAWN_STRANGERS", 2000)
    pairs = random_pairs(300)
    sample = verification.PairSample(len(pairs), 1)
    for block in np.array_split(pairs, 30):
        sample.add(block)
    kept, whole = curve_of(sample.pairs()), curve_of(pairs)
    assert len(sample.pairs()) < len(pairs) / 3 and sample.pairs()["weight"].sum() == pytest.approx(len(pairs))
    assert (kept.eer(), kept.fnmr_at(1e-3)) == pytest.approx((whole.eer(), whole.fnmr_at(1e-3)))
    assert kept.rates_at(0.0) == pytest.approx(whole.rates_at(0.0), abs=0.03)
