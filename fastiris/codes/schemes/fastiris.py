"""The fastiris iris code: the signs of two complex Gabor filters at 128 angles and 16 radii, 8,192 bits in all."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.bits import BitScheme, scaled_scoring
from fastiris.codes.scheme import Scheme
from fastiris.eye.normalization import Segmentation
from fastiris.eye.strip import Strip
from fastiris.kernels import imaging
from fastiris.kernels.hamming import Scoring, bit_counts
from fastiris.kernels.sieve import Sampler

SHAPE = (128, 4, 16)  # angle; fine real, fine imaginary, coarse real, coarse imaginary; radius
STEP = (4, 4)
FIRST_ROW = 6  # the outermost eighth of the strip has little texture and much limbus
RADIAL_SIGMA_PX = 2.0
# Wavelength along the angle; σ over it; and the weight of a wider, negative lobe along the radius, which makes
# neighbouring rows of the code less alike.
SCALES = ((14, 0.3, 0.6), (36, 0.25, 0.5))
LEAST_COVER = 0.85  # of a filter's core that must be iris
FRAGILE = 0.3  # a response under this share of the mean magnitude flips too easily to count

USUAL_BITS = 2500  # a distance over this many bits is left as it is; nearly every template has more
# Neighbouring bits are alike, so more of them add less than the square root; below the usual count, fewer take
# away that much.
GAIN_ABOVE, GAIN_BELOW = 0.3, 0.5
LEAST_BITS = 512
SHORT_SHIFTS = (0, -2, 2, -4, 4, -7, 7)


@cache
def _filters() -> list[tuple[Array, list[Array], Array]]:
    """For each scale: the taps along the radius, the real and imaginary taps along the angle, and those of the core."""
    filters = []
    for wavelength, width, surround in SCALES:
        centre, wide = imaging.gaussian(RADIAL_SIGMA_PX), imaging.gaussian(2.5 * RADIAL_SIGMA_PX)
        down = np.pad(centre, (len(wide) - len(centre)) // 2) - np.float32(surround) * wide
        envelope = imaging.gaussian(width * wavelength)
        wave = envelope * np.exp(2j * np.pi * (np.arange(len(envelope)) - len(envelope) // 2) / wavelength)
        wave -= envelope * wave.sum()
        parts = [part.astype(np.float32) for part in (wave.real, wave.imag)]
        filters.append((down, parts, imaging.gaussian(0.7 * width * wavelength)))
    return filters


def responses(texture: Array) -> Array:
    """The (4, rows, 128) filter responses of a texture that is 512 wide."""
    planes = []
    for down, parts, _ in _filters():
        rows = imaging.separable(texture, down, imaging.IDENTITY, step=(STEP[0], 1), first_row=FIRST_ROW)
        planes += [imaging.separable(rows, imaging.IDENTITY, part, step=(1, STEP[1])) for part in parts]
    return np.array(planes)


def coverage(mask: Array) -> Array:
    """Where each of the four filters rests on iris, as (4, 16, 128) bools."""
    core = imaging.gaussian(RADIAL_SIGMA_PX)
    rows = imaging.separable(mask.astype(np.float32), core, imaging.IDENTITY, step=(STEP[0], 1), first_row=FIRST_ROW)
    covers = [imaging.separable(rows[: SHAPE[2]], imaging.IDENTITY, each[2], step=(1, STEP[1])) for each in _filters()]
    return (np.array(covers) > LEAST_COVER).repeat(2, axis=0)


def quantize(planes: Array, covered: Array) -> tuple[Array, Array]:
    """From (..., 4, 16, 128) responses to the code and its mask, both (..., 128, 4, 16)."""
    size = np.abs(planes) * covered
    mean = size.sum((-2, -1), keepdims=True) / (covered.sum((-2, -1), np.float32, keepdims=True) + 1)
    return np.moveaxis(planes > 0, -1, -3), np.moveaxis(size > FRAGILE * mean + 1e-6, -1, -3)


def encode(texture: Array, mask: Array) -> tuple[Array, Array]:
    """The code and the mask of a strip's texture."""
    return quantize(responses(texture)[:, : SHAPE[2]], coverage(mask))


@dataclass(frozen=True, kw_only=True)
class FastirisScheme(BitScheme):
    """A Hamming distance, scaled about 0.5 by the number of bits compared; 0 only for identical bits."""

    @cached_property
    def scoring(self) -> Scoring:
        valid = bit_counts(self.bits)
        gain = (valid / USUAL_BITS) ** np.where(valid > USUAL_BITS, GAIN_ABOVE, GAIN_BELOW)
        return scaled_scoring(gain, valid, self.chance, LEAST_BITS, floor=0.5 / self.bits)

    @cached_property
    def sampler(self) -> Sampler:
        """Every fourth angle, staggered by the radius: neighbouring bits are alike, and so would add little."""
        bit = np.arange(64)  # a word is one angle
        angle = np.tile(3 * bit + bit // 32, (self.shape[0] // 8, 1))
        return Sampler(np.array([angle, angle + 4]) % 8)

    @cached_property
    def short_bytes(self) -> Array:
        """The coarse filter at every fourth angle that lids seldom reach: inner rows below, outer rows at the sides."""
        index = np.arange(self.bits // 8).reshape(128, 4, 2)[:, 2:]
        inner, outer = np.arange(56, 136, 4) % 128, np.r_[60:84:4, 112:136:4] % 128
        return np.sort(np.concatenate([index[inner, :, 0], index[outer, :, 1]], axis=None))

    @cached_property
    def short_variants(self) -> Array:
        return np.flatnonzero(np.isin(self.shifts, SHORT_SHIFTS))


# The threshold is set by strangers' scores on the camera with the least detail; see docs/accuracy.md.
FASTIRIS = FastirisScheme(name="fastiris", shape=SHAPE, angular_axis=0, max_shift=10, threshold=0.332)


def make_record(strip: Strip, found: Segmentation | None, model: Model) -> tuple[Scheme, Array]:
    return FASTIRIS, FASTIRIS.pack(*encode(strip.texture, strip.mask))
