"""What requests do to the gallery. A batch of them has the results that they would have one after another."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from fastiris.audit import AuditLog
from fastiris.codes.template import Template
from fastiris.compat.mosip.abis.failures import Reason, RequestError
from fastiris.compat.mosip.abis.journal import Journal
from fastiris.compat.mosip.abis.messages import (
    DELETE,
    IDENTIFY,
    INSERT,
    PENDING_JOBS,
    REFERENCE_COUNT,
    Request,
    Result,
    candidate_list,
)
from fastiris.errors import GalleryError
from fastiris.gallery import Gallery
from fastiris.search.nearest import Candidate

APART = (DELETE, REFERENCE_COUNT)  # these share a batch only with their own kind


@dataclass(eq=False)
class Job:
    """A request, the `eyes` from its URL or why there are none, and its `result` once it has one."""

    request: Request
    eyes: list[Template] | RequestError | None = None
    result: Result | None = None


class _Search(NamedTuple):
    """An identify that is ready to be run, and the ids that its answer leaves out."""

    job: Job
    probe: list[Template]
    hidden: set[str]


def batch_length(requests: Iterable[Request]) -> int:
    """How many of the first requests can be served together."""
    kinds = [request.operation if request.operation in APART else None for request in requests]
    return len(list(takewhile(lambda kind: kind == kinds[0], kinds)))


def _bodies(jobs: Iterable[Job]) -> list[bytes]:
    return [job.request.body for job in jobs]


def _undone() -> RequestError:
    return RequestError(Reason.ABORTED, "this message was served before, and the reference has changed since")


class Operations:
    """One gallery under one configuration. A batch that raised an error can be served again, whatever it had done."""

    def __init__(self, gallery: Gallery, journal: Journal, fpir: float, audit: AuditLog) -> None:
        if gallery.is_replica:
            raise GalleryError(f"{gallery.path} is a replica, whose next sync would drop each insert; name the office")
        self._gallery = gallery
        self._journal = journal
        self._fpir = fpir
        self._audit = audit
        self._has_existed = gallery.exists()

    def serve(self, jobs: list[Job], pending_count: int) -> None:
        """Give each job its result. Every change is on disk when this returns.

        `pending_count` is the number of requests that wait behind these.
        """
        self._require_still_there()
        by_operation = defaultdict(list)
        for job in jobs:
            job.result = job.request.error or {}
            if job.request.error is None:
                by_operation[job.request.operation].append(job)
        self._delete(by_operation[DELETE])
        inserted = self._insert(by_operation[INSERT])
        self._identify(self._searches(jobs, inserted))
        for job in by_operation[PENDING_JOBS]:
            job.result = {"jobscount": str(pending_count)}
        for job in by_operation[REFERENCE_COUNT]:
            job.result = {"count": str(self._gallery.id_count())}

    def _require_still_there(self) -> None:
        """A gallery that has gone must not pass for an empty one, in which nobody has a duplicate."""
        exists = self._gallery.exists()
        if self._has_existed and not exists:
            raise GalleryError(f"{self._gallery.path} has gone; put it back, or start the ABIS again for a new one")
        self._has_existed = exists

    def _was_begun(self, job: Job, in_this_batch: dict[str, Job]) -> bool:
        """Whether the change that a job asks for, and finds made, was made by the very same message."""
        earlier = in_this_batch.get(job.request.reference_id)
        if earlier is not None:
            return earlier.request.body == job.request.body
        return self._journal.has("begun", job.request.body)

    def _has_ended(self, job: Job) -> bool:
        return self._journal.has("ended", job.request.body)

    def _unrecorded_ids(self, jobs: list[Job]) -> set[str]:
        """The ids for the audit log, with those of changes that a crash kept out of it."""
        changes = [job for job in jobs if not isinstance(job.result, RequestError) and not self._has_ended(job)]
        return {job.request.reference_id for job in changes}

    def _insert(self, jobs: list[Job]) -> dict[str, Job]:
        """Add the new people in one change, and return their jobs by id. It does not look for duplicates."""
        new: dict[str, Job] = {}
        ids: list[str] = []
        templates: list[Template] = []
        settled = []  # an insert whose record could not be had may be tried again
        for job in jobs:
            id = job.request.reference_id
            if id in new or id in self._gallery:
                job.result = {} if self._was_begun(job, new) else RequestError(Reason.REFERENCE_EXISTS)
                settled.append(job)
            elif self._has_ended(job):
                job.result = _undone()
            elif isinstance(job.eyes, list):
                new[id] = job
                ids += [id] * len(job.eyes)
                templates += job.eyes
                settled.append(job)
            else:
                job.result = job.eyes
        self._journal.note("begun", _bodies(new.values()))
        if new:
            self._gallery.add(ids, templates)
            self._has_existed = True
        if settled:
            self._audit.enrolled(self._unrecorded_ids(settled))
        self._journal.note("ended", _bodies(settled))
        return new

    def _delete(self, jobs: list[Job]) -> None:
        """Erase people in one change."""
        if not jobs:
            return
        erasing: dict[str, Job] = {}
        for job in jobs:
            id = job.request.reference_id
            if id in erasing or id not in self._gallery:
                job.result = {} if self._was_begun(job, erasing) else RequestError(Reason.REFERENCE_UNKNOWN)
            elif self._has_ended(job):
                job.result = _undone()
            else:
                erasing[id] = job
        self._journal.note("begun", _bodies(erasing.values()))
        if self._has_existed:  # even with no ids, it finishes an erasure that a kill interrupted
            self._gallery.remove(erasing, skip_unknown=True)
        self._audit.erased(self._unrecorded_ids(jobs))
        self._journal.note("ended", _bodies(jobs))

    def _searches(self, jobs: list[Job], inserted: dict[str, Job]) -> list[_Search]:
        """The identifies that can be run. The others get their failures. None sees an insert that came after it."""
        searches = []
        later_ids = set(inserted)
        for job in jobs:
            request = job.request
            if inserted.get(request.reference_id) is job:
                later_ids.remove(request.reference_id)
            if request.operation != IDENTIFY or request.error is not None:
                continue
            named = filter(None, [request.reference_id, *(request.gallery or ())])
            if any(id in later_ids or id not in self._gallery for id in named):
                job.result = RequestError(Reason.REFERENCE_UNKNOWN)
            elif isinstance(job.eyes, RequestError):
                job.result = job.eyes
            else:
                probe = job.eyes or self._gallery.templates(request.reference_id)
                searches.append(_Search(job, probe, hidden=later_ids | {request.reference_id}))
        return searches

    def _identify(self, searches: list[_Search]) -> None:
        """Those with the same rate and the same gallery share their passes."""
        alike = defaultdict(list)
        for search in searches:
            request = search.job.request
            alike[request.fpir or self._fpir, request.gallery].append(search)
        for (fpir, ids), group in alike.items():
            found: list[list[Candidate]] = [[] for _ in group]
            if self._has_existed:
                found = self._gallery.matches_many([search.probe for search in group], fpir=fpir, ids=ids)
            for search, matches in zip(group, found, strict=True):
                self._conclude(search, matches)

    def _conclude(self, search: _Search, matches: list[Candidate]) -> None:
        others = [match for match in matches if match.id not in search.hidden]
        candidates = others[: search.job.request.max_results]
        for candidate in candidates:
            self._audit.named(candidate.id)
        search.job.result = candidate_list(candidates)
