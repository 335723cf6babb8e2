"""Find every eye in a frame: sight it, outline it, trace its edges, unwrap it and judge it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from fastiris.checks import Array
from fastiris.errors import NoIrisError
from fastiris.eye import plausibility
from fastiris.eye.banding import without_banding
from fastiris.eye.eyelids import fit_eyelids
from fastiris.eye.finding import FINEST_STEP_PX, SURE_RADIUS, Sighting, sight, thumbnail_steps
from fastiris.eye.interlacing import even_field, is_combed
from fastiris.eye.normalization import Segmentation, unwrap
from fastiris.eye.outline import Outline, outline, outline_right_way_up
from fastiris.eye.plausibility import Condition, refusal
from fastiris.eye.pyramid import Pyramid, square_around
from fastiris.eye.strip import Strip
from fastiris.eye.tilt import undone
from fastiris.eye.tracing import Edge, trace
from fastiris.eye.upright import upright_frame, upright_image
from fastiris.inputs.images import ImageLike

SMALLEST_SIDE_PX = 32
# Most rightly found edges are clearer than these.
DOUBTFUL_PUPIL = 0.3
DOUBTFUL_LIMBUS = 0.68
OTHER_SIZES = (1.35, 0.75)  # of a doubtful outline
SMALLER_PUPILS = (0.8, 0.64, 0.5)  # of a pupil that stays doubtful
LARGEST_GLINT = 0.22  # in iris radii; a smaller disc is no pupil
OTHER_EDGE = 0.7  # of the doubtful pupil's radius; a larger disc lies on the slope of that same, blurred edge
CLEARER_PUPIL = 1.3  # times the clarity of the one that it replaces
SURELY_CLOSED = 1.0  # the finder's logit
ALIKE = 1.6  # the most that one person's irises differ in size
EYES_APART = 10  # iris radii: a narrower frame has no room for a face
LEAST_SHARE_OF_SUREST = 0.4  # of its logit: so much less sure an eye, by the same camera, is a brow or a fold
NEAREST_PAIR = 2.3  # iris radii between two tight crops, side by side
NEAREST_CLOSED = 2.9  # any nearer, a closed eye is the open one's eyeliner or brow
STEEPEST_PAIR = math.radians(65)  # the line between two eyes; steeper, and left cannot be told from right


@dataclass(eq=False)
class DetectedEye:
    """An eye in a frame, as far as it got. Without a `refusal` it has all the rest; its side may stay unknown."""

    place: Sighting
    found: Segmentation | None = None
    strip: Strip | None = None
    condition: Condition | None = None
    refusal: NoIrisError | None = None
    side: str | None = None

    def usable(self) -> tuple[Segmentation, Strip]:
        """The boundaries and the strip; or it raises the refusal."""
        if self.refusal:
            raise self.refusal
        assert self.found and self.strip
        return self.found, self.strip


class _Attempt(NamedTuple):
    """An outline, and the edges that were traced from it."""

    drawn: Outline
    pupil: Edge
    limbus: Edge

    def merit(self) -> float:
        return self.drawn.logit * (self.pupil.clarity + self.limbus.clarity)


def _best_trace(pyramid: Pyramid, drawn: Outline) -> _Attempt:
    """Where the image does not bear an outline out, the guess was probably of the wrong size: try others too."""
    first = _Attempt(drawn, *trace(pyramid, drawn))
    if first.pupil.clarity >= DOUBTFUL_PUPIL and first.limbus.clarity >= DOUBTFUL_LIMBUS:
        return first
    attempts = [first]
    for size in OTHER_SIZES:
        other = outline(pyramid, drawn.sighting._replace(radius=size * drawn.iris.radius))
        if other.logit > 0:
            attempts.append(_Attempt(other._replace(way_up=drawn.way_up), *trace(pyramid, other)))
    best = max(attempts, key=_Attempt.merit)
    return best if best.pupil.clarity >= DOUBTFUL_PUPIL else _with_smaller_pupil(pyramid, best)


def _with_smaller_pupil(pyramid: Pyramid, doubtful: _Attempt) -> _Attempt:
    """The outliner takes a light pupil in a dark iris, as with a cataract, for glare inside a larger pupil."""
    drawn = doubtful.drawn
    best = doubtful
    least_clarity = max(DOUBTFUL_PUPIL, CLEARER_PUPIL * doubtful.pupil.clarity)
    least_px = LARGEST_GLINT * drawn.iris.radius
    most_px = OTHER_EDGE * doubtful.pupil.boundary.radius
    for size in SMALLER_PUPILS:
        redrawn = drawn._replace(pupil=replace(drawn.pupil, radius=size * drawn.pupil.radius))
        pupil, limbus = trace(pyramid, redrawn)
        if pupil.clarity >= least_clarity and least_px <= pupil.boundary.radius <= most_px:
            best = _Attempt(redrawn, pupil, limbus)
            least_clarity = pupil.clarity
    return best


def _examine(pyramid: Pyramid, traced: _Attempt) -> DetectedEye:
    drawn, pupil, limbus = traced
    eye = DetectedEye(drawn.sighting)
    try:
        plausibility.check_size(pyramid, drawn.iris)
        plausibility.check_edges(drawn, pupil, limbus)
        eye.found = Segmentation(
            pupil.boundary,
            limbus.boundary,
            pupil_clarity=pupil.clarity,
            limbus_clarity=limbus.clarity,
            image=pyramid.image,
            tilt_deg=-math.degrees(undone(drawn.tilt)),
            blur=pupil.blur,
            cover=drawn.cover,
        )
        eye.strip = unwrap(pyramid, eye.found)
        eye.condition = Condition.of(eye.found, eye.strip)
        eye.refusal = eye.condition.shortcoming(plausibility.USABLE)
        if not eye.refusal:
            inner = pupil.boundary.radius
            outer = limbus.boundary.radius
            plausibility.check_texture(eye.strip, circumference_px=math.pi * (inner + outer), width_px=outer - inner)
            plausibility.check_way_up(drawn)
    except NoIrisError as error:
        eye.refusal = error.with_traceback(None)
    return eye


def _accounts_for(known: Sighting, new: Sighting) -> bool:
    """Whether a new sighting is of a known eye. A much smaller one may be the true iris, in a socket or a lens."""
    return new.overlaps(known) and ALIKE * new.radius > known.radius


def _search(pyramid: Pyramid) -> tuple[list[DetectedEye], list[Sighting]]:
    """The open eyes and the closed ones. It looks closer for as long as an eye may have been overlooked."""
    eyes: list[DetectedEye] = []
    closed = []
    for step_px in thumbnail_steps(pyramid.image.shape):
        deferred = False
        for sighting in sight(pyramid, step_px):
            if any(_accounts_for(eye.place, sighting) for eye in eyes):
                continue
            if step_px > FINEST_STEP_PX and sighting.radius < SURE_RADIUS * step_px:
                deferred = True
                continue
            drawn = outline_right_way_up(pyramid, sighting)
            if not plausibility.is_open_eye(sighting, drawn):
                if not sighting.is_open and sighting.logit > SURELY_CLOSED:
                    closed.append(sighting)
                continue
            rivals = [eye for eye in eyes if drawn.sighting.overlaps(eye.place)]
            if any(_accounts_for(eye.place, drawn.sighting) or eye.place.logit > drawn.logit for eye in rivals):
                continue
            traced = _best_trace(pyramid, drawn)
            if plausibility.is_open_eye(sighting, traced.drawn, (traced.pupil.clarity, traced.limbus.clarity)):
                eyes = [eye for eye in eyes if eye not in rivals]
                eyes.append(_examine(pyramid, traced))
        room_for_more = len(eyes) == 1 and max(pyramid.image.shape) > EYES_APART * eyes[0].place.radius
        if eyes and not deferred and not room_for_more:
            break
    surest = max((eye.place.logit for eye in eyes), default=0.0)
    least_logit = min(LEAST_SHARE_OF_SUREST * surest, surest)
    return [eye for eye in eyes if eye.place.logit >= least_logit], closed


def _search_and_mend(image: Array) -> tuple[list[DetectedEye], list[Sighting]]:
    """`_search`, and again if the frame turns out to have a flaw that can be removed."""
    eyes, closed = _search(Pyramid(image))
    places = [eye.place for eye in eyes]
    irises = [square_around(image, place.centre.real, place.centre.imag, place.radius) for place in places]
    if any(map(is_combed, irises or [image])):
        image = even_field(image)
        eyes, closed = _search(Pyramid(image))
    if not eyes:
        mended = without_banding(image)  # strong stripes hide an eye from the networks
        if mended is not image:
            eyes, closed = _search(Pyramid(mended))
    return eyes, closed


def _is_pair(one: Sighting, other: Sighting, nearest: float = NEAREST_PAIR) -> bool:
    apart = other.centre - one.centre
    level = abs(apart.imag) < math.tan(STEEPEST_PAIR) * abs(apart.real)
    alike = 1 / ALIKE < one.radius / other.radius < ALIKE
    return level and alike and abs(apart) > nearest * one.radius


def survey(image: Array) -> list[DetectedEye]:
    """The eyes of an (H, W) uint8 image, usable or not, from left to right. It raises `NoIrisError` if there are none.

    Of a pair, the one on the left of the frame is the person's right eye.
    """
    if min(image.shape) < SMALLEST_SIDE_PX:
        raise refusal("too_small", f"the image is only {image.shape[1]}×{image.shape[0]} pixels")
    eyes, closed = _search_and_mend(image)
    if not eyes:
        raise plausibility.why_no_eye(image, bool(closed))
    if len(eyes) == 1:
        fellows = [each for each in closed if _is_pair(eyes[0].place, each, NEAREST_CLOSED)]
        if fellows:
            eyes.append(DetectedEye(fellows[0], refusal=refusal("occluded", "the eye is closed")))
    eyes.sort(key=lambda eye: eye.place.centre.real)
    pair = eyes if len(eyes) == 2 else [eye for eye in eyes if not eye.refusal]
    if len(pair) == 2 and _is_pair(pair[0].place, pair[1].place):
        pair[0].side = "right"
        pair[1].side = "left"
    return eyes


def usable_eyes(eyes: list[DetectedEye]) -> list[DetectedEye]:
    """Those that were not refused or, if all were, the likeliest alone, to give its reason."""
    usable = [eye for eye in eyes if not eye.refusal]
    return usable or [max(eyes, key=lambda eye: (eye.place.is_open, eye.place.radius))]


def choose(eyes: list[DetectedEye], side: str | None = None) -> DetectedEye:
    """The eye on this side of a pair, or else the only usable one."""
    candidates = [eye for eye in eyes if side and eye.side == side] or usable_eyes(eyes)
    if len(candidates) > 1:
        advice = "use extract_eyes, or say which with side=" if candidates[0].side else "use extract_eyes, or crop it"
        raise NoIrisError(f"the image shows {len(candidates)} usable eyes; {advice}", "several_eyes")
    return candidates[0]


def find_iris(image: Array, side: str | None = None) -> tuple[Segmentation, Strip]:
    """The boundaries and the strip of the one eye in an (H, W) uint8 image, or of the one on this side."""
    return choose(survey(image), side).usable()


def with_eyelids(found: Segmentation) -> Segmentation:
    """With the lids as curves too, which encoding does not need."""
    return replace(found, eyelids=fit_eyelids(found.iris, found.cover)) if found.cover else found


def find_eyes(image: ImageLike) -> list[Segmentation]:
    """The usable eyes in a frame of any size up to a whole face, from left to right. The list may be empty.

    Parameters
    ----------
    image : path, bytes, array or Pillow image

    Examples
    --------
    >>> import numpy as np
    >>> from fastiris import synthetic
    >>> frame = np.hstack([synthetic.eye(1).image, synthetic.eye(2).image])
    >>> [found.iris.x < 320 for found in find_eyes(frame)]
    [True, False]
    """
    pixels = upright_image(image).copy()  # the mask is made on demand, and cameras reuse their buffers
    try:
        return [with_eyelids(eye.usable()[0]) for eye in usable_eyes(survey(pixels))]
    except NoIrisError:
        return []


def segment(image: ImageLike) -> Segmentation:
    """Find the pupil, the limbus, the eyelids, and the lashes and reflections that hide the iris.

    Parameters
    ----------
    image : path, bytes, array or Pillow image

    Raises
    ------
    NoIrisError
        If the image shows no usable iris, or more than one. The message says why.

    Examples
    --------
    >>> from fastiris import synthetic
    >>> round(segment(synthetic.eye(1, iris_radius_px=100).image).iris.radius, -1)
    100.0
    """
    pixels, side = upright_frame(image)
    return with_eyelids(find_iris(pixels.copy(), side)[0])
