"""Compare templates: one pair, or all pairs of two lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.codes import people
from fastiris.codes.scheme import DEFAULT_FMR, Scheme, checked_rate, strictest, tail_depth
from fastiris.codes.template import Template
from fastiris.errors import InputError
from fastiris.kernels.hamming import LEAST_SHARED_ROWS, SLICED_PROBES, worth_planning
from fastiris.threads import parallel_map, spans

Person: TypeAlias = Template | list[Template] | tuple[Template, ...]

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


def as_person(probe: Person) -> list[Template]:
    """One template, or one person's templates, as a list."""
    if isinstance(probe, Template):
        return [probe]
    if not isinstance(probe, list | tuple):
        raise InputError(f"expected a Template, not {type(probe).__name__}; make one with fastiris.extract")
    if not probe:
        raise InputError("the list of templates is empty; expected at least one of the person's eyes")
    return list(probe)


def compare(a: Person, b: Person, *, fmr: float = DEFAULT_FMR, threshold: float | None = None) -> Comparison:
    """Are these the same eye, or the same person?

    Parameters
    ----------
    a, b : Template or list of Template
        A list holds one person's templates. The evidence of two eyes adds up, whatever their order, and the threshold
        tightens with the number of pairs, so that more templates do not let more strangers in.
    fmr : float
        The share of strangers that may be accepted. Of the templates' own thresholds, the strictest holds.
    threshold : float, optional
        A raw distance to use instead.

    Examples
    --------
    >>> from fastiris import extract, synthetic
    >>> left, right, later_left, later_right = (extract(synthetic.eye(i, c).image) for c in (0, 1) for i in (1, 2))
    >>> compare(left, later_left).is_match, compare(left, later_right).is_match
    (True, False)
    >>> compare([left, right], [later_right, later_left]).is_match
    True
    """
    first, second = as_person(a), as_person(b)
    common_scheme(first + second)
    return compare_people(strictest([each.scheme for each in first + second], fmr), first, second, fmr, threshold)


def compare_people(
    scheme: Scheme, first: list[Template], second: list[Template], fmr: float, threshold: float | None
) -> Comparison:
    """`compare`, with the threshold of `scheme`."""
    limit = scheme.threshold_at(checked_rate(fmr, "fmr") / people.chances(len(first), len(second)), threshold)
    if len(first) == len(second) == 1:
        distance, rotation_deg = _compare_pair(first[0], second[0])
    else:
        table = distances(first, second)
        row, column = divmod(int(table.argmin()), len(second))
        distance, rotation_deg = (
            person_distance(scheme, first, second, table),
            _compare_pair(first[row], second[column])[1],
        )
    return Comparison(distance, rotation_deg, distance <= limit, limit)


def _compare_pair(a: Template, b: Template) -> tuple[float, float]:
    return a.scheme.compare(a.record, a.descriptor, b.record, b.descriptor)


def _other_eye(scheme: Scheme, templates: Sequence[Template], index: int) -> Array:
    """Which of a person's templates surely show another eye than the one at `index`."""
    one, related = templates[index], scheme.threshold_at(people.UNRELATED_FMR)

    def is_other(each: Template) -> bool:
        same_side = one.side is not None and each.side == one.side
        return each is not one and not same_side and _compare_pair(one, each)[0] > related

    return np.array([is_other(each) for each in templates])


def person_distance(scheme: Scheme, first: Sequence[Template], second: Sequence[Template], table: Array) -> float:
    """From the `distances` between two people's templates: the closest, helped by the other eyes' if it can be."""
    row, column = divmod(int(table.argmin()), len(second))
    closest = table[row, column]
    if scheme.threshold is None or min(table.shape) < 2:  # without a threshold there is no scale to add on
        return float(closest)
    others = table[np.ix_(_other_eye(scheme, first, row), _other_eye(scheme, second, column))]
    if not others.size:
        return float(closest)
    return float(min(closest, people.fused(scheme, closest, others.min(), max(others.size / 2, 1))))


def _rows(templates: Sequence[Template]) -> tuple[Array, Array]:
    descriptors = stacked([each.descriptor for each in templates]).view(np.int8)
    return stacked([each.record for each in templates]), descriptors


def distances(probes: Iterable[Template], references: Iterable[Template]) -> Array:
    """The distance from each probe to each reference, as `compare` gives it; lower is closer.

    Parameters
    ----------
    probes, references : iterable of Template

    Returns
    -------
    (n, m) float64 array

    Examples
    --------
    >>> from fastiris import extract, synthetic
    >>> first, later = ([extract(synthetic.eye(i, capture).image) for i in (1, 2)] for capture in (0, 1))
    >>> distances(later, first).argmin(1).tolist()
    [0, 1]
    """
    left, right = list(probes), list(references)
    out = np.empty((len(left), len(right)))
    if not out.size:
        return out
    scheme, (records, descriptors) = common_scheme(left + right), _rows(right)

    def fill(task: tuple[slice, slice]) -> None:
        group, rows = left[task[0]], task[1]
        first = scheme.scan([scheme.prepare(each.record) for each in group], records[rows], worth_planning(len(right)))
        for probe, scores, target in zip(group, first[0], out[task], strict=True):
            target[:] = scheme.second_look(probe.record, probe.descriptor, records[rows], descriptors[rows], scores)

    groups = spans(len(left), SLICED_PROBES * (1 + LEAST_SHARED_ROWS // max(len(right), 64)))
    list(parallel_map(fill, [(group, rows) for group in groups for rows in spans(len(right), ROWS_PER_TASK)]))
    return out


def calibrate(templates: Sequence[Template], ids: Sequence[str]) -> Scheme:
    """The templates' scheme, with a threshold from the distances between those of different ids.

    The tail is measured where it has data, and extended to lower rates as a Gaussian one. Give at least 50 different
    eyes; of more than 2,000 templates, an even sample is used.

    Parameters
    ----------
    templates : sequence of Template
    ids : sequence of str
        The eye that each template shows.

    Examples
    --------
    >>> from fastiris import BitScheme
    >>> scheme, codes = BitScheme(name="mine", shape=(8, 256)), np.random.default_rng(0).random((60, 8, 256)) < 0.5
    >>> templates = [Template.from_bits(code, scheme=scheme) for code in codes]
    >>> round(calibrate(templates, [str(i) for i in range(60)]).threshold, 2)
    0.44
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
