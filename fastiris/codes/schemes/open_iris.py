"""The scheme of open-iris: the steps by which it turns a normalised iris into its code, and its default score."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.bits import LEAST_SHARE, BitScheme, as_bits, scaled_scoring
from fastiris.codes.guards import require_plain_view
from fastiris.codes.scheme import Scheme
from fastiris.eye.normalization import Segmentation, rubber_sheet
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.strip import Strip, resized
from fastiris.kernels import hamming, imaging
from fastiris.kernels.hamming import Scoring

NORM_MEAN, NORM_GRADIENT = 0.45, 0.00005
UPSTREAM_LIMIT = 0.35  # its identity threshold, on simple_hamming_distance(normalise=True)
# The score by halves puts a pair further from NORM_MEAN than that one does: 1.31 times with full masks, and 1.35 times
# with one half three quarters hidden.
THRESHOLD = 0.315
ALONG = np.linspace(0, 1, 128, dtype=np.float32)
OVERSATURATED = 254
# The settings of its default pipeline: each filter's width, σ along the angle and the radius, and wavelength.
FILTERS = [(41, 7, 6.13, 28), (17, 2, 5.86, 8)]
FILTER_ROWS = 21
FRAGILE_LIMITS = (0.0001, 0.275, np.radians(5))
MASK_THRESHOLD = 0.93


def filter_responses(
    pixels: Array, mask: Array, kernel: Array, rows: Array, columns: Array, shared_mask: bool
) -> tuple[Array, Array]:
    """A complex kernel's response at the points (rows, columns), and how much of its weight lies on valid pixels.

    Near the first and last row, open-iris cuts the kernel equally on both sides to the height that is left.
    """
    (tall, wide), step = kernel.shape, max(int(np.gcd.reduce(columns, axis=None)), 1)
    margins = (0, 0), (wide // 2, wide // 2)
    pixels, mask = (np.pad(np.ascontiguousarray(a).view(np.uint8), margins, "wrap") for a in (pixels, mask))
    centres, which = np.unique(rows, return_inverse=True)
    tops = np.maximum(centres - tall // 2, 0)
    heights = np.minimum(centres + tall // 2 + 1, len(pixels)) - tops
    parts = np.array([kernel.real, kernel.imag])
    sums = np.empty((4, len(centres), (pixels.shape[1] - wide) // step + 1))
    for height in set(heights.tolist()):
        group, cut = heights == height, parts[:, tall // 2 - height // 2 :][:, :height]
        weights = np.abs(cut[1:] if shared_mask else cut)
        sums[:2, group] = imaging.correlate(pixels, cut, tops[group], step) / height / wide
        sums[2:, group] = imaging.correlate(mask, weights, tops[group], step) / weights.sum((1, 2), keepdims=True)
    at = (which.reshape(rows.shape) * sums.shape[2] + columns // step).ravel()
    response, cover = (
        pair.reshape(2, -1).take(at, axis=1).T.astype(np.float32, order="C") for pair in (sums[:2], sums[2:])
    )
    cover *= (response[:, :1] != 0) | (response[:, 1:] != 0)
    response /= np.sqrt((parts**2).sum((1, 2))).astype(np.float32)
    return response.view(np.complex64).reshape(rows.shape), cover.view(np.complex64).reshape(rows.shape)


def without_fragile(response: Array, cover: Array, limits: tuple[float, ...], polar: bool, shared_mask: bool) -> Array:
    """The cover, set to 0 for responses that are too weak, too strong, or (if `polar`) too near an axis."""
    if polar:
        size = np.abs(response)
        real = imaginary = (size >= limits[0]) & (size <= limits[1])
        if not shared_mask:
            phase, limit = np.angle(response), abs(np.cos(limits[2]))
            real, imaginary = real & (np.abs(np.sin(phase)) <= limit), real & (np.abs(np.cos(phase)) <= limit)
    else:
        parts = (np.abs(response.real), limits[1]), (np.abs(response.imag), limits[2])
        real, imaginary = ((size >= limits[0]) & (size <= most) for size, most in parts)
    kept = np.empty_like(cover)
    kept.imag = imaginary * cover.imag
    kept.real = kept.imag if shared_mask else real * cover.real
    return kept


def quantize(response: Array, cover: Array, threshold: float) -> tuple[Array, Array]:
    """The (rows, columns, 2) code and mask of one filter."""
    signs, shares = (np.ascontiguousarray(a).view(a.real.dtype).reshape(*a.shape, 2) for a in (response, cover))
    return signs > 0, shares >= threshold


@cache
def default_kernels() -> list[Array]:
    """Gabor kernels whose rows sum to 0 in the real part, with each part of norm 2¹⁵ and rounded."""
    kernels = []
    for wide, sigma_phi, sigma_rho, wavelength in FILTERS:
        rho, phi = np.ogrid[-(FILTER_ROWS // 2) : FILTER_ROWS // 2 + 1, -(wide // 2) : wide // 2 + 1]
        exponent = -((phi / sigma_phi) ** 2 + (rho / sigma_rho) ** 2) / 2
        even, odd = (np.exp(exponent) * wave(2 * np.pi * phi / wavelength) for wave in (np.cos, np.sin))
        even -= exponent * (even.mean(1) / exponent.mean(1))[:, None]
        real, imaginary = (np.round(part / np.linalg.norm(part) * 2**15) for part in (even, odd))
        kernels.append(real + 1j * imaginary)
    return kernels


def encode(pixels: Array, mask: Array) -> tuple[Array, Array]:
    """The (2, 16, 256, 2) code and mask of a 128×512 normalised iris whose columns run clockwise."""
    rows, columns = np.mgrid[0:128:8, 0:512:2]
    planes = []
    for kernel in default_kernels():
        response, cover = filter_responses(pixels, mask, kernel, rows, columns, shared_mask=False)
        planes.append(quantize(response, without_fragile(response, cover, FRAGILE_LIMITS, True, False), MASK_THRESHOLD))
    code, valid = np.array(planes).swapaxes(0, 1)
    return code, valid


def open_iris_gain(valid: Array, gradient: float, by_halves: bool) -> Array:
    """open-iris doubles its counts when it matches by halves, for the whole code too."""
    return gradient * valid * (2 if by_halves else 1) + 0.5


@dataclass(frozen=True, kw_only=True)
class OpenIrisScheme(BitScheme):
    """(filter, row, column, real and imaginary); normalised by the bits compared, and matched by halves."""

    @cached_property
    def scoring(self) -> Scoring:
        valid = hamming.bit_counts(self.bits)
        gain = open_iris_gain(valid, NORM_GRADIENT, by_halves=True)
        return scaled_scoring(gain, valid, NORM_MEAN, math.ceil(LEAST_SHARE * self.bits), halves=NORM_MEAN)

    def checked(self, code: ArrayLike, mask: ArrayLike | None) -> tuple[Array, Array]:
        """Also take its older order of axes: (row, column, filter, part)."""

        def newer(bits: Array) -> Array:
            return bits.transpose(2, 0, 1, 3) if bits.shape == (16, 256, 2, 2) else bits

        return super().checked(newer(as_bits(code, "code")), None if mask is None else newer(as_bits(mask, "mask")))

    @cached_property
    def short_bytes(self) -> Array:
        """The coarse filter's second and third four rows, at every eighth column."""
        return np.arange(self.bits // 8).reshape(256, 8)[::8, 1:3].ravel()

    @cached_property
    def short_variants(self) -> Array:
        return np.flatnonzero(np.isin(np.abs(self.shifts), (0, 3, 7, 12)))


OPEN_IRIS = OpenIrisScheme(
    name="open-iris",
    version="v0.1",
    shape=(2, 16, 256, 2),
    angular_axis=2,
    max_shift=15,
    threshold=THRESHOLD,
    chance=NORM_MEAN,
)


def make_record(strip: Strip, found: Segmentation | None, model: Model) -> tuple[Scheme, Array]:
    require_plain_view(strip, found)
    visible = strip.mask[np.arange(128) * 80 // 128]
    if found is None or found.image is None:
        pixels = resized(strip.pixels, (128, 512))
    else:
        pixels, clear = rubber_sheet(Pyramid(found.image), found, ALONG)
        visible[:, 256:] = clear[:, 256:]  # its wide filters need whole areas, and little else hides the lower half
    visible &= pixels < OVERSATURATED
    clockwise = -np.arange(512)
    return OPEN_IRIS, OPEN_IRIS.pack(*encode(pixels[:, clockwise], visible[:, clockwise]))
