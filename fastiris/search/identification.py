"""Each strategy of `identify` as a list of stages, and the loop that runs them."""

import math
from collections.abc import Callable, Sequence

from fastiris.coarse.model import Model
from fastiris.codes.bits import BitScheme
from fastiris.codes.template import Template
from fastiris.errors import InputError
from fastiris.search.nearest import Candidate
from fastiris.search.ranking import RERANKED_ROWS
from fastiris.search.scanning import PROBES_PER_PASS, Scanner
from fastiris.search.stages import CompareAll, CompareCategories, CompareHead, CompareTail, Inquiry, Rank, Sieve, Stage
from fastiris.threads import parallel_map, spans

STRATEGIES = ("ranked", "exhaustive", "qiu", "yu")
HEAD_ROWS = 16  # nearly every mate is among so many by the short code
LEAST_BUDGET_ROWS = 8
FEW_ROWS = 1024  # up to so many, the answer is always the closest match
SMALL_GALLERY_ROWS = 2**15  # up to so many, threads share out the probes rather than the rows


def stages_for(
    scanner: Scanner,
    model: Callable[[], Model],
    strategy: str,
    budget: float | None,
    limit: float,
    sieved: float,
    sure: float,
) -> list[Stage]:
    """The stages that find the closest ids within `limit`.

    The sieve finds those within `sieved`. Stages that rank stop early at a match within `sure`.
    """
    if strategy not in STRATEGIES:
        raise InputError(f"strategy is {strategy!r}; expected one of {', '.join(STRATEGIES)}")
    if budget is not None and not (0 < budget <= 1 and strategy == "ranked"):
        raise InputError(f"budget is {budget}; expected a share above 0 and at most 1, with the strategy 'ranked'")
    if strategy == "qiu":
        return [CompareCategories("qiu", model(), own, limit) for own in (True, False)]
    if strategy == "yu":
        return [CompareCategories("yu", model(), True, limit)]
    if strategy == "exhaustive" or not isinstance(scanner.snapshot.scheme, BitScheme):
        return [CompareAll(limit)]
    head = CompareHead(HEAD_ROWS, limit, sure)
    if budget is None:
        return [Rank(HEAD_ROWS), head, Sieve(sieved)] if scanner.count > FEW_ROWS else [Sieve(sieved)]
    n = max(math.ceil(budget * scanner.count - 1e-9), LEAST_BUDGET_ROWS)
    if n >= scanner.count:
        return [CompareAll(limit)]
    # The descriptor only reorders the head, which matters only if not all of the head is compared.
    return [Rank(n, model() if n < RERANKED_ROWS else None), head, CompareTail(HEAD_ROWS, limit)]


def inquire(scanner: Scanner, stages: Sequence[Stage], probes: Sequence[Template], k: int) -> list[list[Candidate]]:
    """The `k` closest ids that the stages find for each probe."""

    def decide(span: slice) -> list[list[Candidate]]:
        inquiries = undecided = [Inquiry(probe, k) for probe in probes[span]]
        for stage in stages:
            if undecided:
                undecided = stage(scanner, undecided)
        return [each.found for each in inquiries]

    groups = spans(len(probes), PROBES_PER_PASS)
    by_probes = scanner.cluster is None and scanner.count <= SMALL_GALLERY_ROWS
    return [found for group in (parallel_map if by_probes else map)(decide, groups) for found in group]
