"""Against open-iris itself, in its own environment: make bench-open-iris."""

import sys
from pathlib import Path

import numpy as np
import pytest

import fastiris
from fastiris.compat import open_iris

iris = pytest.importorskip("iris", reason="open-iris is not installed; run make bench-open-iris")
sys.path.append(str(Path(__file__).parents[1] / "tests" / "open_iris"))
scenes = pytest.importorskip("scenes")
RUNNERS = pytest.mark.parametrize("runner", ["fastiris", "open-iris"])


@pytest.fixture(scope="module")
def eyes():
    pipe = scenes.pipeline(ours=True)
    return [scenes.run(pipe, i) for i in range(6)]


@RUNNERS
@pytest.mark.parametrize("weighted", [False, True])
def test_one_run(race, runner, eyes, weighted):
    weights = list(np.random.default_rng(0).random((2, 16, 256, 2))) if weighted else None
    matchers = {
        "fastiris": open_iris.HammingDistanceMatcher(weights=weights),
        "open-iris": iris.HammingDistanceMatcher(weights=weights),
    }
    work = "One run, with weights" if weighted else "One run"
    score = race(work, runner, lambda: matchers[runner].run(*eyes[:2]))
    assert score == pytest.approx(matchers["open-iris"].run(*eyes[:2]), abs=1e-9)


@RUNNERS
def test_one_against_ten_thousand(race, runner, eyes):
    """Its time is that of 20 of the enrolled, since its loop costs the same for each."""
    templates = fastiris.synthetic.templates(10_000, like=[open_iris.to_template(each) for each in eyes[1:]])
    some = []
    for template in templates[:20]:
        code, mask = template.to_bits()
        some.append(
            iris.IrisTemplate(iris_codes=list(code.copy()), mask_codes=list(mask.copy()), iris_code_version="v0.1")
        )
    gallery = fastiris.Gallery()
    matcher = iris.HammingDistanceMatcher()
    work = "Search of 10,000, per template"
    gallery.add(map(str, range(10_000)), templates)
    if runner == "fastiris":
        found = race(work, runner, lambda: gallery.search(open_iris.to_template(eyes[0]), 1), per=10_000)
        assert found[0].distance == fastiris.distances([open_iris.to_template(eyes[0])], templates).min()
    else:
        scores = race(work, runner, lambda: [matcher.run(eyes[0], each) for each in some], per=20)
        ours = fastiris.distances([open_iris.to_template(eyes[0])], templates[:20])[0]
        np.testing.assert_allclose(scores, ours, atol=1e-9)


@RUNNERS
def test_normalised_iris_to_template(race, runner):
    pipe = scenes.pipeline(ours=runner == "fastiris")
    expected = scenes.run(scenes.pipeline(ours=False), 1)
    scenes.run(pipe, 1)
    strip = pipe.call_trace["normalization"]
    bank, refine, encode = (pipe.nodes[name] for name in ("filter_bank", "iris_response_refinement", "encoder"))
    template = race("Normalised iris to template", runner, lambda: encode(refine(bank(strip))))
    np.testing.assert_equal(template.dict(), expected.dict())


@RUNNERS
@pytest.mark.parametrize("name", ["normalization", "interpolation", "everything after the network"])
def test_node(race, runner, name):
    pipe = scenes.pipeline(ours=runner == "fastiris")
    scenes.run(pipe, 1)
    chosen = [node for node in pipe.params.pipeline[1:] if node.name == name or name not in pipe.nodes]
    calls = [(pipe.nodes[node.name], pipe._get_node_inputs(node)) for node in chosen]

    def run_all():
        for _, inputs in calls:
            for value in inputs.values():  # diameters are cached, and each image would have to find its own
                if isinstance(value, iris.GeometryPolygons):
                    vars(value).pop("iris_diameter", None)
                    vars(value).pop("pupil_diameter", None)
        return [node(**inputs) for node, inputs in calls]

    results = race(name, runner, run_all)
    np.testing.assert_equal(results[-1].serialize(), pipe.call_trace[chosen[-1].name].serialize())
