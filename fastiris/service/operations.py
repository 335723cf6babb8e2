"""What each request does to the gallery. These calls block; app.py runs them on threads."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from fastiris.codes.scheme import DEFAULT_FMR, Scheme, checked_rate
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.codes.template import Template
from fastiris.errors import ConflictError, GalleryError
from fastiris.gallery import Gallery
from fastiris.search.limits import DEFAULT_FPIR
from fastiris.search.nearest import Candidate
from fastiris.service import uploads
from fastiris.service.answers import Enrolled, Identified, Removed, Verified
from fastiris.service.forms import Form
from fastiris.service.log import RequestLog
from fastiris.service.problems import Refused


@dataclass(frozen=True)
class Settings:
    """The operator's choices, which no request can change."""

    fpir: float = DEFAULT_FPIR
    fmr: float = DEFAULT_FMR
    threshold: float | None = None
    min_quality: float = 0
    show_distances: bool = False


def check(gallery: Gallery, settings: Settings) -> None:
    """Refuse wrong settings at the start. Later, they would look like a client's mistake."""
    checked_rate(settings.fpir, "fpir")
    scheme = gallery.scheme
    (scheme if isinstance(scheme, Scheme) else FASTIRIS).threshold_at(settings.fmr, settings.threshold)


class Eyes(NamedTuple):
    """A request's templates, and the part of its answer that lists the refused images."""

    templates: list[Template]
    refused: dict[str, Any]


class Operations:
    """One gallery under one operator's settings."""

    def __init__(self, gallery: Gallery, settings: Settings) -> None:
        self._gallery, self._settings, self._has_existed = gallery, settings, gallery.exists()

    def _is_new(self) -> bool:
        """Whether nobody has been enrolled yet. A gallery that was there and has gone is a fault, and not empty."""
        self._has_existed = self._has_existed or self._gallery.exists()
        return not self._has_existed

    def _require_still_there(self) -> None:
        if not self._is_new() and not self._gallery.exists():
            raise GalleryError(f"{self._gallery.path} has gone; put it back, or start the service again for a new one")

    def _require_known(self, id: str) -> None:
        if id not in self._gallery:
            self._require_still_there()
            raise Refused(404, "unknown_id", "the gallery has no such id")

    def eyes_of(self, form: Form, entry: RequestLog) -> Eyes:
        entry.finished("wait")
        templates, refusals = uploads.templates_of(form.images, form.side, self._gallery)
        entry.finished("extract")
        return Eyes(templates, {"refused": refusals} if refusals else {})

    def _shown(self, distance: float | None) -> dict[str, Any]:
        return {"distance": distance} if self._settings.show_distances else {}

    def enroll(self, form: Form, entry: RequestLog) -> Enrolled:
        """Keep a person's eyes. The answer comes once they are on disk; it is 409 if they or the id are another's."""
        eyes, refused = self.eyes_of(form, entry)
        self._require_still_there()  # or enrolling would begin another
        added = self._gallery.enroll(form.id, eyes, min_quality=self._settings.min_quality, fpir=self._settings.fpir)
        self._has_existed = True
        return Enrolled(id=form.id, added=added, **refused)

    def identify(self, people: list[Eyes]) -> list[Identified | ConflictError]:
        """Say whose eyes these are."""
        probes, fpir, threshold = [each.templates for each in people], self._settings.fpir, self._settings.threshold
        nobody = [None] * len(people)
        results = nobody if self._is_new() else self._gallery.identify_many(probes, fpir=fpir, threshold=threshold)
        return [
            found if isinstance(found, ConflictError) else self._identified(found, eyes)
            for found, eyes in zip(results, people, strict=True)
        ]

    def _identified(self, found: Candidate | None, eyes: Eyes) -> Identified:
        id, distance = (found.id, found.distance) if found else (None, None)
        return Identified(id=id, **self._shown(distance), **eyes.refused)

    def verify(self, form: Form, entry: RequestLog) -> Verified:
        """Say whether these eyes are this person's. An unknown id gets 404."""
        self._require_known(form.id)
        eyes, refused = self.eyes_of(form, entry)
        comparison = self._gallery.verify(form.id, eyes, fmr=self._settings.fmr, threshold=self._settings.threshold)
        return Verified(is_match=comparison.is_match, **self._shown(comparison.distance), **refused)

    def remove(self, form: Form, entry: RequestLog) -> Removed:
        """Erase a person. The answer comes once they are gone from the files. An unknown id gets 404."""
        entry.finished("wait")
        self._require_known(form.id)
        return Removed(id=form.id, removed=self._gallery.remove(form.id))
