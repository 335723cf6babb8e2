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
    "Galleries": ("gallery", "search", "store"),
    "Cameras": ("camera",),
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
    for prefix in MODULES:
        module = importlib.import_module(f"fastiris.{prefix}".rstrip("."))
        found = ((prefix + name, getattr(module, name)) for name in module.__all__)
        yield from ((name, each) for name, each in found if not inspect.ismodule(each))
    for reader in READERS:
        system, name = reader.split(".")
        yield f"compat.{reader}", getattr(importlib.import_module(f"fastiris.compat.{system}"), name)


def members(kind: Any) -> Iterator[tuple[str, Any]]:
    """The methods and the described properties of a class, in the order of its source."""
    if not inspect.isclass(kind):
        return
    for name in MEMBERS.get(kind.__name__, [name for name in vars(kind) if not name.startswith("_")]):
        member = getattr(kind, name)
        if inspect.isroutine(member) or isinstance(member, property | cached_property):
            yield name, member


def is_called(thing: Any) -> bool:
    """Whether users call it, and so need its parameters and an example."""
    if not inspect.isclass(thing):
        return callable(thing)
    return thing.__name__ in CONSTRUCTED if dataclasses.is_dataclass(thing) else not issubclass(thing, Exception)


def parameters(function: Any) -> list[inspect.Parameter]:
    found = inspect.signature(function).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self" and each.name[0] != "_"]


def sections(thing: Any) -> dict[str, str]:
    """The parts of a numpydoc docstring; the text before the first is under ""."""
    parts = HEADING.split(inspect.getdoc(thing) or "")
    return dict(zip(["", *parts[1::2]], (part.strip("\n") for part in parts[::2]), strict=True))


def items(section: str) -> Iterator[tuple[str, str, str]]:
    """The names, the type and the description of each entry of a list."""
    for entry in filter(None, re.split(r"\n+(?=\S)", section)):
        head, _, description = entry.partition("\n")
        names, _, kind = head.partition(" : ")
        yield names, kind, " ".join(description.split())


def gaps() -> Iterator[str]:
    """What the docstrings lack. A parameter may be described in the text, and a method in its class's example."""
    for name, thing in public_names():
        shared = sections(thing).get("Examples", "")
        for label, each in [(name, thing), *((f"{name}.{member}", value) for member, value in members(thing))]:
            parts = sections(each)
            if not parts[""] or parts[""].startswith(f"{name.rpartition('.')[2]}("):
                yield f"{label} has no docstring"
            elif is_called(each):
                described = re.findall(r"\w+", " ".join(names for names, _, _ in items(parts.get("Parameters", ""))))
                described += re.findall(r"`(\w+)`", parts[""])
                if missing := [one.name for one in parameters(each) if one.name not in described]:
                    yield f"{label} does not describe {', '.join(missing)}"
                if "Examples" not in parts and f".{label.rpartition('.')[2]}(" not in shared:
                    yield f"{label} has no example"


def _signature(name: str, thing: Any) -> str:
    if is_called(thing):
        return name + re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters(thing))))
    if dataclasses.is_dataclass(thing):
        return f"{name}: {', '.join(each.name for each in dataclasses.fields(thing) if each.repr)}"
    return name


def _markdown(title: str, section: str) -> str:
    section = section if title == "Examples" else section.replace("``", "`")
    if title == "Examples":
        return f"```pycon\n{section}\n```"
    if title not in ("Parameters", "Attributes", "Returns", "Yields", "Raises"):
        return section
    lead = "" if title in ("Parameters", "Attributes") else f"{title} "
    return "\n".join(
        f"- {lead}`{names}`{f' ({kind})' if kind else ''}{f': {description}' if description else ''}"
        for names, kind, description in items(section)
    )


def _entry(level: str, name: str, thing: Any) -> Iterator[str]:
    yield f"{level} `{name}`"
    if (signature := _signature(name, thing)) != name:
        yield f"`{signature}`"
    yield from (_markdown(title, section) for title, section in sections(thing).items())


def page() -> str:
    section_of = {part: title for title, parts in SECTIONS.items() for part in parts}
    names: dict[str, list[tuple[str, Any]]] = {title: [] for title in SECTIONS}
    for name, thing in public_names():
        names[section_of[thing.__module__.split(".")[1]]].append((name, thing))
    index, blocks = ["| Section | Names |", "|---|---|"], []
    for title, found in names.items():
        found.sort(key=lambda each: (not is_called(each[1]), inspect.isclass(each[1])))
        index.append(f"| {title} | {', '.join(f'[`{name}`](#{_anchor(name)})' for name, _ in found)} |")
        blocks.append(f"## {title}")
        for name, thing in found:
            blocks += _entry("###", name, thing)
            blocks += (block for member, each in members(thing) for block in _entry("####", f"{name}.{member}", each))
    return "\n\n".join([INTRODUCTION.rstrip(), "\n".join(index), *blocks]) + "\n"


def _anchor(heading: str) -> str:
    return heading.lower().replace(".", "")


if __name__ == "__main__":
    if "--gaps" not in sys.argv:
        PAGE.write_text(page(), "utf-8")
    sys.exit("\n".join(gaps()) or None)
