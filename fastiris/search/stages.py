"""The steps of an identification. Each takes the undecided probes, and returns those that are still undecided."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.template import Template
from fastiris.search.categories import slots_by_category
from fastiris.search.closest import NO_HITS, Hits
from fastiris.search.nearest import Candidate, candidates, ids_within, nearest_ids
from fastiris.search.ranking import coarse_orders, short_orders
from fastiris.search.scanning import Scanner


@dataclass(eq=False)
class Inquiry:
    """A probe, and the `k` closest ids that the stages have found for it so far."""

    probe: Template
    k: int
    found: list[Candidate] = field(default_factory=list)
    order: Array = field(default_factory=lambda: NO_HITS.slots)  # the likeliest slots, once they are ranked

    def offer(self, found: Sequence[Candidate]) -> None:
        closest: dict[str, Candidate] = {}
        for each in sorted([*self.found, *found], key=lambda candidate: candidate.distance):
            closest.setdefault(each.id, each)
        self.found = list(closest.values())[: self.k]


Stage: TypeAlias = Callable[[Scanner, list[Inquiry]], list[Inquiry]]


def _probes(inquiries: list[Inquiry]) -> list[Template]:
    return [each.probe for each in inquiries]


def _offer(inquiries: list[Inquiry], found: Sequence[Sequence[Candidate]]) -> None:
    for inquiry, each in zip(inquiries, found, strict=True):
        inquiry.offer(each)


@dataclass(frozen=True)
class Rank:
    """Find each probe's `n` likeliest rows by the short code and, given a model, the descriptor. It decides none."""

    n: int
    model: Model | None = None

    def __call__(self, scanner: Scanner, inquiries: list[Inquiry]) -> list[Inquiry]:
        if self.model is None:
            orders = short_orders(scanner, _probes(inquiries), self.n)
        else:
            orders = coarse_orders(scanner, self.model, _probes(inquiries), self.n)
        for inquiry, order in zip(inquiries, orders, strict=True):
            inquiry.order = order.slots
        return inquiries


@dataclass(frozen=True)
class CompareHead:
    """Compare each probe with the first `n` rows of its order, which are few. A match within `sure` decides it."""

    n: int
    limit: float
    sure: float

    def __call__(self, scanner: Scanner, inquiries: list[Inquiry]) -> list[Inquiry]:
        snapshot, scheme = scanner.snapshot, scanner.snapshot.scheme
        heads = [np.sort(each.order[: self.n]) for each in inquiries]
        slots = heads[0] if len(heads) == 1 else np.unique(np.concatenate(heads))  # one read serves all the probes
        records, descriptors = snapshot.read("codes", slots), snapshot.read("descriptor", slots)
        first_limit, hits = scheme.first_look_limit(self.limit), []
        for probe, head in zip(_probes(inquiries), heads, strict=True):
            at = slots.searchsorted(head)
            first = scheme.scan([scheme.prepare(probe.record)], records[at])[0][0]
            hopeful = first <= first_limit
            at = at[hopeful]
            final = scheme.second_look(probe.record, probe.descriptor, records[at], descriptors[at], first[hopeful])
            hits.append(Hits(slots[at], final).at(final <= self.limit).closest_first())
        _offer(inquiries, candidates(snapshot, hits, inquiries[0].k))
        self._compare_other_templates(scanner, [each for each in inquiries if each.found])
        return [each for each in inquiries if not each.found or each.found[0].distance > self.sure]

    def _compare_other_templates(self, scanner: Scanner, inquiries: list[Inquiry]) -> None:
        """An id's distance is that of its closest template, which need not be in the head."""
        if not inquiries:
            return
        slots = scanner.snapshot.slots_that_may_hold({each.found[0].id.encode() for each in inquiries})
        ids = scanner.snapshot.read("id", slots)
        for each in inquiries:
            own = slots[ids == each.found[0].id.encode()].tolist()
            if others := set(own).difference(each.order[: self.n].tolist()):
                each.offer(nearest_ids(scanner.at(np.array(list(others))), [each.probe], 1, each.found[0].distance)[0])


@dataclass(frozen=True)
class CompareTail:
    """Compare each probe with the rows of its order from `start` on, and decide it."""

    start: int
    limit: float

    def __call__(self, scanner: Scanner, inquiries: list[Inquiry]) -> list[Inquiry]:
        for each in inquiries:
            each.offer(nearest_ids(scanner.at(each.order[self.start :]), [each.probe], each.k, self.limit)[0])
        return []


@dataclass(frozen=True)
class CompareCategories:
    """Compare each probe with the rows of its `own` categories by a paper, or of the others. A match decides it."""

    paper: str
    model: Model
    own: bool
    limit: float

    def __call__(self, scanner: Scanner, inquiries: list[Inquiry]) -> list[Inquiry]:
        for each in inquiries:
            slots = slots_by_category(scanner, self.model, self.paper, each.probe, self.own)
            each.offer(nearest_ids(scanner.at(slots), [each.probe], each.k, self.limit)[0])
        return [each for each in inquiries if not each.found]


@dataclass(frozen=True)
class Sieve:
    """Put every row through the sieve, and decide all the probes."""

    limit: float

    def __call__(self, scanner: Scanner, inquiries: list[Inquiry]) -> list[Inquiry]:
        _offer(inquiries, ids_within(scanner, _probes(inquiries), self.limit, inquiries[0].k))
        return []


@dataclass(frozen=True)
class CompareAll:
    """Compare every row in full, and decide all the probes."""

    limit: float

    def __call__(self, scanner: Scanner, inquiries: list[Inquiry]) -> list[Inquiry]:
        _offer(inquiries, nearest_ids(scanner, _probes(inquiries), inquiries[0].k, self.limit))
        return []
