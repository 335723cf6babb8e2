"""One thread for every rival, and a table of ratios at the end of the run."""

import one_thread  # noqa: F401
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
