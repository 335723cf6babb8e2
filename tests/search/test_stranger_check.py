"""A gallery tightens its thresholds where a camera makes strangers alike, and nowhere else."""

from dataclasses import replace

import numpy as np
import pytest
from weak import weakened

import fastiris
from fastiris import BitScheme, Gallery, Template, synthetic
from fastiris.evaluation import evaluate
from fastiris.evaluation.reporting.tables import tables
from fastiris.search import sample
from fastiris.search.sample import Sample

IDS = [f"marked {i}" for i in range(80)]


def with_bits(template, code):
    return replace(template, record=template.scheme.pack(code, template.to_bits()[1]))


def marked(templates, share, seed=0):
    """A camera replaces the same patches of every code by its own pattern, more of them in some eyes than in others."""
    rng = np.random.default_rng(seed)
    pattern, _ = synthetic.templates(1, seed=99, like=templates)[0].to_bits()
    depth = np.random.default_rng(0).random(pattern.shape[:1] + pattern.shape[-1:])[:, None]
    return [
        with_bits(each, np.where(depth < share * rng.uniform(0.7, 1.2), pattern, each.to_bits()[0]))
        for each in templates
    ]


def recaptured(templates, noise):
    rng = np.random.default_rng(1)
    return [with_bits(each, each.to_bits()[0] ^ (rng.random(each.scheme.shape) < noise)) for each in templates]


@pytest.fixture(scope="module", params=[0.17, 0.27], ids=["some strangers match", "most strangers match"])
def camera(strangers, request):
    """80 enrolled eyes, a later image of each, and 60 strangers."""
    eyes = marked(strangers[:140], request.param)
    return eyes[:80], recaptured(eyes[:80], 0.1), eyes[80:]


def holding(*groups):
    gallery = Gallery()
    for ids, templates in groups:
        gallery.add(ids, templates)
    return gallery


def clean(strangers, start, stop):
    return [f"clean {i}" for i in range(start, stop)], strangers[start:stop]


def assert_keeps_strangers_out(gallery, camera):
    enrolled, mates, others = camera
    limit = gallery.scheme.threshold_at(min(1e-6, 1e-3 / len(gallery)))
    assert (fastiris.distances(others, enrolled).min(1) <= limit).sum() >= 5  # without the check
    assert gallery.identify_many(others) == [None] * len(others)
    assert [found and found.id for found in gallery.identify_many(mates)] == IDS


def test_every_call_is_tightened(camera):
    enrolled, mates, others = camera
    gallery = holding((IDS, enrolled))
    assert_keeps_strangers_out(gallery, camera)
    assert gallery.matches_many(others) == [[]] * len(others)
    assert [[each.id for each in found] for found in gallery.matches_many(mates[:9])] == [[id] for id in IDS[:9]]
    assert gallery.duplicates() == []
    closest = fastiris.distances(others[:20], enrolled).argmin(1)
    assert not any(gallery.verify(IDS[i], probe).is_match for probe, i in zip(others, closest, strict=False))
    assert gallery.enroll("new", others[0]) == 1
    with pytest.raises(fastiris.ConflictError):
        gallery.enroll("twice", mates[0])


def test_two_eyes_are_tightened_too(camera):
    enrolled, mates, others = camera
    gallery = holding(([IDS[i // 2] for i in range(80)], enrolled))
    assert gallery.identify_many(others[i : i + 2] for i in range(0, 30, 2)) == [None] * 15
    assert [gallery.identify(mates[i : i + 2]).id for i in range(0, 10, 2)] == IDS[:5]
    assert gallery.duplicates() == []


def test_a_cameras_first_people_show_what_it_is_like(camera):
    enrolled, mates, _ = camera
    people = [*((id, [each]) for id, each in zip(IDS, enrolled, strict=True)), ("twice", [mates[3]])]
    assert [(each.id, each.other_ids) for each in Gallery().enroll_many(people) if each.error] == [("twice", (IDS[3],))]


def test_a_raw_threshold_is_taken_as_it_is_and_no_distance_changes(camera):
    enrolled, _, others = camera
    gallery = holding((IDS, enrolled))
    table = fastiris.distances(others, enrolled)
    row, column = np.unravel_index(table.argmin(), table.shape)
    tightened = gallery.verify(IDS[column], others[row])
    assert tightened.threshold < tightened.distance == table.min() < gallery.scheme.threshold
    assert gallery.identify(others[row], threshold=gallery.scheme.threshold).distance == table.min()
    assert gallery.verify(IDS[column], others[row], threshold=gallery.scheme.threshold).is_match
    assert gallery.duplicates(threshold=gallery.scheme.threshold)


def test_a_camera_that_made_part_of_the_gallery(camera, strangers):
    ids, templates = clean(strangers, 200, 1700)
    order = np.random.default_rng(0).permutation(len(ids) + len(IDS))
    gallery = holding(([(IDS + ids)[i] for i in order], [(camera[0] + templates)[i] for i in order]))
    assert_keeps_strangers_out(gallery, camera)
    assert gallery.identify(weakened(templates[0], 0.32)).id == ids[0]  # the other camera's people pay nothing


def test_a_site_that_the_samples_runs_miss(camera, strangers, monkeypatch):
    monkeypatch.setattr(sample, "RUNS", 2)
    gallery = holding(clean(strangers, 200, 1200), (IDS, camera[0]), clean(strangers, 1200, 2200))
    assert_keeps_strangers_out(gallery, camera)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_one_eye_under_many_ids_neither_tightens_nor_hides_a_camera(camera, strangers, noise):
    def crowd(template):
        return [f"copy {i}" for i in range(200)], recaptured([template] * 200, noise)

    gallery = holding(clean(strangers, 200, 280), crowd(strangers[300]))
    assert gallery.tightening().share == 0
    assert all(gallery.identify(weakened(each, 0.32)) for each in strangers[200:210])
    (copied,) = marked([strangers[300]], 0.2)
    assert_keeps_strangers_out(holding(crowd(copied), (IDS, camera[0])), camera)


def test_clean_galleries_of_any_size_are_left_alone(strangers):
    for size in (1, 3, 5, 12, 80, 2500):
        gallery = holding(clean(strangers, 0, size))
        assert gallery.tightening() == fastiris.Tightening(share=0, margin=0)
        assert gallery.verify("clean 0", weakened(strangers[0], 0.325)).is_match


def test_it_says_when_it_is_at_work(camera, tmp_path, command):
    with Gallery(tmp_path / "g") as gallery:
        gallery.add(IDS, camera[0])
        tightening = gallery.tightening()
    assert tightening.share > 0.9 and 0.02 < tightening.margin < 0.16
    assert Gallery(tmp_path / "g").tightening() == tightening
    assert command("info", tmp_path / "g", "--json").rows[0]["tightening"] == vars(tightening)
    assert "more alike" in command("info", tmp_path / "g").output


def test_another_systems_scheme():
    scheme, rng = BitScheme(name="theirs", shape=(8, 256), threshold=0.43), np.random.default_rng(0)
    codes = np.where(rng.random((8, 256)) < 0.15, True, rng.random((120, 8, 256)) < 0.5)
    templates = [Template.from_bits(code, scheme=scheme) for code in codes]
    gallery = holding((IDS, templates[:80]))
    assert fastiris.distances(templates[80:], templates[:80]).min(1).max() < scheme.threshold
    assert gallery.identify_many(templates[80:]) == [None] * 40
    assert gallery.identify(Template.from_bits(codes[5] ^ (rng.random((8, 256)) < 0.3), scheme=scheme)).id == IDS[5]


def test_the_sample_is_bounded_and_passes_over_the_erased(strangers):
    gallery = holding(clean(strangers, 0, 3000))
    gallery.remove([f"clean {i}" for i in range(0, 900, 2)])
    ids = Sample.of_gallery(gallery._scanner().snapshot, 1500).ids
    assert sample.RUNS * sample.RUN_ROWS <= len(set(ids)) <= sample.RUNS * sample.RUN_ROWS + sample.NEIGHBOUR_ROWS
    assert {name.decode() for name in ids} <= set(gallery.ids())


def test_an_evaluation_says_so_too(camera, strangers):
    enrolled, mates, _ = camera
    paths = [f"{i}-{capture}.png" for capture in range(2) for i in range(30)]
    systems = {
        "marked": dict(zip(paths, enrolled[:30] + mates[:30], strict=True)),
        "clean": dict(zip(paths, strangers[:30] + recaptured(strangers[:30], 0.1), strict=True)),
    }
    figures = evaluate(paths, id_pattern=r"(\d+)-", schemes=[], templates=systems).figures
    assert figures["tightening"]["marked"]["share"] > 0.9 and figures["tightening"]["clean"]["share"] == 0
    (table,) = (table for table in tables(figures) if "tighten" in table.title)
    assert [row[0] for row in table.rows] == ["marked"]
