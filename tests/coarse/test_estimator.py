import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from fastiris import FractalClassifier, FractalNetwork, InputError, TextonClassifier


def test_pipelines(textures):
    strips, kinds = textures
    pipeline = make_pipeline(TextonClassifier(8, 2, step=4), LogisticRegression(C=1e4))
    assert GridSearchCV(pipeline, {"textonclassifier__n_textons": [4, 8]}, cv=2).fit(strips, kinds).best_score_ == 1
    assert make_pipeline(FractalClassifier(), FractalNetwork()).fit(strips, kinds + 1).score(strips, kinds + 1) == 1


def test_a_grid_search_finds_the_parameter_that_works():
    pairs = np.random.default_rng(0).uniform(2.1, 2.4, (200, 2))
    search = GridSearchCV(FractalNetwork(), {"epochs": [1, 500, 2]}, cv=2).fit(
        pairs, FractalClassifier().predict(pairs)
    )
    assert search.best_params_ == {"epochs": 500}


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output_gives_named_columns_through_pipelines_and_clones(textures, library):
    frame = pytest.importorskip(library).DataFrame
    strips, kinds = textures
    pipeline = clone(make_pipeline(FractalClassifier(), FractalNetwork()).set_output(transform=library))
    features = pipeline.fit_transform(strips, kinds + 1)
    assert isinstance(features, frame) and list(features.columns) == ["net", "silky", "linen", "hessian"]
    assert list(pipeline.get_feature_names_out()) == list(features.columns)
    assert pipeline.predict(strips).tolist() == (kinds + 1).tolist()
    textons = TextonClassifier(4, 3, step=4).set_output(transform=library).fit(strips)
    assert list(textons.transform(strips).columns) == ["texton_0", "texton_1", "texton_2", "texton_3"]
    assert np.array_equal(textons.transform(strips), textons.set_output(transform="default").transform(strips))


def test_the_global_output_setting_and_the_index_of_a_frame():
    pairs = pytest.importorskip("pandas").DataFrame([(2.1, 2.2), (2.3, 2.3)], index=["a", "b"])
    with config_context(transform_output="pandas"):
        assert FractalClassifier().transform(pairs).loc["b", "upper_dimension"] == 2.3
    assert isinstance(FractalClassifier().transform(pairs), np.ndarray)
    with pytest.raises(InputError, match="pandas"):
        FractalClassifier().set_output(transform="frame")
    with pytest.raises(InputError, match="not fitted"):
        TextonClassifier().get_feature_names_out()
