"""The kernels inside Numba functions."""

import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import fastiris
import fastiris_numba
from fastiris import kernels


def test_kernels_inside_numba():
    fastiris_numba.init()  # as Numba does, where the package is installed

    @numba.njit
    def mine(blocks, textons):
        counts = kernels.texton_histogram(blocks[0], textons).reshape(1, -1)
        return kernels.box_dimension(blocks).sum() + kernels.chi_square(counts, 2 * counts)[0, 0]

    rng = np.random.default_rng(0)
    arguments = rng.integers(0, 256, (3, 32, 32), np.uint8), rng.normal(5, 5, (8, 40))
    assert mine(*arguments) == pytest.approx(mine.py_func(*arguments))
    with pytest.raises(fastiris.InputError):
        mine(arguments[0][:, :5], arguments[1])


LATE_IMPORT = """
import sys, numba, fastiris_numba
fastiris_numba.init()
assert "fastiris" not in sys.modules and "PIL" not in sys.modules
import numpy
from fastiris import kernels
counts = numpy.ones((1, 4))
assert numba.njit(lambda a: kernels.chi_square(a, a))(counts) == 0
"""


def test_only_a_program_that_uses_fastiris_imports_it():
    subprocess.run([sys.executable, "-c", LATE_IMPORT], cwd=Path(fastiris_numba.__file__).parent, check=True)
