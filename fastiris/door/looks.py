"""Which frames of a video are worth an extraction, and when each was taken.

All times are the frames' own, so a recording gives the same results however fast it is read.
"""

import math
import os
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.decision import Decision, decide_fitness
from fastiris.door.video import USUAL_FPS, log
from fastiris.errors import InputError
from fastiris.eye.finding import sight, thumbnail_steps
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.upright import upright_frame
from fastiris.inputs.images import ImageLike
from fastiris.inputs.pixels import to_grey
from fastiris.pipeline import Extraction, ExtractionOptions, extractions_of_frame

SKETCH_PIXELS = 160 * 120  # at least; enough for the finder's first thumbnail
BLOCK_PX = 8  # of a sketch; the mean of such a block hides a sensor's noise
NOTICEABLE_CHANGE = 6  # grey levels, in any block
MOST_SAVED_LOOKS = 6  # a quiet spell saves up so many, to be spent on frames in a row


class Pace(NamedTuple):
    """How often to look: no more than `looks_per_s` on average, and every `longest_wait_s` even if nothing moves."""

    looks_per_s: float
    longest_wait_s: float


WAITING = Pace(looks_per_s=4, longest_wait_s=1.0)  # nobody is there
DECIDING = Pace(looks_per_s=16, longest_wait_s=0.06)
MEASURING = Pace(looks_per_s=30, longest_wait_s=0.03)  # the pupil's reflex
FOLLOWING = Pace(looks_per_s=12, longest_wait_s=0.19)  # someone who has had their answer


class Look(NamedTuple):
    """What one frame shows.

    `fitness` is "no_match" if it is good enough to decide on, and otherwise says why not. `blocks` are the mean greys
    of a few hundred squares that cover the frame.
    """

    time_s: float
    pixels: Array
    blocks: Array
    extractions: list[Extraction]
    fitness: Decision

    @property
    def is_empty(self) -> bool:
        return self.fitness.outcome == "no_eye"

    @property
    def eyes(self) -> list[Extraction]:
        """Those with a template, unless they are a crowd."""
        return [each for each in self.extractions if each.template is not None and not each.is_in_crowd]


def require_video(frames: Iterable[ImageLike], fps: float | None) -> None:
    """Refuse what would otherwise be taken for a video that nobody comes to."""
    if isinstance(frames, str | bytes | os.PathLike | int):
        raise InputError(f"frames is a {type(frames).__name__}; expected images: open a video with read_video")
    if isinstance(frames, np.ndarray) and frames.ndim < 3:
        raise InputError(f"frames has shape {frames.shape}; expected several images: for one, use decide")
    if fps is not None and not (isinstance(fps, Real) and 0 < fps < math.inf):
        raise InputError(f"fps is {fps!r}; expected the frames a second, above 0")


def timed(frames: Iterable[ImageLike], fps: float | None) -> Iterator[tuple[float, ImageLike]]:
    """Each frame with its time, which always rises: also where one video is chained to another."""
    interval_s = 1 / float(fps or USUAL_FPS)
    offset_s = 0.0
    last_s = -interval_s
    for frame in frames:
        stated_s = None if fps else getattr(frame, "time_s", None)
        if stated_s is None:
            last_s += interval_s
        else:
            if stated_s + offset_s <= last_s:
                offset_s = last_s + interval_s - stated_s
            last_s = stated_s + offset_s
        yield last_s, frame


def _sketch(frame: ImageLike) -> Array:
    """A small grey copy, made without touching most pixels."""
    if not isinstance(frame, np.ndarray) or frame.ndim not in (2, 3):
        frame = upright_frame(frame).pixels
    step = max(math.isqrt(frame.shape[0] * frame.shape[1] // SKETCH_PIXELS), 1)
    sparse = frame[::step, ::step]
    return to_grey(sparse if sparse.ndim == 2 else sparse[..., :1])


def _block_means(sketch: Array) -> Array:
    rows, columns = (side // BLOCK_PX for side in sketch.shape)
    whole = sketch[: rows * BLOCK_PX, : columns * BLOCK_PX]
    bands = whole.reshape(rows, BLOCK_PX, columns * BLOCK_PX).sum(1, dtype=np.float32)
    return bands.reshape(rows, columns, BLOCK_PX).sum(2) / BLOCK_PX**2


def _may_show_an_eye(sketch: Array) -> bool:
    """The finder's first thumbnail alone, which costs a tenth of a search for eyes of any size."""
    return min(sketch.shape) >= BLOCK_PX and bool(sight(Pyramid(sketch), next(thumbnail_steps(sketch.shape))))


class Lookout:
    """Looks at those frames that differ from the last one it looked at, as far as the pace allows."""

    def __init__(self) -> None:
        self._saved_looks = float(MOST_SAVED_LOOKS)
        self._frame_s = 0.0
        self._looked_s = -math.inf
        self._blocks: Array = np.empty((0, 0))
        self._is_failing = False

    def wants(self, time_s: float, frame: ImageLike, pace: Pace) -> bool:
        """Whether to look at this frame. One that is no image is passed over, with a warning for the first of a run."""
        earned = (time_s - self._frame_s) * pace.looks_per_s
        self._saved_looks = min(self._saved_looks + earned, MOST_SAVED_LOOKS)
        self._frame_s = time_s
        is_due = time_s - self._looked_s >= pace.longest_wait_s
        if not is_due and self._saved_looks < 1:
            return False
        try:
            sketch = _sketch(frame)
        except InputError as error:
            self._pass_over(error)
            return False
        blocks = _block_means(sketch)
        if not is_due and not (self._has_changed(blocks) and self._can_afford(sketch, pace)):
            return False
        self._saved_looks = max(self._saved_looks - 1, 0)
        self._looked_s = time_s
        self._blocks = blocks
        return True

    def _has_changed(self, blocks: Array) -> bool:
        if blocks.shape != self._blocks.shape:
            return True
        return bool((np.abs(blocks - self._blocks) > NOTICEABLE_CHANGE).any())

    def _can_afford(self, sketch: Array, pace: Pace) -> bool:
        """What merely moves in an empty scene must leave the saved looks to the first eye."""
        return pace is not WAITING or self._saved_looks >= MOST_SAVED_LOOKS or _may_show_an_eye(sketch)

    def look(self, time_s: float, frame: ImageLike, options: ExtractionOptions) -> Look | None:
        """The eyes of the frame that it last wanted, or None if it is no image."""
        try:
            upright = upright_frame(frame)
        except InputError as error:
            self._pass_over(error)
            return None
        self._is_failing = False
        extractions = extractions_of_frame(upright, options)
        return Look(time_s, upright.pixels, self._blocks, extractions, decide_fitness(extractions))

    def _pass_over(self, error: InputError) -> None:
        if not self._is_failing:
            log.warning("frames that cannot be read are passed over: %s", error)
        self._is_failing = True
