import numpy as np
import pytest
from generators import textured

from fastiris import kernels
from fastiris.errors import InputError

pytestmark = pytest.mark.usefixtures("tier")


def calls():
    rng = np.random.default_rng(1)
    pixels, textons = textured(rng, (12, 20)), rng.integers(0, 9, (5, 40), np.uint8)
    return [
        (kernels.gabor_responses, [pixels]),
        (kernels.texton_histogram, [pixels, textons, np.uint8(pixels > 100)]),
        (kernels.nearest_texton, [rng.integers(0, 9, (7, 40), np.uint8), textons]),
        (kernels.box_dimension, [rng.integers(0, 256, (3, 32, 32), np.uint8)]),
        (kernels.chi_square, [textons, textons[:2]]),
        (kernels.masked_hamming, [rng.integers(0, 256, (n, 128), np.uint8) for n in (2, 5)]),
    ]


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def misaligned(array):
    return np.frombuffer(b"x" + np.float32(array).tobytes(), np.float32, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        np.float64,
        np.ndarray.tolist,
        read_only,
        misaligned,
        lambda a: a.astype(">i4"),
        lambda a: a[::-1].copy()[::-1],
        lambda a: np.repeat(a, 2, -1)[..., ::2],
    ],
)
def test_layout_and_dtype_do_not_change_results(change):
    for function, arguments in calls():
        np.testing.assert_array_equal(function(*map(change, arguments)), function(*arguments))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda a: a * np.nan,
        lambda a: a + np.inf,
        lambda a: a * 1j,
        lambda a: a.astype(str),
        np.ravel,
        lambda a: None,
        lambda a: a[..., :0],
    ],
)
def test_bad_arguments_are_named(spoil):
    for function, arguments in calls():
        for i in range(len(arguments)):
            if i < 2 or spoil(arguments[i]) is not None:
                with pytest.raises(InputError):
                    function(*arguments[:i], spoil(arguments[i]), *arguments[i + 1 :])
