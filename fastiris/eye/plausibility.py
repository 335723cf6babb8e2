"""Refuse what cannot match, for its true reason. The limits leave room below the poorest real eyes that do match."""

import math
from typing import NamedTuple

from fastiris.checks import Array
from fastiris.errors import HINTS, NoIrisError
from fastiris.eye.enlargement import true_diameter_px
from fastiris.eye.finding import Sighting
from fastiris.eye.geometry import Boundary
from fastiris.eye.normalization import Segmentation, is_ring
from fastiris.eye.outline import Outline
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.strip import Strip
from fastiris.eye.tracing import Edge
from fastiris.kernels import isa

LEAST_LOGIT = -1.0  # of the outliner
# The evidence for an eye is both networks' logits, and so many more for each edge that is clear all round.
EDGE_WEIGHT = 5.5
LEAST_EVIDENCE = 14.5  # ears, sockets and spectacles can deceive both networks, but have no such edges
TURNED_PENALTY = 2.5  # far fewer eyes are on their side or upside down than the networks were shown
SAME_SIZE = 1.6  # if the two networks differ more on the radius, the finder vouched for something else
LEAST_WAY_UP = 0.6  # log odds; a template that is upside down would never match
LEAST_CERTAINTY = 0.5  # of the outliner's discs
LEAST_UNTRACED_CERTAINTY = 0.75  # where the pupil's edge could not be traced
LEAST_CLARITY = 0.14
WIDEST_PUPIL = 0.82  # in iris radii; drops widen a pupil to about 0.8
LEAST_DIAMETER_PX = 72
DARK_FRAME = 32  # no pixel of it is brighter
LEAST_SPREAD = 0.011  # of log brightness
MOST_FLAT_SHARE = 0.65
LEAST_COHERENCE = 0.1
INDEPENDENT_PX = 1.5  # between points this far apart, interpolated white noise has a correlation below 0.05
FLAT_COLUMNS = 4  # a strip is flat where pixels this far apart are equal
SOME_ROWS = range(10, 70, 6)  # enough to judge a strip by


class Limits(NamedTuple):
    """Shares of the iris, its mean grey level, and a blur in iris radii."""

    least_visible: float
    most_out_of_frame: float
    least_brightness: float
    most_blur: float


USABLE = Limits(least_visible=0.2, most_out_of_frame=0.55, least_brightness=4, most_blur=0.056)
# Beyond these a mate is often missed, so that no match is no sign of a stranger.
CONCLUSIVE = Limits(least_visible=0.4, most_out_of_frame=0.25, least_brightness=16, most_blur=0.035)


def refusal(reason: str, finding: str) -> NoIrisError:
    """The error for a finding, with what to do about it."""
    return NoIrisError(f"no usable iris: {finding}; {HINTS[reason].lower().rstrip('.')}", reason)


def is_open_eye(sighting: Sighting, outline: Outline, clarities: tuple[float, float] = (1.0, 1.0)) -> bool:
    """Whether the two networks and the two edges agree on an open human eye. Before tracing, whether they could."""
    same_size = 1 / SAME_SIZE < outline.iris.radius / sighting.radius < SAME_SIZE
    finder_logit = sighting.logit if sighting.is_open and same_size else 0
    evidence = finder_logit + outline.logit + EDGE_WEIGHT * sum(clarities)
    if abs(outline.tilt) > math.radians(60):
        evidence -= TURNED_PENALTY
    return outline.logit > LEAST_LOGIT and evidence > LEAST_EVIDENCE


def why_no_eye(image: Array, saw_closed_eye: bool) -> NoIrisError:
    """The refusal of a frame in which no open eye was found."""
    if image.max() < DARK_FRAME:
        return refusal("too_dark", "the image is almost black")
    if saw_closed_eye:
        return refusal("occluded", "the eye is closed")
    return refusal("not_an_eye", "the image shows no open human eye")


def check_size(pyramid: Pyramid, iris: Boundary) -> None:
    """Refuse an iris of too few pixels, even if its image was enlarged afterwards."""
    needed = f"and must be {LEAST_DIAMETER_PX}"
    if 2 * iris.radius < LEAST_DIAMETER_PX:
        raise refusal("too_small", f"the iris is {2 * iris.radius:.0f} pixels across, {needed}")
    true_px = true_diameter_px(pyramid, iris)
    if true_px < LEAST_DIAMETER_PX:
        raise refusal("too_small", f"the iris was {true_px:.0f} pixels across before it was enlarged, {needed}")


def check_way_up(outline: Outline) -> None:
    """Refuse an eye that could as well be the other way up."""
    if outline.way_up < LEAST_WAY_UP:
        raise refusal("turned", "the eye seems to be on its side or upside down, and its lids do not tell which way")


def check_edges(outline: Outline, pupil: Edge, limbus: Edge) -> None:
    """A black iris passes for a wide pupil, but has no second edge around it; or else it has none inside."""
    too_wide = pupil.boundary.radius > WIDEST_PUPIL * limbus.boundary.radius
    if too_wide or limbus.clarity < LEAST_CLARITY or not is_ring(pupil.boundary, limbus.boundary):
        raise refusal("no_limbus", "there is a dark disc, but no edge of an iris around it")
    least_certainty = LEAST_CERTAINTY if pupil.clarity > LEAST_CLARITY else LEAST_UNTRACED_CERTAINTY
    if outline.certainty < least_certainty:
        raise refusal("no_pupil", "the pupil cannot be told from the iris")


def _out_of_frame(iris: Boundary, shape: tuple[int, ...]) -> float:
    """Roughly, the share of the iris that the frame cuts off."""
    kept = 1.0
    for centre, side in ((iris.x, shape[1]), (iris.y, shape[0])):
        inside_px = min(centre + iris.radius, side) - max(centre - iris.radius, 0)
        kept *= max(inside_px, 0) / (2 * iris.radius)
    return 1 - kept


class Condition(NamedTuple):
    """What `Limits` limit, as measured on one eye."""

    cut_off: float
    visible: float
    brightness: float
    blur: float

    @classmethod
    def of(cls, found: Segmentation, strip: Strip) -> "Condition":
        assert found.image is not None
        cut_off = _out_of_frame(found.iris, found.image.shape)
        return cls(cut_off, visible=strip.visible_share, brightness=_brightness(strip), blur=found.blur)

    def shortcoming(self, limits: Limits) -> NoIrisError | None:
        """The first of the limits that the eye breaks."""
        hidden = self.visible < limits.least_visible
        hidden_by_the_frame = hidden and self.cut_off > CONCLUSIVE.most_out_of_frame
        if self.cut_off > limits.most_out_of_frame or hidden_by_the_frame:
            return refusal("out_of_frame", f"{self.cut_off:.0%} of the iris is out of the frame")
        if hidden:
            return refusal("occluded", f"only {self.visible:.0%} of the iris shows")
        if self.brightness < limits.least_brightness:
            return refusal("too_dark", "the iris is almost black")
        if self.blur > limits.most_blur:
            return refusal("blurred", "the pupil has no sharp edge")
        return None


def _brightness(strip: Strip) -> float:
    return isa.core.mean_brightness(strip.pixels, strip.mask, SOME_ROWS)


def _is_coherent(texture: Array, circumference_px: float, width_px: float) -> bool:
    """Whether a texture goes on from one pixel to the next: around the pupil or, as fine fibres do, away from it."""
    rows, columns = texture.shape
    sideways = max(2, math.ceil(INDEPENDENT_PX * columns / circumference_px))
    outwards = max(2, math.ceil(INDEPENDENT_PX * rows / width_px))
    with_itself, *with_neighbours = isa.core.texture_products(texture, SOME_ROWS, sideways, outwards)
    return max(with_neighbours) >= LEAST_COHERENCE * with_itself + 1e-6


def check_texture(strip: Strip, circumference_px: float = 512, width_px: float = 80) -> None:
    """Enough of an iris shows, with texture that is neither absent nor the pixel-to-pixel noise of a sensor."""
    if strip.visible_share < USABLE.least_visible:
        raise refusal("occluded", f"only {strip.visible_share:.0%} of the iris shows")
    flat = isa.core.flat_share(strip.pixels, SOME_ROWS, FLAT_COLUMNS)
    has_contrast = strip.spread >= LEAST_SPREAD and flat <= MOST_FLAT_SHARE
    if has_contrast and _is_coherent(strip.texture, circumference_px, width_px):
        return
    if _brightness(strip) < 2 * CONCLUSIVE.least_brightness:
        raise refusal("too_dark", "the iris is too dark to show its texture")
    raise refusal("no_texture", "the ring around the pupil has no texture")
