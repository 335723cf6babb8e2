"""Compare templates: one pair, or all pairs of two lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastiris.checks import Array
from fastiris.codes.scheme import DEFAULT_FMR, Scheme, strictest, tail_depth
from fastiris.codes.template import Template
from fastiris.errors import InputError
from fastiris.kernels.hamming import LEAST_SHARED_ROWS, SLICED_PROBES, worth_planning
from fastiris.threads import parallel_map, spans

ROWS_PER_TASK = 8192
LEAST_CALIBRATION_PAIRS = 1000
MOST_CALIBRATION_TEMPLATES = 2000


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`. `rotation_deg` is how far the second eye is turned from the first, anticlockwise."""

    distance: float
    rotation_deg: float
    is_match: bool
    threshold: float


def common_scheme(templates: Iterable[Template], scheme: Scheme | None = None) -> Scheme:
    """The one scheme of some templates, which must also be `scheme` if that is given."""
    for template in templates:
        if not isinstance(template, Template):
            raise InputError(f"expected a Template, not {type(template).__name__}; make one with fastiris.extract")
        if template.scheme is not scheme:
            scheme = scheme or template.scheme
            scheme.require(template.scheme)
    if scheme is None:
        raise InputError("there are no templates")
    return scheme


def stacked(arrays: Sequence[Array]) -> Array:
    """Equally long byte arrays as rows; several times quicker than ``np.stack``."""
    return np.frombuffer(b"".join(arrays), np.uint8).reshape(len(arrays), -1)  # type: ignore[arg-type]


def compare(a: Template, b: Template, *, fmr: float = DEFAULT_FMR, threshold: float | None = None) -> Comparison:
    """Are these the same eye?

    Parameters
    ----------
    fmr : float
        The share of strangers that may be accepted.
    threshold : float, optional
        A raw distance to use instead.
    """
    scheme = common_scheme((a, b))
    limit = strictest([a.scheme, b.scheme], fmr).threshold_at(fmr, threshold)
    scores, best = scheme.scan([scheme.prepare(a.record)], b.record[None])
    distance = scores.item()
    return Comparison(distance, scheme.rotation_deg(best.item()), distance <= limit, limit)


def record_distances(scheme: Scheme, probes: Sequence[Array] | Array, records: Array) -> Array:
    """`distances` on bare records."""
    out = np.empty((len(probes), len(records)))

    def fill(task: tuple[slice, slice]) -> None:
        prepared = [scheme.prepare(record) for record in probes[task[0]]]
        out[task] = scheme.scan(prepared, records[task[1]], worth_planning(len(records)))[0]

    groups = spans(len(probes), SLICED_PROBES * (1 + LEAST_SHARED_ROWS // max(len(records), 64)))
    list(parallel_map(fill, [(group, rows) for group in groups for rows in spans(len(records), ROWS_PER_TASK)]))
    return out


def distances(probes: Iterable[Template], references: Iterable[Template]) -> Array:
    """The (n, m) distances from each probe to each reference; lower is closer."""
    probes, references = list(probes), list(references)
    if not probes or not references:
        return np.empty((len(probes), len(references)))
    scheme = common_scheme(probes + references)
    return record_distances(scheme, [t.record for t in probes], stacked([t.record for t in references]))


def calibrate(templates: Sequence[Template], ids: Sequence[str]) -> Scheme:
    """The templates' scheme, with a threshold from the distances between those of different ids.

    The tail is measured where it has data, and extended to lower rates as a Gaussian one. Give at least 50 different
    eyes; of more than 2,000 templates, an even sample is used.
    """
    if len(ids) != len(templates):
        raise InputError(f"there are {len(ids)} ids for {len(templates)} templates; expected one each")
    step = 1 + len(templates) // MOST_CALIBRATION_TEMPLATES
    scheme, labels = common_scheme(templates), np.array(ids[::step])
    strangers = distances(templates[::step], templates[::step])[labels[:, None] != labels]
    if len(strangers) < 2 * LEAST_CALIBRATION_PAIRS:
        raise InputError(f"there are {len(strangers) // 2} pairs of different ids; give at least 50 different eyes")
    rates = np.geomspace(0.01, min(20 / len(strangers), 0.01), 4)
    sigma = max((scheme.chance - np.quantile(strangers, rate)) / tail_depth(rate) for rate in rates)
    if not 0 < sigma * tail_depth(DEFAULT_FMR) < scheme.chance:
        raise InputError(
            "different ids give no usable distances: check that each eye has one id, and that masks overlap"
        )
    return replace(scheme, threshold=float(scheme.chance - sigma * tail_depth(DEFAULT_FMR)))
