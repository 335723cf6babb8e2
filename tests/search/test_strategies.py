"""What each way to search promises."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from weak import weakened

import fastiris
from fastiris import Gallery, InputError, synthetic
from fastiris.search import categories, ranking
from fastiris.search.nearest import nearest_ids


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


@pytest.mark.parametrize("threads", [1, 3])
def test_search_equals_brute_force(filled, scale, captures, threads):
    (gallery, held), before = filled, fastiris.get_num_threads()
    probes = [captures[0][1], captures[5][0], held[0][1]]
    fastiris.set_num_threads(threads)
    try:
        for probe, found in zip(probes, gallery.search_many(probes, 25), strict=True):
            best, distances = {}, fastiris.distances([probe], [template for _, template in held])[0]
            for i in distances.argsort(kind="stable"):
                best.setdefault(held[i][0], distances[i])
            assert distances.min() == fastiris.compare(probe, held[distances.argmin()][1]).distance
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
    probe = weakened(captures[0][0], 0.327)
    assert fastiris.compare(probe, captures[0][0]).is_match
    assert filled[0].identify(probe) is None
    assert filled[0].identify(probe, fpir=0.1).id == filled[0].identify(probe, threshold=0.35).id == "eye0"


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


@pytest.mark.parametrize("options", [{}, {"budget": 0.1}, {"strategy": "qiu"}, {"strategy": "exhaustive"}])
def test_a_search_among_some_ids(filled, captures, options):
    (gallery, _), probe, others = filled, captures[0][1], ["many", *(f"s{i}" for i in range(8, 500))]
    assert gallery.identify(probe, ids=others, **options) is None
    assert gallery.identify(probe, ids=[*others, "eye0"], **options) == gallery.identify(probe)
    assert gallery.identify(probe, ids=[], **options) is None
    everyone = gallery.search(probe, len(gallery))
    assert gallery.search(probe, 20, ids=others) == [each for each in everyone if each.id in others][:20]
    assert gallery.search(probe, ids="eye0") == everyone[:1]
    with pytest.raises(InputError, match="'gone'"):
        gallery.identify(probe, ids=["eye0", "gone"], **options)


def test_fewer_ids_allow_a_laxer_threshold(filled, captures):
    probe = weakened(captures[0][0], 0.327)
    assert filled[0].identify(probe) is None and filled[0].identify(probe, ids=["eye0", "eye1"]).id == "eye0"


def test_matches_are_the_closest_ids_within_the_threshold(filled, scale, captures):
    (gallery, _), probe = filled, captures[0][1]
    everyone = gallery.search(probe, len(gallery))
    assert gallery.matches(probe) == everyone[:1] and gallery.matches(captures[5][1], ids=["eye0"]) == []
    within = [each for each in everyone if each.distance <= everyone[40].distance]
    assert gallery.matches(probe, threshold=everyone[40].distance) == within
    assert gallery.matches(probe, 3, threshold=everyone[40].distance) == everyone[:3]


def test_an_early_stop_still_gives_the_closest_template_of_the_id(strangers, captures):
    code, mask = captures[0][0].to_bits()
    code[:, 2:], mask[:, 2:] = ~code[:, 2:], False  # last by the short code, and identical in the bits that count
    gallery, hidden = Gallery(), fastiris.Template.from_bits(code, mask, "fastiris")
    gallery.add([*map(str, range(1500)), "a", "a"], [*strangers[:1500], captures[0][1], hidden])
    assert gallery.identify(captures[0][0]) == fastiris.Candidate("a", 0)


def test_the_places_that_evaluate_measures_are_those_of_a_shortlist(strangers, captures):
    gallery, held, probes = Gallery(), [*strangers[:300], captures[0][0]], [captures[0][1], captures[1][1]]
    gallery.add(map(str, range(len(held))), held)
    for probe, places in zip(probes, ranking.coarse_places(probes, held, gallery.model), strict=True):
        assert gallery.shortlist(probe, len(held)) == [str(i) for i in places.argsort()]


def test_rows_removed_during_a_search_leave_their_places_to_others(strangers, captures):
    gallery, probe = Gallery(), captures[0][0]
    gallery.add(["a", "b", "c", *map(str, range(50))], [*captures[0], *strangers[:50]])
    scanner, before = gallery._scanner(), gallery.search(probe, 5)
    gallery.remove(["a", "b"])
    gallery.add("c", probe)  # into one of their slots, too late for this search
    assert nearest_ids(scanner, [probe], 3) == [before[2:]] and nearest_ids(scanner, [probe], 1) == [before[2:3]]


def test_rows_are_categorized_once_until_the_gallery_changes(captures, monkeypatch):
    gallery, rounds = Gallery(), []
    monkeypatch.setattr(categories, "parallel_map", lambda *arguments: rounds.append(1) or map(*arguments))
    for count, (name, (enrolled, *probes)) in enumerate(zip("ab", captures, strict=False), 1):
        gallery.add(name, enrolled)
        assert [gallery.identify(each, strategy="qiu").id for each in probes] == [name, name]
        assert len(rounds) == count


def test_the_example_of_the_manual(run_examples):
    assert run_examples("docs/search.md")["gallery"].ids() == ["ada", "bo", "lovelace"]
