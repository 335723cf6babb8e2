"""Time T1, T2 and T3 on this machine, on generated eyes, and set the cost model's predictions beside real searches."""

import io
import math
import platform
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fastiris import kernels, pipeline, synthetic
from fastiris.coarse.fractal import group_dimensions
from fastiris.coarse.kmeans import nearest_category
from fastiris.coarse.model import default_model
from fastiris.coarse.texton import same_eye_agreement
from fastiris.codes.matching import compare, stacked
from fastiris.codes.registry import ENCODERS
from fastiris.codes.template import Template
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.cost import CostModel
from fastiris.eye.segmentation import find_iris
from fastiris.eye.strip import Strip
from fastiris.gallery import Gallery
from fastiris.threads import get_num_threads

PAPER_MS = {"T1": 45.0, "T2": 660.0, "T3": 1.1}
CAVEAT = "The paper's times are Matlab on a 2.8 GHz Pentium 4, so the ratio is mostly hardware and language."
SIZES = (1_000, 4_000, 16_000)
EYES, REPEATS, SCAN_ROWS = 16, 128, 2048


def timed(function: Callable[[Any], Any], arguments: Sequence[Any], repeats: int = REPEATS, per: int = 1) -> Figure:
    """The median and the 99th percentile of calls on the arguments in turn, after one to warm up."""
    function(arguments[0])
    times = []
    for i in range(repeats):
        start = time.perf_counter()
        function(arguments[i % len(arguments)])
        times.append((time.perf_counter() - start) * 1e3 / per)
    return {"median_ms": float(np.median(times)), "p99_ms": float(np.quantile(times, 0.99))}


def machine() -> Figure:
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(":")[2] for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    cpu = names[0].strip() if names else platform.processor() or platform.machine()
    return {"cpu": cpu, "tier": kernels.active_tier(), "threads": get_num_threads()}


def _jpeg(image: Any) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=95)
    return buffer.getvalue()


def _scan_time(templates: Sequence[Template]) -> Figure:
    scheme, rows = templates[0].scheme, stacked([each.record for each in templates] * (SCAN_ROWS // len(templates)))
    return timed(
        lambda probe: scheme.scan([probe], rows), [scheme.prepare(each.record) for each in templates[:1]], per=len(rows)
    )


def stage_times(images: Sequence[Any]) -> dict[str, Figure]:
    """Each stage on one thread. A name starts with the paper's term where it has one."""
    model, strips = default_model(), [find_iris(image)[1] for image in images]

    def every_pixel(strip: Strip) -> Any:
        counts = kernels.texton_histogram(strip.texture, model.textons, strip.mask)
        return nearest_category(counts[None] / counts.sum(), model.centres)

    stages = {
        "decoding a JPEG": timed(
            lambda data: np.asarray(Image.open(io.BytesIO(data))), [_jpeg(each) for each in images]
        ),
        "preprocessing: segment, unwrap, enhance": timed(find_iris, images),
        "T2 textons, every pixel": timed(every_pixel, strips),
        "T2 textons, as extract does it": timed(lambda strip: pipeline.describe(strip, model), strips),
        "T2 box counting": timed(group_dimensions, strips),
    }
    for name in ("fastiris", "ma"):
        templates = [pipeline.encode(strip, scheme=name) for strip in strips]
        stages[f"T1 {name}"] = timed(lambda strip, name=name: ENCODERS[name](strip, None, model), strips)  # type: ignore[misc]
        stages[f"T3 {name}, one call"] = timed(partial(compare, templates[0]), templates)
        stages[f"T3 {name}, in a scan"] = _scan_time(templates)
    stages["extract, from array to template"] = timed(pipeline.extract, images)
    return dict(
        sorted(stages.items(), key=lambda item: item[0][:2] if item[0][0] == "T" else "Z" * ("extract," in item[0]))
    )


def run_bench(sizes: Sequence[int] = SIZES) -> Figure:
    """Everything that ``fastiris bench`` prints, as plain data."""
    images = [[synthetic.eye(identity, capture).image for identity in range(EYES)] for capture in (0, 1)]
    enrolled, probes = ([pipeline.extract(image) for image in each] for each in images)
    stages = stage_times(images[0])
    ccr = same_eye_agreement([each.category or 0 for each in enrolled + probes], [*range(EYES)] * 2)
    shares = np.bincount([each.category or 0 for each in enrolled], minlength=6)[1:].tolist()
    median = {name: stage["median_ms"] for name, stage in stages.items()}
    t2 = median["T2 textons, as extract does it"]
    costs = {
        name: CostModel(median[f"T1 {name}"], t2, median[f"T3 {name}, in a scan"], ccr, 5, shares)
        for name in ("fastiris", "ma")
    }
    gallery, source, searches = Gallery(), synthetic.TemplateSource(enrolled), []
    gallery.add(map(str, range(EYES)), enrolled)
    for size in sizes:
        gallery.add((f"s{i}" for i in range(len(gallery), size)), source.draw(size - len(gallery), size))
        ms = {
            name: timed(partial(gallery.identify, strategy=name), probes, 2 * EYES)
            for name in ("exhaustive", "qiu", "yu", "ranked")
        }
        t1 = median["T1 fastiris"]
        saving = 1 - (t1 + t2 + ms["qiu"]["median_ms"]) / (t1 + ms["exhaustive"]["median_ms"])
        searches.append(
            {
                "size": size,
                "strategies": ms,
                "predicted_saving": costs["fastiris"].saving(size),
                "measured_saving": saving,
            }
        )
    model = {
        name: {
            "break_even": cost.break_even() if math.isfinite(cost.break_even()) else None,
            "saving_at_10000": cost.saving(10_000),
        }
        for name, cost in costs.items()
    }
    return {
        **machine(),
        "paper_ms": PAPER_MS,
        "note": CAVEAT,
        "stages": stages,
        "ccr": ccr,
        "model": model,
        "searches": searches,
    }
