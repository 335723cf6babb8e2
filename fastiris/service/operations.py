"""What each request does to the gallery. These calls block; app.py runs them on threads."""

from dataclasses import dataclass
from typing import Any

from fastiris.codes.scheme import DEFAULT_FMR, Scheme, checked_rate
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.codes.template import Template
from fastiris.errors import GalleryError
from fastiris.gallery import Gallery
from fastiris.search.limits import DEFAULT_FPIR
from fastiris.service.answers import Enrolled, Identified, Removed, Verified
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
        if self._gallery.exists():
            self._has_existed = True
            return False
        if self._has_existed:
            raise GalleryError(f"{self._gallery.path} has gone; put it back, or start the service again for a new one")
        return True

    def _require_known(self, id: str) -> None:
        if self._is_new() or id not in self._gallery:
            raise Refused(404, "unknown_id", "the gallery has no such id")

    def _shown(self, distance: float | None) -> dict[str, Any]:
        return {"distance": distance} if self._settings.show_distances else {}

    def enroll(self, id: str, eyes: list[Template]) -> Enrolled:
        self._is_new()
        added = self._gallery.enroll(id, eyes, min_quality=self._settings.min_quality, fpir=self._settings.fpir)
        self._has_existed = True
        return Enrolled(id=id, added=added)

    def identify(self, eyes: list[Template]) -> Identified:
        fpir, threshold = self._settings.fpir, self._settings.threshold
        found = None if self._is_new() else self._gallery.identify(eyes, fpir=fpir, threshold=threshold)
        return Identified(id=found.id if found else None, **self._shown(found.distance if found else None))

    def verify(self, id: str, eyes: list[Template]) -> Verified:
        self._require_known(id)
        comparison = self._gallery.verify(id, eyes, fmr=self._settings.fmr, threshold=self._settings.threshold)
        return Verified(is_match=comparison.is_match, **self._shown(comparison.distance))

    def remove(self, id: str) -> Removed:
        self._require_known(id)
        return Removed(id=id, removed=self._gallery.remove(id))
