"""Each strategy of `identify` as a list of stages, and the loop that runs them."""

import math
from collections.abc import Callable, Sequence
from itertools import chain

from fastiris.coarse.model import Model
from fastiris.codes.bits import BitScheme
from fastiris.errors import InputError
from fastiris.search.inquiries import Answer, PersonInquiry
from fastiris.search.ranking import RERANKED_ROWS
from fastiris.search.scanning import PROBES_PER_PASS, Scanner
from fastiris.search.stages import CompareAll, CompareCategories, CompareHead, CompareTail, Rank, Stage, undecided
from fastiris.threads import parallel_map, spans

STRATEGIES = ("ranked", "exhaustive", "qiu", "yu")
HEAD_ROWS = 16  # nearly every mate is among so many by the short code
LEAST_BUDGET_ROWS = 8
FEW_ROWS = 1024  # up to so many, the answer is always the closest match
SMALL_GALLERY_ROWS = 2**15  # up to so many, threads share out the probes rather than the rows


def stages_for(scanner: Scanner, model: Callable[[], Model], strategy: str, budget: float | None) -> list[Stage]:
    """The stages of a strategy, for these rows."""
    if strategy not in STRATEGIES:
        raise InputError(f"strategy is {strategy!r}; expected one of {', '.join(STRATEGIES)}")
    if budget is not None and not (0 < budget <= 1 and strategy == "ranked"):
        raise InputError(f"budget is {budget}; expected a share above 0 and at most 1, with the strategy 'ranked'")
    if strategy == "qiu":
        return [CompareCategories("qiu", model(), own=True), CompareCategories("qiu", model(), own=False)]
    if strategy == "yu":
        return [CompareCategories("yu", model(), own=True)]
    if strategy == "exhaustive" or not isinstance(scanner.snapshot.scheme, BitScheme):
        return [CompareAll(exact=True)]
    if budget is None and scanner.count <= FEW_ROWS:
        return [CompareAll(exact=False)]
    if budget is None:
        return [Rank(HEAD_ROWS), CompareHead(HEAD_ROWS), CompareAll(exact=False)]
    budget_rows = max(math.ceil(budget * scanner.count - 1e-9), LEAST_BUDGET_ROWS)
    if budget_rows >= scanner.count:
        return [CompareAll(exact=True)]
    # The descriptor only reorders the head, which matters only if not all of the head is compared.
    rank = Rank(budget_rows, model() if budget_rows < RERANKED_ROWS else None)
    return [rank, CompareHead(HEAD_ROWS), CompareTail(HEAD_ROWS)]


def run_stages(scanner: Scanner, stages: Sequence[Stage], people: Sequence[PersonInquiry]) -> list[Answer]:
    """Each person's answer. A group of them shares each pass over the rows."""

    def answer(group: Sequence[PersonInquiry]) -> list[Answer]:
        for stage in stages:
            if undecided(group):
                stage(scanner, group)
        return [person.answer() for person in group]

    most_templates = max((len(person.inquiries) for person in people), default=1)
    group_size = max(PROBES_PER_PASS // most_templates, 1)
    groups = [people[span] for span in spans(len(people), group_size)]
    if scanner.cluster is None and scanner.count <= SMALL_GALLERY_ROWS:
        return list(chain(*parallel_map(answer, groups)))
    return list(chain(*map(answer, groups)))
