"""Which tiers setup.py builds on systems that the tests do not run on, and what it compiles for size."""

import runpy
import sys
from pathlib import Path
from unittest import mock

import pytest

X86, ARM = ["portable", "popcnt", "avx2", "avx512"], ["portable", "neon"]


@pytest.fixture(scope="module")
def setup_script():
    with mock.patch.dict(sys.modules, dict.fromkeys(["Cython", "Cython.Build", "setuptools"], mock.Mock())):
        return runpy.run_path(str(Path(__file__).parents[1] / "setup.py"))


@pytest.fixture
def tiers(setup_script):
    return setup_script["tiers"]


@pytest.mark.parametrize(
    ("platform", "architectures", "expected"),
    [
        ("linux-x86_64", [], X86),
        ("linux-aarch64", [], ARM),
        ("linux-armv7l", [], ["portable"]),
        ("freebsd-14.1-RELEASE-amd64", [], X86),
        ("freebsd-14.1-RELEASE-arm64", [], ARM),
        ("win-amd64", [], X86),
        ("win32", [], ["portable"]),
        ("macosx-14.0-arm64", [], ARM),
        ("macosx-10.13-universal2", ["arm64"], ARM),
        ("macosx-10.13-universal2", ["x86_64"], X86),
        ("macosx-10.13-universal2", ["arm64", "x86_64"], [*X86, "neon"]),
    ],
)
def test_each_system_gets_its_tiers(tiers, platform, architectures, expected):
    assert list(tiers(platform, architectures)) == expected


def test_a_universal_build_gives_x86_flags_to_that_half_alone(tiers):
    plain = tiers("macosx-10.13-x86_64", ["x86_64"])["avx2"]
    universal = tiers("macosx-10.13-universal2", ["arm64", "x86_64"])["avx2"]
    assert "-mavx2" in plain and universal[1::2] == plain and set(universal[::2]) == {"-Xarch_x86_64"}


def test_only_glue_is_compiled_for_size(setup_script):
    marked_by_source = {
        "static CYTHON_INLINE float __pyx_f_4core_dot(": "static CYTHON_INLINE float __pyx_f_4core_dot(",
        "static PyObject *__pyx_pf_4core_2halve(": "static NOT_INLINED PyObject *__pyx_pf_4core_2halve(",
        "static int __pyx_pf_4core_6Levels___cinit__(": "static FOR_SIZE int __pyx_pf_4core_6Levels___cinit__(",
        "static CYTHON_INLINE int __Pyx_IsTrue(": "static FOR_SIZE int __Pyx_IsTrue(",
    }
    compile_glue_for_size = setup_script["compile_glue_for_size"]
    assert compile_glue_for_size("\n".join(marked_by_source)).endswith("\n".join(marked_by_source.values()))
    assert compile_glue_for_size("static int __cy_kernel(") == "static int __cy_kernel("
