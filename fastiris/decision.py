"""A camera loop: frames in, decisions out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from fastiris.errors import ConflictError, InputError, NoIrisError
from fastiris.eye.plausibility import CONCLUSIVE, shortcoming
from fastiris.eye.segmentation import survey, usable_eyes
from fastiris.gallery import Gallery
from fastiris.inputs.images import ImageLike, as_frame
from fastiris.pipeline import template_of

OUTCOMES = {"not_an_eye": "no_eye", "blurred": "blurred"}  # by a refusal's reason; for any other, "refused"


@dataclass(frozen=True)
class Decision:
    """What became of a frame.

    Attributes
    ----------
    outcome : str
        "match" or "no_match"; "no_eye", "blurred" or "refused" if the frame is too poor to tell; "unreadable" if it is
        no image.
    id, distance
        Of a match.
    quality : float or None
        Of the best eye that was searched for.
    error : str or None
        What was wrong with the frame.
    reason, hint : str or None
        For a frame that is too poor: `NoIrisError.reason`, and what a kiosk can ask the person to do.

    Examples
    --------
    >>> from fastiris import synthetic
    >>> decision = decide(Gallery(), synthetic.eye(1, iris_radius_px=25).image)
    >>> decision.outcome, decision.reason, decision.hint
    ('refused', 'too_small', 'Move closer.')
    """

    outcome: str
    id: str | None = None
    distance: float | None = None
    quality: float | None = None
    error: str | None = None
    reason: str | None = None
    hint: str | None = None


def _too_poor(refusal: NoIrisError, quality: float | None = None) -> Decision:
    outcome = OUTCOMES.get(refusal.reason, "refused")
    return Decision(outcome, quality=quality, error=str(refusal), reason=refusal.reason, hint=refusal.hint)


def decide(gallery: Gallery, frame: ImageLike, **options: Any) -> Decision:
    """Identify the person in one `frame` in the `gallery`, by both eyes if it shows both.

    Only an eye good enough to have matched is called "no_match". `options` go to `Gallery.identify`.

    Examples
    --------
    >>> from fastiris import extract, synthetic
    >>> gallery = Gallery()
    >>> _ = gallery.add("ada", extract(synthetic.eye(1, 0).image))
    >>> decide(gallery, synthetic.eye(1, 1).image).id
    'ada'
    """
    try:
        pixels, side = as_frame(frame)
    except InputError as error:
        return Decision("unreadable", error=str(error))
    try:
        eyes = usable_eyes(survey(pixels))
        if len(eyes) > 1 and not eyes[0].side:
            raise NoIrisError(f"the frame shows {len(eyes)} eyes that are no pair; admit one person", "several_eyes")
        probes = [template_of(eye, gallery.model, gallery.scheme, side) for eye in eyes]
    except NoIrisError as error:
        return _too_poor(error)
    quality = max(probe.quality or 0.0 for probe in probes)
    try:
        found = gallery.identify(probes, **options)
    except ConflictError as error:  # the eyes name two people
        return _too_poor(NoIrisError(str(error), "several_eyes"), quality)
    if found:
        return Decision("match", found.id, found.distance, quality)
    doubts = [doubt for eye in eyes if (doubt := shortcoming(*eye.usable(), CONCLUSIVE))]
    return _too_poor(doubts[0], quality) if len(doubts) == len(eyes) else Decision("no_match", quality=quality)


def watch(gallery: Gallery, frames: Iterable[ImageLike], **options: Any) -> Iterator[Decision]:
    """`decide` for each of the `frames`, before the next is taken. People who join the `gallery` are found at once.

    `options` go to `Gallery.identify`.

    Examples
    --------
    >>> from fastiris import extract, synthetic
    >>> gallery = Gallery()
    >>> _ = gallery.add("ada", extract(synthetic.eye(2).image))
    >>> [each.outcome for each in watch(gallery, [synthetic.eye(1).image, synthetic.eye(1, opening=0).image])]
    ['no_match', 'refused']
    """
    gallery.identify_many([], **options)  # a missing gallery or a wrong option should not wait for the first eye
    return (decide(gallery, frame, **options) for frame in frames)
