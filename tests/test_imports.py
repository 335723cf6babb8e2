"""The package's public names, which are imported at first use."""

import os
import pkgutil
import subprocess
import sys

import pytest

import fastiris


def run(program, **environment):
    result = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_a_comparison_imports_neither_the_store_nor_the_evaluation():
    modules = run("import sys; from fastiris import compare, extract; print(*sys.modules)")
    assert not {"sqlite3", "fastiris.gallery", "fastiris.evaluation", "concurrent.futures"} & set(modules)


def test_every_name_can_be_imported_at_once():
    modules = run("import fastiris, sys; print(*sys.modules)", EAGER_IMPORT="1")
    assert {"fastiris.gallery", "fastiris.evaluation", "fastiris.synthetic"} <= set(modules)


def test_threads_can_be_the_first_to_use_the_names():
    program = """
import fastiris
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(8) as pool:
    print(len(list(pool.map(lambda name: getattr(fastiris, name), fastiris.__all__))))
"""
    assert run(program) == [str(len(fastiris.__all__))]


def test_no_module_hides_a_function_or_a_class():
    """Importing a module sets the package's attribute of that name."""
    modules = {module.name for module in pkgutil.iter_modules(fastiris.__path__)}
    assert modules & set(fastiris.__all__) == {"compat", "evaluation", "kernels", "synthetic"}


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Galery"):
        fastiris.Galery  # noqa: B018
