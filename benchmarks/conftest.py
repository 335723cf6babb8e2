"""One thread for every rival, and a table of ratios at the end of the run."""

import os

if os.environ.get("FASTIRIS_ISA") == "avx2":  # hold the rivals to AVX2 too; they read these when first imported
    os.environ.update(
        OPENBLAS_CORETYPE="Haswell",
        FAISS_SIMD_LEVEL="AVX2",
        NUMBA_CPU_NAME="haswell",
        NUMBA_CPU_FEATURES="+avx2,+fma,+popcnt,+bmi",
        OPENCV_CPU_DISABLE="AVX512F,AVX512-SKX,AVX512-ICL",
        NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR",
    )
else:
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("FAISS_SIMD_LEVEL", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", FASTIRIS_NUM_THREADS="1")

import pytest

MEDIANS = {}


@pytest.fixture
def race(benchmark):
    """race(work, runner, function) times one runner of a piece of work, and returns the function's result."""

    def run(work, runner, function, per=1):
        benchmark.group = work
        function()
        result = benchmark(function)
        if benchmark.stats:
            MEDIANS.setdefault(work, {})[runner] = benchmark.stats.stats.median / per
        return result

    return run


def pytest_terminal_summary(terminalreporter):
    from fastiris.kernels import active_tier

    terminalreporter.section(f"median times, and each rival's over ours ({active_tier()} tier)")
    for work, medians in MEDIANS.items():
        for runner, median in medians.items():
            ratio = f"{median / medians['fastiris']:8.1f}x" if "fastiris" in medians else ""
            terminalreporter.write_line(f"{work:38} {runner:22} {median * 1e3:11.5f} ms {ratio}")


@pytest.fixture(scope="session")
def strip():
    """What the Gabor bank sees of a generated eye."""
    import fastiris

    image = fastiris.synthetic.eye(1).image
    return fastiris.normalize(image, fastiris.segment(image)).texture


@pytest.fixture(scope="session")
def textons():
    from fastiris.coarse.model import default_model

    return default_model().textons
