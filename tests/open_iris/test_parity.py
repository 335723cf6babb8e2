"""Parity with the real open-iris, which has an environment of its own: make test-open-iris."""

import itertools
import json
import pickle

import numpy as np
import pytest

import fastiris
from fastiris.compat import open_iris

iris = pytest.importorskip("iris", reason="open-iris is not installed; run make test-open-iris")
scenes = pytest.importorskip("scenes")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # open-iris divides by an empty half


@pytest.fixture(scope="module")
def theirs():
    pipe = scenes.pipeline(ours=False)
    scenes.run(pipe, 1)
    return pipe


@pytest.fixture(scope="module")
def eyes():
    pipe = scenes.pipeline(ours=True)
    return [scenes.run(pipe, *which) for which in ((1, 0), (1, 1), (2, 0))]


def pairs(shapes):
    rng, half = np.random.default_rng(0), shapes[0][1] // 2
    a = scenes.random_template(rng, shapes=shapes)
    yield a, a
    for options in ({}, {"density": 0}, {"density": 0.002}, {"hidden": slice(half)}, {"hidden": slice(half, None)}):
        b = scenes.random_template(rng, shapes=shapes, near=a, **options)
        yield from ((a, b), (b, a))
    yield a, scenes.random_template(rng, shapes=shapes)


SHAPES = [((16, 256, 2),) * 2, ((8, 64, 2),), ((3, 10, 2), (5, 10, 2)), ((8, 128),)]


@pytest.mark.parametrize("shapes", SHAPES)
@pytest.mark.parametrize(("normalise", "halves", "weighted"), list(itertools.product([False, True], repeat=3)))
def test_scores(shapes, normalise, halves, weighted, eyes):
    weights = [np.random.default_rng(1).random(shape) for shape in shapes] if weighted else None
    cases = [*pairs(shapes), *(itertools.permutations(eyes, 2) if shapes == SHAPES[0] else ())]
    for extra in ({}, {"rotation_shift": 0, "norm_mean": 0.4, "norm_gradient": 0.0003}):
        options = dict(normalise=normalise, separate_half_matching=halves, weights=weights, **extra)
        simple = dict(normalise=normalise, **extra)
        for name, settings in [("HammingDistanceMatcher", options), ("SimpleHammingDistanceMatcher", simple)][
            : 2 - (halves or weighted)
        ]:
            ours, reference = getattr(open_iris, name)(**settings), getattr(iris, name)(**settings)
            for a, b in cases:
                assert ours.run(a, b) == pytest.approx(reference.run(a, b), abs=1e-9)


def outcome(call, module):
    with pytest.raises(Exception) as caught:
        call(module)
    return type(caught.value), str(caught.value)


def test_errors():
    rng = np.random.default_rng(0)
    usual, small, odd = (scenes.random_template(rng, shapes=[(4, width, 2)]) for width in (8, 6, 7))
    for call in (
        lambda module: module.HammingDistanceMatcher(rotation_shift=-1),
        lambda module: module.SimpleHammingDistanceMatcher(norm_mean=2.0),
        lambda module: module.HammingDistanceMatcher().run(usual, small),
        lambda module: module.SimpleHammingDistanceMatcher().run(usual, small),
        lambda module: module.HammingDistanceMatcher().run(odd, odd),
        lambda module: module.HammingDistanceMatcher(weights=[np.ones((2, 2))]).run(usual, usual),
    ):
        assert outcome(call, open_iris) == outcome(call, iris)


def test_pickled_weights_are_refused_and_converted_ones_work(tmp_path, eyes):
    weights = list(np.random.default_rng(0).random((2, 16, 256, 2)))
    (tmp_path / "w.pkl").write_bytes(pickle.dumps(weights))
    with pytest.raises(fastiris.InputError, match=r"numpy\.savez"):
        open_iris.HammingDistanceMatcher(weights_path=str(tmp_path / "w.pkl"))
    np.savez(tmp_path / "w.npz", *np.load(tmp_path / "w.pkl", allow_pickle=True))
    expected = iris.HammingDistanceMatcher(weights_path=str(tmp_path / "w.pkl")).run(*eyes[:2])
    assert open_iris.HammingDistanceMatcher(weights_path=str(tmp_path / "w.npz")).run(*eyes[:2]) == pytest.approx(
        expected
    )


def test_changing_class_names_gives_the_same_pipeline(theirs):
    ours = scenes.pipeline(ours=True)
    template, expected = scenes.run(ours, 1), theirs.call_trace["encoder"]
    assert sum(type(node).__module__.startswith("fastiris") for node in ours.nodes.values()) >= len(open_iris.NODES)
    assert np.array_equal(template.iris_codes, expected.iris_codes)
    assert np.array_equal(template.mask_codes, expected.mask_codes)
    for node in theirs.params.pipeline:
        if type(ours.nodes[node.name]).__module__.startswith("fastiris") and node.name not in (
            "filter_bank",
            "iris_response_refinement",
        ):
            np.testing.assert_equal(ours.call_trace[node.name].dict(), theirs.call_trace[node.name].dict())


def test_normalisation_out_of_frame_and_turned(theirs):
    trace = theirs.call_trace
    polygons = trace["geometry_estimation"]
    moved = iris.GeometryPolygons(
        **{
            name: points + np.float32([260, -150])
            for name, points in polygons.dict().items()
            if name.endswith("_array")
        }
    )
    arguments = trace["input"], trace["noise_masks_aggregation"], moved, iris.EyeOrientation(angle=0.3)
    results = [
        module.LinearNormalization(res_in_r=33, oversat_threshold=200).run(*arguments).dict()
        for module in (open_iris, iris)
    ]
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("fragile", ["polar", "cartesian"])
def test_other_filters_and_points(theirs, shared, fragile):
    from iris.nodes.iris_response.image_filters.gabor_filters import LogGaborFilter
    from iris.nodes.iris_response_refinement import fragile_bits_refinement

    filters = [LogGaborFilter(kernel_size=(15, 11), sigma_phi=0.5, sigma_rho=0.6, theta_degrees=45, lambda_rho=7)]
    schemas = [
        iris.RegularProbeSchema(n_rows=7, n_cols=50, boundary_rho=[0.01, 0.0], boundary_phi="periodic-symmetric")
    ]
    options = dict(filters=filters, probe_schemas=schemas, maskisduplicated=shared)
    ours, expected = (
        module.ConvFilterBank(**options).run(theirs.call_trace["normalization"]) for module in (open_iris, iris)
    )
    np.testing.assert_allclose(ours.iris_responses, expected.iris_responses, atol=1e-6)
    np.testing.assert_allclose(ours.mask_responses, expected.mask_responses, atol=1e-6)
    refined = [
        module.FragileBitRefinement((0.01, 0.3, 0.2), fragile, shared).run(expected)
        for module in (open_iris, fragile_bits_refinement)
    ]
    np.testing.assert_equal(refined[0].dict(), refined[1].dict())
    np.testing.assert_equal(*(module.IrisEncoder(0.8).run(refined[1]).dict() for module in (open_iris, iris)))


def test_our_encoder_makes_its_code(theirs):
    strip, expected = theirs.call_trace["normalization"], theirs.call_trace["encoder"]
    code, mask = fastiris.codes.schemes.open_iris.encode(strip.normalized_image, strip.normalized_mask)
    assert np.array_equal(code, expected.iris_codes) and np.array_equal(mask, expected.mask_codes)


def test_our_segmentation_matches_its_templates(eyes):
    image = fastiris.synthetic.eye(1, 2, shape=(480, 640), iris_radius_px=120).image
    ours = fastiris.extract(image, scheme="open-iris")
    assert [fastiris.compare(ours, open_iris.to_template(each)).is_match for each in eyes] == [True, True, False]


def test_a_gallery_gives_its_scores(tmp_path):
    rng = np.random.default_rng(0)
    probe = scenes.random_template(rng)
    enrolled = [
        scenes.random_template(rng, near=probe, hidden=side) for side in (slice(0), slice(128), slice(128, None))
    ]
    enrolled += [scenes.random_template(rng) for _ in range(5)]
    (tmp_path / "t.json").write_text(json.dumps(enrolled[0].serialize()))
    assert open_iris.read_template(tmp_path / "t.json") == open_iris.to_template(enrolled[0])
    gallery = fastiris.Gallery()
    gallery.add([str(i % 8) for i in range(1600)], [open_iris.to_template(each.serialize()) for each in enrolled] * 200)
    found = gallery.search(open_iris.to_template(probe), 8)
    assert len(found) == 8
    for each in found:
        assert each.distance == pytest.approx(
            iris.HammingDistanceMatcher().run(probe, enrolled[int(each.id)]), abs=1e-9
        )
    assert gallery.identify(open_iris.to_template(probe), budget=0.01).id in "012"


def test_the_migration_guide(run_examples, eyes, tmp_path):
    names = run_examples(
        "docs/migrating.md", "open-iris", probe=eyes[0], enrolled=eyes[1], stored={"ada": eyes[1], "bo": eyes[2]}
    )
    assert names["after"] == pytest.approx(names["before"], abs=1e-9)
    assert names["found"].id == "ada"
