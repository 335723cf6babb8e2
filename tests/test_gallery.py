"""What a search promises."""

import pickle
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from weak import weakened

import fastiris
from fastiris import Gallery, GalleryError, InputError, synthetic
from fastiris.search import duplicates, looks, ranking, scanning, sieve


@pytest.fixture(scope="module", params=["memory", "disk"])
def filled(request, captures, strangers, tmp_path_factory):
    """Eyes 0 to 4 among strangers, one of whom has 300 templates; some rows are dead."""
    gallery = Gallery(tmp_path_factory.mktemp("g") if request.param == "disk" else None)
    ids = ["many"] * 300 + [f"s{i // 2}" for i in range(2700)] + [f"eye{i}" for i in range(5)]
    templates = strangers + [each[0] for each in captures[:5]]
    gallery.add(ids, templates)
    gallery.add("gone", captures[5])
    gallery.remove(["gone", "s7"])
    return gallery, [(name, template) for name, template in zip(ids, templates, strict=True) if name != "s7"]


@pytest.fixture(params=["as it is", "as if huge"])
def scale(request, monkeypatch):
    """Shrink the sizes from which a search samples or splits its work, so that a small gallery takes those paths."""
    if request.param == "as if huge":
        monkeypatch.setattr(ranking, "SAMPLE_ROWS", 256)
        monkeypatch.setattr(duplicates, "GATHERED_ROWS", 16)
        monkeypatch.setattr(scanning, "GATHERED_ROWS", 16)
        monkeypatch.setattr(scanning, "PROBES_PER_PASS", 3)
        for look in (looks.ShortLook, looks.FullLook, sieve.SievedLook):
            monkeypatch.setattr(look, "piece_rows", 256)


@pytest.mark.parametrize("threads", [1, 3])
def test_search_equals_brute_force(filled, scale, captures, threads):
    (gallery, held), before = filled, fastiris.get_num_threads()
    probes = [captures[0][1], captures[5][0], held[0][1]]
    fastiris.set_num_threads(threads)
    try:
        for probe, found in zip(probes, gallery.search_many(probes, 25), strict=True):
            best = {}
            for distance, _, name in sorted(
                (fastiris.compare(probe, t).distance, i, name) for i, (name, t) in enumerate(held)
            ):
                best.setdefault(name, distance)
            assert [(each.id, each.distance) for each in found] == list(best.items())[:25]
            assert gallery.search(probe, 25) == found
    finally:
        fastiris.set_num_threads(before)


def test_an_id_with_many_close_templates_takes_one_place(captures):
    gallery = Gallery()
    gallery.add(["a"] * 200 + ["b"], [captures[0][0]] * 200 + [captures[1][0]])
    assert (
        [each.id for each in gallery.search(captures[0][1], 10**9)]
        == gallery.shortlist(captures[0][1], 2)
        == ["a", "b"]
    )
    assert [each.id for each in gallery.search(captures[0][1], 2)] == ["a", "b"]


@pytest.mark.parametrize(
    "options", [{}, {"budget": 0.01}, {"budget": 1e-9}, {"strategy": "qiu"}, {"strategy": "exhaustive"}]
)
def test_identify(filled, scale, captures, options):
    found = filled[0].identify_many([each[1] for each in captures], **options)
    assert [each and each.id for each in found] == [f"eye{i}" for i in range(5)] + [None] * 5
    assert found[2] == filled[0].search(captures[2][1], 1)[0] == filled[0].identify(captures[2][1], **options)
    assert filled[0].identify_many([], **options) == filled[0].search_many([]) == []


@pytest.mark.parametrize("left", [0, 1, 1500])
def test_a_gallery_that_is_mostly_removed(scale, captures, strangers, left):
    gallery = Gallery()
    gallery.add(["gone"] * (3000 - left) + [str(i) for i in range(left)], [*strangers[1:], captures[0][0]])
    gallery.remove("gone")
    expected = [str(left - 1)] if left else []
    for options in ({}, {"budget": 0.1}, {"strategy": "qiu"}):
        assert [each.id for each in gallery.identify_many([captures[0][1]], **options) if each] == expected
    assert gallery.shortlist(captures[0][1], 1) == [each.id for each in gallery.search(captures[0][1], 1)] == expected


def test_yu_searches_only_the_categories_that_its_rules_name(filled, captures):
    rules = fastiris.FractalClassifier()
    for enrolled, *probes in captures[:5]:
        for probe in probes:
            reached = rules.candidates([probe.dimensions])[0, rules.categorize([enrolled.dimensions])[0] - 1]
            assert (filled[0].identify(probe, strategy="yu") is not None) == reached


def test_a_mate_that_the_short_code_misses_is_lost_only_with_a_budget(filled, captures):
    code, mask = captures[0][0].to_bits()
    mask[:, 2:] = False  # the coarse filter, which the short code is taken from
    probe = fastiris.Template.from_bits(code, mask, "fastiris")
    assert filled[0].identify(probe).id == "eye0" and filled[0].identify(probe, budget=0.01) is None


@pytest.mark.parametrize("misleading", [False, True])
def test_the_sampled_bound_does_not_change_the_shortlist(strangers, captures, monkeypatch, misleading):
    gallery, probe = Gallery(), captures[0][1]
    gallery.add(
        map(str, range(3000)),
        strangers[:256] + (captures[0] * 8 if misleading else strangers[256:280]) + strangers[280:],
    )
    expected = gallery.shortlist(probe, 30)
    monkeypatch.setattr(ranking, "SAMPLE_ROWS", 256)
    assert gallery.shortlist(probe, 30) == expected


def test_the_threshold_tightens_with_the_gallery(filled, captures):
    probe = weakened(captures[0][0], 0.329)
    assert fastiris.compare(probe, captures[0][0]).is_match
    assert filled[0].identify(probe) is None
    assert filled[0].identify(probe, fpir=0.1).id == filled[0].identify(probe, threshold=0.35).id == "eye0"


def test_duplicates(scale, captures, strangers):
    gallery = Gallery()
    gallery.add(
        ["b", "b", "c", *map(str, range(400)), "a", "gone"],
        [*captures[0][:2], captures[1][0], *strangers[:400], captures[0][2], captures[1][1]],
    )
    gallery.remove("gone")
    closest = fastiris.distances([captures[0][2]], captures[0][:2]).min()
    assert gallery.duplicates() == [fastiris.Duplicate("a", "b", closest)]


def test_a_gallery_begins_with_its_first_add(tmp_path, captures):
    with Gallery(tmp_path / "g") as gallery:
        assert gallery.add([], []) == len(gallery) == 0
        for use in (gallery.search, gallery.identify, lambda _: gallery.remove("a"), lambda _: gallery.check()):
            with pytest.raises(GalleryError, match="does not exist"):
                use(captures[0][0])
        assert not list(tmp_path.iterdir())
        gallery.add(["Zoe\u0308", "'; DROP TABLE rows; --"], [captures[0][0], captures[1][0]])
    assert {stat.S_IMODE(path.stat().st_mode) & 0o77 for path in (tmp_path / "g", *(tmp_path / "g").iterdir())} == {0}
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


def test_users_threads(filled, captures):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(filled[0].identify, [each[2] for each in captures[:5]] * 4))
    assert [each.id for each in found] == [f"eye{i}" for i in range(5)] * 4


def test_camera(filled):
    frames = [
        synthetic.eye(1, 2).image,
        synthetic.eye(50).image,
        synthetic.eye(1, blur_px=7).image,
        np.full((480, 640), 90),
        "absent.png",
    ]
    decisions = list(fastiris.watch(filled[0], frames))
    assert [each.outcome for each in decisions] == ["match", "no_match", "blurred", "no_eye", "unreadable"]
    assert decisions[0].id == "eye1"
