import eye_twins
import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris import InputError
from fastiris.eye.networks import WEIGHTS_FOLDER, standardise
from fastiris.kernels import network

pytestmark = pytest.mark.usefixtures("tier")


def plain_network(arrays, picture):
    x = picture[..., None].astype(float)
    outputs = []
    for number, (stride, skip) in enumerate(arrays["wiring"]):
        if number:
            x = np.maximum(x, 0)
            outputs.append(x)
        if skip >= 0:
            x = x.repeat(2, 0).repeat(2, 1) + outputs[skip]
        weights = arrays[f"weights{number}"].astype(float)
        padded = np.pad(x, [(len(weights) // 2,)] * 2 + [(0,)])
        patches = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[:2], (0, 1))[::stride, ::stride]
        x = np.tensordot(patches, weights, ((3, 4, 2), (0, 1, 2))) + arrays[f"bias{number}"]
    return x


@given(seeds, st.integers(1, 4), st.integers(1, 4), st.sampled_from([16, 32, 48]), st.integers(1, 20))
def test_a_random_network(rng, rows, columns, channels, answers):
    arrays = {"wiring": np.array([(2, -1), (2, -1), (1, 0), (1, -1)])}
    inputs = 1
    for number, (size, outputs) in enumerate([(5, channels), (3, channels), (3, 16), (1, answers)]):
        arrays[f"weights{number}"] = rng.normal(0, 1 / size / inputs**0.5, (size, size, inputs, outputs))
        arrays[f"bias{number}"] = rng.normal(size=outputs)
        inputs = outputs
    picture = rng.standard_normal((4 * rows, 4 * columns), np.float32)
    np.testing.assert_allclose(network.Network(arrays)(picture), plain_network(arrays, picture), atol=5e-3)


@pytest.mark.parametrize("name", ["finder", "outliner", "inspector"])
def test_the_shipped_networks(name):
    arrays = dict(np.load(WEIGHTS_FOLDER / f"{name}.npz"))
    picture = np.random.default_rng(0).standard_normal((32, 48), np.float32)
    np.testing.assert_allclose(network.Network(arrays)(picture), plain_network(arrays, picture), atol=0.05)
    with pytest.raises(InputError, match="multiples of 16"):
        network.Network(arrays)(picture[:24])


@given(seeds, st.sampled_from([0, 1, 255]))
def test_standardise(rng, white):
    view = white * rng.random((16, 48), np.float32) ** 2
    expected = eye_twins.standardise(view)
    np.testing.assert_allclose(standardise(view), expected, atol=2e-4)
