"""What each request does to the gallery. These calls block; lanes.py runs them on threads."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from fastiris.codes.scheme import DEFAULT_FMR, Scheme, checked_rate
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.codes.template import Template
from fastiris.decision import Decision, decide_claim, decide_who, options_of, require_no_crowd
from fastiris.errors import ConflictError, FastIrisError, GalleryError
from fastiris.gallery import Gallery
from fastiris.pipeline import require_templates
from fastiris.search.limits import DEFAULT_FPIR
from fastiris.search.nearest import Candidate
from fastiris.service.answers import Enrolled, Health, Identified, Removed, Verified
from fastiris.service.lanes import Job, LargeRequest
from fastiris.service.problems import Refused, error_for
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


def check(gallery: Gallery, settings: Settings) -> None:
    """Refuse wrong settings at the start. Later, they would look like a client's mistake."""
    checked_rate(settings.fpir, "fpir")
    scheme = gallery.scheme if isinstance(gallery.scheme, Scheme) else FASTIRIS  # a new gallery's is only a name
    scheme.threshold_at(settings.fmr, settings.threshold)


def _unknown_id() -> Refused:
    return Refused(404, "unknown_id", "the gallery has no such id")


class Operations:
    """One gallery under one operator's settings. The routes' docstrings go into the OpenAPI description."""

    def __init__(self, gallery: Gallery, settings: Settings) -> None:
        self._gallery = gallery
        self._settings = settings
        self._has_existed = gallery.exists()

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

    def eyes_of(self, job: Job) -> Eyes:
        """What becomes of a request's uploads. If they are large, it raises `LargeRequest` on any other lane."""
        job.log.finished("wait")
        uploads = Uploads(job.form.images)
        if uploads.are_large and not job.is_on_large_lane:
            raise LargeRequest
        eyes = uploads.extract(options_of(self._gallery, self._settings.allow), job.form.side)
        job.log.finished("extract")
        return eyes

    def health(self) -> Health:
        """Say that the service runs and can read its gallery. The answer is 503 if it cannot."""
        self._require_still_there()
        self._search([])
        return Health(status="ok")

    def enroll(self, job: Job) -> Enrolled:
        """Keep a person's eyes. The answer comes once they are on disk; it is 409 if they or the id are another's."""
        eyes = self.eyes_of(job)
        require_no_crowd(eyes.extractions)
        templates = require_templates(eyes.extractions)
        self._require_still_there()  # or enrolling would begin another
        settings = self._settings
        added = self._gallery.enroll(job.form.id, templates, min_quality=settings.min_quality, fpir=settings.fpir)
        self._has_existed = True
        return Enrolled(id=job.form.id, added=added, **self._optional_fields(eyes))

    def identify(self, job: Job) -> Identified:
        """Say whose eyes these are. The answer is 422 if they match nobody but are too poor to be a stranger's."""
        (answer,) = self.identify_together([self.eyes_of(job)])
        if isinstance(answer, FastIrisError):
            raise answer
        return answer

    def identify_together(self, people: list[Eyes]) -> list[Identified | FastIrisError]:
        """The answer or the error for each of several requests, from one pass over the gallery."""
        decisions = decide_who([eyes.extractions for eyes in people], self._search)
        return [self._identified(decision, eyes) for decision, eyes in zip(decisions, people, strict=True)]

    def _identified(self, decision: Decision, eyes: Eyes) -> Identified | FastIrisError:
        error = error_for(decision)
        return error or Identified(id=decision.id, **self._optional_fields(eyes, distance=decision.distance))

    def verify(self, job: Job) -> Verified:
        """Say whether these eyes are this person's. An unknown id gets 404, and eyes too poor to tell get 422."""
        if job.form.id not in self._gallery:
            self._require_still_there()
            raise _unknown_id()
        eyes = self.eyes_of(job)
        compare = partial(self._gallery.verify, job.form.id, fmr=self._settings.fmr, threshold=self._settings.threshold)
        decision, comparison = decide_claim(eyes.extractions, compare)
        error = error_for(decision)
        if error is not None:
            raise error
        assert comparison is not None
        return Verified(is_match=comparison.is_match, **self._optional_fields(eyes, distance=comparison.distance))

    def remove(self, job: Job) -> Removed:
        """Erase a person. The answer comes once they are gone from the files. An unknown id gets 404."""
        job.log.finished("wait")
        if self._is_new():
            raise _unknown_id()
        # An id that seems unknown goes to the gallery too, which then finishes an erasure that a kill interrupted.
        removed = self._gallery.remove(job.form.id, skip_unknown=True)
        if not removed:
            raise _unknown_id()
        return Removed(id=job.form.id, removed=removed)
