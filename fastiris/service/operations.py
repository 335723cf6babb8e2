"""What each request does to the gallery. These calls block; app.py runs them on threads."""

from dataclasses import dataclass
from typing import Any

from fastiris.codes.scheme import DEFAULT_FMR, Scheme, checked_rate
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.codes.template import Template
from fastiris.errors import GalleryError
from fastiris.gallery import Gallery
from fastiris.search.limits import DEFAULT_FPIR
from fastiris.service import uploads
from fastiris.service.answers import Enrolled, Identified, Removed, Verified
from fastiris.service.forms import Form
from fastiris.service.log import Entry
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

    def _eyes(self, form: Form, entry: Entry) -> tuple[list[Template], dict[str, Any]]:
        """The person's templates, and the part of the answer that lists the refused images."""
        eyes, refusals = uploads.templates_of(form.images, form.side, self._gallery)
        entry.finished("extract")
        return eyes, {"refused": refusals} if refusals else {}

    def _shown(self, distance: float | None) -> dict[str, Any]:
        return {"distance": distance} if self._settings.show_distances else {}

    def enroll(self, form: Form, entry: Entry) -> Enrolled:
        """Keep a person's eyes. The answer comes once they are on disk; it is 409 if they or the id are another's."""
        eyes, refused = self._eyes(form, entry)
        self._require_still_there()  # or enrolling would begin another
        added = self._gallery.enroll(form.id, eyes, min_quality=self._settings.min_quality, fpir=self._settings.fpir)
        self._has_existed = True
        return Enrolled(id=form.id, added=added, **refused)

    def identify(self, form: Form, entry: Entry) -> Identified:
        """Say whose eyes these are."""
        eyes, refused = self._eyes(form, entry)
        fpir, threshold = self._settings.fpir, self._settings.threshold
        found = None if self._is_new() else self._gallery.identify(eyes, fpir=fpir, threshold=threshold)
        return Identified(id=found.id if found else None, **self._shown(found.distance if found else None), **refused)

    def verify(self, form: Form, entry: Entry) -> Verified:
        """Say whether these eyes are this person's. An unknown id gets 404."""
        self._require_known(form.id)
        eyes, refused = self._eyes(form, entry)
        comparison = self._gallery.verify(form.id, eyes, fmr=self._settings.fmr, threshold=self._settings.threshold)
        return Verified(is_match=comparison.is_match, **self._shown(comparison.distance), **refused)

    def remove(self, form: Form, entry: Entry) -> Removed:
        """Erase a person. The answer comes once they are gone from the files. An unknown id gets 404."""
        self._require_known(form.id)
        return Removed(id=form.id, removed=self._gallery.remove(form.id))
