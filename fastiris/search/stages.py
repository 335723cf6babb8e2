"""The steps of an identification. Each works on the templates that are still undecided, and may decide some."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

import numpy as np

from fastiris.coarse.model import Model
from fastiris.search.categories import slots_by_category
from fastiris.search.hits import Hits
from fastiris.search.inquiries import Inquiry, PersonInquiry
from fastiris.search.nearest import Candidate, candidates, ids_within, nearest_ids
from fastiris.search.people import candidates_within
from fastiris.search.ranking import coarse_orders, short_orders
from fastiris.search.scanning import Scanner

Stage: TypeAlias = Callable[[Scanner, Sequence[PersonInquiry]], None]


def undecided(people: Sequence[PersonInquiry]) -> list[Inquiry]:
    return [inquiry for person in people for inquiry in person.inquiries if not inquiry.is_decided]


def _offer(inquiries: list[Inquiry], found: Sequence[Sequence[Candidate]]) -> None:
    for inquiry, own in zip(inquiries, found, strict=True):
        inquiry.offer(own)


def _most_ids(inquiries: list[Inquiry]) -> int:
    return max(inquiry.k for inquiry in inquiries)


def _compare_in_full(scanner: Scanner, inquiry: Inquiry) -> None:
    (found,) = nearest_ids(scanner, [inquiry.probe], inquiry.k, inquiry.limit)
    inquiry.offer(found)


@dataclass(frozen=True)
class Rank:
    """Find each probe's `n` likeliest rows by the short code and, given a model, the descriptor. It decides none."""

    n: int
    model: Model | None = None

    def __call__(self, scanner: Scanner, people: Sequence[PersonInquiry]) -> None:
        inquiries = undecided(people)
        probes = [inquiry.probe for inquiry in inquiries]
        if self.model is None:
            orders = short_orders(scanner, probes, self.n)
        else:
            orders = coarse_orders(scanner, self.model, probes, self.n)
        for inquiry, order in zip(inquiries, orders, strict=True):
            inquiry.order = order.slots


@dataclass(frozen=True)
class CompareHead:
    """Compare each probe with the first `n` rows of its order, which are few. A very close match decides it."""

    n: int

    def __call__(self, scanner: Scanner, people: Sequence[PersonInquiry]) -> None:
        inquiries = undecided(people)
        hits = self._hits(scanner, inquiries)
        _offer(inquiries, candidates(scanner.snapshot, hits, _most_ids(inquiries)))
        matched = [inquiry for inquiry in inquiries if inquiry.found]
        if matched:
            self._compare_other_templates(scanner, matched)
        for inquiry in matched:
            inquiry.is_decided = inquiry.found[0].distance <= inquiry.early_stop_limit
        for person in people:
            person.narrow()

    def _hits(self, scanner: Scanner, inquiries: list[Inquiry]) -> list[Hits]:
        scheme = scanner.snapshot.scheme
        heads = [np.sort(inquiry.order[: self.n]) for inquiry in inquiries]
        slots = heads[0] if len(heads) == 1 else np.unique(np.concatenate(heads))  # one read serves all the probes
        records = scanner.snapshot.read("codes", slots)
        descriptors = scanner.snapshot.read("descriptor", slots)
        first_limit = scheme.first_look_limit(max(inquiry.limit for inquiry in inquiries))
        hits = []
        for inquiry, head in zip(inquiries, heads, strict=True):
            probe = inquiry.probe
            places = slots.searchsorted(head)
            (first,), _ = scheme.scan([scheme.prepare(probe.record)], records[places])
            is_open = first <= first_limit
            places = places[is_open]
            first = first[is_open]
            final = scheme.second_look(probe.record, probe.descriptor, records[places], descriptors[places], first)
            hits.append(Hits(slots[places], final).at(final <= inquiry.limit).closest_first())
        return hits

    def _compare_other_templates(self, scanner: Scanner, inquiries: list[Inquiry]) -> None:
        """An id's distance is that of its closest template, which need not be in the head."""
        slots = scanner.snapshot.slots_that_may_hold({inquiry.found[0].id.encode() for inquiry in inquiries})
        ids = scanner.snapshot.read("id", slots)
        for inquiry in inquiries:
            best = inquiry.found[0]
            own_slots = set(slots[ids == best.id.encode()].tolist())
            others = own_slots.difference(inquiry.order[: self.n].tolist())
            if others:
                (closer,) = nearest_ids(scanner.at(np.array(list(others))), [inquiry.probe], 1, best.distance)
                inquiry.offer(closer)


@dataclass(frozen=True)
class CompareTail:
    """Compare each probe with the rows of its order from `start` on."""

    start: int

    def __call__(self, scanner: Scanner, people: Sequence[PersonInquiry]) -> None:
        for inquiry in undecided(people):
            _compare_in_full(scanner.at(inquiry.order[self.start :]), inquiry)


@dataclass(frozen=True)
class CompareCategories:
    """Compare each probe with the rows of its `own` categories by a paper, or of the others. A match decides it."""

    paper: str
    model: Model
    own: bool

    def __call__(self, scanner: Scanner, people: Sequence[PersonInquiry]) -> None:
        for inquiry in undecided(people):
            slots = slots_by_category(scanner, self.model, self.paper, inquiry.probe, self.own)
            _compare_in_full(scanner.at(slots), inquiry)
            inquiry.is_decided = bool(inquiry.found) and inquiry.found[0].distance <= inquiry.match_limit


@dataclass(frozen=True)
class CompareAll:
    """Compare each probe with every row: through the sieve or, if it is to be `exact`, in full."""

    exact: bool

    def __call__(self, scanner: Scanner, people: Sequence[PersonInquiry]) -> None:
        inquiries = undecided(people)
        k = _most_ids(inquiries)
        if self.exact:
            probes = [inquiry.probe for inquiry in inquiries]
            _offer(inquiries, ids_within(scanner, probes, [inquiry.limit for inquiry in inquiries], k, exact=True))
            return
        searching = [person for person in people if undecided([person])]
        templates = [[inquiry.probe for inquiry in undecided([person])] for person in searching]
        found = candidates_within(scanner, templates, [person.limits for person in searching], k)
        _offer(inquiries, list(chain(*found)))
