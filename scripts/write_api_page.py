"""Write docs/api.md from the docstrings, and list what they lack: python scripts/write_api_page.py [--gaps]

With --gaps it only lists.
"""

import dataclasses
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
INTRODUCTION = """# API

Written from the docstrings by `scripts/write_api_page.py`. Names are in `fastiris` unless they show a module. The
examples assume the names that they use from there, and NumPy as `np`. The [guide](guide.md) goes by task, and
[migrating](migrating.md) has the classes that stand in for open-iris's.

x runs to the right and y down. Angles, and a strip's columns, run anticlockwise from 3 o'clock; row 0 is at the pupil.
In a mask, True is iris. Distances lie between 0 and 1, and lower is closer. Categories count from 1. For another
system's scheme, `rotation_deg` follows that system's columns: open-iris's and USIT's run clockwise.
"""
# Each section, and the parts of the package in which its names are defined.
SECTIONS = {
    "Images": ("inputs",),
    "From an image to a template": ("pipeline", "batch", "eye", "inspection"),
    "Templates and comparison": ("codes",),
    "Galleries": ("gallery", "search", "enrolment", "store"),
    "Cameras": ("decision", "door"),
    "Classifiers and models": ("coarse", "fitting"),
    "Evaluation": ("evaluation",),
    "Generated eyes": ("synthetic",),
    "Other systems": ("compat",),
    "Kernels and threads": ("kernels", "threads"),
    "Errors": ("errors",),
}
MODULES = ("", "evaluation.", "synthetic.", "kernels.")
READERS = (
    "osiris.read_template",
    "usit.read_template",
    "masek.read_template",
    "open_iris.read_template",
    "open_iris.to_template",
)
ESTIMATOR = ("fit", "transform", "predict", "score", "set_output", "get_feature_names_out")
# Classes of which users need only these members; the others serve the package, or scikit-learn.
MEMBERS = {
    "BitScheme": (),
    "Boundary": ("contour",),
    "Segmentation": (),
    "Model": ("save", "load", "to_bytes", "from_bytes"),
    "TextonClassifier": ESTIMATOR,
    "FractalClassifier": (*ESTIMATOR, "categorize", "candidates"),
    "FractalNetwork": ESTIMATOR,
    "ErrorCurve": ("of", "eer", "fnmr_at", "rates_at"),
}
# The dataclasses that users make by calling them. The others come as results, or from a class method.
CONSTRUCTED = ("BitScheme", "Boundary", "Segmentation", "Strip", "CostModel")
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def public_names() -> Iterator[tuple[str, Any]]:
    """Each name that the page describes, with its function or class."""
    for prefix in MODULES:
        module = importlib.import_module(f"fastiris.{prefix}".rstrip("."))
        for name in module.__all__:
            thing = getattr(module, name)
            if not inspect.ismodule(thing):
                yield prefix + name, thing
    for reader in READERS:
        system, name = reader.split(".")
        yield f"compat.{reader}", getattr(importlib.import_module(f"fastiris.compat.{system}"), name)


def members(kind: Any) -> Iterator[tuple[str, Any]]:
    """The methods and the described properties of a class, in the order of its source."""
    if not inspect.isclass(kind):
        return
    public = [name for name in vars(kind) if not name.startswith("_")]
    for name in MEMBERS.get(kind.__name__, public):
        member = getattr(kind, name)
        if inspect.isroutine(member) or isinstance(member, property | cached_property):
            yield name, member


def is_called(thing: Any) -> bool:
    """Whether users call it, and so need its parameters and an example."""
    if not inspect.isclass(thing):
        return callable(thing)
    if dataclasses.is_dataclass(thing):
        return thing.__name__ in CONSTRUCTED
    return not issubclass(thing, Exception)


def parameters(function: Any) -> list[inspect.Parameter]:
    """The parameters that users give, without their annotations."""
    found = inspect.signature(function).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self" and each.name[0] != "_"]


def sections(thing: Any) -> dict[str, str]:
    """The parts of a numpydoc docstring; the text before the first is under ""."""
    parts = HEADING.split(inspect.getdoc(thing) or "")
    titles = ["", *parts[1::2]]
    texts = [text.strip("\n") for text in parts[::2]]
    return dict(zip(titles, texts, strict=True))


def items(section: str) -> Iterator[tuple[str, str, str]]:
    """The names, the type and the description of each entry of a list."""
    for entry in filter(None, re.split(r"\n+(?=\S)", section)):
        head, _, description = entry.partition("\n")
        names, _, kind = head.partition(" : ")
        yield names, kind, " ".join(description.split())


def _gaps_of(name: str, thing: Any, class_examples: str) -> Iterator[str]:
    parts = sections(thing)
    summary = parts[""]
    short_name = name.rpartition(".")[2]
    if not summary or summary.startswith(f"{short_name}("):  # a dataclass without one gets its signature
        yield f"{name} has no docstring"
        return
    if not is_called(thing):
        return
    described = re.findall(r"`(\w+)`", summary)
    for names, _, _ in items(parts.get("Parameters", "")):
        described += re.findall(r"\w+", names)
    missing = [parameter.name for parameter in parameters(thing) if parameter.name not in described]
    if missing:
        yield f"{name} does not describe {', '.join(missing)}"
    if "Examples" not in parts and f".{short_name}(" not in class_examples:
        yield f"{name} has no example"


def gaps() -> Iterator[str]:
    """What the docstrings lack. A parameter may be described in the text, and a method in its class's example."""
    for name, thing in public_names():
        examples = sections(thing).get("Examples", "")
        yield from _gaps_of(name, thing, examples)
        for member_name, member in members(thing):
            yield from _gaps_of(f"{name}.{member_name}", member, examples)


def _signature(name: str, thing: Any) -> str:
    if is_called(thing):
        signature = str(inspect.Signature(parameters(thing)))
        return name + re.sub(r"<function (\w+) at \w+>", r"\1", signature)
    if dataclasses.is_dataclass(thing):
        return f"{name}: {', '.join(each.name for each in dataclasses.fields(thing) if each.repr)}"
    return name


def _markdown(title: str, section: str) -> str:
    if title == "Examples":
        return f"```pycon\n{section}\n```"
    section = section.replace("``", "`")
    if title not in ("Parameters", "Attributes", "Returns", "Yields", "Raises"):
        return section
    lead = "" if title in ("Parameters", "Attributes") else f"{title} "
    lines = []
    for names, kind, description in items(section):
        line = f"- {lead}`{names}`"
        if kind:
            line += f" ({kind})"
        if description:
            line += f": {description}"
        lines.append(line)
    return "\n".join(lines)


def _entry(level: str, name: str, thing: Any) -> Iterator[str]:
    """The paragraphs that describe one name, under a heading of this level."""
    yield f"{level} `{name}`"
    signature = _signature(name, thing)
    if signature != name:
        yield f"`{signature}`"
    for title, section in sections(thing).items():
        yield _markdown(title, section)


def _names_by_section() -> dict[str, list[tuple[str, Any]]]:
    """In each section the functions come first, then the classes that users call, and then the results."""
    section_of_part = {part: title for title, parts in SECTIONS.items() for part in parts}
    names: dict[str, list[tuple[str, Any]]] = {title: [] for title in SECTIONS}
    for name, thing in public_names():
        part = thing.__module__.split(".")[1]
        names[section_of_part[part]].append((name, thing))
    for found in names.values():
        found.sort(key=lambda each: (not is_called(each[1]), inspect.isclass(each[1])))
    return names


def page() -> str:
    """The whole page, in Markdown."""
    index = ["| Section | Names |", "|---|---|"]
    blocks = []
    for title, names in _names_by_section().items():
        links = [f"[`{name}`](#{_anchor(name)})" for name, _ in names]
        index.append(f"| {title} | {', '.join(links)} |")
        blocks.append(f"## {title}")
        for name, thing in names:
            blocks += _entry("###", name, thing)
            for member_name, member in members(thing):
                blocks += _entry("####", f"{name}.{member_name}", member)
    return "\n\n".join([INTRODUCTION.rstrip(), "\n".join(index), *blocks]) + "\n"


def _anchor(heading: str) -> str:
    return heading.lower().replace(".", "")


if __name__ == "__main__":
    if "--gaps" not in sys.argv:
        PAGE.write_text(page(), "utf-8")
    sys.exit("\n".join(gaps()) or None)
