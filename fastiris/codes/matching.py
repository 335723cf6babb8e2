"""Compare templates: one pair, or all pairs of two lists."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.codes import people
from fastiris.codes.orientations import count_ways, in_way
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
    first = as_person(a)
    second = as_person(b)
    both = first + second
    common_scheme(both)
    scheme = strictest([template.scheme for template in both], fmr)
    ways = count_ways(both)
    if ways == 1:
        return compare_people(scheme, first, second, fmr, threshold)
    share = checked_rate(fmr, "fmr") / ways
    return first_match(
        compare_people(scheme, in_way(first, way), in_way(second, way), share, threshold) for way in range(ways)
    )


def first_match(comparisons: Iterator[Comparison]) -> Comparison:
    """Of the comparisons in each way of turned eyes, the first that matches, or else the upright one."""
    upright = next(comparisons)
    if upright.is_match:
        return upright
    return next((other for other in comparisons if other.is_match), upright)


def compare_people(
    scheme: Scheme,
    first: list[Template],
    second: list[Template],
    fmr: float,
    threshold: float | None,
    table: Array | None = None,
) -> Comparison:
    """`compare`, with the threshold of `scheme`. `table` has their `distances`, if those are known already."""
    rate = checked_rate(fmr, "fmr") / people.chances(len(first), len(second))
    limit = scheme.threshold_at(rate, threshold)
    if len(first) == len(second) == 1:
        distance, rotation_deg = _compare_pair(first[0], second[0])
    else:
        if table is None:
            table = distances(first, second)
        distance = person_distance(scheme, first, second, table)
        row, column = closest_pair(table)
        _, rotation_deg = _compare_pair(first[row], second[column])
    return Comparison(distance, rotation_deg, distance <= limit, limit)


def _compare_pair(a: Template, b: Template) -> tuple[float, float]:
    return a.scheme.compare(a.record, a.descriptor, b.record, b.descriptor)


def closest_pair(table: Array) -> tuple[int, int]:
    """The row and the column of the least of some `distances`."""
    return divmod(int(table.argmin()), table.shape[1])


def _are_different_eyes(scheme: Scheme, one: Template, other: Template) -> bool:
    """Whether two of a person's templates surely show different eyes, whose evidence adds up."""
    if one is other or (one.side is not None and one.side == other.side):
        return False
    distance, _ = _compare_pair(one, other)
    return distance > scheme.threshold_at(people.UNRELATED_FMR)


def shows_two_eyes(scheme: Scheme, person: Sequence[Template]) -> bool:
    """Whether any of a person's templates add up. Without a threshold there is no scale to add on."""
    if scheme.threshold is None:
        return False
    return any(_are_different_eyes(scheme, one, other) for one, other in combinations(person, 2))


def other_eyes_pairs(
    scheme: Scheme, first: Sequence[Template], second: Sequence[Template], table: Array
) -> tuple[list[int], list[int]]:
    """The rows and the columns of two people's `distances` that show other eyes than their closest pair does."""
    row, column = closest_pair(table)
    rows = [i for i, template in enumerate(first) if _are_different_eyes(scheme, first[row], template)]
    columns = [i for i, template in enumerate(second) if _are_different_eyes(scheme, second[column], template)]
    return rows, columns


def person_distance(scheme: Scheme, first: Sequence[Template], second: Sequence[Template], table: Array) -> float:
    """From the `distances` between two people's templates: the closest, helped by the other eyes' if it can be."""
    closest = table.min()
    if scheme.threshold is None or min(table.shape) < 2:
        return float(closest)
    rows, columns = other_eyes_pairs(scheme, first, second, table)
    if not rows or not columns:
        return float(closest)
    others = table[np.ix_(rows, columns)]
    together = people.fused(scheme, closest, others.min(), ways=max(others.size / 2, 1))
    return float(min(closest, together))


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
    probes = list(probes)
    references = list(references)
    out = np.empty((len(probes), len(references)))
    if not out.size:
        return out
    scheme = common_scheme(probes + references)
    records = stacked([template.record for template in references])
    descriptors = stacked([template.descriptor for template in references]).view(np.int8)
    planned = worth_planning(len(references))

    def fill(block: tuple[slice, slice]) -> None:
        group = probes[block[0]]
        columns = block[1]
        first_looks, _ = scheme.scan([scheme.prepare(probe.record) for probe in group], records[columns], planned)
        for probe, first, target in zip(group, first_looks, out[block], strict=True):
            target[:] = scheme.second_look(
                probe.record, probe.descriptor, records[columns], descriptors[columns], first
            )

    group_size = SLICED_PROBES * (1 + LEAST_SHARED_ROWS // max(len(references), 64))
    blocks = product(spans(len(probes), group_size), spans(len(references), ROWS_PER_TASK))
    list(parallel_map(fill, list(blocks)))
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
    scheme = common_scheme(templates)
    sample = templates[::step]
    labels = np.array(ids[::step])
    strangers = distances(sample, sample)[labels[:, None] != labels]
    if len(strangers) < 2 * LEAST_CALIBRATION_PAIRS:
        raise InputError(f"there are {len(strangers) // 2} pairs of different ids; give at least 50 different eyes")
    rates = np.geomspace(0.01, min(20 / len(strangers), 0.01), 4)
    spread = max((scheme.chance - np.quantile(strangers, rate)) / tail_depth(rate) for rate in rates)
    margin = spread * tail_depth(DEFAULT_FMR)
    if not 0 < margin < scheme.chance:
        raise InputError(
            "different ids give no usable distances: check that each eye has one id, and that masks overlap"
        )
    return replace(scheme, threshold=float(scheme.chance - margin))
