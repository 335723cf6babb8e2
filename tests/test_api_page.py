"""The API page lists every public name, and the docstring of each tells users how to call it."""

import dataclasses
import inspect
import pkgutil
import re
from functools import cached_property
from pathlib import Path

import pytest

import fastiris

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
# Each name on the page, with the lines of options below it.
LISTED = dict(re.findall(r"(?m)^\.\. auto\w+:: (\S+)\n((?: +:.*\n)*)", PAGE))
# The dataclasses that users make by calling them. The others come as results, or from a class method.
CONSTRUCTED = ("BitScheme", "Boundary", "Segmentation", "Strip", "CostModel")
HEADING = re.compile(r"(?m)^(\w[\w ]*)\n-{3,}\n")


def shown_members(thing, options):
    """The methods and properties that the page shows of a class."""
    if ":members:" not in options:
        return {}
    chosen = re.search(r":members: (.*)", options)
    names = chosen[1].split(", ") if chosen else [name for name in vars(thing) if not name.startswith("_")]
    members = {name: getattr(thing, name) for name in names}
    return {
        name: member
        for name, member in members.items()
        if inspect.isroutine(member) or isinstance(member, property | cached_property)
    }


def is_called(thing):
    """Whether users call it, and so need its parameters and an example."""
    if not inspect.isclass(thing):
        return callable(thing)
    if dataclasses.is_dataclass(thing):
        return thing.__name__ in CONSTRUCTED
    return not issubclass(thing, Exception)


def sections(thing):
    """The parts of a numpydoc docstring by their titles. The text before the first is the "Summary"."""
    parts = HEADING.split(inspect.getdoc(thing) or "")
    return dict(zip(["Summary", *parts[1::2]], parts[::2], strict=True))


def gaps(name, thing, class_examples=""):
    """What a docstring lacks. A parameter may be described in the summary, and a method in its class's example."""
    parts = sections(thing)
    if not parts["Summary"] or parts["Summary"].startswith(f"{name}("):  # a dataclass without one gets its signature
        return [f"{name} has no docstring"]
    if not is_called(thing):
        return []
    described = ["self", *re.findall(r"`(\w+)`", parts["Summary"])]
    for names in re.findall(r"(?m)^\S[^:\n]*", parts.get("Parameters", "")):
        described += re.findall(r"\w+", names)
    public = [each for each in inspect.signature(thing).parameters if not each.startswith("_")]
    found = [f"{name} does not describe {each}" for each in public if each not in described]
    if "Examples" not in parts and f".{name}(" not in class_examples:
        found.append(f"{name} has no example")
    return found


@pytest.mark.parametrize("module", [fastiris, fastiris.evaluation, fastiris.synthetic, fastiris.kernels])
def test_every_public_name_is_on_the_page(module):
    names = [name for name in module.__all__ if not inspect.ismodule(getattr(module, name))]
    assert [name for name in names if f"{module.__name__}.{name}" not in LISTED] == []


def test_every_public_function_has_its_parameters_and_an_example():
    found = []
    for path, options in LISTED.items():
        thing = pkgutil.resolve_name(path)
        found += gaps(path.rpartition(".")[2], thing)
        for name, member in shown_members(thing, options).items():
            found += [f"{path}.{gap}" for gap in gaps(name, member, sections(thing).get("Examples", ""))]
    assert found == []


def test_a_gap_is_noticed():
    def scale(image, factor):
        """Resize `image`."""

    assert gaps("scale", scale) == ["scale does not describe factor", "scale has no example"]
