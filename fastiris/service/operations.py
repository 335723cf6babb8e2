"""What each request does to the gallery. These calls block; lanes.py runs them on threads."""

import base64
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from fastiris.audit import AuditLog
from fastiris.codes.matching import Comparison, compare
from fastiris.codes.registry import ENCODERS
from fastiris.codes.scheme import DEFAULT_FMR, Scheme, checked_rate
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.codes.template import Template
from fastiris.decision import (
    Decision,
    Verification,
    decide_claim,
    decide_same,
    decide_who,
    options_of,
    require_no_crowd,
)
from fastiris.errors import ConflictError, FastIrisError, GalleryError, InputError
from fastiris.gallery import Gallery
from fastiris.pipeline import Extraction, ExtractionOptions, require_templates, templates_of
from fastiris.search.limits import DEFAULT_FPIR
from fastiris.search.nearest import Candidate
from fastiris.service import changes, limits, paging
from fastiris.service.answers import (
    Compared,
    Count,
    Doubt,
    Enrolled,
    Extracted,
    ExtractedEye,
    Health,
    Identified,
    Page,
    Removed,
    Verified,
)
from fastiris.service.lanes import Job, LargeRequest
from fastiris.service.problems import Refused, error_for
from fastiris.service.tokens import Tokens
from fastiris.service.uploads import Eyes, Uploads


@dataclass(frozen=True)
class Settings:
    """The operator's choices, which no request can change."""

    fpir: float = DEFAULT_FPIR
    fmr: float = DEFAULT_FMR
    threshold: float | None = None
    min_quality: float = 0
    show_distances: bool = False
    allow: frozenset[str] = frozenset()
    attempts: int = limits.DOOR_ATTEMPTS  # that a door's token may fail in a minute, unless it has a limit of its own
    origins: tuple[str, ...] = ()  # the sites whose pages may call the service


class Search(NamedTuple):
    """A request to identify whose eyes have been extracted."""

    job: Job
    eyes: Eyes


def check(gallery: Gallery, settings: Settings) -> None:
    """Refuse wrong settings at the start. Later, they would look like a client's mistake."""
    checked_rate(settings.fpir, "fpir")
    scheme = gallery.scheme if isinstance(gallery.scheme, Scheme) else FASTIRIS  # a new gallery's is only a name
    scheme.threshold_at(settings.fmr, settings.threshold)


def _unknown_id() -> Refused:
    return Refused(404, "unknown_id", "the gallery has no such id")


def _comparison_in(verification: Verification) -> Comparison:
    """The comparison, if it gave a match or a stranger. Otherwise it raises what is answered instead."""
    error = error_for(verification.decision)
    if error is not None:
        raise error
    assert verification.comparison is not None
    return verification.comparison


def _extracted_eye(extraction: Extraction, template: Template, place: int) -> ExtractedEye:
    doubt = extraction.doubt
    return ExtractedEye(
        image=place,
        side=template.side,
        quality=template.quality,
        doubt=None if doubt is None else Doubt(reason=doubt.reason, hint=doubt.hint),
        template=base64.b64encode(template.to_bytes()).decode(),
    )


class Operations:
    """One gallery under one operator's settings. The routes' docstrings go into the OpenAPI description."""

    def __init__(self, gallery: Gallery, settings: Settings, tokens: Tokens, audit: AuditLog) -> None:
        self._gallery = gallery
        self._settings = settings
        self._tokens = tokens
        self._audit = audit
        self._has_existed = gallery.exists()
        self._last_options: ExtractionOptions | None = None

    def _is_new(self) -> bool:
        """Whether nobody has been enrolled yet. A gallery that was there and has gone is a fault, and not empty."""
        self._has_existed = self._has_existed or self._gallery.exists()
        return not self._has_existed

    def _require_still_there(self) -> None:
        if not self._is_new() and not self._gallery.exists():
            raise GalleryError(f"{self._gallery.path} has gone; put it back, or start the service again for a new one")

    def _search(self, probes: list[list[Template]]) -> list[Candidate | ConflictError | None]:
        if self._is_new():
            return [None] * len(probes)
        return self._gallery.identify_many(probes, fpir=self._settings.fpir, threshold=self._settings.threshold)

    def _optional_fields(self, eyes: Eyes, **distance: float | None) -> dict[str, Any]:
        """`refused` if any upload was, and the `distance` if the operator shows distances."""
        fields: dict[str, Any] = distance if self._settings.show_distances else {}
        if eyes.refusals:
            fields["refused"] = eyes.refusals
        return fields

    def _options(self) -> ExtractionOptions:
        options = options_of(self._gallery, self._settings.allow)
        scheme_name = options.scheme.name if isinstance(options.scheme, Scheme) else options.scheme
        self._last_options = options if scheme_name in ENCODERS else None  # with any other, images get no second try
        return options

    def _probe_options(self, job: Job) -> ExtractionOptions:
        """Asking the gallery is much of what a request would add, so a probe takes the options that it last gave.

        That cannot change an answer. No distance depends on the model, and another scheme raises `IncompatibleError`,
        upon which the job gets a second try.
        """
        if self._last_options is None or job.is_second_try:
            return self._options()
        return self._last_options

    def _people_in(self, job: Job, options: ExtractionOptions) -> dict[str, Eyes]:
        """What becomes of each field's uploads. If they are large, it raises `LargeRequest` on any other lane."""
        job.log.finished("wait")
        uploads = Uploads(job.form.uploads, takes_templates=job.token.role == "full")
        if uploads.are_large and not job.is_on_large_lane:
            raise LargeRequest
        people = uploads.extract(options)
        job.log.finished("extract")
        return people

    def _eyes_of(self, job: Job) -> Eyes:
        return self._people_in(job, self._options())["image"]

    def _eyes_to_try(self, job: Job) -> Eyes:
        """A frame without a usable eye is no attempt, so a camera may send an empty scene as often as it likes."""
        eyes = self._people_in(job, self._probe_options(job))["image"]
        job.log.is_attempt = bool(templates_of(eyes.extractions))
        return eyes

    def health(self) -> Health:
        """Say that the service runs and can read its gallery. The answer is 503 if it cannot."""
        self._require_still_there()
        self._search([])
        return Health(status="ok")

    def ready(self) -> Health:
        """Say that the service can read its gallery and its tokens, and write its audit log. Otherwise it is 503."""
        self._tokens.named()
        self._audit.check()
        return self.health()

    def ids(self, request: Request) -> Page:
        """List a page of the ids. One that stays in the gallery is on exactly one page, whatever else changes."""
        self._require_still_there()
        return paging.page(self._gallery, request.query_params)

    def count(self) -> Count:
        """Count the ids and the templates."""
        self._require_still_there()
        return Count(ids=self._gallery.id_count(), templates=len(self._gallery))

    def changes(self, request: Request) -> Response:
        """Send a replica what has changed, as `fastiris sync` asks for it. It is 404 until someone is enrolled."""
        if self._is_new():
            raise Refused(404, "no_gallery", "nobody has been enrolled at this service yet, so it has nothing to copy")
        return changes.answer(self._gallery, request)

    def enroll(self, job: Job) -> Enrolled:
        """Keep a person's eyes. The answer comes once they are on disk; it is 409 if they or the id are another's."""
        eyes = self._eyes_of(job)
        require_no_crowd(eyes.extractions)
        templates = require_templates(eyes.extractions)
        self._require_still_there()  # or enrolling would begin another
        self._audit.check()
        settings = self._settings
        added = self._gallery.enroll(job.form.id, templates, min_quality=settings.min_quality, fpir=settings.fpir)
        self._has_existed = True
        if added:
            self._audit.enrolled([job.form.id], job.token.name)
        return Enrolled(id=job.form.id, added=added, **self._optional_fields(eyes))

    def identify(self, job: Job) -> Identified:
        """Say whose eyes these are. The answer is 422 if they match nobody but are too poor to be a stranger's."""
        (answer,) = self.identify_together([self.prepare_search(job)])
        if isinstance(answer, FastIrisError):
            raise answer
        return answer

    def prepare_search(self, job: Job) -> Search:
        """The part of `identify` that each request does alone."""
        return Search(job, self._eyes_to_try(job))

    def identify_together(self, searches: list[Search]) -> list[Identified | FastIrisError]:
        """The answer or the error for each of several requests, from one pass over the gallery."""
        decisions = decide_who([search.eyes.extractions for search in searches], self._search)
        return [self._identified(decision, search) for decision, search in zip(decisions, searches, strict=True)]

    def _identified(self, decision: Decision, search: Search) -> Identified | FastIrisError:
        error = error_for(decision)
        if error is not None:
            return error
        if decision.id is not None:
            self._audit.named(decision.id, search.job.token.name)
        return Identified(id=decision.id, **self._optional_fields(search.eyes, distance=decision.distance))

    def verify(self, job: Job) -> Verified:
        """Say whether these eyes are this person's. An unknown id gets 404, and eyes too poor to tell get 422."""
        try:
            return self._verified(job)
        except FastIrisError:
            if job.form.id in self._gallery:  # asked only here, which spares every other request a look-up
                raise
        self._require_still_there()
        job.log.is_attempt = True
        raise _unknown_id()

    def _verified(self, job: Job) -> Verified:
        eyes = self._eyes_to_try(job)
        verify = partial(self._gallery.verify, job.form.id, fmr=self._settings.fmr, threshold=self._settings.threshold)
        comparison = _comparison_in(decide_claim(eyes.extractions, verify))
        if comparison.is_match:
            self._audit.named(job.form.id, job.token.name)
        return Verified(is_match=comparison.is_match, **self._optional_fields(eyes, distance=comparison.distance))

    def remove(self, job: Job) -> Removed:
        """Erase a person. The answer comes once they are gone from the files. An unknown id gets 404."""
        job.log.finished("wait")
        if self._is_new():
            raise _unknown_id()
        if self._gallery.is_replica:
            raise InputError("this gallery is a replica, and its next sync would undo an erasure; erase at the office")
        self._audit.check()
        # An id that seems unknown goes to the gallery too, which then finishes an erasure that a kill interrupted.
        removed = self._gallery.remove(job.form.id, skip_unknown=True)
        if not removed:
            raise _unknown_id()
        self._audit.erased([job.form.id], job.token.name)
        return Removed(id=job.form.id, removed=removed)

    def compare(self, job: Job) -> Compared:
        """Say whether two sets of images show one person. Nobody is looked up, and nothing is kept."""
        people = self._people_in(job, self._options())
        eyes = people["image"]
        other_eyes = people["other_image"]
        compare_templates = partial(compare, fmr=self._settings.fmr, threshold=self._settings.threshold)
        comparison = _comparison_in(decide_same(eyes.extractions, other_eyes.extractions, compare_templates))
        fields = self._optional_fields(eyes, distance=comparison.distance)
        if other_eyes.refusals:
            fields["other_refused"] = other_eyes.refusals
        return Compared(is_match=comparison.is_match, **fields)

    def extract(self, job: Job) -> Extracted:
        """Give each usable eye's template and quality, and the reason for each frame without one. Nothing is kept."""
        eyes = self._eyes_of(job)
        usable = [
            _extracted_eye(extraction, extraction.template, place)
            for extraction, place in zip(eyes.extractions, eyes.places, strict=True)
            if extraction.template is not None
        ]
        return Extracted(eyes=usable, refused=eyes.refusals)
