"""The coarse order of a gallery's rows: by the short code, and at its head by the texton descriptor too."""

import math
from collections.abc import Sequence

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.bits import BitScheme
from fastiris.codes.matching import common_scheme, stacked
from fastiris.codes.template import Template
from fastiris.kernels.short import short_scores
from fastiris.search.comparers import Pass, ShortCodeComparer
from fastiris.search.hits import Hits
from fastiris.search.nearest import candidates, nearest_ids
from fastiris.search.scanning import Scanner, run_here

RERANKED_ROWS = 64  # the head of the short code's order, which the descriptor then helps to sort
DESCRIPTOR_WEIGHT = 0.11  # of its cosine, against the short code's score
SAMPLE_ROWS = 16384
NO_LIMIT = 2.0  # above every short score


def _expected_limit(scanner: Scanner, probe: Template, n: int) -> float:
    """From a sample of the rows: a short score within which somewhat more than `n` of them all will lie."""
    keep = math.ceil(1.3 * n * SAMPLE_ROWS / scanner.snapshot.end) + 16
    sample = slice(SAMPLE_ROWS, 2 * SAMPLE_ROWS)
    (hits,) = run_here(scanner.snapshot, Pass(ShortCodeComparer, [probe], keep=keep, limit=NO_LIMIT, rows=sample))
    return float(hits.scores.max(initial=0))


def short_orders(scanner: Scanner, probes: Sequence[Template], n: int) -> list[Hits]:
    """For each probe, the `n` best rows by the short code, best first."""
    is_large = scanner.slots is None and scanner.snapshot.end >= 8 * SAMPLE_ROWS
    if is_large and n > RERANKED_ROWS and len(probes) == 1:  # a limit saves most of the sorting
        found = scanner.top_hits(ShortCodeComparer, probes, n, _expected_limit(scanner, probes[0], n))
        if len(found[0].slots) == n:
            return found
    return scanner.top_hits(ShortCodeComparer, probes, n, NO_LIMIT)


def _has_descriptor(model: Model, template: Template) -> bool:
    return template.histograms is not None and template.textons == model.textons_id


def _reranked(model: Model, probe: Template, order: Hits, histograms: Array, is_described: Array) -> Hits:
    """Sort the head of an order again, given its rows' histograms and which of them count the model's textons."""
    assert probe.histograms is not None
    head = slice(len(histograms))
    vectors = model.descriptors(np.vstack([probe.histograms, histograms]))
    cosines = np.where(is_described, vectors[1:] @ vectors[0], 0)
    scores = order.scores.copy()
    scores[head] -= DESCRIPTOR_WEIGHT * cosines
    places = np.arange(len(scores))
    places[head] = scores[head].argsort(kind="stable")
    return Hits(order.slots, scores).at(places)


def coarse_orders(scanner: Scanner, model: Model, probes: Sequence[Template], n: int) -> list[Hits]:
    """For each probe, the `n` rows that are likeliest to hold its mate, likeliest first."""
    orders = []
    for probe, order in zip(probes, short_orders(scanner, probes, max(n, RERANKED_ROWS)), strict=True):
        if _has_descriptor(model, probe) and len(order.slots):
            rising, back = np.unique(order.slots[:RERANKED_ROWS], return_inverse=True)
            histograms = scanner.snapshot.read("histograms", rising)[back]
            textons = scanner.snapshot.read("textons", rising)[back]
            order = _reranked(model, probe, order, histograms, textons == model.textons_id)
        orders.append(order.at(slice(n)))
    return orders


def coarse_places(probes: Sequence[Template], templates: Sequence[Template], model: Model) -> Array:
    """(probes, templates): the place, from 0, that `coarse_orders` gives each template in a gallery of them all."""
    scheme = common_scheme([*probes, *templates])
    assert isinstance(scheme, BitScheme)
    short_codes = scheme.shorten(stacked([template.record for template in templates]))
    is_described = np.array([_has_descriptor(model, template) for template in templates])
    places = []
    for probe in probes:
        short_probe = scheme.short_probe(scheme.prepare(probe.record))
        (scores,) = short_scores([short_probe], short_codes)
        order = Hits(np.arange(len(templates)), scores).closest_first()
        if _has_descriptor(model, probe):
            head = order.slots[:RERANKED_ROWS]
            histograms = [templates[i].histograms if is_described[i] else probe.histograms for i in head]
            order = _reranked(model, probe, order, np.array(histograms), is_described[head])
        places.append(order.slots.argsort())
    return np.array(places)


def shortlist(scanner: Scanner, model: Model, probe: Template, k: int) -> list[str]:
    """The `k` likeliest ids by the coarse ranking alone. A scheme without a short code gives the closest."""
    if not isinstance(scanner.snapshot.scheme, BitScheme):
        (found,) = nearest_ids(scanner, [probe], k)
        return [candidate.id for candidate in found]
    rows = 4 * k
    while True:
        (order,) = coarse_orders(scanner, model, [probe], rows)
        (found,) = candidates(scanner.snapshot, [order], k)
        if len(found) == k or len(order.slots) < rows:
            return [candidate.id for candidate in found]
        rows *= 16
