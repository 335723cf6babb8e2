"""What works without open-iris. tests/open_iris has the parity with it."""

from types import SimpleNamespace

import numpy as np
import pytest

import fastiris
from fastiris import compat


def test_the_matchers_need_no_open_iris():
    codes, masks = np.random.default_rng(0).random((2, 2, 2, 16, 256, 2)) < np.reshape([0.5, 0.8], (2, 1, 1, 1, 1, 1))
    a, b = (
        SimpleNamespace(iris_codes=list(codes[i]), mask_codes=list(masks[i]), iris_code_version="v0.1") for i in (0, 1)
    )
    plain = min(
        (np.roll(codes[0], s, 2) != codes[1])[np.roll(masks[0], s, 2) & masks[1]].mean() for s in range(-15, 16)
    )
    module = compat.open_iris
    assert module.SimpleHammingDistanceMatcher().run(a, b) == pytest.approx(plain, abs=1e-15)
    expected = fastiris.compare(module.to_template(a), module.to_template(b)).distance
    for weights in (None, [np.ones((16, 256, 2))] * 2):
        assert module.HammingDistanceMatcher(weights=weights).run(a, b) == pytest.approx(expected, abs=1e-12)
    b.iris_code_version = "v2.0"
    with pytest.raises(fastiris.IncompatibleError, match=r"v2\.0.*v0\.1"):
        fastiris.compare(module.to_template(a), module.to_template(b))
