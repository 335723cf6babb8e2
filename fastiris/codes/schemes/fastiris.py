"""The fastiris iris code, and its score.

The code is the signs of two complex Gabor filters at 128 angles and 16 radii, 8,192 bits in all. The first look at a
pair is a Hamming distance. Pairs that it cannot dismiss get a second, which matches them elastically and weighs the
evidence: how many of its own standard deviations the pair lies from chance.

No term of the score may grow against a pair as its bits agree better, or as they are hidden.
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
from fastiris.kernels import elastic, imaging, isa
from fastiris.kernels.hamming import Scoring, bit_counts
from fastiris.kernels.prepared import per_tier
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

TEXTON_WEIGHT = 2.5  # of the descriptors' cosine, whose spread among strangers is 0.12
# A pair is at the default threshold with this much evidence. Strangers' tails are Gaussian, and this much wider than
# the unit of evidence. Both are set by the real sets; see docs/accuracy.md.
EVIDENCE_AT_DEFAULT = 7.22
TAIL_WIDTH = 1.12
SETTINGS = elastic.Settings(
    slip_cost=0.12,  # the costs gave the fewest misses on the real sets; half or twice them is little worse
    lift_cost=0.2,
    height_cost=0.035,
    squeeze_cost=0.3,
    least_variance=6.0,  # that of the sharpest irises; a lower estimate is luck
    usual_variance=9,
    usual_bits=4000,  # as many as one wrong turn has; they steady the estimate where little of the ring shows
    texton_weight=TEXTON_WEIGHT,
    usual_grain=0.03,  # clean eyes share less
    grain_weight=7.0,  # brings strangers under motion blur back to the requested rate
    most_grain_cost=3.0,  # mates share their grain too, and the more of it the better they agree
    mates_inner_evidence=0.183,  # the least that keeps generated eyes in one make of lens apart
    inner_doubt=2.0,
    enough_inner_evidence=5.3,  # hardly one stranger in a thousand has it
    inner_leverage=1.2,  # with more, strangers whose wide pupils bring a print into the inner radii come too close
    evidence_to_examine=4.6,  # weaker pairs are strangers even at a false match rate of 1e-2
    evidence_to_check_inner=5.2,  # the same at 1e-3
    clear_inner_evidence=10.0,  # about twice what a match needs
    evidence_to_match=EVIDENCE_AT_DEFAULT,
    phase_per_angle=1.45,  # of both scales together
)

# Each row is a first look's distance, and the lowest and the highest that the second look may then give. Beyond the
# last row there is no second look. The lowest lets a search skip rows, so it is tightest where large galleries have
# their thresholds.
BOUNDS = [
    (0.0, 0.0, 0.0),
    (0.05, 0.025, 0.25),  # codes that are nearly the same always match
    (0.1, 0.05, 0.42),
    (0.355, 0.305, 0.427),
    (0.4, 0.33, 0.429),
    (0.43, 0.385, 0.43),
]
FIRST_LOOKS, LOWEST_DISTANCES, HIGHEST_DISTANCES = map(np.array, zip(*BOUNDS, strict=True))
THRESHOLD = 0.332
DISTANCE_PER_EVIDENCE = (0.5 - THRESHOLD) / tail_depth(DEFAULT_FMR) / TAIL_WIDTH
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
    return THRESHOLD - (found.evidence - EVIDENCE_AT_DEFAULT) * DISTANCE_PER_EVIDENCE


def look_at_pair(record: Array, descriptor: Array, other: Array, other_descriptor: Array) -> elastic.Findings:
    return elastic.second_look(record, descriptor, other[None], other_descriptor[None], np.zeros(1, np.int64), SETTINGS)


def _final(first: Array, found: elastic.Findings) -> Array:
    lowest = np.interp(first, FIRST_LOOKS, LOWEST_DISTANCES)
    highest = np.interp(first, FIRST_LOOKS, HIGHEST_DISTANCES)
    return np.minimum(np.maximum(weigh(found), lowest), highest)


@dataclass(frozen=True, kw_only=True)
class FastirisScheme(BitScheme):
    """The first look is a Hamming distance, scaled about 0.5 by the bits compared. Only identical bits score 0."""

    def second_look(self, record: Array, descriptor: Array, records: Array, descriptors: Array, first: Array) -> Array:
        near = np.flatnonzero((first > 0) & (first <= FIRST_LOOKS[-1]))  # the bounds leave identical codes at 0
        if not len(near):
            return first
        final = first.copy()
        final[near] = _final(first[near], elastic.second_look(record, descriptor, records, descriptors, near, SETTINGS))
        return final

    def compare(self, record: Array, descriptor: Array, other: Array, other_descriptor: Array) -> tuple[float, float]:
        first, rotation_deg = super().compare(record, descriptor, other, other_descriptor)
        if first > FIRST_LOOKS[-1]:
            return first, rotation_deg
        found = look_at_pair(record, descriptor, other, other_descriptor)
        distance = _final(np.array([first]), found).item()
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


@per_tier()
def _encoder() -> "isa.core.IrisEncoder":
    mask_down = imaging.gaussian(RADIAL_SIGMA_PX)
    return isa.core.IrisEncoder(filters(), mask_down, first_row=FIRST_ROW, least_cover=LEAST_COVER, fragile=FRAGILE)


def encode(strip: Strip) -> Array:
    """The packed code and mask. See csrc/matching/iris_code.pyx."""
    record = np.empty(FASTIRIS.record_size, np.uint8)
    _encoder().encode(strip.texture, strip.mask, record)
    return record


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
