"""An evaluation's figures as tables of text, for the terminal and the report alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fastiris.evaluation.bootstrap import Figure

ENHANCEMENTS = {"contrast": "local contrast, occlusions left out", "paper": "the paper's equalisation, every pixel"}
SEARCHES = {"identification": "one eye", "two_eyes": "two eyes"}


@dataclass(frozen=True)
class Table:
    """`section` names the part of the report that it belongs to."""

    section: str
    title: str
    header: list[str]
    rows: list[list[str]]


def _decimals(share: float) -> int:
    """As many as tell a share, in percent, from 0 and from 100."""
    margin = min(abs(share), 1 - abs(share))
    return 1 if margin >= 0.1 else 3 if 0 < margin < 0.001 else 2


def percent(share: float) -> str:
    return f"{100 * share:.{_decimals(share)}f}"


def rate(figure: Figure | None) -> str:
    """A percentage and its 95% interval."""
    if figure is None:
        return "too few"
    value, low, high = (f"{100 * figure[key]:.{_decimals(figure['value'])}f}" for key in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def summary(figures: Figure) -> str:
    return "{data}: {images:,} samples of {eyes:,} eyes of {subjects:,} subjects; {protocol}".format(**figures)


def _as_percent(share: str) -> str:
    return f"{100 * float(share):g}%"


def _shares(shares: list[float]) -> str:
    return " ".join(f"{100 * share:.1f}" for share in shares)


def _side_by_side(
    figures: Figure, part: str, title: str, counts: dict[str, str], rates: Callable[[Figure], dict[str, Figure | None]]
) -> Iterator[Table]:
    """A column for each system, and one for each difference. A rate that no system can support has no row."""
    if not (systems := figures[part]):
        return
    baseline = next(iter(figures["systems"]))
    changes = {f"{name} − {baseline}": each[part] for name, each in figures["differences"].items() if part in each}
    columns = [rates(each) for each in (*systems.values(), *changes.values())]
    rows = [
        [label, *(f"{each[key]:,}" for each in systems.values()), *[""] * len(changes)] for key, label in counts.items()
    ]
    for label in columns[0]:
        if any(column.get(label) for column in columns):
            rows.append([label, *(rate(column.get(label)) for column in columns)])
    yield Table("verification" if part == "verification" else "identification", title, ["", *systems, *changes], rows)


def _verification_rates(each: Figure) -> dict[str, Figure | None]:
    at = each.get("fnmr_at_fmr", {})
    return {"EER %": each["eer"], **{f"FNMR % at FMR {_as_percent(fmr)}": figure for fmr, figure in at.items()}}


def _identification_rates(each: Figure) -> dict[str, Figure | None]:
    at = each.get("fnir_at_fpir", {})
    return {
        "rank 1 %": each["rank_1"],
        **{f"FNIR % at FPIR {_as_percent(fpir)}": figure for fpir, figure in at.items()},
    }


def _recognition(figures: Figure) -> Iterator[Table]:
    yield Table("systems", "Systems", ["name", "what it is"], [list(each) for each in figures["systems"].items()])
    counts = {
        "mated_pairs": "mated pairs",
        "non_mated_pairs": "non-mated pairs",
        "failed_pairs": "pairs without a score",
    }
    yield from _side_by_side(figures, "verification", "Verification", counts, _verification_rates)
    counts = {"enrolled": "enrolled", "probes": "probes", "mated_probes": "probes with a mate"}
    for part, eyes in SEARCHES.items():
        yield from _side_by_side(figures, part, f"Identification with {eyes}", counts, _identification_rates)


def _thresholds(figures: Figure) -> Iterator[Table]:
    matchers = figures["verification"].items()
    rows = [
        [
            name,
            _as_percent(fmr),
            f"{at['threshold']:.4f}",
            f"{at['false_matches']:,} of {each['non_mated_pairs']:,}",
            percent(at["fnmr"]),
        ]
        for name, each in matchers
        for fmr, at in each.get("at_requested_fmr", {}).items()
    ]
    header = ["system", "requested FMR", "threshold", "false matches", "FNMR %"]
    yield Table("verification", "At each scheme's own thresholds", header, rows)
    for name, each in matchers:
        if rejection := each.get("error_against_rejection"):
            header = ["rejected", *map(_as_percent, rejection["rejected"])]
            title = f"{name} at its default threshold, without the samples of lowest quality"
            yield Table("verification", title, header, [["FNMR %", *map(percent, rejection["fnmr"])]])


def _suspects(figures: Figure) -> Iterator[Table]:
    found = figures["suspects"].items()
    rows = [
        [name, pair["id"], pair["other_id"], f"{pair['pairs']:,}"] for name, each in found for pair in each["one_eye"]
    ]
    yield Table("labels", "Ids that seem to share an eye", ["system", "id", "other id", "alike pairs"], rows)
    rows = [[name, one["id"], " + ".join(map(str, one["groups"]))] for name, each in found for one in each["two_eyes"]]
    yield Table("labels", "Ids that seem to hold several eyes", ["system", "id", "samples of each"], rows)


def _worst(figures: Figure) -> Iterator[Table]:
    for name, each in figures["verification"].items():
        for kind, words in (("mated", "mates that lie furthest apart"), ("non_mated", "strangers that lie closest")):
            rows = [[pair["probe"], pair["reference"], f"{pair['score']:.4g}"] for pair in each["worst"][kind]]
            yield Table("worst", f"{name}: the {words}", ["probe", "reference", "score"], rows)


def _categories(figures: Figure) -> Iterator[Table]:
    for name, runs in figures["textons"].items():
        rows = [[str(run["k"]), rate(run["ccr"]), percent(run["chance"]), _shares(run["shares"])] for run in runs]
        yield Table(
            "textons", f"Texton categories ({ENHANCEMENTS[name]})", ["K", "CCR %", "by chance %", "shares %"], rows
        )
    fractal = figures["fractal"]
    rows = [
        [
            name,
            rate(each["agreement"]),
            percent(each["chance"]),
            rate(each["agreement_with_borders"]),
            _shares(each["shares"]),
        ]
        for name, each in (("paper", fractal["paper"]), ("balanced", fractal["balanced"]))
    ]
    header = ["thresholds", "same category %", "by chance %", "with border rules %", "shares %"]
    yield Table("fractal", "Fractal categories of two images of an eye", header, rows)
    rows = [[name.replace("_", " "), rate(each)] for name, each in (fractal["accuracy"] or {}).items()]
    yield Table("fractal", "Fractal categories against the manifest's", ["classifier", "accuracy %"], rows)


def _papers(figures: Figure) -> Iterator[Table]:
    yield from _categories(figures)
    hits = {name.replace("_", " "): each["hit_rate_at"] for name, each in figures["penetration"].items()}
    header = ["strategy", *(f"% in {_as_percent(share)}" for share in next(iter(hits.values()), ()))]
    rows = [[name, *map(rate, each.values())] for name, each in hits.items()]
    yield Table("penetration", "Mates reached within a share of the gallery", header, rows)
    rows = [
        [
            matcher,
            evidence,
            f"{each['mated_pairs']:,}",
            rate(each["eer"]),
            "" if evidence == "none" else rate(each["change"]["eer"]),
        ]
        for matcher, runs in figures["fusion"].items()
        for evidence, each in runs.items()
    ]
    yield Table(
        "fusion", "Fusion with a weight for each user", ["matcher", "evidence", "mated pairs", "EER %", "change"], rows
    )


def tables(figures: Figure) -> list[Table]:
    """The summary of an evaluation, recognition first."""
    failures = [[reason, f"{count:,}"] for reason, count in figures["failures"]["by_reason"].items()]
    found = [
        *_recognition(figures),
        *_thresholds(figures),
        *_suspects(figures),
        *_worst(figures),
        Table("failures", "Failures", ["reason", "samples"], failures),
        *(_papers(figures) if "textons" in figures else ()),
    ]
    return [table for table in found if table.rows]
