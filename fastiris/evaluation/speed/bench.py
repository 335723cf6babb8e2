"""Time the stages and the searches on this machine, and set the cost model's predictions beside real searches."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import fastiris
from fastiris import synthetic
from fastiris.batch import extract_many
from fastiris.checks import Array
from fastiris.codes.template import Template
from fastiris.errors import InputError
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.cost import CostModel
from fastiris.evaluation.lineup import OnResult
from fastiris.evaluation.samples import Labels
from fastiris.evaluation.speed import savings, stages
from fastiris.evaluation.speed.savings import Mates
from fastiris.evaluation.speed.timing import Job, machine, timed
from fastiris.gallery import Gallery
from fastiris.inputs.images import read_image
from fastiris.inputs.listing import ListedImage
from fastiris.pipeline import extract

PAPER_MS = {"T1": 45.0, "T2": 660.0, "T3": 1.1}
PAPER_SIZE = 10_000
CAVEAT = "The paper's times are Matlab on a 2.8 GHz Pentium 4, so the ratio is mostly hardware and language."
SIZES = (1_000, 4_000, 16_000)
STRATEGIES = ("exhaustive", "qiu", "yu", "ranked")
EYES = 16  # generated ones, and the most of the user's images that are timed
MOST_IMAGES = 3_000  # of the user's, from which losses are counted
SEARCH_CALLS = 4  # in a round


def _generated() -> tuple[list[Array], Mates]:
    images = [synthetic.eye(identity, capture).image for capture in (0, 1) for identity in range(EYES)]
    labels = Labels([ListedImage("", str(identity)) for identity in range(EYES)] * 2)
    return images[:EYES], Mates(labels, dict(enumerate(map(extract, images))))


def _given(entries: Sequence[ListedImage], on_result: OnResult) -> tuple[list[Array], Mates]:
    templates = {}
    for i, result in enumerate(extract_many(entries)):
        on_result(entries[i], None if isinstance(result, Template) else result)
        if isinstance(result, Template):
            templates[i] = result
    if not templates:
        raise InputError("none of the images shows a usable iris")
    spread = islice(templates, 0, None, math.ceil(len(templates) / EYES))
    return [read_image(entries[i]) for i in spread], Mates(
        Labels([replace(entry, id=entry.id or entry.path) for entry in entries]), templates
    )


def _searches(mates: Mates, sizes: Sequence[int]) -> Iterator[dict[str, Figure]]:
    """For each size, the times of searches among generated templates that are like the mates."""
    pairs = mates.pairs[:: math.ceil(len(mates.pairs) / EYES)]
    probes, enrolled = ([mates.templates[i] for i in each] for each in zip(*pairs, strict=True))
    gallery, source = Gallery(), synthetic.TemplateSource(enrolled)
    gallery.add(map(str, range(len(enrolled))), enrolled)
    strangers = [extract(synthetic.eye(EYES + i).image) for i in range(SEARCH_CALLS)]
    for size in sizes:
        gallery.add((f"s{i}" for i in range(len(gallery), size)), source.draw(size - len(gallery), size))
        jobs = {name: Job(partial(gallery.identify, strategy=name), probes) for name in STRATEGIES}
        jobs["a stranger"] = Job(gallery.identify, strangers)
        if size == sizes[-1]:
            length = math.ceil(savings.SHORTLIST_SHARE * size)
            jobs[savings.SHORTLIST] = Job(partial(gallery.shortlist, k=length), probes, size)
            jobs[savings.SIEVE] = Job(gallery.identify, strangers, size)
        yield timed(jobs, SEARCH_CALLS)


def _cost_models(mates: Mates, median_ms: Mapping[str, float]) -> dict[str, CostModel]:
    ccr, sizes = mates.qiu()
    t2 = median_ms[stages.TEXTONS]
    return {
        name: CostModel(median_ms[f"T1 {name}"], t2, median_ms[f"T3 {name}, in a scan"], ccr, len(sizes), sizes)
        for name in stages.SCHEMES
    }


def _beside_the_model(cost: CostModel, size: int, times: Mapping[str, Figure]) -> Figure:
    with_categories, without = cost.t2 + times["qiu"]["median_ms"], times["exhaustive"]["median_ms"]
    measured = 1 - (cost.t1 + with_categories) / (cost.t1 + without)
    return {"size": size, "strategies": times, "predicted_saving": cost.saving(size), "measured_saving": measured}


def run_bench(
    entries: Sequence[ListedImage],
    t1_ms: float,
    t3_ms: float,
    size: int,
    on_result: OnResult,
) -> Figure:
    """Everything that ``fastiris bench`` prints, as plain data. Generated eyes stand in for what the entries lack."""
    images, mates = _given(entries[:MOST_IMAGES], on_result) if entries else _generated()
    has_own_mates = bool(entries and mates.pairs)
    if not mates.pairs:
        mates = _generated()[1]
    times, searches = stages.stage_times(images), list(_searches(mates, SIZES))
    times |= {name: searches[-1].pop(name) for name in (savings.SHORTLIST, savings.SIEVE)}
    median_ms = {name: stage["median_ms"] for name, stage in times.items()}
    costs = _cost_models(mates, median_ms)
    return {
        **machine(),
        "version": fastiris.__version__,
        "images": "given" if entries else "generated",
        "mates": "given" if has_own_mates else "generated",
        "paper_ms": PAPER_MS,
        "note": CAVEAT,
        "stages": times,
        "ccr": costs["fastiris"].ccr,
        "model": {
            name: {
                "break_even": cost.break_even() if math.isfinite(cost.break_even()) else None,
                "saving_at_10000": cost.saving(PAPER_SIZE),
            }
            for name, cost in costs.items()
        },
        "searches": [_beside_the_model(costs["fastiris"], *each) for each in zip(SIZES, searches, strict=True)],
        "matcher": savings.savings(mates, median_ms, t1_ms, t3_ms, size),
    }
