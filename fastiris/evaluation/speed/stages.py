"""The time of each stage, on one thread. A name starts with Qiu's term where it has one."""

import io
from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image

from fastiris import kernels, pipeline
from fastiris.checks import Array
from fastiris.coarse import descriptor
from fastiris.coarse.fractal import group_dimensions
from fastiris.coarse.kmeans import nearest_category
from fastiris.coarse.model import default_model
from fastiris.codes.matching import compare, stacked
from fastiris.codes.registry import ENCODERS
from fastiris.codes.schemes import ma
from fastiris.codes.template import Template
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.speed.timing import Job, timed
from fastiris.eye.finding import Sighting, sight, thumbnail_steps
from fastiris.eye.inspector import suspect
from fastiris.eye.outline import outline
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.segmentation import survey, usable_eyes
from fastiris.eye.strip import Strip
from fastiris.eye.tracing import trace
from fastiris.eye.upright import read_image
from fastiris.fitting import ma_templates

CALLS = 16  # in a round
SCAN_ROWS = 2048
SECOND_LOOK_ROWS = 128
SCHEMES = ("fastiris", "ma")
# The stages that the cost model reads.
PREPROCESSING = "preprocessing: segment, unwrap, enhance"
TEXTONS = "T2 textons, as extract does it"
BOXES = "T2 box counting"
EXTRACTION = "extract, from array to template"


def _jpeg(image: Array) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=95)
    return buffer.getvalue()


def _category_by_every_pixel(strip: Strip) -> Array:
    model = default_model()
    counts = kernels.texton_histogram(strip.texture, model.textons, strip.mask)
    return nearest_category(counts[None] / counts.sum(), model.centres)


def _category_as_extracted(strip: Strip) -> Array:
    model = default_model()
    return model.categories(descriptor.histograms(strip, model.textons)[None])


def _encode(scheme: str, strip: Strip) -> None:
    ENCODERS[scheme](strip, None, default_model())


def _matching(name: str, templates: Sequence[Template]) -> dict[str, Job]:
    """T3 of a scheme: one call of `compare`, and one row of a scan."""
    probe = templates[0]
    copies = SCAN_ROWS // len(templates)
    rows = stacked([template.record for template in templates] * copies)
    prepared = [probe.scheme.prepare(probe.record)]
    return {
        f"T3 {name}, one call": Job(partial(compare, probe), templates),
        f"T3 {name}, in a scan": Job(partial(probe.scheme.scan, records=rows), [prepared], per=len(rows)),
    }


def _second_look(templates: Sequence[Template]) -> Job:
    """At rows that all passed the first look."""
    rows = list(templates) * (SECOND_LOOK_ROWS // len(templates))
    records = np.array([row.record for row in rows])
    descriptors = np.array([row.descriptor for row in rows])
    first = np.full(len(rows), templates[0].scheme.threshold_at())

    def look(probe: Template) -> Array:
        return probe.scheme.second_look(probe.record, probe.descriptor, records, descriptors, first)

    return Job(look, templates, per=len(rows))


def _segmentation(images: Sequence[Array], places: Sequence[Sighting]) -> dict[str, Job]:
    """The chief parts of preprocessing, each taken once."""
    pyramids = [Pyramid(image) for image in images]
    steps = [next(iter(thumbnail_steps(image.shape))) for image in images]
    outlines = list(map(outline, pyramids, places))
    turns = range(len(images))
    return {
        "network: find the eye": Job(lambda i: sight(pyramids[i], steps[i]), turns),
        "network: outline it": Job(lambda i: outline(pyramids[i], places[i]), turns),
        "tracing the boundaries": Job(lambda i: trace(pyramids[i], outlines[i]), turns),
    }


def stage_times(images: Sequence[Array], allowed: frozenset[str] = frozenset()) -> dict[str, Figure]:
    """In the order in which an image meets them. Every image must show a usable iris."""
    eyes = [usable_eyes(survey(image))[0] for image in images]
    strips = [eye.usable()[1] for eye in eyes]
    extract_eyes = partial(pipeline.extract_eyes, allow=allowed)
    templates = [extract_eyes(image)[0] for image in images]
    jobs = {
        "decoding a JPEG": Job(read_image, [_jpeg(image) for image in images]),
        **_segmentation(images, [eye.place for eye in eyes]),
        PREPROCESSING: Job(survey, images),
        "network: inspect it for fakes": Job(lambda eye: suspect(*eye.usable()), eyes),
        **{f"T1 {name}": Job(partial(_encode, name), strips) for name in SCHEMES},
        "T2 textons, every pixel": Job(_category_by_every_pixel, strips),
        TEXTONS: Job(_category_as_extracted, strips),
        BOXES: Job(group_dimensions, strips),
        EXTRACTION: Job(extract_eyes, images),
        **_matching("fastiris", templates),
        **_matching("ma", ma_templates(default_model(), map(ma.features, strips))),
        "second look, a pair": _second_look(templates),
    }
    return timed(jobs, CALLS)
