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
from fastiris.search.closest import Hits
from fastiris.search.looks import Pass, ShortLook
from fastiris.search.nearest import candidates, nearest_ids
from fastiris.search.scanning import Scanner, run_here

RERANKED_ROWS = 64  # the head of the short code's order, which the descriptor then helps to sort
DESCRIPTOR_WEIGHT = 0.11  # of its cosine, against the short code's score
SAMPLE_ROWS = 16384
NO_LIMIT = 2.0  # above every short score


def short_orders(scanner: Scanner, probes: Sequence[Template], n: int) -> list[Hits]:
    """For each probe, the `n` best rows by the short code, best first."""
    end = scanner.snapshot.end
    if n > RERANKED_ROWS and scanner.slots is None and end >= 8 * SAMPLE_ROWS and len(probes) == 1:
        # A sample gives the score to expect, which saves most of the sorting.
        keep, sample = math.ceil(1.3 * n * SAMPLE_ROWS / end) + 16, slice(SAMPLE_ROWS, 2 * SAMPLE_ROWS)
        (expected,) = run_here(scanner.snapshot, Pass(ShortLook, probes, keep, NO_LIMIT, sample))
        found = scanner.closest(ShortLook, probes, n, float(expected.scores.max(initial=0)))
        if len(found[0].slots) == n:
            return found
    return scanner.closest(ShortLook, probes, n, NO_LIMIT)


def _has_descriptor(model: Model, template: Template) -> bool:
    return template.histograms is not None and template.textons == model.textons_id


def _reranked(model: Model, probe: Template, order: Hits, histograms: Array, is_described: Array) -> Hits:
    """Sort the head of an order again, given its rows' histograms and which of them count the model's textons."""
    assert probe.histograms is not None
    vectors = model.descriptors(np.vstack([probe.histograms, histograms]))
    scores = order.scores.copy()
    scores[: len(histograms)] -= DESCRIPTOR_WEIGHT * (vectors[1:] @ vectors[0]) * is_described
    places = np.arange(len(scores))
    places[: len(histograms)] = scores[: len(histograms)].argsort(kind="stable")
    return Hits(order.slots, scores).at(places)


def coarse_orders(scanner: Scanner, model: Model, probes: Sequence[Template], n: int) -> list[Hits]:
    """For each probe, the `n` rows that are likeliest to hold its mate, likeliest first."""
    orders = []
    for probe, order in zip(probes, short_orders(scanner, probes, max(n, RERANKED_ROWS)), strict=True):
        if _has_descriptor(model, probe) and len(order.slots):
            rising, back = np.unique(order.slots[:RERANKED_ROWS], return_inverse=True)
            histograms, textons = (scanner.snapshot.read(name, rising)[back] for name in ("histograms", "textons"))
            order = _reranked(model, probe, order, histograms, textons == model.textons_id)
        orders.append(order.at(slice(n)))
    return orders


def coarse_places(probes: Sequence[Template], templates: Sequence[Template], model: Model) -> Array:
    """(probes, templates): the place, from 0, that `coarse_orders` gives each template in a gallery of them all."""
    scheme = common_scheme([*probes, *templates])
    assert isinstance(scheme, BitScheme)
    rows, places = scheme.shorten(stacked([each.record for each in templates])), []
    is_described = np.array([_has_descriptor(model, each) for each in templates])
    for probe in probes:
        scores = short_scores([scheme.short_probe(scheme.prepare(probe.record))], rows)[0]
        order = Hits(np.arange(len(rows)), scores).closest_first()
        if _has_descriptor(model, probe):
            head = order.slots[:RERANKED_ROWS]
            histograms = np.array([(templates[i] if is_described[i] else probe).histograms for i in head])
            order = _reranked(model, probe, order, histograms, is_described[head])
        places.append(order.slots.argsort())
    return np.array(places)


def shortlist(scanner: Scanner, model: Model, probe: Template, k: int) -> list[str]:
    """The `k` likeliest ids by the coarse ranking alone. A scheme without a short code gives the closest."""
    if not isinstance(scanner.snapshot.scheme, BitScheme):
        return [each.id for each in nearest_ids(scanner, [probe], k)[0]]
    n = 4 * k
    while True:
        orders = coarse_orders(scanner, model, [probe], n)
        (found,) = candidates(scanner.snapshot, orders, k)
        if len(found) == k or len(orders[0].slots) < n:
            return [each.id for each in found]
        n *= 16
