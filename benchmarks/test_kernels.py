"""Each kernel against its rivals: same inputs, one thread, results checked to agree."""

import numba_rivals
import numpy as np
import pytest
import rivals

from fastiris import kernels
from fastiris.kernels import gabor


def seeded():
    return np.random.default_rng(0)


@pytest.mark.parametrize("runner", ["fastiris", "opencv+numpy", "opencv+faiss", "opencv+sklearn", "numba"])
def test_texton_histogram(race, runner, strip, textons):
    rival = rivals.TextonHistogram(textons, strip.shape)
    reach = gabor.RADII_PX[-1]
    taps = np.zeros((len(rival.terms), 8, 2, 2 * reach + 1), np.float32)  # [scale, term, axis, tap]
    for scale, terms in enumerate(rival.terms):
        scale_taps = np.array(terms)
        taps[scale, :, :, : scale_taps.shape[-1]] = scale_taps

    def with_numba():
        mirrored = np.pad(np.float32(strip), ((reach,), (0,)), "reflect")
        padded = np.pad(mirrored, ((0,), (reach,)), "wrap")
        return numba_rivals.texton_histogram(padded, taps, gabor.RADII_PX, rival.textons)

    runners = {
        "fastiris": lambda: kernels.texton_histogram(strip, textons),
        "opencv+numpy": lambda: rival.numpy(strip),
        "opencv+faiss": lambda: rival.faiss(strip),
        "opencv+sklearn": lambda: rival.sklearn(strip),
        "numba": with_numba,
    }
    counts = race("T2: strip to texton histogram", runner, runners[runner])
    assert np.abs(counts - rival.numpy(strip)).sum() <= 0.002 * strip.size


@pytest.mark.parametrize("n", [16, 16_000])
@pytest.mark.parametrize("runner", ["fastiris", "numpy", "numba"])
def test_box_dimension(race, runner, n):
    blocks = seeded().integers(0, 256, (n, 32, 32), np.uint8)
    runners = {"fastiris": kernels.box_dimension, "numpy": rivals.box_pyramid, "numba": numba_rivals.box_dimension}
    function = runners[runner]
    dimensions = race(f"Box dimensions of {n} blocks", runner, lambda: function(blocks))
    np.testing.assert_allclose(dimensions, rivals.box_pyramid(blocks))


@pytest.mark.parametrize("runner", ["fastiris", "sklearn", "numba"])
def test_chi_square(race, runner):
    a, b = np.split(np.float32(seeded().dirichlet(np.ones(64), 10_100)), [100])
    runners = {"fastiris": kernels.chi_square, "sklearn": rivals.chi_square, "numba": numba_rivals.chi_square}
    function = runners[runner]
    distances = race("Chi-square, 100 x 10,000", runner, lambda: function(a, b))
    np.testing.assert_allclose(distances, rivals.chi_square(a, b), rtol=1e-4)


@pytest.mark.parametrize("runner", ["fastiris", "simsimd", "faiss", "numba"])
def test_masked_hamming(race, runner):
    rng = seeded()
    both = rng.integers(0, 256, (20_031, 2, 2048), np.uint8)
    both[:, 1] |= rng.integers(0, 256, (20_031, 2048), np.uint8)  # three bits in four are valid
    variants, rows = np.split(both.reshape(-1, 4096), [31])
    codes = np.split(both[:, 0].copy(), [31])
    words = np.split(both.view(np.uint64), [31])
    runners = {
        "fastiris": lambda: kernels.masked_hamming(variants, rows)[0],
        "simsimd": lambda: rivals.simsimd_hamming(*codes),
        "faiss": lambda: rivals.faiss_hamming(*codes),
        "numba": lambda: numba_rivals.masked_hamming(*words),
    }
    scores = race("T3: 16,384 bits x 31 x 20,000", runner, runners[runner])
    if runner in ("simsimd", "faiss"):  # they know no masks
        both[:, 1] = 255
        scores = scores / 16384
    np.testing.assert_allclose(scores, numba_rivals.masked_hamming(*words))
