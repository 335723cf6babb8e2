"""fastiris bench"""

import json
import math
from pathlib import Path
from typing import Any

import click

from fastiris.cli import options
from fastiris.cli.output import Report, require_folder, say, say_json, say_table
from fastiris.errors import FastIrisError, InputError, import_extra
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.reporting.plots import savings_plot
from fastiris.evaluation.speed.bench import MOST_IMAGES, PAPER_MS, PAPER_SIZE, run_bench
from fastiris.evaluation.speed.savings import SHORTLIST_SHARE
from fastiris.evaluation.speed.stages import BOXES
from fastiris.evaluation.speed.timing import slowdown
from fastiris.inputs.listing import list_inputs

CONDITIONS = ("cpu", "tier", "threads", "images")
MILLISECONDS = click.FloatRange(0, 1e9)


def _saved(path: str) -> tuple[Figure, dict[str, list[float]]]:
    """An earlier result, and each stage's times in its rounds."""
    try:
        earlier = json.loads(Path(path).read_bytes())
        rounds = {name: stage.get("rounds_ms") or [stage["median_ms"]] for name, stage in earlier["stages"].items()}
        if all(
            0 < time < math.inf for name in rounds for time in (*rounds[name], earlier["stages"][name]["median_ms"])
        ):
            return earlier, rounds
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{path} is not a result that 'fastiris bench --save' wrote")


def _against(result: Figure, earlier: Figure, rounds: dict[str, list[float]]) -> Figure:
    shared = {name: stage for name, stage in result["stages"].items() if name in rounds}
    return {
        "earlier_over_now": {
            name: earlier["stages"][name]["median_ms"] / now["median_ms"] for name, now in shared.items()
        },
        "slowdown": {name: slowdown(now["rounds_ms"], rounds[name]) for name, now in shared.items()},
        "changed_conditions": [name for name in CONDITIONS if earlier.get(name, result[name]) != result[name]],
    }


def _ms(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 0.001 else f"{value:.6f}"


def _show_stages(result: Figure) -> None:
    say("{cpu}; tier {tier}; {images} images; stages on 1 thread, searches on {threads}\n".format(**result))
    header, rows = ["stage", "median ms", "99th ms", "paper ms", "paper / ours"], []
    for name, stage in result["stages"].items():
        paper = None if name == BOXES else result["paper_ms"].get(name[:2])
        row = [name, _ms(stage["median_ms"]), _ms(stage["p99_ms"])]
        row += [f"{paper:g}", f"{paper / stage['median_ms']:,.0f}x"] if paper else [None, None]
        if name in result.get("slowdown", ()):
            row += [f"{result['earlier_over_now'][name]:.2f}x", f"{result['slowdown'][name]:.0%}"]
        rows.append(row)
    header += ["earlier / now", "slower beyond the noise"] if "slowdown" in result else []
    say_table(header, [[*row, *[None] * (len(header) - len(row))] for row in rows])
    say(result["note"])
    if changed := result.get("changed_conditions"):
        say(f"The earlier result differs in its {' and '.join(changed)}.")


def _show_searches(result: Figure) -> None:
    say(f"\nThe cost model, with the CCR of the {result['mates']} eyes, {result['ccr']:.0%}")
    rows = [
        [name, f"{each['break_even']:,.0f}" if each["break_even"] else "never", f"{each['saving_at_10000']:.0%}"]
        for name, each in result["model"].items()
    ]
    say_table(["matcher", "break-even size", "saving at 10,000"], [*rows, ["the paper", "1,579", "63%"]])
    say("\nIdentifying a mate, and a stranger, median ms; the savings are those of Qiu's search, with T1 and T2")
    rows = [
        [
            f"{each['size']:,}",
            *(_ms(times["median_ms"]) for times in each["strategies"].values()),
            f"{each['predicted_saving']:.0%}",
            f"{each['measured_saving']:.0%}",
        ]
        for each in result["searches"]
    ]
    say_table(["templates", *result["searches"][0]["strategies"], "predicted saving", "measured saving"], rows)


def _show_matcher(matcher: Figure, mates: str) -> None:
    say(
        "\nIn front of a matcher with T1 = {t1_ms:g} ms and T3 = {t3_ms:g} ms, among {size:,} templates".format(
            **matcher
        )
    )
    rows: list[list[Any]] = [
        [
            name,
            *(_ms(way["mate_ms"]), f"{way['mate_saving']:.1%}"),
            *(_ms(way["stranger_ms"]), f"{way['stranger_saving']:.1%}"),
            f"{way['lost']:,} of {matcher['probes']:,}",
        ]
        for name, way in matcher["ways"].items()
    ]
    say_table(["search", "a mate, ms", "saves", "a stranger, ms", "saves", "mates lost"], rows)
    say(f"A shortlist is {SHORTLIST_SHARE:.0%} of the gallery. With the sieve, the matcher confirms one row.")
    if mates == "generated":
        say("Generated eyes are easy. For real losses, give several images of each eye under one id.")


@click.command()
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("--t1", type=MILLISECONDS, metavar="MS", help="Your matcher's time to make a template; else the paper's.")
@click.option("--t3", type=MILLISECONDS, metavar="MS", help="Its time to compare one pair.")
@click.option("--size", type=click.IntRange(1, 10**12), default=PAPER_SIZE, show_default=True, help="Of your gallery.")
@click.option("--plot", metavar="FILE.svg", help="Draw each way's time against the size of the gallery.")
@click.option("--save", metavar="FILE", help="Write the result as JSON.")
@click.option("--compare", metavar="FILE", help="Set the result beside one that was saved earlier.")
@click.option(
    "--max-slowdown",
    type=click.FloatRange(0),
    metavar="PERCENT",
    help="With --compare, fail if a stage is slower by more than this, beyond the noise of both runs.",
)
@options.id_pattern
@options.as_json
def bench(
    inputs: tuple[str, ...],
    t1: float | None,
    t3: float | None,
    size: int,
    plot: str | None,
    save: str | None,
    compare: str | None,
    max_slowdown: float | None,
    id_pattern: str | None,
    as_json: bool,
) -> None:
    """Time each stage on this machine, and say what each way of searching would save and lose with your matcher.

    It uses the first 3,000 images of the inputs, in which an id is one eye, or without any, generated eyes.
    """
    if (t1 is None) != (t3 is None) or t3 == 0 or math.isnan((t1 or 0) + (t3 or 0)):
        raise click.UsageError("give both --t1 and --t3, in milliseconds, with --t3 above 0")
    if max_slowdown is not None and not compare:
        raise click.UsageError("--max-slowdown needs --compare")
    earlier = _saved(compare) if compare else None
    for path in filter(None, (save, plot)):
        require_folder(path)
    if plot:
        import_extra("matplotlib", "report")
    entries = list_inputs(inputs, id_pattern, need_ids=False) if inputs else []
    t1, t3 = (PAPER_MS["T1"], PAPER_MS["T3"]) if t1 is None or t3 is None else (t1, t3)
    with Report(as_json, {}, min(len(entries), MOST_IMAGES)) as report:
        result = run_bench(entries, t1, t3, size, lambda entry, error: report.count(entry.path, error))
        result |= _against(result, *earlier) if earlier else {}
        if save:
            Path(save).write_text(json.dumps(result, indent=1))
        if plot:
            Path(plot).write_bytes(savings_plot(result["matcher"]).svg)
        if as_json:
            say_json(result)
        else:
            _show_stages(result)
            _show_searches(result)
            _show_matcher(result["matcher"], result["mates"])
        if max_slowdown is not None:
            _require_speed(result["slowdown"], max_slowdown / 100)


def _require_speed(slowdowns: dict[str, float], most: float) -> None:
    if not slowdowns:
        raise InputError("the earlier result has none of these stages, so nothing was compared; save it again")
    if slower := [f"{name} by {share:.0%}" for name, share in slowdowns.items() if share > most]:
        raise FastIrisError(f"slower than before, beyond the noise: {'; '.join(slower)}")
