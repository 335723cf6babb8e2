"""Generated eye images, with known boundaries and identity.

Stored test data rest on these images, so the order in which random numbers are drawn must not change.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary, Eyelid
from fastiris.inputs.images import PathLike
from fastiris.kernels import imaging

PATTERN_SHAPE = (96, 768)
PATTERN_CONTRAST = 24  # grey levels for one standard deviation of a pattern
BANDS = 5  # each iris has its own mix of fibres and blotches at this many distances from the pupil
LAYERS = [(7.0, 1.3), (4.0, 2.5), (2.0, 2.0), (2.5, 5.0), (5.0, 6.0), (1.5, 9.0)]  # (radial, angular) σ in the pattern


@dataclass(frozen=True, eq=False)
class Eye:
    """A generated capture and the truth about it. `mask` is True on the iris between the lids."""

    image: Array
    identity: int
    pupil: Boundary
    iris: Boundary
    rotation_deg: float
    mask: Array


def _noise(rng: np.random.Generator, shape: tuple[int, int], sigmas: tuple[float, float]) -> Array:
    """White noise, blurred by a σ for each axis, with a standard deviation of 1."""
    white = rng.standard_normal(shape, np.float32)
    noise = imaging.separable(white, imaging.gaussian(sigmas[0]), imaging.gaussian(sigmas[1]))
    return noise / noise.std()


@lru_cache(maxsize=8)
def iris_pattern(identity: int) -> Array:
    """One iris, unwrapped, as uint8 around 128; the first column is repeated at the end."""
    rng = np.random.default_rng([1, identity])
    depth = np.linspace(0, BANDS - 1, PATTERN_SHAPE[0])
    pattern = np.zeros(PATTERN_SHAPE)
    for sigmas in LAYERS:
        strength = np.interp(depth, np.arange(BANDS), rng.lognormal(0, 0.55, BANDS))
        pattern += strength[:, None] * _noise(rng, PATTERN_SHAPE, sigmas)
    collarette_depth = rng.uniform(0.2, 0.45)
    from_collarette = (depth / (BANDS - 1) - collarette_depth) / 0.15
    collarette = np.exp(-0.5 * from_collarette**2)[:, None]
    crypts = np.maximum(_noise(rng, PATTERN_SHAPE, (4.0, 5.0)) - rng.uniform(1, 2.2), 0)
    pattern = pattern / pattern.std() * (0.7 + 0.6 * collarette) - 3 * crypts * collarette
    wrapped = np.hstack([pattern, pattern[:, :1]])
    return np.clip(128 + PATTERN_CONTRAST * wrapped, 0, 255).astype(np.uint8)


def _iris_texture(identity: int, x: Array, y: Array, pupil: Boundary, iris: Boundary, rotation_deg: float) -> Array:
    """Invert the rubber sheet: at depth t a point lies on a circle between the two boundaries."""
    dx = iris.x - pupil.x
    dy = iris.y - pupil.y
    growth = iris.radius - pupil.radius
    x = x - pupil.x
    y = y - pupil.y
    # That circle has the centre t·(dx, dy) and the radius pupil.radius + t·growth, so a·t² + 2b·t − c = 0.
    a = growth**2 - dx**2 - dy**2
    b = pupil.radius * growth + x * dx + y * dy
    c = x**2 + y**2 - pupil.radius**2
    depth = (np.sqrt(np.maximum(b**2 + a * c, 0)) - b) / a
    angle = np.arctan2(depth * dy - y, x - depth * dx)
    turns = (angle / (2 * np.pi) - rotation_deg / 360) % 1

    columns = turns.ravel() * PATTERN_SHAPE[1]
    rows = depth.ravel() * (PATTERN_SHAPE[0] - 1)
    points = np.array([columns, rows], np.float32)
    grey = imaging.sample_rays(iris_pattern(identity), points, points, np.zeros(1, np.float32))  # rays of no length
    return (grey.reshape(x.shape) - 128) / PATTERN_CONTRAST


def _lashes(rng: np.random.Generator, size: tuple[int, int], lid: Eyelid, radius: float) -> Array:
    """How much of each pixel the lashes cover, from 0 to 1. They fan out, and one in three points down."""
    layer = Image.new("L", size)
    draw = ImageDraw.Draw(layer)
    width_px = max(1, round(radius / 80))
    count = rng.integers(10, 40)
    for offset in rng.uniform(-1.4, 1.4, count):
        x = np.array(lid.x + offset * radius)
        y = float(lid.height(x))
        length = rng.uniform(0.05, 0.25) * radius
        tip_x = float(x + length * rng.normal(0.5 * offset, 0.3))
        tip_y = y + length * rng.choice([-1, -1, 1])
        draw.line([(float(x), y), (tip_x, tip_y)], fill=200, width=width_px)
    return np.asarray(layer) / np.float32(255)


def eye(
    identity: int = 0,
    capture: int = 0,
    *,
    shape: tuple[int, int] = (280, 320),
    iris_radius_px: float | None = None,
    rotation_deg: float | None = None,
    dilation: float | None = None,
    opening: float | None = None,
    blur_px: float | None = None,
    noise: float | None = None,
    reflections: int | None = None,
) -> Eye:
    """Draw capture number `capture` of the eye `identity`. The same arguments always give the same image.

    Whatever is left as None varies from one capture to the next.

    Parameters
    ----------
    shape : (int, int)
        The image's rows and columns.
    iris_radius_px : float
    rotation_deg : float
        How far the iris is turned anticlockwise.
    dilation : float
        The pupil's radius over the iris's.
    opening : float
        The height of the upper lid above the centre, in iris radii. 0 closes the eye.
    blur_px, noise : float
        Standard deviations, in pixels and in grey levels.
    reflections : int
        How many bright spots the lamps leave.

    Examples
    --------
    >>> eye(7, capture=1).image.shape
    (280, 320)
    """
    eye_rng = np.random.default_rng([0, identity])  # for what all captures of the eye share
    rng = np.random.default_rng([2, identity, capture])

    def chosen(given: float | None, low: float, high: float) -> float:
        drawn = rng.uniform(low, high)  # drawn in any case, so that giving one value changes no other
        return drawn if given is None else given

    def disc(edge: Boundary, softness_px: float) -> Array:
        inside_px = edge.radius - np.hypot(x - edge.x, y - edge.y)
        return np.clip(0.5 + inside_px / softness_px, 0, 1)

    def paint(cover: Array, shade: float | Array) -> None:
        canvas[:] += cover * (shade - canvas)

    # The boundaries.
    height, width = shape
    radius = chosen(iris_radius_px, 0.32 * min(shape), 0.37 * min(shape))
    shift_x, shift_y = (rng.uniform(-0.1, 0.1, 2) * radius).tolist()
    iris = Boundary(width / 2 + shift_x, height / 2 + shift_y, radius)
    offset_x, offset_y = (eye_rng.uniform(-0.05, 0.05, 2) * radius).tolist()
    pupil_radius = radius * chosen(dilation, 0.3, 0.5)
    pupil = Boundary(iris.x + offset_x, iris.y + offset_y, pupil_radius)
    rotation = chosen(rotation_deg, -8, 8)

    # The eyelids. Their distances from the centre are in iris radii.
    upper_gap = chosen(opening, 0.65, 1.1)
    tilt = rng.uniform(-0.08, 0.08)
    lower_gap = min(rng.uniform(0.8, 1.1), 1.5 * upper_gap)
    upper_lid = Eyelid(iris.x, iris.y - upper_gap * radius, tilt, 0.22 * upper_gap / radius)
    lower_lid = Eyelid(iris.x, iris.y + lower_gap * radius, tilt, -0.2 * upper_gap / radius)

    # The eyeball: the white, the iris, the pupil and the lamps' reflections.
    y, x = np.indices(shape, np.float32)
    canvas = np.full(shape, eye_rng.uniform(185, 215), np.float32)
    iris_grey = eye_rng.uniform(85, 140)
    iris_contrast = eye_rng.uniform(0.07, 0.11)
    texture = _iris_texture(identity, x, y, pupil, iris, rotation)
    paint(disc(iris, 0.07 * radius), iris_grey * np.exp(iris_contrast * texture))
    paint(disc(pupil, 1.0), rng.uniform(12, 30))
    for _ in range(int(chosen(reflections, 1, 4))):
        spot_x, spot_y = rng.normal(0, 0.5, 2) * pupil.radius
        spot = Boundary(pupil.x + spot_x, pupil.y + spot_y, rng.uniform(0.025, 0.05) * radius)
        paint(disc(spot, 1.5), 255)

    # The skin, the dark edge of the upper lid, and its lashes.
    below_upper_lid = y - upper_lid.height(x)
    inside_lids = np.minimum(below_upper_lid, lower_lid.height(x) - y)
    skin = eye_rng.uniform(150, 190) + 3 * _noise(rng, shape, (2.0, 5.0))
    paint(np.clip(0.5 - inside_lids, 0, 1), skin)
    lid_edge = np.exp(-((below_upper_lid / (0.025 * radius)) ** 2))
    paint(0.6 * lid_edge, 50)
    paint(_lashes(rng, (width, height), upper_lid, radius), 35)

    # The camera: uneven light, blur and noise.
    exposure = rng.uniform(0.85, 1.1)
    light_slope = rng.uniform(-0.1, 0.1)
    canvas *= exposure + light_slope * (x / width - 0.5)
    sharp = Image.fromarray(np.clip(canvas, 0, 255).astype(np.uint8))
    blur = ImageFilter.GaussianBlur(chosen(blur_px, 0.4, 1.1))
    noisy = np.asarray(sharp.filter(blur)) + chosen(noise, 1, 3) * rng.standard_normal(shape)
    image = np.clip(np.rint(noisy), 0, 255).astype(np.uint8)

    mask = (disc(iris, 1) > 0.5) & (disc(pupil, 1) < 0.5) & (inside_lids > 0)
    return Eye(image=image, identity=identity, pupil=pupil, iris=iris, rotation_deg=rotation, mask=mask)


def write_eyes(folder: PathLike, identities: range, captures: range) -> list[Path]:
    """Save captures as ``folder/eye007/1.png``, the layout that gives each file its id.

    Parameters
    ----------
    folder : path
    identities, captures : range
        Each of these captures of each of these eyes is drawn.

    Examples
    --------
    >>> [path.as_posix() for path in write_eyes("eyes", range(7, 8), range(2))]
    ['eyes/eye007/0.png', 'eyes/eye007/1.png']
    """
    paths = []
    for identity in identities:
        eye_folder = Path(folder, f"eye{identity:03}")
        eye_folder.mkdir(parents=True, exist_ok=True)
        for capture in captures:
            path = eye_folder / f"{capture}.png"
            Image.fromarray(eye(identity, capture).image).save(path, compress_level=1)
            paths.append(path)
    return paths
