"""Generated eye images, with known boundaries and identity."""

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
    noise = imaging.separable(rng.standard_normal(shape, np.float32), *map(imaging.gaussian, sigmas))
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
    collarette = np.exp(-0.5 * ((depth / (BANDS - 1) - rng.uniform(0.2, 0.45)) / 0.15) ** 2)[:, None]
    crypts = np.maximum(_noise(rng, PATTERN_SHAPE, (4.0, 5.0)) - rng.uniform(1, 2.2), 0)
    pattern = pattern / pattern.std() * (0.7 + 0.6 * collarette) - 3 * crypts * collarette
    return np.clip(128 + 24 * np.hstack([pattern, pattern[:, :1]]), 0, 255).astype(np.uint8)


def _iris_texture(identity: int, x: Array, y: Array, pupil: Boundary, iris: Boundary, rotation_deg: float) -> Array:
    """Invert the rubber sheet: at depth t a point lies on a circle between the two boundaries."""
    dx, dy, growth = iris.x - pupil.x, iris.y - pupil.y, iris.radius - pupil.radius
    x, y = x - pupil.x, y - pupil.y
    a, b, c = growth**2 - dx**2 - dy**2, pupil.radius * growth + x * dx + y * dy, x**2 + y**2 - pupil.radius**2
    depth = (np.sqrt(np.maximum(b**2 + a * c, 0)) - b) / a
    turns = (np.arctan2(depth * dy - y, x - depth * dx) / (2 * np.pi) - rotation_deg / 360) % 1
    points = np.array([turns.ravel() * PATTERN_SHAPE[1], depth.ravel() * (PATTERN_SHAPE[0] - 1)], np.float32)
    return (
        imaging.sample_rays(iris_pattern(identity), points, points, np.zeros(1, np.float32)).reshape(x.shape) - 128
    ) / 24


def _lashes(rng: np.random.Generator, size: tuple[int, int], lid: Eyelid, radius: float) -> Array:
    layer = Image.new("L", size)
    for run in rng.uniform(-1.4, 1.4, rng.integers(10, 40)):
        x = np.array(lid.x + run * radius)
        y, length = float(lid.height(x)), rng.uniform(0.05, 0.25) * radius
        tip = (x + length * rng.normal(0.5 * run, 0.3), y + length * rng.choice([-1, -1, 1]))
        ImageDraw.Draw(layer).line([(float(x), y), (float(tip[0]), tip[1])], 200, max(1, round(radius / 80)))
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
        Of the iris, anticlockwise.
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
    own, rng = np.random.default_rng([0, identity]), np.random.default_rng([2, identity, capture])

    def chosen(given: float | None, low: float, high: float) -> float:
        drawn = rng.uniform(low, high)
        return drawn if given is None else given

    radius = chosen(iris_radius_px, 0.32 * min(shape), 0.37 * min(shape))
    centre = (np.array(shape[::-1]) / 2 + rng.uniform(-0.1, 0.1, 2) * radius).tolist()
    iris = Boundary(centre[0], centre[1], radius)
    x_offset, y_offset = own.uniform(-0.05, 0.05, 2) * radius
    pupil = Boundary(float(iris.x + x_offset), float(iris.y + y_offset), radius * chosen(dilation, 0.3, 0.5))
    rotation, gap, tilt = chosen(rotation_deg, -8, 8), chosen(opening, 0.65, 1.1), rng.uniform(-0.08, 0.08)
    upper = Eyelid(iris.x, iris.y - gap * radius, tilt, 0.22 * gap / radius)
    lower = Eyelid(iris.x, iris.y + min(rng.uniform(0.8, 1.1), 1.5 * gap) * radius, tilt, -0.2 * gap / radius)
    y, x = np.indices(shape, np.float32)

    def disc(edge: Boundary, softness_px: float) -> Array:
        return np.clip(0.5 + (edge.radius - np.hypot(x - edge.x, y - edge.y)) / softness_px, 0, 1)

    def paint(cover: Array, shade: float | Array) -> None:
        canvas[:] += cover * (shade - canvas)

    canvas = np.full(shape, own.uniform(185, 215), np.float32)
    texture = _iris_texture(identity, x, y, pupil, iris, rotation)
    paint(disc(iris, 0.07 * radius), own.uniform(85, 140) * np.exp(own.uniform(0.07, 0.11) * texture))
    paint(disc(pupil, 1.0), rng.uniform(12, 30))
    for _ in range(int(chosen(reflections, 1, 4))):
        spot = rng.normal(0, 0.5, 2) * pupil.radius
        paint(disc(Boundary(pupil.x + spot[0], pupil.y + spot[1], rng.uniform(0.025, 0.05) * radius), 1.5), 255)
    between = np.minimum(y - upper.height(x), lower.height(x) - y)
    paint(np.clip(0.5 - between, 0, 1), own.uniform(150, 190) + 3 * _noise(rng, shape, (2.0, 5.0)))
    paint(0.6 * np.exp(-(((y - upper.height(x)) / (0.025 * radius)) ** 2)), 50)
    paint(_lashes(rng, shape[::-1], upper, radius), 35)
    canvas *= rng.uniform(0.85, 1.1) + rng.uniform(-0.1, 0.1) * (x / shape[1] - 0.5)
    sharp = Image.fromarray(np.clip(canvas, 0, 255).astype(np.uint8))
    blurred = np.asarray(sharp.filter(ImageFilter.GaussianBlur(chosen(blur_px, 0.4, 1.1))))
    image = np.clip(np.rint(blurred + chosen(noise, 1, 3) * rng.standard_normal(shape)), 0, 255).astype(np.uint8)
    return Eye(image, identity, pupil, iris, rotation, (disc(iris, 1) > 0.5) & (disc(pupil, 1) < 0.5) & (between > 0))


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
        Path(folder, f"eye{identity:03}").mkdir(parents=True, exist_ok=True)
        for capture in captures:
            paths.append(Path(folder, f"eye{identity:03}", f"{capture}.png"))
            Image.fromarray(eye(identity, capture).image).save(paths[-1], compress_level=1)
    return paths
