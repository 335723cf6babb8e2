"""fastiris bench"""

import json
import math
from pathlib import Path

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


def _read_saved(path: str) -> tuple[Figure, dict[str, list[float]]]:
    """An earlier result, and each stage's times in its rounds."""
    try:
        earlier = json.loads(Path(path).read_bytes())
        rounds = {}
        times = []
        for name, stage in earlier["stages"].items():
            rounds[name] = stage.get("rounds_ms") or [stage["median_ms"]]
            times += [*rounds[name], stage["median_ms"]]
        if all(0 < time < math.inf for time in times):
            return earlier, rounds
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{path} is not a result that 'fastiris bench --save' wrote")


def _comparison(result: Figure, earlier: Figure, earlier_rounds: dict[str, list[float]]) -> Figure:
    """How each stage that both results have has changed, and in which conditions they differ."""
    ratios = {}
    slowdowns = {}
    for name, stage in result["stages"].items():
        if name in earlier_rounds:
            ratios[name] = earlier["stages"][name]["median_ms"] / stage["median_ms"]
            slowdowns[name] = slowdown(stage["rounds_ms"], earlier_rounds[name])
    changed = [name for name in CONDITIONS if earlier.get(name, result[name]) != result[name]]
    return {"earlier_over_now": ratios, "slowdown": slowdowns, "changed_conditions": changed}


def _ms(value: float) -> str:
    if value >= 100:
        return f"{value:,.0f}"
    if value >= 0.001:
        return f"{value:.3g}"
    return f"{value:.6f}"


def _show_stages(result: Figure) -> None:
    say("{cpu}; tier {tier}; {images} images; stages on 1 thread, searches on {threads}\n".format(**result))
    header = ["stage", "median ms", "99th ms", "paper ms", "paper / ours"]
    if "slowdown" in result:
        header += ["earlier / now", "slower beyond the noise"]
    rows = []
    for name, stage in result["stages"].items():
        row: list[str | None] = [name, _ms(stage["median_ms"]), _ms(stage["p99_ms"])]
        paper_ms = result["paper_ms"].get(name[:2])  # a name starts with Qiu's term, if it has one
        if paper_ms and name != BOXES:
            row += [f"{paper_ms:g}", f"{paper_ms / stage['median_ms']:,.0f}x"]
        else:
            row += [None, None]
        if name in result.get("slowdown", ()):
            row += [f"{result['earlier_over_now'][name]:.2f}x", f"{result['slowdown'][name]:.0%}"]
        row += [None] * (len(header) - len(row))
        rows.append(row)
    say_table(header, rows)
    say(result["note"])
    if result.get("changed_conditions"):
        say(f"The earlier result differs in its {' and '.join(result['changed_conditions'])}.")


def _show_cost_model(result: Figure) -> None:
    say(f"\nThe cost model, with the CCR of the {result['mates']} eyes, {result['ccr']:.0%}")
    rows = []
    for name, model in result["model"].items():
        break_even = f"{model['break_even']:,.0f}" if model["break_even"] else "never"
        rows.append([name, break_even, f"{model['saving_at_10000']:.0%}"])
    rows.append(["the paper", "1,579", "63%"])
    say_table(["matcher", "break-even size", "saving at 10,000"], rows)


def _show_searches(searches: list[Figure]) -> None:
    say("\nIdentifying a mate, and a stranger, median ms; the savings are those of Qiu's search, with T1 and T2")
    rows = []
    for search in searches:
        times = [_ms(strategy["median_ms"]) for strategy in search["strategies"].values()]
        savings = [f"{search['predicted_saving']:.0%}", f"{search['measured_saving']:.0%}"]
        rows.append([f"{search['size']:,}", *times, *savings])
    say_table(["templates", *searches[0]["strategies"], "predicted saving", "measured saving"], rows)


def _show_matcher(matcher: Figure, mates: str) -> None:
    title = "In front of a matcher with T1 = {t1_ms:g} ms and T3 = {t3_ms:g} ms, among {size:,} templates"
    say("\n" + title.format(**matcher))
    rows = []
    for name, way in matcher["ways"].items():
        for_a_mate = [_ms(way["mate_ms"]), f"{way['mate_saving']:.1%}"]
        for_a_stranger = [_ms(way["stranger_ms"]), f"{way['stranger_saving']:.1%}"]
        rows.append([name, *for_a_mate, *for_a_stranger, f"{way['lost']:,} of {matcher['probes']:,}"])
    say_table(["search", "a mate, ms", "saves", "a stranger, ms", "saves", "mates lost"], rows)
    say(f"A shortlist is {SHORTLIST_SHARE:.0%} of the gallery. With the sieve, the matcher confirms one row.")
    if mates == "generated":
        say("Generated eyes are easy. For real losses, give several images of each eye under one id.")


def _matcher_times(t1: float | None, t3: float | None) -> tuple[float, float]:
    """The user's T1 and T3, or the paper's if neither is given."""
    if t1 is None and t3 is None:
        return PAPER_MS["T1"], PAPER_MS["T3"]
    if t1 is None or t3 is None or t3 == 0 or math.isnan(t1 + t3):
        raise click.UsageError("give both --t1 and --t3, in milliseconds, with --t3 above 0")
    return t1, t3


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
@options.allow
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
    allow: frozenset[str],
    as_json: bool,
) -> None:
    """Time each stage on this machine, and say what each way of searching would save and lose with your matcher.

    It uses the first 3,000 images of the inputs, in which an id is one eye, or without any, generated eyes.
    """
    t1, t3 = _matcher_times(t1, t3)
    if max_slowdown is not None and not compare:
        raise click.UsageError("--max-slowdown needs --compare")
    earlier = _read_saved(compare) if compare else None
    for path in filter(None, (save, plot)):
        require_folder(path)
    if plot:
        import_extra("matplotlib", "report")
    entries = list_inputs(inputs, id_pattern, need_ids=False) if inputs else []
    with Report(as_json, {}, min(len(entries), MOST_IMAGES)) as report:
        result = run_bench(entries, t1, t3, size, lambda entry, error: report.count(entry.path, error), allow)
        if earlier:
            result |= _comparison(result, *earlier)
        if save:
            Path(save).write_text(json.dumps(result, indent=1))
        if plot:
            Path(plot).write_bytes(savings_plot(result["matcher"]).svg)
        if as_json:
            say_json(result)
        else:
            _show_stages(result)
            _show_cost_model(result)
            _show_searches(result["searches"])
            _show_matcher(result["matcher"], result["mates"])
        if max_slowdown is not None:
            _require_speed(result["slowdown"], max_slowdown / 100)


def _require_speed(slowdowns: dict[str, float], most: float) -> None:
    if not slowdowns:
        raise InputError("the earlier result has none of these stages, so nothing was compared; save it again")
    slower = [f"{name} by {share:.0%}" for name, share in slowdowns.items() if share > most]
    if slower:
        raise FastIrisError(f"slower than before, beyond the noise: {'; '.join(slower)}")
