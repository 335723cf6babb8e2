"""An evaluation's plots."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastiris.coarse.fractal import CATEGORY_NAMES, border_rules, double_threshold
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.reporting.drawing import Axis, Plot, lines, plot
from fastiris.evaluation.reporting.tables import SEARCHES

BORDER_GRID = 500


def _misses(label: str, trials: int) -> Axis:
    """Logarithmic down to about one miss."""
    return Axis(label, 10.0 ** -max(round(math.log10(trials)), 1))


def _det(name: str, title: str, runs: dict[str, Figure]) -> Plot:
    curves = {label: (each["det"]["fmr"], each["det"]["fnmr"]) for label, each in runs.items()}
    misses = _misses("false non-match rate", max(each["mated_pairs"] for each in runs.values()))
    return plot(name, title, Axis("false match rate", "log"), misses, lines(curves))


def _distributions(number: int, system: str, counts: Figure) -> Plot:
    def draw(axes: Any) -> dict[str, Any]:
        shares = {kind: np.array(counts[kind]) / max(sum(counts[kind]), 1) for kind in ("mated", "non_mated")}
        edges = counts["edges"]
        return {kind.replace("_", "-"): axes.stairs(each, edges, fill=True, alpha=0.6) for kind, each in shares.items()}

    return plot(
        f"scores-{number}", f"Scores of {system}", Axis("score", is_share=False), Axis("share of pairs", "log"), draw
    )


def _verification(figures: Figure) -> Iterator[Plot]:
    matchers = figures["verification"]
    yield _det("det", "Detection error trade-off", matchers)
    for number, (name, each) in enumerate(matchers.items(), 1):
        if sum(each["distributions"]["mated"]):
            yield _distributions(number, name, each["distributions"])
    rejections = {name: each.get("error_against_rejection") for name, each in matchers.items()}
    if curves := {name: (each["rejected"], each["fnmr"]) for name, each in rejections.items() if each}:
        x, y = Axis("samples rejected for low quality"), Axis("false non-match rate at the default threshold")
        yield plot("rejection", "Error against rejection", x, y, lines(curves, marker="."))


def _identification(figures: Figure) -> Iterator[Plot]:
    runs = {f"{name}, {eyes}": each for part, eyes in SEARCHES.items() for name, each in figures[part].items()}
    if not runs:
        return
    curves = {name: (each["open_set"]["fpir"], each["open_set"]["fnir"]) for name, each in runs.items()}
    misses = _misses("false negative identification rate", max(each["mated_probes"] for each in runs.values()))
    yield plot(
        "open-set", "Open-set identification", Axis("false positive identification rate", "log"), misses, lines(curves)
    )

    def draw(axes: Any) -> dict[str, Any]:
        axes.locator_params(axis="x", integer=True)
        return lines({name: (range(1, len(each["cmc"]) + 1), each["cmc"]) for name, each in runs.items()})(axes)

    yield plot("cmc", "Cumulative match", Axis("rank", is_share=False), Axis("mates found"), draw)


def _ccr(textons: Figure) -> Plot:
    def draw(axes: Any) -> dict[str, Any]:
        legend = {}
        for name, runs in textons.items():
            counts = [run["k"] for run in runs]
            (legend[name],) = axes.plot(counts, [run["ccr"]["value"] for run in runs])
            colour = legend[name].get_color()
            (legend[f"{name}, by chance"],) = axes.plot(counts, [run["chance"] for run in runs], ":", color=colour)
        return legend

    x, y = Axis("categories", is_share=False), Axis("correct classification rate")
    return plot("ccr", "Texton categories, by enhancement", x, y, draw)


def _plane(fractal: Figure, name: str) -> Plot:
    pairs, (first, second) = np.array(fractal["plane"]), np.mean(fractal[name]["thresholds"], axis=0)
    categories = double_threshold(pairs, first, second)
    side = np.linspace(min(pairs.min(), first) - 0.02, max(pairs.max(), second) + 0.02, BORDER_GRID)
    grid = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    borders = border_rules(grid, first, second, fractal["border"]).sum(1).reshape(BORDER_GRID, -1) > 1

    def draw(axes: Any) -> dict[str, Any]:
        axes.contourf(side, side, borders, [0.5, 1.5], colors="black", alpha=0.18)
        for threshold in (first, second):
            axes.axvline(threshold, color="black", linewidth=0.4)
            axes.axhline(threshold, color="black", linewidth=0.4)
        return {
            f"{number}: {word}": axes.plot(*pairs[categories == number].T, ".", markersize=3, alpha=0.6)[0]
            for number, word in enumerate(CATEGORY_NAMES, 1)
        }

    x, y = Axis("upper dimension", is_share=False), Axis("lower dimension", is_share=False)
    return plot(f"dimensions-{name}", f"Dimensions, with the {name} thresholds", x, y, draw)


def _penetration(strategies: Figure) -> Plot:
    curves = {
        name.replace("_", " "): (each["curve"]["penetration"], each["curve"]["hit_rate"])
        for name, each in strategies.items()
    }
    x, y = Axis("share of the gallery visited", "log"), Axis("mates reached")
    return plot("penetration", "Hit rate against penetration", x, y, lines(curves))


def plots(figures: Figure) -> dict[str, list[Plot]]:
    """The plots of each section."""
    found = {"verification": list(_verification(figures)), "identification": list(_identification(figures))}
    if "textons" in figures:
        fused = figures["fusion"].items()
        found |= {
            "textons": [_ccr(figures["textons"])],
            "fractal": [_plane(figures["fractal"], name) for name in ("paper", "balanced")],
            "penetration": [_penetration(figures["penetration"])],
            "fusion": [_det(f"fusion-{name}", f"{name} with coarse evidence", runs) for name, runs in fused if runs],
        }
    return found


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
    x, y = Axis("templates in the gallery", "log", is_share=False), Axis("milliseconds", "log", is_share=False)
    return plot("savings", title, x, y, draw)
