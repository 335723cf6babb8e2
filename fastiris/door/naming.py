"""The searches of a door. Every frame is a new chance for a stranger, so they share one error rate among them."""

from contextlib import suppress
from functools import partial

from fastiris.codes.registry import encoder_of
from fastiris.codes.scheme import checked_rate
from fastiris.codes.template import Template
from fastiris.decision import Decision, decide_who, options_of
from fastiris.door.video import log
from fastiris.errors import FastIrisError, GalleryError
from fastiris.eye.inspector import Allow, as_allowed
from fastiris.gallery import Gallery
from fastiris.pipeline import Extraction, ExtractionOptions

EARLY_SEARCHES = 4  # so many get half of a budget between them
BUDGETS_PER_PERSON = 2  # one until they are known to be someone new, and one after


def share_of_search(number: int) -> float:
    """The part of `fpir` for a budget's search with this number, from 0. Those of a person add up to 1 at most."""
    share_of_budget = EARLY_SEARCHES / ((number + EARLY_SEARCHES) * (number + EARLY_SEARCHES + 1))
    return share_of_budget / BUDGETS_PER_PERSON


class Namer:
    """Asks a gallery that may be missing, empty, or in the middle of a restore.

    `has_failed` says whether the last question could not be answered, and `options` give templates for the gallery.
    """

    def __init__(self, gallery: Gallery, *, fpir: float, threshold: float | None, allow: Allow) -> None:
        self.has_failed = False
        self.options = ExtractionOptions(allow=as_allowed(allow))
        self._gallery = gallery
        self._fpir = checked_rate(fpir, "fpir")
        self._threshold = threshold
        self._searches = 0
        self.refresh_options()
        encoder_of(self.options.scheme)
        with suppress(GalleryError):
            gallery.identify_many([], fpir=fpir, threshold=threshold)  # a wrong option should not wait for an eye

    def refresh_options(self) -> None:
        """A restore or a sync may bring another model."""
        with suppress(FastIrisError, OSError):  # the next search says why
            self.options = options_of(self._gallery, self.options.allow)

    def begin_budget(self) -> None:
        self._searches = 0

    def _note(self, error: Exception | None) -> None:
        if error and not self.has_failed:
            log.warning("nobody can be named until the gallery can be searched again: %s", error)
        self.has_failed = error is not None

    def decide(self, person: list[Extraction]) -> Decision | None:
        """The decision on one frame, or None if there is no gallery to give one."""
        fpir = self._fpir * share_of_search(self._searches)
        self._searches += 1
        search = partial(self._gallery.identify_many, fpir=fpir, threshold=self._threshold)
        try:
            decision = decide_who([person], search)[0] if self._gallery.exists() else None
        except (FastIrisError, OSError) as error:
            self._note(error)
            return None
        self._note(None)
        return decision

    def templates(self, id: str) -> list[Template]:
        """What an id holds now: nothing, if it has just been erased."""
        try:
            return self._gallery.templates(id)
        except (FastIrisError, OSError):
            return []
