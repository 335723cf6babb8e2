"""Imports point one way, and only the store speaks SQL."""

import ast
from pathlib import Path

import pytest

import fastiris

PACKAGE = Path(fastiris.__file__).parent
ORDER = [
    *("errors", "checks", "ids", "platforms", "threads", "kernels", "inputs", "eye", "coarse", "codes", "pipeline"),
    *("cluster", "batch", "labels", "fitting", "inspection", "store", "search", "enrolment", "gallery", "decision"),
    *("synthetic", "evaluation", "compat", "service", "cli", "__main__"),
]
SOURCES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("part", sorted({path.relative_to(PACKAGE).parts[0] for path in SOURCES}))
def test_a_part_imports_only_those_before_it(part):
    later = ORDER[ORDER.index(part.removesuffix(".py")) + 1 :]
    for path in (path for path in SOURCES if path.relative_to(PACKAGE).parts[0] == part):
        names = [name.split(".") for name in imported(path)]
        assert [name for name in names if name[0] == "fastiris" and name[1:2] and name[1] in later] == [], path
        assert part == "store" or "sqlite3" not in [name[0] for name in names]
        assert "torch" not in [name[0] for name in names]
