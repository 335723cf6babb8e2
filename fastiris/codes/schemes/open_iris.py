"""The scheme of open-iris: the steps by which it turns a normalised iris into its code, and its default score."""

import math
from dataclasses import dataclass
from functools import cached_property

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
from fastiris.threads import prepared_once

NORM_MEAN = 0.45  # this and the next are its settings norm_mean and norm_gradient
NORM_GRADIENT = 0.00005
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


def _wrapped(image: Array, margin: int) -> Array:
    """As bytes, with so many columns from the other end on each side."""
    return np.pad(np.ascontiguousarray(image).view(np.uint8), ((0, 0), (margin, margin)), "wrap")


def _at_points(planes: Array, places: Array) -> Array:
    """The values of a real and an imaginary plane at some flat indices, as (points, 2) float32."""
    return planes.reshape(2, -1).take(places, axis=1).T.astype(np.float32, order="C")


def _parts(values: Array) -> Array:
    """Complex numbers as their real and imaginary parts, along a last axis."""
    return np.ascontiguousarray(values).view(values.real.dtype).reshape(*values.shape, 2)


def filter_responses(
    pixels: Array, mask: Array, kernel: Array, rows: Array, columns: Array, shared_mask: bool
) -> tuple[Array, Array]:
    """A complex kernel's response at the points (rows, columns), and how much of its weight lies on valid pixels.

    Near the first and last row, open-iris cuts the kernel equally on both sides to the height that is left.
    """
    kernel_height, kernel_width = kernel.shape
    step = max(int(np.gcd.reduce(columns, axis=None)), 1)
    pixels = _wrapped(pixels, kernel_width // 2)
    mask = _wrapped(mask, kernel_width // 2)
    centres, centre_of_point = np.unique(rows, return_inverse=True)
    tops = np.maximum(centres - kernel_height // 2, 0)
    heights = np.minimum(centres + kernel_height // 2 + 1, len(pixels)) - tops
    parts = np.array([kernel.real, kernel.imag])
    sampled_columns = (pixels.shape[1] - kernel_width) // step + 1
    responses, covers = np.empty((2, 2, len(centres), sampled_columns))
    for height in set(heights.tolist()):
        group = heights == height
        first_row = kernel_height // 2 - height // 2
        cut = parts[:, first_row : first_row + height]
        weights = np.abs(cut[1:] if shared_mask else cut)
        responses[:, group] = imaging.correlate(pixels, cut, tops[group], step) / height / kernel_width
        covers[:, group] = imaging.correlate(mask, weights, tops[group], step) / weights.sum((1, 2), keepdims=True)
    places = (centre_of_point.reshape(rows.shape) * sampled_columns + columns // step).ravel()
    response = _at_points(responses, places)
    cover = _at_points(covers, places)
    cover *= (response[:, :1] != 0) | (response[:, 1:] != 0)
    response /= np.sqrt((parts**2).sum((1, 2))).astype(np.float32)
    return response.view(np.complex64).reshape(rows.shape), cover.view(np.complex64).reshape(rows.shape)


def without_fragile(response: Array, cover: Array, limits: tuple[float, ...], polar: bool, shared_mask: bool) -> Array:
    """The cover, set to 0 for responses that are too weak, too strong, or (if `polar`) too near an axis."""
    if polar:
        least, most, least_angle = limits
        magnitude = np.abs(response)
        real = imaginary = (magnitude >= least) & (magnitude <= most)
        if not shared_mask:
            phase = np.angle(response)
            most_cosine = abs(np.cos(least_angle))
            real = real & (np.abs(np.sin(phase)) <= most_cosine)
            imaginary = imaginary & (np.abs(np.cos(phase)) <= most_cosine)
    else:
        least, most_real, most_imaginary = limits
        real_size = np.abs(response.real)
        imaginary_size = np.abs(response.imag)
        real = (real_size >= least) & (real_size <= most_real)
        imaginary = (imaginary_size >= least) & (imaginary_size <= most_imaginary)
    kept = np.empty_like(cover)
    kept.imag = imaginary * cover.imag
    kept.real = kept.imag if shared_mask else real * cover.real
    return kept


def quantize(response: Array, cover: Array, threshold: float) -> tuple[Array, Array]:
    """The (rows, columns, 2) code and mask of one filter."""
    return _parts(response) > 0, _parts(cover) >= threshold


@prepared_once()
def default_kernels() -> list[Array]:
    """Gabor kernels whose rows sum to 0 in the real part, with each part of norm 2¹⁵ and rounded."""
    kernels = []
    for width, sigma_phi, sigma_rho, wavelength in FILTERS:
        rho, phi = np.ogrid[-(FILTER_ROWS // 2) : FILTER_ROWS // 2 + 1, -(width // 2) : width // 2 + 1]
        exponent = -((phi / sigma_phi) ** 2 + (rho / sigma_rho) ** 2) / 2
        even = np.exp(exponent) * np.cos(2 * np.pi * phi / wavelength)
        odd = np.exp(exponent) * np.sin(2 * np.pi * phi / wavelength)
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
        cover = without_fragile(response, cover, FRAGILE_LIMITS, polar=True, shared_mask=False)
        planes.append(quantize(response, cover, MASK_THRESHOLD))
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
        least_bits = math.ceil(LEAST_SHARE * self.bits)
        return scaled_scoring(gain, valid, NORM_MEAN, least_bits, halves=NORM_MEAN)

    def checked(self, code: ArrayLike, mask: ArrayLike | None) -> tuple[Array, Array]:
        """Also take its older order of axes: (row, column, filter, part)."""

        def newer(bits: Array) -> Array:
            return bits.transpose(2, 0, 1, 3) if bits.shape == (16, 256, 2, 2) else bits

        if mask is not None:
            mask = newer(as_bits(mask, "mask"))
        return super().checked(newer(as_bits(code, "code")), mask)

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
