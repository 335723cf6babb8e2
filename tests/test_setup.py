"""Which tiers setup.py builds on systems that the tests do not run on."""

import runpy
import sys
from pathlib import Path
from unittest import mock

import pytest

X86, ARM = ["portable", "popcnt", "avx2", "avx512"], ["portable", "neon"]


@pytest.fixture(scope="module")
def tiers():
    with mock.patch.dict(sys.modules, dict.fromkeys(["Cython", "Cython.Build", "setuptools"], mock.Mock())):
        return runpy.run_path(str(Path(__file__).parents[1] / "setup.py"))["tiers"]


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
