"""One plot as SVG, in the style that all share. Needs the extra ``report``."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from fastiris.errors import import_extra

# A system's name is shown as it is, never read as a formula; and the same figures give the same file.
STYLE = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "fastiris", "font.size": 9}
SIZE_INCHES = (5.4, 4.2)


@dataclass(frozen=True)
class Axis:
    """One axis of a plot. Its `scale` is "linear", "log", or a number above which it is logarithmic, to show 0 too."""

    label: str
    scale: str | float = "linear"
    is_share: bool = True

    def apply(self, axes: Any, letter: str) -> None:
        """Set up the "x" or the "y" axis of some Matplotlib axes."""
        axis = getattr(axes, f"{letter}axis")
        set_scale = getattr(axes, f"set_{letter}scale")
        set_limits = getattr(axes, f"set_{letter}lim")
        if isinstance(self.scale, str):
            set_scale(self.scale)
        else:
            set_scale("symlog", linthresh=self.scale, linscale=0.5)
            set_limits(-self.scale / 10, 1)
        axis.set_label_text(self.label)
        axis.set_major_formatter(lambda value, _: self._tick_label(value))
        axis.set_minor_formatter("")

    def _tick_label(self, value: float) -> str:
        return f"{100 * value:.6g}%" if self.is_share else f"{value:,.10g}"


@dataclass(frozen=True)
class Plot:
    """A drawn plot. Its `name` serves as a file's name."""

    name: str
    title: str
    svg: bytes


def plot(name: str, title: str, x: Axis, y: Axis, draw: Callable[[Any], Mapping[str, Any]]) -> Plot:
    """`draw` fills the axes, and returns what the legend below them shows."""
    with import_extra("matplotlib", "report").rc_context(STYLE):
        figure = import_extra("matplotlib.figure", "report").Figure(SIZE_INCHES, layout="constrained")
        axes = figure.subplots()
        legend = draw(axes)
        x.apply(axes, "x")
        y.apply(axes, "y")
        axes.set_title(title)
        axes.grid(alpha=0.25)
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=2, frameon=False)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return Plot(name, title, buffer.getvalue())


def lines(curves: Mapping[str, tuple[ArrayLike, ArrayLike]], **style: Any) -> Callable[[Any], dict[str, Any]]:
    """What draws some named curves."""

    def draw(axes: Any) -> dict[str, Any]:
        legend = {}
        for name, (x, y) in curves.items():
            legend[name] = axes.plot(x, y, **style)[0]
        return legend

    return draw
