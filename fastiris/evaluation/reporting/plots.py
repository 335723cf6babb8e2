"""An evaluation's plots."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastiris.coarse.fractal import CATEGORY_NAMES, border_rules, double_threshold
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.reporting.drawing import Axis, Plot, lines, plot
from fastiris.evaluation.reporting.tables import SEARCHES

BORDER_GRID = 500  # points along each axis at which Yu's border rules are tried, to shade where they apply


def _miss_axis(label: str, trials: int) -> Axis:
    """Logarithmic down to about one miss."""
    decades = max(round(math.log10(trials)), 1)
    return Axis(label, scale=10.0**-decades)


def _det_plot(name: str, title: str, runs: dict[str, Figure]) -> Plot:
    curves = {label: (each["det"]["fmr"], each["det"]["fnmr"]) for label, each in runs.items()}
    most_mates = max(each["mated_pairs"] for each in runs.values())
    x = Axis("false match rate", "log")
    y = _miss_axis("false non-match rate", most_mates)
    return plot(name, title, x, y, lines(curves))


def _scores_plot(number: int, system: str, counts: Figure) -> Plot:
    def draw(axes: Any) -> dict[str, Any]:
        legend = {}
        for kind, label in (("mated", "mated"), ("non_mated", "non-mated")):
            shares = np.array(counts[kind]) / max(sum(counts[kind]), 1)
            legend[label] = axes.stairs(shares, counts["edges"], fill=True, alpha=0.6)
        return legend

    x = Axis("score", is_share=False)
    y = Axis("share of pairs", "log")
    return plot(f"scores-{number}", f"Scores of {system}", x, y, draw)


def _verification_plots(figures: Figure) -> Iterator[Plot]:
    matchers = figures["verification"]
    yield _det_plot("det", "Detection error trade-off", matchers)
    for number, (name, each) in enumerate(matchers.items(), 1):
        if sum(each["distributions"]["mated"]):
            yield _scores_plot(number, name, each["distributions"])
    curves = {}
    for name, each in matchers.items():
        rejection = each.get("error_against_rejection")
        if rejection:
            curves[name] = (rejection["rejected"], rejection["fnmr"])
    if curves:
        x = Axis("samples rejected for low quality")
        y = Axis("false non-match rate at the default threshold")
        yield plot("rejection", "Error against rejection", x, y, lines(curves, marker="."))


def _identification_plots(figures: Figure) -> Iterator[Plot]:
    runs = {}
    for part, eyes in SEARCHES.items():
        for name, each in figures[part].items():
            runs[f"{name}, {eyes}"] = each
    if not runs:
        return
    curves = {name: (each["open_set"]["fpir"], each["open_set"]["fnir"]) for name, each in runs.items()}
    most_mates = max(each["mated_probes"] for each in runs.values())
    x = Axis("false positive identification rate", "log")
    y = _miss_axis("false negative identification rate", most_mates)
    yield plot("open-set", "Open-set identification", x, y, lines(curves))

    def draw(axes: Any) -> dict[str, Any]:
        axes.locator_params(axis="x", integer=True)
        legend = {}
        for name, each in runs.items():
            ranks = range(1, len(each["cmc"]) + 1)
            legend[name] = axes.plot(ranks, each["cmc"])[0]
        return legend

    yield plot("cmc", "Cumulative match", Axis("rank", is_share=False), Axis("mates found"), draw)


def _ccr_plot(textons: Figure) -> Plot:
    def draw(axes: Any) -> dict[str, Any]:
        legend = {}
        for name, runs in textons.items():
            counts = [run["k"] for run in runs]
            ccr = [run["ccr"]["value"] for run in runs]
            chance = [run["chance"] for run in runs]
            line = axes.plot(counts, ccr)[0]
            legend[name] = line
            legend[f"{name}, by chance"] = axes.plot(counts, chance, ":", color=line.get_color())[0]
        return legend

    x = Axis("categories", is_share=False)
    y = Axis("correct classification rate")
    return plot("ccr", "Texton categories, by enhancement", x, y, draw)


def _dimensions_plot(fractal: Figure, name: str) -> Plot:
    pairs = np.array(fractal["plane"])
    first, second = np.mean(fractal[name]["thresholds"], axis=0)
    categories = double_threshold(pairs, first, second)
    side = np.linspace(min(pairs.min(), first) - 0.02, max(pairs.max(), second) + 0.02, BORDER_GRID)
    grid = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    n_searched = border_rules(grid, first, second, fractal["border"]).sum(axis=1)
    borders = n_searched.reshape(BORDER_GRID, -1) > 1

    def draw(axes: Any) -> dict[str, Any]:
        axes.contourf(side, side, borders, [0.5, 1.5], colors="black", alpha=0.18)
        for threshold in (first, second):
            axes.axvline(threshold, color="black", linewidth=0.4)
            axes.axhline(threshold, color="black", linewidth=0.4)
        legend = {}
        for number, word in enumerate(CATEGORY_NAMES, 1):
            upper, lower = pairs[categories == number].T
            legend[f"{number}: {word}"] = axes.plot(upper, lower, ".", markersize=3, alpha=0.6)[0]
        return legend

    x = Axis("upper dimension", is_share=False)
    y = Axis("lower dimension", is_share=False)
    return plot(f"dimensions-{name}", f"Dimensions, with the {name} thresholds", x, y, draw)


def _penetration_plot(strategies: Figure) -> Plot:
    curves = {
        name.replace("_", " "): (each["curve"]["penetration"], each["curve"]["hit_rate"])
        for name, each in strategies.items()
    }
    x = Axis("share of the gallery visited", "log")
    y = Axis("mates reached")
    return plot("penetration", "Hit rate against penetration", x, y, lines(curves))


def _fusion_plots(matchers: Figure) -> Iterator[Plot]:
    for name, runs in matchers.items():
        if runs:
            yield _det_plot(f"fusion-{name}", f"{name} with coarse evidence", runs)


def plots(figures: Figure) -> dict[str, list[Plot]]:
    """The plots of each section."""
    sections = {
        "verification": list(_verification_plots(figures)),
        "identification": list(_identification_plots(figures)),
    }
    if "textons" in figures:
        sections["textons"] = [_ccr_plot(figures["textons"])]
        sections["fractal"] = [_dimensions_plot(figures["fractal"], name) for name in ("paper", "balanced")]
        sections["penetration"] = [_penetration_plot(figures["penetration"])]
        sections["fusion"] = list(_fusion_plots(figures["fusion"]))
    return sections


def savings_plot(matcher: Figure) -> Plot:
    """From a bench: the time that the user's matcher takes to find a mate, by each way of searching."""

    def draw(axes: Any) -> dict[str, Any]:
        axes.axvline(matcher["size"], color="black", linewidth=0.6)
        curves = {
            f"{name}: loses {way['lost'] / matcher['probes']:.1%}": (matcher["curve_sizes"], way["curve_ms"])
            for name, way in matcher["ways"].items()
        }
        return lines(curves)(axes)

    title = f"Finding a mate, with T1 = {matcher['t1_ms']:g} ms and T3 = {matcher['t3_ms']:g} ms"
    x = Axis("templates in the gallery", "log", is_share=False)
    y = Axis("milliseconds", "log", is_share=False)
    return plot("savings", title, x, y, draw)
