"""The quality of an iris image: the measures of ISO/IEC 29794-6, and one score that predicts matching."""

import math
from dataclasses import dataclass

import numpy as np

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary
from fastiris.eye.inspector import suspect
from fastiris.eye.normalization import ALONG, Segmentation
from fastiris.eye.segmentation import find_iris
from fastiris.eye.strip import Strip
from fastiris.eye.upright import upright_frame
from fastiris.inputs.images import ImageLike
from fastiris.kernels import imaging

_QUARTER = [[0, 1, 1, 2, 2], [1, 2, 4, 5, 5], [1, 4, 5, 3, 0], [2, 5, 3, -12, -24], [2, 5, 0, -24, -40]]
SHARPNESS_KERNEL = np.pad(_QUARTER, (0, 4), "reflect")[None]  # the standard's 9×9 Laplacian of Gaussian
SHARPNESS_HALF_POWER = 1_800_000
# These two are typical of good images; more does not improve matching.
CLEAR_EDGE = 0.9
FULL_SPREAD = 0.04
HALVING_BLUR = 0.035  # in iris radii


@dataclass(frozen=True)
class Quality:
    """All are from 0 to 100, and higher is better, except where said.

    Attributes
    ----------
    score : float
        Predicts how well the image matches; it is what `Template.quality` holds.
    grey_scale_utilisation : float
        The entropy of the image, in bits.
    iris_radius : float
        In pixels.
    pupil_iris_ratio : float
        The dilation; 20 to 70 is usual.
    paper, lens : float
        From 0 to 1: how much the eye looks like a picture on paper or on a screen, and like a printed contact lens.
        `extract` refuses it above 0.5. They are not probabilities.
    """

    score: float
    usable_iris_area: float
    iris_sclera_contrast: float
    iris_pupil_contrast: float
    grey_scale_utilisation: float
    iris_radius: float
    pupil_iris_ratio: float
    iris_pupil_concentricity: float
    margin_adequacy: float
    sharpness: float
    pupil_boundary_circularity: float
    paper: float
    lens: float


def quality_score(strip: Strip, found: Segmentation | None = None) -> float:
    """The product of how much iris shows, and of shares for faint texture, doubtful edges, blur and a sideways gaze."""
    score = 100 * strip.visible_share * min(strip.spread / FULL_SPREAD, 1.0)
    if found is not None:
        score *= math.sqrt(min(found.pupil_clarity / CLEAR_EDGE, 1.0) * min(found.limbus_clarity / CLEAR_EDGE, 1.0))
        score *= found.iris.aspect**2 / (1 + (found.blur / HALVING_BLUR) ** 3)
    return float(np.float32(score))


def circularity(pupil: Boundary) -> float:
    """100 less the power in the harmonics of the contour, as seen in the image, when its mean radius is 100."""
    x, y = pupil.contour(128)
    radii = np.hypot(x - x.mean(), y - y.mean())
    return max(100 - float(np.var(100 * radii / radii.mean())), 0.0)


def sharpness(image: Array) -> float:
    """The power of the whole image in the band of the standard's kernel, taken at every fourth pixel."""
    rows = np.arange(0, len(image) - 8, 4)
    power = float(np.mean(imaging.correlate(image, SHARPNESS_KERNEL, rows, 4) ** 2))
    return 100 * power**2 / (power**2 + SHARPNESS_HALF_POWER**2)


def _median(values: Array, valid: Array) -> float:
    return float(np.median(values[valid] if valid.any() else values))


def _polar(image: Array, around: Boundary, n: int, along: Array) -> Array:
    """The image at `n` angles, and at the multiples `along` of the boundary's radius."""
    centre = np.array([[around.x], [around.y]], np.float32).repeat(n, 1)
    return imaging.sample_rays(np.ascontiguousarray(image), centre, around.contour(n) - centre, along)


def _contrasts(image: Array, found: Segmentation, strip: Strip) -> tuple[float, float]:
    """Between iris and sclera, and between iris and pupil, from the medians of the standard's regions."""
    pupil = float(np.median(_polar(image, found.pupil, 64, np.float32(0.8) * np.sqrt(ALONG[::4]))))
    radii = found.pupil.radius + ALONG * (found.iris.radius - found.pupil.radius)
    inner_rows = (radii >= 1.1 * found.pupil.radius) & (ALONG <= 0.5)
    outer_rows = (ALONG >= 0.5) & (radii <= 0.9 * found.iris.radius)
    inner = _median(strip.pixels, strip.mask & inner_rows[:, None])
    outer = _median(strip.pixels, strip.mask & outer_rows[:, None])
    ring = _polar(image, found.iris, 512, np.linspace(1.1, 1.2, 4, dtype=np.float32))
    ring = np.roll(ring, -found.turn_columns, 1)
    sclera = _median(ring, np.broadcast_to(strip.mask[-8:].any(0), ring.shape))

    to_sclera = 0.0
    if pupil < min(outer, sclera):
        to_sclera = abs(sclera - outer) / (sclera + outer - 2 * pupil)
    weber = abs(inner - pupil) / (20 + pupil)
    return 100 * to_sclera, 100 * weber / (0.75 + weber)


def _entropy_bits(image: Array) -> float:
    shares = np.bincount(image.ravel()) / image.size
    return -sum(share * math.log2(share) for share in shares.tolist() if share)


def _margin_adequacy(iris: Boundary, shape: tuple[int, ...]) -> float:
    """The standard asks for 0.6 radii of the frame to either side of the iris, and 0.2 above and below."""
    height, width = shape
    sideways = min(iris.x, width - iris.x) / iris.radius - 1
    upright = min(iris.y, height - iris.y) / iris.radius - 1
    return 100 * max(min(sideways / 0.6, upright / 0.2, 1), 0)


def measure(image: Array, found: Segmentation, strip: Strip) -> Quality:
    """`assess`, for an image that is segmented already."""
    pupil = found.pupil
    iris = found.iris
    area = pupil.radius + ALONG * (iris.radius - pupil.radius)  # outer rows of the strip stand for more of the iris
    to_sclera, to_pupil = _contrasts(image, found, strip)
    suspicion = suspect(found, strip)
    return Quality(
        score=quality_score(strip, found),
        usable_iris_area=100 * float(np.average(strip.mask.mean(1), weights=area)),
        iris_sclera_contrast=to_sclera,
        iris_pupil_contrast=to_pupil,
        grey_scale_utilisation=_entropy_bits(image),
        iris_radius=iris.radius,
        pupil_iris_ratio=100 * pupil.radius / iris.radius,
        iris_pupil_concentricity=100 * max(1 - iris.offset(pupil) / iris.radius, 0),
        margin_adequacy=_margin_adequacy(iris, image.shape),
        sharpness=sharpness(image),
        pupil_boundary_circularity=circularity(pupil),
        paper=suspicion.paper,
        lens=suspicion.lens,
    )


def assess(image: ImageLike) -> Quality:
    """Measure the quality of an eye `image`. Raises `NoIrisError` if it shows no usable iris, or more than one.

    A picture or a printed lens is measured, and not refused.

    Examples
    --------
    >>> from fastiris import synthetic
    >>> assess(synthetic.eye(1, opening=1.1).image).score > assess(synthetic.eye(1, opening=0.5).image).score
    True
    """
    pixels, side = upright_frame(image)
    return measure(pixels, *find_iris(pixels, side))
