"""Refuse what cannot match, for its true reason. The limits leave room below the poorest real eyes that do match."""

from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.errors import HINTS, NoIrisError
from fastiris.eye.finding import Sighting
from fastiris.eye.geometry import Boundary
from fastiris.eye.normalization import Segmentation, is_ring
from fastiris.eye.outline import Outline
from fastiris.eye.strip import Strip
from fastiris.eye.tracing import Edge

LEAST_LOGIT = 2.5  # of the outliner
LEAST_JOINT_LOGIT = 7.5  # of both networks together
LEAST_CERTAINTY = 0.5  # of the outliner's discs
LEAST_UNTRACED_CERTAINTY = 0.75  # where the pupil's edge could not be traced
MOST_OVAL_PUPIL = 0.12  # beyond the iris's own ovalness
SURE_LOGIT = 7.0  # in an eye so plainly human, a pupil may be more oval, as after surgery
LEAST_CLARITY = 0.14
WIDEST_PUPIL = 0.82  # in iris radii; drops widen a pupil to about 0.8
LEAST_RADIUS_PX = 36
DARK_FRAME = 32  # no pixel of it is brighter
LEAST_SPREAD = 0.011  # of log brightness
MOST_FLAT_SHARE = 0.65
LEAST_COHERENCE = 0.1
SOME_PIXELS = np.s_[10:70:6]  # rows enough to judge a strip by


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


def is_open_eye(sighting: Sighting, outline: Outline) -> bool:
    """Whether the two networks agree on an open human eye."""
    finder_logit = sighting.logit if sighting.is_open else 0
    return outline.logit > max(LEAST_LOGIT, LEAST_JOINT_LOGIT - finder_logit)


def why_no_eye(image: Array, saw_closed_eye: bool) -> NoIrisError:
    """The refusal of a frame in which no open eye was found."""
    if image.max() < DARK_FRAME:
        return refusal("too_dark", "the image is almost black")
    if saw_closed_eye:
        return refusal("occluded", "the eye is closed")
    return refusal("not_an_eye", "the image shows no open human eye")


def check_size(outline: Outline) -> None:
    """Refuse an iris of too few pixels."""
    if outline.iris.radius < LEAST_RADIUS_PX:
        across = f"{2 * outline.iris.radius:.0f} pixels across, and must be {2 * LEAST_RADIUS_PX}"
        raise refusal("too_small", f"the iris is {across}")


def check_edges(outline: Outline, pupil: Edge, limbus: Edge) -> None:
    """A black iris passes for a wide pupil, but has no second edge around it; or else it has none inside."""
    slit = abs(pupil.boundary.elongation - limbus.boundary.elongation) > MOST_OVAL_PUPIL
    if slit and outline.logit < SURE_LOGIT:
        raise refusal("not_an_eye", "the pupil is a slit, like a cat's")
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
    shown = strip.pixels[SOME_PIXELS][strip.mask[SOME_PIXELS]]
    return int(shown.sum()) / max(len(shown), 1)


def check_texture(strip: Strip, circumference_px: float = 512) -> None:
    """Enough of an iris shows, with texture that is neither absent nor the pixel-to-pixel noise of a sensor."""
    if strip.visible_share < USABLE.least_visible:
        raise refusal("occluded", f"only {strip.visible_share:.0%} of the iris shows")
    lower = strip.pixels[SOME_PIXELS, 256:]
    flat = np.count_nonzero(lower[:, 4:] == lower[:, :-4]) / lower[:, 4:].size
    # Columns this far apart share no pixel of the image, so white noise does not correlate across them.
    lag = max(2, round(2.2 * strip.pixels.shape[1] / circumference_px))
    texture = strip.texture[SOME_PIXELS].ravel()
    coherence = float(texture[lag:] @ texture[:-lag]) / (float(texture @ texture) + 1e-6)
    if strip.spread >= LEAST_SPREAD and flat <= MOST_FLAT_SHARE and coherence >= LEAST_COHERENCE:
        return
    if _brightness(strip) < 2 * CONCLUSIVE.least_brightness:
        raise refusal("too_dark", "the iris is too dark to show its texture")
    raise refusal("no_texture", "the ring around the pupil has no texture")
