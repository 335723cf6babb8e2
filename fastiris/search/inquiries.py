"""What an identification has found so far, for a person and for each of their templates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from fastiris.checks import Array
from fastiris.codes.template import Template
from fastiris.errors import ConflictError
from fastiris.search.hits import NO_HITS
from fastiris.search.judgement import Judgement
from fastiris.search.nearest import Candidate, closest_of_each_id
from fastiris.search.people import Limits, PersonJudge, candidate_limit, ids_in, limits_for

Answer: TypeAlias = Candidate | ConflictError | None

LEAST_IDS_PER_EYE = 16  # that are judged with all of a person's templates


@dataclass(eq=False)
class Inquiry:
    """One template, and the `k` closest ids within `limit` that the stages have found for it."""

    probe: Template
    k: int
    limit: float
    match_limit: float  # within it, the template matches without the help of another eye
    early_stop_limit: float
    is_decided: bool = False
    found: list[Candidate] = field(default_factory=list)
    order: Array = field(default_factory=lambda: NO_HITS.slots)  # the likeliest slots, once they are ranked

    def offer(self, found: Sequence[Candidate]) -> None:
        self.found = closest_of_each_id([*self.found, *found], self.k)


class PersonInquiry:
    """An `Inquiry` for each of a person's templates, and the answer that they give together."""

    def __init__(self, judge: PersonJudge, rows: int, early_stop_limit: float) -> None:
        self._judge = judge
        self._early_stop_limit = early_stop_limit
        k = 1
        limit = judge.limit
        if len(judge.person) > 1:
            k = LEAST_IDS_PER_EYE + math.isqrt(rows) // 8  # strangers within the candidate limit grow as that root
            limit = candidate_limit(judge.scheme, limit)
        self.inquiries = [
            Inquiry(template, k=k, limit=limit, match_limit=judge.limit, early_stop_limit=early_stop_limit)
            for template in judge.person
        ]

    @property
    def limits(self) -> Limits:
        """Those of the templates that are undecided."""
        is_whole = not any(inquiry.is_decided for inquiry in self.inquiries)
        return Limits(self._judge.limit, self.inquiries[0].limit, self._judge.scheme if is_whole else None)

    def _matches(self) -> list[Judgement]:
        return self._judge.matches(ids_in(inquiry.found for inquiry in self.inquiries))

    def narrow(self) -> None:
        """Spare the undecided templates what they no longer need of a search.

        Looking for two eyes that match only together is slow, as the limit for each is lax. It is needless if they are
        one eye, or if the person is known. Then an eye that is foreign to them can only still name someone else.
        """
        if len(self.inquiries) == 1 or all(inquiry.is_decided for inquiry in self.inquiries):
            return
        judge = self._judge
        matches = self._matches()
        if matches and matches[0].distance <= self._early_stop_limit:
            for inquiry, is_foreign in zip(self.inquiries, judge.is_foreign_to(matches[0]), strict=True):
                inquiry.is_decided = inquiry.is_decided or not is_foreign
                inquiry.limit = inquiry.match_limit
            return
        limits = limits_for(judge.scheme, judge.person, judge.limit)
        for inquiry in self.inquiries:
            inquiry.limit = limits.candidate

    def answer(self) -> Answer:
        """The closest match, or an error if the eyes name two people."""
        if len(self.inquiries) == 1:
            (inquiry,) = self.inquiries
            confirmed = self._judge.check.confirmed_for_one(inquiry.probe, inquiry.found, inquiry.match_limit)
            return confirmed[0] if confirmed else None
        matches = self._matches()
        if not matches:
            return None
        best, *others = matches
        rivals = [rival.id for rival in self._judge.rivals(best, others)]
        if rivals:
            message = f"the eyes name different people, {best.id!r} and {rivals[0]!r}: take each eye again, on its own"
            return ConflictError(message, (best.id, *rivals))
        return best.candidate
