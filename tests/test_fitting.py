import numpy as np
import pytest
from generators import textured

import fastiris
from fastiris import InputError, fitting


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


def camera_strips(eyes, captures, rng):
    """Eyes that differ in their inner half alone; the outer half is new in every capture."""
    inner = [textured(rng, (40, 512), 12) for _ in range(eyes)]
    pixels = [np.vstack([inner[eye], textured(rng, (40, 512), 12)]) for eye in range(eyes) for _ in range(captures)]
    return [fastiris.Strip(each, np.ones(each.shape, bool)) for each in pixels], np.arange(eyes).repeat(captures)


def test_fitting_ma_learns_what_varies_within_an_eye():
    rng = np.random.default_rng(0)
    strips, eyes = camera_strips(100, 2, rng)
    model = fastiris.fit(strips, list(map(str, eyes)))
    unseen, eyes = camera_strips(12, 2, rng)
    mated, others = np.triu(eyes[:, None] == eyes, 1), eyes[:, None] != eyes
    shipped, fitted = ([fastiris.encode(strip, scheme="ma", model=each) for strip in unseen] for each in (None, model))
    before, after = fastiris.distances(shipped, shipped), fastiris.distances(fitted, fitted)
    assert after[mated].mean() < 0.8 * before[mated].mean()
    assert after[mated].max() < fitted[0].scheme.threshold < after[others].min()
    with pytest.raises(fastiris.IncompatibleError):
        fastiris.compare(shipped[0], fitted[0])


@pytest.mark.parametrize(("eyes", "repeats", "is_fitted"), [(100, 100, True), (100, 99, False), (99, 100, False)])
def test_ma_needs_100_eyes_and_100_repeats(eyes, repeats, is_fitted):
    assert fitting.is_enough_for_ma(np.r_[np.arange(eyes), np.zeros(repeats)]) == is_fitted
