"""From the `Extraction`s of one person to a `Decision`: the second half of the one road that every caller takes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from fastiris.codes.matching import Comparison
from fastiris.codes.template import Template
from fastiris.enrolment.person import EyeGroup, group_eyes, is_stray
from fastiris.errors import HINTS, ConflictError, InputError, NoIrisError
from fastiris.eye.geometry import Boundary
from fastiris.eye.inspector import Allow, as_allowed
from fastiris.eye.upright import upright_frames
from fastiris.inputs.images import ImageLike
from fastiris.pipeline import Extraction, ExtractionOptions, chief_refusal, extractions_of_frame, templates_of

if TYPE_CHECKING:  # two files are compared sooner without the gallery's modules
    from fastiris.gallery import Gallery
    from fastiris.search.nearest import Candidate

# `Gallery.identify_many`, with its options filled in.
Search: TypeAlias = Callable[[list[list[Template]]], Sequence["Candidate | ConflictError | None"]]

OUTCOMES = {"not_an_eye": "no_eye", "blurred": "blurred"}  # by a refusal's reason; for any other, "refused"


@dataclass(frozen=True)
class EyePlace:
    """Where an eye is in its frame, for a screen to draw.

    Attributes
    ----------
    iris : Boundary
    pupil : Boundary or None
        None for an eye that was refused, whose `iris` is only roughly right.
    side : "left", "right" or None
    """

    iris: Boundary
    pupil: Boundary | None = None
    side: str | None = None


@dataclass(frozen=True)
class Decision:
    """What became of a frame, or of several images of one person.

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
    conflict : tuple of str
        For eyes that were refused because they name different people: those ids.
    eyes : tuple of EyePlace
        Where the eyes are that were decided on, from left to right in each frame.

    Examples
    --------
    >>> from fastiris import Gallery, synthetic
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
    conflict: tuple[str, ...] = ()
    eyes: tuple[EyePlace, ...] = field(default=(), compare=False, repr=False)


class Verification(NamedTuple):
    """The decision on a claim, and the comparison behind it, if it came to one."""

    decision: Decision
    comparison: Comparison | None = None


def _too_poor(refusal: NoIrisError, quality: float | None = None) -> Decision:
    outcome = OUTCOMES.get(refusal.reason, "refused")
    return Decision(outcome, quality=quality, error=str(refusal), reason=refusal.reason, hint=refusal.hint)


def _without_template(person: Sequence[Extraction]) -> Decision:
    """In an empty scene that is dark, nobody is there to be asked for more light."""
    decision = _too_poor(chief_refusal(person))
    if all(extraction.is_empty_scene for extraction in person):
        return replace(decision, outcome="no_eye", hint=HINTS["not_an_eye"])
    return decision


def require_no_crowd(person: Sequence[Extraction]) -> None:
    """Raise `NoIrisError` if one of the frames shows eyes that cannot be one person's pair."""
    if any(extraction.is_in_crowd for extraction in person):
        raise NoIrisError("a frame shows several eyes that are no pair; admit one person", "several_eyes")


def _require_two_eyes_at_most(templates: list[Template]) -> None:
    """However they are spread over frames and files. A poor template that matches no other is not counted."""
    scheme = templates[0].scheme
    if len(templates) <= 2 or scheme.threshold is None:  # without a threshold, eyes cannot be told apart
        return
    eyes: list[EyeGroup] = []
    for group in group_eyes([], templates, scheme):
        if group.is_distinct and not is_stray(group, eyes, scheme):
            eyes.append(group)
        if len(eyes) > 2:
            raise NoIrisError("the images show more than two different eyes; give those of one person", "several_eyes")


def _obstacle(person: Sequence[Extraction]) -> Decision | None:
    """Why a person cannot be looked for at all, or None."""
    templates = templates_of(person)
    if not templates:
        return _without_template(person)
    try:
        require_no_crowd(person)
        _require_two_eyes_at_most(templates)
    except NoIrisError as refusal:
        return _too_poor(refusal)
    return None


def _best_quality(person: Sequence[Extraction]) -> float | None:
    qualities = [template.quality for template in templates_of(person) if template.quality is not None]
    return max(qualities, default=None)


def _unmatched(person: Sequence[Extraction]) -> Decision:
    """Only someone with an eye that is good enough to have matched is a stranger."""
    doubts = [extraction.doubt for extraction in person if extraction.template is not None]
    if doubts[0] is not None and all(doubts):
        return _too_poor(doubts[0], _best_quality(person))
    return Decision("no_match", quality=_best_quality(person))


def _concluded(person: Sequence[Extraction], found: "Candidate | ConflictError | None") -> Decision:
    """The decision on a person who was looked for."""
    if found is None:
        return _unmatched(person)
    if isinstance(found, ConflictError):
        refused = _too_poor(NoIrisError(str(found), "several_eyes"), _best_quality(person))
        return replace(refused, conflict=found.ids)
    return Decision("match", id=found.id, distance=found.distance, quality=_best_quality(person))


def _with_places(decision: Decision, person: Sequence[Extraction]) -> Decision:
    places = []
    for eye in person:
        if eye.template is not None and eye.iris is not None:
            places.append(EyePlace(eye.iris, eye.pupil, eye.template.side))
        elif eye.place is not None:
            places.append(EyePlace(Boundary(eye.place.centre.real, eye.place.centre.imag, eye.place.radius)))
    return replace(decision, eyes=tuple(places))


def decide_fitness(person: Sequence[Extraction]) -> Decision:
    """The decision if a search found nobody: "no_match" for eyes that are good enough, or else what is wrong."""
    return _with_places(_obstacle(person) or _unmatched(person), person)


def decide_who(people: Sequence[Sequence[Extraction]], search: Search) -> list[Decision]:
    """Identify each of the `people`. Those who can be looked for share one call of `search`."""
    obstacles = [_obstacle(person) for person in people]
    probes = [templates_of(person) for person, obstacle in zip(people, obstacles, strict=True) if obstacle is None]
    results = iter(search(probes) if probes else ())
    return [
        _with_places(obstacle or _concluded(person, next(results)), person)
        for person, obstacle in zip(people, obstacles, strict=True)
    ]


def decide_claim(person: Sequence[Extraction], compare: Callable[[list[Template]], Comparison]) -> Verification:
    """Verify a `person`. `compare` sets their templates against those of whoever they claim to be."""
    obstacle = _obstacle(person)
    if obstacle is not None:
        return Verification(obstacle)
    try:
        comparison = compare(templates_of(person))
    except ConflictError as conflict:
        return Verification(_concluded(person, conflict))
    if not comparison.is_match:
        return Verification(_unmatched(person), comparison)
    return Verification(Decision("match", distance=comparison.distance, quality=_best_quality(person)), comparison)


def decide_same(
    first: Sequence[Extraction],
    second: Sequence[Extraction],
    compare: Callable[[list[Template], list[Template]], Comparison],
) -> Verification:
    """`decide_claim` between two sets of images, either of which may be too poor to tell."""
    obstacle = _obstacle(first)
    if obstacle is not None:
        return Verification(obstacle)
    verification = decide_claim(second, partial(compare, templates_of(first)))
    if verification.decision.outcome == "no_match":
        return verification._replace(decision=_unmatched(first))
    return verification


def options_of(gallery: "Gallery", allow: Allow) -> ExtractionOptions:
    """The options that give templates for this gallery."""
    return ExtractionOptions(gallery.model, gallery.scheme, as_allowed(allow))


def decide(gallery: "Gallery", frame: ImageLike, *, allow: Allow = (), **options: Any) -> Decision:
    """Identify the person in one `frame` in the `gallery`, by both eyes if it shows both.

    Only an eye good enough to have matched is called "no_match". The images of a record count as one person's.
    `allow` is as for `extract`, and `options` go to `Gallery.identify`.

    Examples
    --------
    >>> from fastiris import Gallery, extract, synthetic
    >>> gallery = Gallery()
    >>> _ = gallery.add("ada", extract(synthetic.eye(1, 0).image))
    >>> decide(gallery, synthetic.eye(1, 1).image).id
    'ada'
    """
    extraction_options = options_of(gallery, allow)
    try:
        frames = upright_frames(frame)
    except InputError as error:
        return Decision("unreadable", error=str(error))
    person: list[Extraction] = []
    for each in frames:
        person += extractions_of_frame(each, extraction_options)
    return decide_who([person], partial(gallery.identify_many, **options))[0]


def watch(gallery: "Gallery", frames: Iterable[ImageLike], *, allow: Allow = (), **options: Any) -> Iterator[Decision]:
    """`decide` for each of the `frames`, before the next is taken. People who join the `gallery` are found at once.

    `allow` is as for `extract`, and `options` go to `Gallery.identify`.

    Examples
    --------
    >>> from fastiris import Gallery, extract, synthetic
    >>> gallery = Gallery()
    >>> _ = gallery.add("ada", extract(synthetic.eye(2).image))
    >>> [each.outcome for each in watch(gallery, [synthetic.eye(1).image, synthetic.eye(1, opening=0).image])]
    ['no_match', 'refused']
    """
    gallery.identify_many([], **options)  # a missing gallery or a wrong option should not wait for the first eye
    allowed = as_allowed(allow)
    return (decide(gallery, frame, allow=allowed, **options) for frame in frames)
