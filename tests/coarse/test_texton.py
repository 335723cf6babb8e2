import numpy as np
import pytest
from sklearn.base import clone

from fastiris import InputError, TextonClassifier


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
