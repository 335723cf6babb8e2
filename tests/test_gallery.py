"""A gallery as its users hold it. tests/search has what its searches promise."""

import pickle

import pytest
from galleries import are_private

import fastiris
from fastiris import Gallery, GalleryError, InputError, synthetic


def test_a_gallery_begins_with_its_first_add(tmp_path, captures):
    with Gallery(tmp_path / "g") as gallery:
        assert gallery.add([], []) == len(gallery) == 0
        for use in (gallery.search, gallery.identify, lambda _: gallery.remove("a"), lambda _: gallery.check()):
            with pytest.raises(GalleryError, match="does not exist"):
                use(captures[0][0])
        assert not list(tmp_path.iterdir())
        gallery.add(["Zoe\u0308", "'; DROP TABLE rows; --"], [captures[0][0], captures[1][0]])
    assert are_private([tmp_path / "g", *(tmp_path / "g").iterdir()])
    again = pickle.loads(pickle.dumps(gallery))
    assert again.ids() == ["'; DROP TABLE rows; --", "Zoë"] and "Zoë" in again
    assert (
        again.remove(again.ids()) == 2 and again.identify(captures[0][0]) is None and again.search(captures[0][0]) == []
    )
    with pytest.raises(GalleryError, match="other files"):
        Gallery(tmp_path).add("a", captures[0][0])


def test_bad_calls_change_nothing(captures):
    gallery, (a, b, _) = Gallery(), captures[0]
    gallery.add("a", a)
    foreign = fastiris.extract(synthetic.eye(0).image, scheme="ma")
    for ids, templates in (
        (["x", ""], [b, b]),
        (["x", 7], [b, b]),
        (["x" * 257], [b]),
        (["x"], [b, b]),
        (["x", "y"], [b, None]),
        (["x", "y"], [b, foreign]),
        (["x"], [foreign]),
    ):
        with pytest.raises(fastiris.FastIrisError):
            gallery.add(ids, templates)
    for call in (
        lambda: gallery.remove(["a", "nobody"]),
        lambda: gallery.search(a, 0),
        lambda: gallery.identify(a, budget=2),
        lambda: gallery.identify("a.png"),
    ):
        with pytest.raises(InputError):
            call()
    with pytest.raises(fastiris.IncompatibleError):
        gallery.identify(foreign)
    assert gallery.add(["a", "a", "a"], [a, b, b], skip_known=True) == 1 and gallery.ids() == ["a"]
