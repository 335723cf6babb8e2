"""An evaluation's figures as tables of text, for the terminal and the report alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fastiris.evaluation.bootstrap import Figure

ENHANCEMENTS = {"contrast": "local contrast, occlusions left out", "paper": "the paper's equalisation, every pixel"}
SEARCHES = {"identification": "one eye", "two_eyes": "two eyes"}


@dataclass(frozen=True)
class Table:
    """Rows of text under a title. `section` names the part of the report that the table belongs to."""

    section: str
    title: str
    header: list[str]
    rows: list[list[str]]


def _decimals(share: float) -> int:
    """As many as tell a share, in percent, from 0 and from 100."""
    margin = min(abs(share), 1 - abs(share))
    if margin >= 0.1:
        return 1
    if 0 < margin < 0.001:
        return 3
    return 2


def percent(share: float) -> str:
    """A share in percent, without the sign."""
    return f"{100 * share:.{_decimals(share)}f}"


def rate(figure: Figure | None) -> str:
    """A percentage and its 95% interval."""
    if figure is None:
        return "too few"
    decimals = _decimals(figure["value"])
    value, low, high = (f"{100 * figure[key]:.{decimals}f}" for key in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def summary(figures: Figure) -> str:
    """One line that says what was evaluated."""
    return "{data}: {images:,} samples of {eyes:,} eyes of {subjects:,} subjects; {protocol}".format(**figures)


def _as_percent(share: str) -> str:
    return f"{100 * float(share):g}%"


def _shares(shares: list[float]) -> str:
    return " ".join(f"{100 * share:.1f}" for share in shares)


def _side_by_side(
    figures: Figure, part: str, title: str, counts: dict[str, str], rates: Callable[[Figure], dict[str, Figure | None]]
) -> Iterator[Table]:
    """A column for each system, and one for each difference. A rate that no system can support has no row."""
    systems = figures[part]
    if not systems:
        return
    baseline = next(iter(figures["systems"]))
    changes = {f"{name} − {baseline}": each[part] for name, each in figures["differences"].items() if part in each}
    rows = []
    for key, label in counts.items():
        cells = [f"{each[key]:,}" for each in systems.values()]
        blanks = [""] * len(changes)
        rows.append([label, *cells, *blanks])
    columns = [rates(each) for each in (*systems.values(), *changes.values())]
    for label in columns[0]:
        row = [column.get(label) for column in columns]
        if any(row):
            rows.append([label, *map(rate, row)])
    section = "verification" if part == "verification" else "identification"
    yield Table(section, title, ["", *systems, *changes], rows)


def _verification_rates(each: Figure) -> dict[str, Figure | None]:
    rates = {"EER %": each["eer"]}
    for fmr, figure in each.get("fnmr_at_fmr", {}).items():
        rates[f"FNMR % at FMR {_as_percent(fmr)}"] = figure
    return rates


def _identification_rates(each: Figure) -> dict[str, Figure | None]:
    rates = {"rank 1 %": each["rank_1"]}
    for fpir, figure in each.get("fnir_at_fpir", {}).items():
        rates[f"FNIR % at FPIR {_as_percent(fpir)}"] = figure
    return rates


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
    rows = []
    for name, each in figures["verification"].items():
        for fmr, at in each.get("at_requested_fmr", {}).items():
            false_matches = f"{at['false_matches']:,} of {each['non_mated_pairs']:,}"
            rows.append([name, _as_percent(fmr), f"{at['threshold']:.4f}", false_matches, percent(at["fnmr"])])
    header = ["system", "requested FMR", "threshold", "false matches", "FNMR %"]
    yield Table("verification", "At each scheme's own thresholds", header, rows)


def _tightening(figures: Figure) -> Iterator[Table]:
    rows = []
    for name, each in figures["tightening"].items():
        if each["share"]:
            rows.append([name, percent(each["share"]), f"{each['margin']:.3f}"])
    title = "Strangers are more alike than the thresholds allow, so a gallery of these eyes would tighten them"
    yield Table("verification", title, ["system", "for % of probes", "by a distance of"], rows)


def _rejections(figures: Figure) -> Iterator[Table]:
    for name, each in figures["verification"].items():
        rejection = each.get("error_against_rejection")
        if rejection:
            title = f"{name} at its default threshold, without the samples of lowest quality"
            header = ["rejected", *map(_as_percent, rejection["rejected"])]
            row = ["FNMR %", *map(percent, rejection["fnmr"])]
            yield Table("verification", title, header, [row])


def _suspects(figures: Figure) -> Iterator[Table]:
    sharing = []
    mixed = []
    for name, suspects in figures["suspects"].items():
        for pair in suspects["one_eye"]:
            sharing.append([name, pair["id"], pair["other_id"], f"{pair['pairs']:,}"])
        for suspect in suspects["two_eyes"]:
            mixed.append([name, suspect["id"], " + ".join(map(str, suspect["groups"]))])
    yield Table("labels", "Ids that seem to share an eye", ["system", "id", "other id", "alike pairs"], sharing)
    yield Table("labels", "Ids that seem to hold several eyes", ["system", "id", "samples of each"], mixed)


def _worst(figures: Figure) -> Iterator[Table]:
    for name, each in figures["verification"].items():
        for kind, words in (("mated", "mates that lie furthest apart"), ("non_mated", "strangers that lie closest")):
            rows = [[pair["probe"], pair["reference"], f"{pair['score']:.4g}"] for pair in each["worst"][kind]]
            yield Table("worst", f"{name}: the {words}", ["probe", "reference", "score"], rows)


def _texton_categories(figures: Figure) -> Iterator[Table]:
    header = ["K", "CCR %", "by chance %", "shares %"]
    for name, runs in figures["textons"].items():
        rows = []
        for run in runs:
            rows.append([str(run["k"]), rate(run["ccr"]), percent(run["chance"]), _shares(run["shares"])])
        yield Table("textons", f"Texton categories ({ENHANCEMENTS[name]})", header, rows)


def _fractal_categories(figures: Figure) -> Iterator[Table]:
    fractal = figures["fractal"]
    rows = []
    for name in ("paper", "balanced"):
        run = fractal[name]
        with_borders = rate(run["agreement_with_borders"])
        rows.append([name, rate(run["agreement"]), percent(run["chance"]), with_borders, _shares(run["shares"])])
    header = ["thresholds", "same category %", "by chance %", "with border rules %", "shares %"]
    yield Table("fractal", "Fractal categories of two images of an eye", header, rows)

    accuracies = fractal["accuracy"] or {}
    rows = [[name.replace("_", " "), rate(accuracy)] for name, accuracy in accuracies.items()]
    yield Table("fractal", "Fractal categories against the manifest's", ["classifier", "accuracy %"], rows)


def _penetration(figures: Figure) -> Iterator[Table]:
    hit_rates = {name.replace("_", " "): each["hit_rate_at"] for name, each in figures["penetration"].items()}
    shares = next(iter(hit_rates.values()), ())
    header = ["strategy", *(f"% in {_as_percent(share)}" for share in shares)]
    rows = [[name, *map(rate, each.values())] for name, each in hit_rates.items()]
    yield Table("penetration", "Mates reached within a share of the gallery", header, rows)


def _fusion(figures: Figure) -> Iterator[Table]:
    rows = []
    for matcher, runs in figures["fusion"].items():
        for evidence, run in runs.items():
            change = "" if evidence == "none" else rate(run["change"]["eer"])
            rows.append([matcher, evidence, f"{run['mated_pairs']:,}", rate(run["eer"]), change])
    header = ["matcher", "evidence", "mated pairs", "EER %", "change"]
    yield Table("fusion", "Fusion with a weight for each user", header, rows)


def _failures(figures: Figure) -> Iterator[Table]:
    rows = [[reason, f"{count:,}"] for reason, count in figures["failures"]["by_reason"].items()]
    yield Table("failures", "Failures", ["reason", "samples"], rows)


def tables(figures: Figure) -> list[Table]:
    """The summary of an evaluation, recognition first. A table without rows is left out."""
    makers = [_recognition, _thresholds, _tightening, _rejections, _suspects, _worst, _failures]
    if "textons" in figures:
        makers += [_texton_categories, _fractal_categories, _penetration, _fusion]
    return [table for tables_of in makers for table in tables_of(figures) if table.rows]
