"""The fastiris iris code, and its score.

The code is the signs of two complex Gabor filters at 128 angles and 16 radii, 8,192 bits in all. The first look at a
pair is a Hamming distance. Pairs that it cannot dismiss get a second, which matches them elastically and weighs the
evidence: how many of its own standard deviations the pair lies from chance.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.bits import BitScheme, scaled_scoring
from fastiris.codes.scheme import DEFAULT_FMR, Scheme, tail_depth
from fastiris.eye.normalization import Segmentation
from fastiris.eye.plausibility import refusal
from fastiris.eye.strip import Strip
from fastiris.kernels import elastic, imaging
from fastiris.kernels.hamming import Scoring, bit_counts
from fastiris.kernels.iris_code import iris_code
from fastiris.kernels.sieve import Sampler
from fastiris.threads import prepared_once

SHAPE = (128, 4, 16)  # angle; fine real, fine imaginary, coarse real, coarse imaginary; radius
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
GAIN_ABOVE = 0.3
GAIN_BELOW = 0.5
LEAST_BITS = 512
SHORT_SHIFTS = (0, -2, 2, -4, 4, -7, 7)

LEEWAY = elastic.Leeway(
    slip_cost=0.12,  # the three costs gave the fewest misses on the real sets; half or twice them is little worse
    lift_cost=0.16,
    height_cost=0.035,
    least_variance=6.0,  # that of the sharpest irises; a lower estimate is luck
    least_evidence=4.5,  # weaker pairs are strangers, whose inner radii and exact turn do not matter
    inner_radii=7,  # a printed lens leaves these clear, unless the pupil is very wide
    phase_per_angle=1.45,  # of both scales together
)
TEXTON_WEIGHT = 2.5  # of the descriptors' cosine, whose spread among strangers is 0.12
# A pair is at the default threshold with this much evidence. Strangers' tails are Gaussian, and this much wider than
# the unit of evidence. Both are set by the real sets; see docs/accuracy.md.
EVIDENCE_AT_DEFAULT = 7.3
TAIL_WIDTH = 1.12
# To match, the inner radii must show this much, and this share of all the evidence; those of one eye show twice that
# share. Each unit more lets so much further evidence count.
INNER_LEAST = 1.5
INNER_SHARE = 0.35
INNER_LEVERAGE = 2.5
# Two textures that run the same way in the image, as under motion blur or lashes, agree more than their spread says.
# Each unit of shared grain, beyond what clean eyes have, costs so much evidence.
USUAL_GRAIN = 0.015
GRAIN_COST = 17.0
# From the first look's distance to the lowest that the second may give, which makes the first a bound for a search.
# The leeway is least where large galleries have their thresholds. Beyond the last point there is no second look.
FIRST_LOOKS = (0.0, 0.1, 0.355, 0.4, 0.43)
LOWEST_DISTANCES = (0.0, 0.05, 0.305, 0.33, 0.385)
THRESHOLD = 0.332
BLURRED_VARIANCE = 16.0  # twice that of a sharp code against itself


def _centred(taps: Array, length: int) -> Array:
    return np.pad(taps, (length - len(taps)) // 2)


@prepared_once()
def filters() -> list[tuple[Array, Array]]:
    """For each scale: the taps along the radius, and along the angle the real, the imaginary and the core's taps."""
    scales = []
    for wavelength, width, surround in SCALES:
        wide = imaging.gaussian(2.5 * RADIAL_SIGMA_PX)
        radial = _centred(imaging.gaussian(RADIAL_SIGMA_PX), len(wide)) - np.float32(surround) * wide
        envelope = imaging.gaussian(width * wavelength)
        offsets = np.arange(len(envelope)) - len(envelope) // 2
        wave = envelope * np.exp(2j * np.pi * offsets / wavelength)
        wave -= envelope * wave.sum()
        core = _centred(imaging.gaussian(0.7 * width * wavelength), len(wave))
        scales.append((radial, np.array([wave.real, wave.imag, core], np.float32)))
    return scales


def weigh(found: elastic.Findings) -> Array:
    """The distance at which strangers show so much evidence as often as the scheme's thresholds say."""
    textons = TEXTON_WEIGHT * found.cosine
    whole = found.evidence + textons
    inner = found.inner_evidence + textons
    backed = EVIDENCE_AT_DEFAULT + INNER_LEVERAGE * (inner - INNER_SHARE * whole - INNER_LEAST)
    discounted = whole - GRAIN_COST * np.maximum(found.shared_grain - USUAL_GRAIN, 0)
    surplus = np.minimum(discounted, backed) - EVIDENCE_AT_DEFAULT
    return THRESHOLD - surplus * ((0.5 - THRESHOLD) / tail_depth(DEFAULT_FMR) / TAIL_WIDTH)


def look_at_pair(record: Array, descriptor: Array, other: Array, other_descriptor: Array) -> elastic.Findings:
    return elastic.second_look(record, descriptor, other[None], other_descriptor[None], np.zeros(1, np.int64), LEEWAY)


def _final(first: Array, found: elastic.Findings) -> Array:
    lowest = np.interp(first, FIRST_LOOKS, LOWEST_DISTANCES)
    return np.minimum(np.maximum(weigh(found), lowest), 0.5)


@dataclass(frozen=True, kw_only=True)
class FastirisScheme(BitScheme):
    """The first look is a Hamming distance, scaled about 0.5 by the bits compared. Only identical bits score 0."""

    def second_look(self, record: Array, descriptor: Array, records: Array, descriptors: Array, first: Array) -> Array:
        near = np.flatnonzero((first > 0) & (first <= FIRST_LOOKS[-1]))  # identical bits stay at 0
        if not len(near):
            return first
        final = first.copy()
        final[near] = _final(first[near], elastic.second_look(record, descriptor, records, descriptors, near, LEEWAY))
        return final

    def compare(self, record: Array, descriptor: Array, other: Array, other_descriptor: Array) -> tuple[float, float]:
        first, rotation_deg = super().compare(record, descriptor, other, other_descriptor)
        if first > FIRST_LOOKS[-1]:
            return first, rotation_deg
        found = look_at_pair(record, descriptor, other, other_descriptor)
        distance = _final(np.array([first]), found).item() if first > 0 else 0.0
        return distance, found.turn.item() * 360 / SHAPE[0]

    def first_look_limit(self, limit: float) -> float:
        return max(float(np.interp(limit, LOWEST_DISTANCES, FIRST_LOOKS)) + 1e-9, limit)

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
        inner = np.arange(56, 136, 4) % 128
        outer = np.r_[60:84:4, 112:136:4] % 128
        return np.sort(np.concatenate([index[inner, :, 0], index[outer, :, 1]], axis=None))

    @cached_property
    def short_variants(self) -> Array:
        return np.flatnonzero(np.isin(self.shifts, SHORT_SHIFTS))


FASTIRIS = FastirisScheme(name="fastiris", shape=SHAPE, angular_axis=0, max_shift=10, threshold=THRESHOLD)


def encode(strip: Strip) -> Array:
    core_down = imaging.gaussian(RADIAL_SIGMA_PX)
    return iris_code(strip.texture, strip.mask, FIRST_ROW, core_down, filters(), LEAST_COVER, FRAGILE)


def against_itself(record: Array) -> elastic.Findings:
    nothing = np.zeros(1, np.int8)
    return look_at_pair(record, nothing, record, nothing)


def make_record(strip: Strip, found: Segmentation | None, model: Model) -> tuple[Scheme, Array]:
    """Refuses a code so poor that not even its copy would be evidence enough."""
    record = encode(strip)
    itself = against_itself(record)
    if weigh(itself).item() <= THRESHOLD:
        return FASTIRIS, record
    if itself.variance.item() > BLURRED_VARIANCE:
        raise refusal("blurred", "it shows too little detail ever to match")
    raise refusal("occluded", "too little of it shows ever to match")
