"""Imports point one way and make no circle, and the store is reached through its interface alone."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fastiris

PACKAGE = Path(fastiris.__file__).parent
ORDER = [
    *("errors", "checks", "ids", "platforms", "audit", "threads", "kernels", "inputs", "eye", "coarse", "codes"),
    *("pipeline", "cluster", "batch", "labels", "fitting", "inspection", "store", "search", "enrolment", "gallery"),
    *("replica", "decision", "door", "synthetic", "evaluation", "service", "compat", "cli", "__main__"),
]


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {module_name(path): path for path in sorted(PACKAGE.rglob("*.py")) if path != PACKAGE / "__init__.py"}


def imports_of(path):
    """The modules that a file imports, inside functions and for type checking too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                is_compiled = (PACKAGE.parent / f"{submodule.replace('.', '/')}.pyi").exists()
                yield submodule if submodule in SOURCES or is_compiled else node.module


IMPORTS = {name: set(imports_of(path)) for name, path in SOURCES.items()}


def part_of(module):
    return module.split(".")[1] if module.startswith("fastiris.") else None


def importers_of(is_wanted):
    return {name for name, imported in IMPORTS.items() if any(map(is_wanted, imported))}


@pytest.mark.parametrize("part", sorted(set(map(part_of, SOURCES))))
def test_a_part_is_imported_only_by_those_after_it(part):
    importers = set(map(part_of, importers_of(lambda module: part_of(module) == part)))
    assert importers <= set(ORDER[ORDER.index(part) :])


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: imported & SOURCES.keys() - {name} for name, imported in IMPORTS.items()}
    assert set(TopologicalSorter(graph).static_order()) == SOURCES.keys()


def test_only_the_store_knows_its_insides():
    insiders = importers_of(lambda module: module == "sqlite3" or module.startswith("fastiris.store."))
    assert set(map(part_of, insiders)) == {"store"}


def test_only_the_formats_know_a_format():
    readers = importers_of(lambda module: module.startswith("fastiris.store.formats.format_"))
    assert readers == {"fastiris.store.formats"}


def test_an_id_is_normalised_in_one_place():
    assert importers_of(lambda module: module == "unicodedata") == {"fastiris.ids"}


def test_the_package_never_imports_pytorch():
    assert not importers_of(lambda module: module.split(".")[0] == "torch")
