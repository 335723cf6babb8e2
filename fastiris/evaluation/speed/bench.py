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
from fastiris.eye.upright import read_image
from fastiris.gallery import Gallery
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


def _generated_eyes() -> tuple[list[Array], Mates]:
    """The images to time and the mates to search for, from two captures of each of some generated eyes."""
    images = [synthetic.eye(identity, capture).image for capture in (0, 1) for identity in range(EYES)]
    labels = Labels([ListedImage("", str(identity)) for identity in range(EYES)] * 2)
    templates = dict(enumerate(map(extract, images)))
    return images[:EYES], Mates(labels, templates)


def _given_eyes(
    entries: Sequence[ListedImage], allowed: frozenset[str], on_result: OnResult
) -> tuple[list[Array], Mates]:
    """The images to time and the mates to search for, from the user's entries. One without an id is an eye alone."""
    templates = {}
    for i, result in enumerate(extract_many(entries, allow=allowed)):
        on_result(entries[i], None if isinstance(result, Template) else result)
        if isinstance(result, Template):
            templates[i] = result
    if not templates:
        raise InputError("none of the images shows a usable iris")
    step = math.ceil(len(templates) / EYES)
    images = [read_image(entries[i]) for i in islice(templates, 0, None, step)]
    labels = Labels([replace(entry, id=entry.id or entry.path) for entry in entries])
    return images, Mates(labels, templates)


def _searches(mates: Mates, sizes: Sequence[int]) -> Iterator[dict[str, Figure]]:
    """For each size, the times of searches among generated templates that are like the mates."""
    step = math.ceil(len(mates.pairs) / EYES)
    probes = [mates.templates[probe] for probe, _ in mates.pairs[::step]]
    enrolled = [mates.templates[mate] for _, mate in mates.pairs[::step]]
    source = synthetic.TemplateSource(enrolled)
    gallery = Gallery()
    gallery.add(map(str, range(len(enrolled))), enrolled)
    strangers = [extract(synthetic.eye(EYES + i).image) for i in range(SEARCH_CALLS)]
    for size in sizes:
        ids = [f"s{row}" for row in range(len(gallery), size)]
        gallery.add(ids, source.draw(len(ids), seed=size))
        jobs = {name: Job(partial(gallery.identify, strategy=name), probes) for name in STRATEGIES}
        jobs["a stranger"] = Job(gallery.identify, strangers)
        if size == sizes[-1]:
            length = math.ceil(savings.SHORTLIST_SHARE * size)
            jobs[savings.SHORTLIST] = Job(partial(gallery.shortlist, k=length), probes, per=size)
            jobs[savings.SIEVE] = Job(gallery.identify, strangers, per=size)
        yield timed(jobs, SEARCH_CALLS)


def _cost_models(mates: Mates, median_ms: Mapping[str, float]) -> dict[str, CostModel]:
    ccr, sizes = mates.qiu()
    models = {}
    for name in stages.SCHEMES:
        models[name] = CostModel(
            t1=median_ms[f"T1 {name}"],
            t2=median_ms[stages.TEXTONS],
            t3=median_ms[f"T3 {name}, in a scan"],
            ccr=ccr,
            n_categories=len(sizes),
            shares=sizes,
        )
    return models


def _predictions(cost: CostModel) -> Figure:
    break_even = cost.break_even()
    return {"break_even": break_even if math.isfinite(break_even) else None, "saving_at_10000": cost.saving(PAPER_SIZE)}


def _beside_the_model(cost: CostModel, size: int, times: Mapping[str, Figure]) -> Figure:
    """The searches of one size, with the saving of Qiu's as the model predicts it and as it was measured."""
    with_categories = cost.t2 + times["qiu"]["median_ms"]
    without = times["exhaustive"]["median_ms"]
    measured = 1 - (cost.t1 + with_categories) / (cost.t1 + without)
    return {"size": size, "strategies": times, "predicted_saving": cost.saving(size), "measured_saving": measured}


def run_bench(
    entries: Sequence[ListedImage],
    t1_ms: float,
    t3_ms: float,
    size: int,
    on_result: OnResult,
    allowed: frozenset[str] = frozenset(),
) -> Figure:
    """Everything that ``fastiris bench`` prints, as plain data. Generated eyes stand in for what the entries lack."""
    images, mates = _given_eyes(entries[:MOST_IMAGES], allowed, on_result) if entries else _generated_eyes()
    has_own_mates = bool(entries and mates.pairs)
    if not mates.pairs:
        _, mates = _generated_eyes()
    times = stages.stage_times(images, allowed)
    searches = list(_searches(mates, SIZES))
    for name in (savings.SHORTLIST, savings.SIEVE):
        times[name] = searches[-1].pop(name)
    median_ms = {name: stage["median_ms"] for name, stage in times.items()}
    costs = _cost_models(mates, median_ms)
    search_figures = [
        _beside_the_model(costs["fastiris"], gallery_size, search_times)
        for gallery_size, search_times in zip(SIZES, searches, strict=True)
    ]
    return {
        **machine(),
        "version": fastiris.__version__,
        "images": "given" if entries else "generated",
        "mates": "given" if has_own_mates else "generated",
        "paper_ms": PAPER_MS,
        "note": CAVEAT,
        "stages": times,
        "ccr": costs["fastiris"].ccr,
        "model": {name: _predictions(cost) for name, cost in costs.items()},
        "searches": search_figures,
        "matcher": savings.savings(mates, median_ms, t1_ms, t3_ms, size),
    }
