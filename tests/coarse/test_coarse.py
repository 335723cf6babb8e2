"""Both papers' classifiers, and fitting a model."""

import numpy as np
import pytest
import twins
from scipy import ndimage
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fastiris
from fastiris import FractalClassifier, FractalNetwork, InputError, TextonClassifier
from fastiris.coarse.fractal import yu_strip


@pytest.fixture(scope="module")
def textures():
    """Twelve strips of three kinds: fine, coarse and streaked."""
    rng, kinds = np.random.default_rng(0), np.arange(12) % 3
    noise = [ndimage.gaussian_filter(rng.normal(size=(80, 512)), [1, 4, (6, 1)][kind]) for kind in kinds]
    return np.array([np.clip(128 + 25 * each / each.std(), 0, 255) for each in noise], np.uint8), kinds


@pytest.mark.parametrize("enhancement", ["contrast", "paper", None])
def test_textons_find_the_kinds(textures, enhancement):
    strips, kinds = textures
    classifier = TextonClassifier(16, 3, enhancement=enhancement, step=2).fit(strips[:6])
    assert classifier.textons_.shape == (16, 40)
    assert sorted(set(classifier.predict(strips))) == [1, 2, 3] and classifier.score(strips, kinds) == 1
    np.testing.assert_allclose(classifier.transform(strips).sum(1), 1)
    assert np.array_equal(clone(classifier).fit(strips[:6]).centres_, classifier.centres_)


def test_texton_errors(textures):
    with pytest.raises(InputError, match="not fitted"):
        TextonClassifier().predict(textures[0])
    with pytest.raises(InputError, match="5 categories"):
        TextonClassifier(4).fit(textures[0][:2])


def test_scikit_learn(textures):
    strips, kinds = textures
    pipeline = make_pipeline(TextonClassifier(8, 2, step=4), LogisticRegression(C=1e4))
    assert GridSearchCV(pipeline, {"textonclassifier__n_textons": [4, 8]}, cv=2).fit(strips, kinds).best_score_ == 1
    assert make_pipeline(FractalClassifier(), FractalNetwork()).fit(strips, kinds + 1).score(strips, kinds + 1) == 1
    assert GridSearchCV(FractalClassifier(), {"border": [0, 0.01]}, cv=2).fit(strips, kinds + 1).best_params_ == {
        "border": 0
    }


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


def test_a_gallery_moves_to_a_fitted_model_unless_the_textons_differ(eye_folder, captures, tmp_path):
    entries = fastiris.list_inputs(eye_folder) * 2
    ids = [entry.id for entry in entries]
    with fastiris.Gallery(tmp_path / "g") as gallery:
        gallery.add("a", captures[0][0])
        model = fastiris.fit(entries, ids, n_categories=3)
        assert len(model.centres) == 3 and not np.array_equal(model.whitening, gallery.model.whitening)
        gallery.set_model(model)
        other = fastiris.fit(entries[:8], learn_textons=True)
        with pytest.raises(fastiris.IncompatibleError, match="images"):
            gallery.set_model(other)
    with fastiris.Gallery(tmp_path / "g") as gallery:
        assert gallery.model.to_bytes() == model.to_bytes()
        assert gallery.identify(fastiris.extract(entries[1], model=other)).id == "a"
    with pytest.raises(InputError, match="different eyes"):
        fastiris.fit(entries[:48], [str(i // 8) for i in range(48)])
