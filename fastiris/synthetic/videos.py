"""Generated videos: someone who steps up to a camera, sways, blinks, and whose pupil answers a lamp."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from fastiris.checks import Array
from fastiris.errors import InputError, import_extra
from fastiris.eye.geometry import Boundary
from fastiris.inputs.images import PathLike
from fastiris.kernels import imaging
from fastiris.synthetic.eyes import eye

APPROACH_S = 0.3
APPROACH_BLUR = 0.1  # in iris radii, at its start
BLINK_S = 0.15
BLINKS_APART_S = (1.5, 4.0)
SWAY = 0.06  # in iris radii
SWAY_HZ = 0.7
# Recorded pupils narrow and widen again with about these time constants.
NARROWING_S = 0.6
WIDENING_S = 1.8
NOISE_SIDE = 1024


class Still(NamedTuple):
    """A picture of an eye, with its boundaries."""

    image: Array
    pupil: Boundary
    iris: Boundary


@lru_cache(maxsize=1)
def _noise_field() -> Array:
    """Each frame cuts its noise from this, at a random place, which is far quicker than drawing it."""
    return np.random.default_rng(3).standard_normal((2 * NOISE_SIDE, 2 * NOISE_SIDE), np.float32)


def with_pupil_scaled(still: Still, factor: float) -> Array:
    """The picture with the pupil's radius times `factor`. The iris stretches between it and the limbus."""
    pupil = still.pupil
    reach = still.iris.radius - pupil.offset(still.iris)
    height, width = still.image.shape
    rows = slice(max(round(pupil.y - reach), 0), min(round(pupil.y + reach) + 1, height))
    columns = slice(max(round(pupil.x - reach), 0), min(round(pupil.x + reach) + 1, width))
    y, x = np.mgrid[rows, columns].astype(np.float32)
    x -= pupil.x
    y -= pupil.y
    radii = np.sqrt(x * x + y * y) + 1e-6
    stretch = (
        np.interp(radii, [0, factor * pupil.radius, reach, 2 * reach], [0, pupil.radius, reach, 2 * reach]) / radii
    )
    points = np.array([(pupil.x + x * stretch).ravel(), (pupil.y + y * stretch).ravel()], np.float32)
    grey = imaging.sample_rays(still.image, points, points, np.zeros(1, np.float32))  # rays of no length
    scaled = still.image.copy()
    scaled[rows, columns] = np.rint(grey).reshape(radii.shape)
    return scaled


class Visitor:
    """Someone with the generated eye `identity`, in front of a camera. The same arguments give the same frames.

    Parameters
    ----------
    identity, capture : int
        As for `eye`.
    narrowing : float
        The share of its radius that the pupil loses in the lamp's light. With 0, it is a picture.
    latency_s : float
        How long the pupil takes to begin.
    noise : float
        The camera's, in grey levels.

    Examples
    --------
    >>> from fastiris import Gallery, extract, visits
    >>> gallery = Gallery()
    >>> _ = gallery.add("ada", extract(eye(1).image))
    >>> ada = Visitor(1)
    >>> next(visits(gallery, ada.frames(10), fps=30, lamp=ada.lamp)).id
    'ada'
    """

    def __init__(
        self, identity: int, capture: int = 1, *, narrowing: float = 0.2, latency_s: float = 0.25, noise: float = 2.0
    ) -> None:
        self._identity = identity
        self._capture = capture
        self._narrowing = narrowing
        self._latency_s = latency_s
        self._noise = noise
        self._rng = np.random.default_rng([4, identity, capture])
        self._time_s = 0.0
        self._switches: list[tuple[float, bool]] = []

    def lamp(self, on: bool) -> None:
        """Switch the light that this visitor sees.

        Parameters
        ----------
        on : bool

        Examples
        --------
        >>> Visitor(1).lamp(True)
        """
        self._switches.append((self._time_s, on))

    def frames(self, seconds: float, fps: float = 30) -> Iterator[Array]:
        """The camera's frames. Each is drawn when it is asked for, so that the pupil can answer `lamp`.

        Parameters
        ----------
        seconds, fps : float

        Examples
        --------
        >>> len(list(Visitor(1).frames(0.2)))
        6
        """
        blink_s = self._rng.uniform(APPROACH_S, BLINKS_APART_S[1])
        sway_phases = self._rng.uniform(0, math.tau, 2)
        for number in range(round(seconds * fps)):
            time_s = number / fps
            self._time_s = time_s
            if time_s > blink_s + BLINK_S:
                blink_s += self._rng.uniform(*BLINKS_APART_S)
            still = self._still(time_s)
            factor = self._pupil_factor(time_s)
            image = still.image if factor == 1 else with_pupil_scaled(still, factor)
            if time_s >= blink_s:
                image = _with_lid(image, still.iris, math.sin(math.pi * (time_s - blink_s) / BLINK_S))
            sway_px = SWAY * still.iris.radius * np.sin(math.tau * SWAY_HZ * time_s + sway_phases)
            blur_px = APPROACH_BLUR * still.iris.radius * max(1 - time_s / APPROACH_S, 0)
            yield self._photographed(image, sway_px, blur_px)

    def _still(self, time_s: float) -> Still:
        return _generated_still(self._identity, self._capture)

    def _pupil_factor(self, time_s: float) -> float:
        """The radius now, over what it is without the lamp."""
        factor = 1.0
        felt = [(when_s + self._latency_s, on) for when_s, on in self._switches if when_s + self._latency_s < time_s]
        ends_s = [when_s for when_s, _ in felt[1:]] + [time_s]
        for (start_s, on), end_s in zip(felt, ends_s, strict=False):
            target = 1 - self._narrowing if on else 1.0
            factor = target + (factor - target) * math.exp((start_s - end_s) / (NARROWING_S if on else WIDENING_S))
        return factor

    def _photographed(self, image: Array, shift_px: Array, blur_px: float) -> Array:
        if blur_px:
            image = np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(blur_px)))
        shifted = np.roll(image, np.rint(shift_px).astype(int), (0, 1))
        top, left = self._rng.integers(NOISE_SIDE, size=2)
        noise = _noise_field()[top : top + image.shape[0], left : left + image.shape[1]]
        return np.clip(shifted + self._noise * noise + 0.5, 0, 255).astype(np.uint8)


@lru_cache(maxsize=4)
def _generated_still(identity: int, capture: int) -> Still:
    drawn = eye(identity, capture)
    return Still(drawn.image, drawn.pupil, drawn.iris)


def _with_lid(image: Array, iris: Boundary, closure: float) -> Array:
    """The picture with an upper lid that has come down by this share of the way across the iris."""
    y, x = np.ogrid[: image.shape[0], : image.shape[1]]
    margin = iris.y + (2.2 * closure - 1) * iris.radius + 0.1 * (1 - 2 * closure) * (x - iris.x) ** 2 / iris.radius
    skin = np.uint8(np.median(image[::8, ::8]))
    covered = np.where(y < margin, skin, image)
    return np.where(np.abs(y - margin) < 0.04 * iris.radius, skin // 3, covered)


def write_video(path: PathLike, frames: Iterable[Array], fps: float = 30) -> None:
    """Save grey frames as Motion JPEG, as many cameras give it. It needs the extra `video`.

    Parameters
    ----------
    path : path
        Its suffix names the container, such as ``.mkv`` or ``.avi``.
    frames : iterable of (H, W) uint8 arrays
    fps : float

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_video(f"{folder}/visit.mkv", Visitor(1).frames(0.1))
    """
    av = import_extra("av", "video")
    remaining = iter(frames)
    first = next(remaining, None)
    if first is None:
        raise InputError("there are no frames to write")
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "mjpeg", Fraction(fps).limit_denominator(1001), options={"qmin": "2", "qmax": "2"}
        )
        stream.codec_context.height, stream.codec_context.width = first.shape
        stream.codec_context.pix_fmt = "yuvj420p"
        for frame in chain([first], remaining):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), format="gray")))
        container.mux(stream.encode())
