"""The build joins csrc/ into one module, in which a file could use a name that it never cimports. Alone it cannot."""

from pathlib import Path

import pytest

CSRC = Path(__file__).parents[2] / "csrc"

pytest.importorskip("Cython")
pytestmark = pytest.mark.skipif(not CSRC.exists(), reason="the tests run apart from the sources")


def files_with_errors(sources):
    """Resolve the names and types of each file as a module of its own. Writing its C would take ten times as long."""
    from Cython.Compiler import Errors, Main, Pipeline
    from Cython.Compiler.ParseTreeTransforms import AnalyseExpressionsTransform

    options = Main.CompilationOptions(include_path=[str(CSRC)], language_level=3)
    context = Main.Context.from_options(options)
    failed = []
    for path in sources:
        Errors.init_thread()
        Errors.open_listing_file(None, echo_to_stderr=True)
        source = Main.CompilationSource(Main.FileSourceDescriptor(str(path)), path.stem, str(CSRC))
        stages = Pipeline.create_pyx_pipeline(context, options, Main.CompilationResult())
        last = [type(stage) for stage in stages].index(AnalyseExpressionsTransform)
        error, _ = Pipeline.run_pipeline(stages[: last + 1], source)
        if error or Errors.get_errors_count():
            failed.append(path.name)
    return failed


def test_every_kernel_declares_all_that_it_uses():
    sources = sorted(CSRC.glob("*/*.pyx"))
    assert sources
    assert files_with_errors(sources) == []


@pytest.mark.parametrize(
    ("kernel", "cimport"),
    [
        ("eye/tracing.pyx", "from common.median cimport median\n"),
        ("matching/stored_rows.pyx", "from libc.string cimport memcpy\n"),
    ],
)
def test_a_missing_cimport_is_found(kernel, cimport, tmp_path, capsys):
    spoilt = tmp_path / "spoilt.pyx"
    spoilt.write_text((CSRC / kernel).read_text("utf-8").replace(cimport, ""), "utf-8")
    assert files_with_errors([spoilt]) == ["spoilt.pyx"]
    assert cimport.split()[-1] in capsys.readouterr().err
