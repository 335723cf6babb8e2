"""Measure how alike strangers are, and by what margin a threshold must fall where they are too alike.

A camera that leaves the same mark on every eye makes strangers match more often than the error rate allows. So before a
match counts, the probe picks the enrolled eyes that are most like it, which are those with its mark if it has one. They
are compared with each other. If their closest pairs are closer than strangers may be, the threshold is lowered.
"""

import math
from dataclasses import dataclass

import numpy as np

from fastiris.checks import Array
from fastiris.codes.people import spread_of
from fastiris.codes.scheme import Scheme
from fastiris.search.comparers import Probe, StoredProbe
from fastiris.search.sample import Sample

COHORT_EYES = 48  # those of the sample that are most like the probe
LEAST_EYES = 4  # fewer have too few pairs to measure
MOST_CROWDS = 3  # of copies of one eye, which are cleared from the sample to make room in the cohort

# The measures are the pairs at these shares of the cohort's, from the closest; but never the very first, which one
# mislabelled eye would decide.
TAIL_SHARES = (0.005, 0.02)
LEAST_RANK = 4

# These are in standard deviations of strangers' distances.
# The excess that is put down to chance, divided by the root of the rank. A cohort measures lax rates directly. It says
# less of strict ones, where a needless margin also costs more mates.
LAX_FMR = 1e-3
LAX_TOLERANCE = 0.6
STRICT_TOLERANCE = 1.2  # from the default rate on
EXTRA_GAIN = 2.0  # a flaw widens the far tail by more than the cohort shows: by so much of the excess again,
MOST_EXTRA = 0.9  # up to this
MOST_MARGIN = 5.0  # the worst flaws that were measured need about 4.5
LEAST_NOTABLE_MARGIN = 0.3

SURVEYED_PROBES = 32
LEAST_NOTABLE_PROBES = 2  # chance alone gives one now and then


def lowest_threshold(scheme: Scheme) -> float:
    """No threshold is lowered further, so a match within this is beyond doubt. Two such rows are copies of one eye."""
    return scheme.threshold_at() - MOST_MARGIN * spread_of(scheme)


def _first_looks(scheme: Scheme, record: Array, records: Array) -> Array:
    (scores,), _ = scheme.scan([scheme.prepare(record)], records)
    return scores


def _distances_among(scheme: Scheme, sample: Sample, cohort: Array) -> Array:
    """From each row of the cohort to those before it; the rest of the table is infinite."""
    records = sample.records[cohort]
    descriptors = sample.descriptors[cohort]
    table = np.full((len(cohort), len(cohort)), np.inf)
    for row in range(1, len(cohort)):
        first = _first_looks(scheme, records[row], records[:row])
        table[row, :row] = scheme.second_look(records[row], descriptors[row], records[:row], descriptors[:row], first)
    return table


def _first_of_each_id(sample: Sample, order: Array, count: int) -> Array:
    """Going through some rows in order, the first `count` that bring a new id."""
    first_rows: dict[bytes, int] = {}
    for row in order.tolist():
        first_rows.setdefault(sample.ids[row], row)
        if len(first_rows) == count:
            break
    return np.array(list(first_rows.values()), np.int64)


def _cohort_table(scheme: Scheme, sample: Sample, probe: Probe, eyes: int) -> Array:
    """`_distances_among` the ids that are most like the probe, by one row of each."""
    order = _first_looks(scheme, probe.record, sample.records).argsort(kind="stable")
    cohort = _first_of_each_id(sample, order, eyes)
    table = _distances_among(scheme, sample, cohort)
    for _ in range(MOST_CROWDS):
        copies = (table <= lowest_threshold(scheme)).sum(0)
        if len(cohort) < eyes or copies.max() < eyes // 4:
            break
        copied = cohort[copies.argmax()]
        to_copied = _first_looks(scheme, sample.records[copied], sample.records[order])
        is_copy = to_copied <= (scheme.threshold_at() + lowest_threshold(scheme)) / 2
        order = order[~is_copy | (order == copied)]
        cohort = _first_of_each_id(sample, order, eyes)
        table = _distances_among(scheme, sample, cohort)
    return table


def _without_copies(table: Array, same_eye_limit: float) -> Array:
    """The distances between different eyes: a row that matches an earlier one is that eye under another id."""
    matches = table <= same_eye_limit
    is_new_eye = np.ones(len(table), np.bool_)
    for row in np.flatnonzero(matches.any(1)):
        is_new_eye[row] = not (matches[row] & is_new_eye).any()
    pairs = table[np.ix_(is_new_eye, is_new_eye)]
    return pairs[np.isfinite(pairs)]


def _tolerance(scheme: Scheme, limit: float) -> float:
    limits = scheme.threshold_at(), scheme.threshold_at(LAX_FMR)
    return float(np.interp(limit, limits, (STRICT_TOLERANCE, LAX_TOLERANCE)))


def _excess(scheme: Scheme, rising_pairs: Array, share: float, tolerance: float) -> float:
    """By how many standard deviations the pair at this share is closer than chance explains."""
    rank = max(round(share * len(rising_pairs)), LEAST_RANK)
    allowed = scheme.threshold_at(rank / len(rising_pairs))
    return (allowed - rising_pairs[rank - 1]) / spread_of(scheme) - tolerance / math.sqrt(rank)


def _margin_for(scheme: Scheme, pairs: Array, limit: float) -> float:
    """By how much a limit must fall, given the distances between some strangers."""
    rising_pairs = np.sort(pairs)
    tolerance = _tolerance(scheme, limit)
    excess = max(0.0, *(_excess(scheme, rising_pairs, share, tolerance) for share in TAIL_SHARES))
    margin = excess + min(EXTRA_GAIN * excess, MOST_EXTRA)
    return float(min(margin, MOST_MARGIN) * spread_of(scheme))


def measure_margin(scheme: Scheme, sample: Sample, probe: Probe, limit: float, eyes: int = COHORT_EYES) -> float:
    """By how much a probe's limit must fall.

    Under a strong flaw strangers match, and are first taken for copies. So it measures again with the lowered threshold
    for copies, until that brings no more of them back.
    """
    table = _cohort_table(scheme, sample, probe, eyes)
    if len(_without_copies(table, lowest_threshold(scheme))) < LEAST_RANK:
        return 0.0
    margin = 0.0
    while True:
        pairs = _without_copies(table, scheme.threshold_at() - margin)
        if len(pairs) >= LEAST_RANK:
            measured = _margin_for(scheme, pairs, limit)
        else:  # nearly all of them match each other
            measured = min(margin + spread_of(scheme), MOST_MARGIN * spread_of(scheme))
        if measured <= margin:
            return margin
        margin = measured


@dataclass(frozen=True)
class Tightening:
    """How far a gallery lowers its thresholds, tried with some of its own templates as probes.

    Attributes
    ----------
    share : float
        Of those probes, the share whose thresholds are lowered. It is 0 if the strangers are no more alike than usual.
    margin : float
        The median distance by which they are.
    """

    share: float = 0.0
    margin: float = 0.0

    def __str__(self) -> str:
        return f"thresholds lowered by {self.margin:.3f} for {self.share:.0%} of probes" if self.share else "none"


def survey(scheme: Scheme, sample: Sample) -> Tightening:
    """Whether the check is at work among these templates."""
    if scheme.threshold is None or not len(sample.ids):
        return Tightening()
    rows = np.unique(np.linspace(0, len(sample.ids) - 1, SURVEYED_PROBES).astype(np.int64))
    probes = map(StoredProbe, sample.records[rows], sample.descriptors[rows])
    margins = np.array([measure_margin(scheme, sample, probe, scheme.threshold_at()) for probe in probes])
    notable = margins[margins >= LEAST_NOTABLE_MARGIN * spread_of(scheme)]
    if len(notable) < LEAST_NOTABLE_PROBES:
        return Tightening()
    return Tightening(share=len(notable) / len(rows), margin=float(np.median(notable)))
