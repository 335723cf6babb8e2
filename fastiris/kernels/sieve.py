"""The sieve: a comparison of a sample of the bits, which dismisses most strangers. See csrc/matching/sieve.pyx."""

import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa
from fastiris.kernels.hamming import Probe, Scoring

TILE_ROWS = 128  # a tile holds bit 0 of each of its rows, then bit 1, and so on; row 16 k + g is bit k of byte g
PARTS = 2  # a sample has two parts, each an eighth of the code
PART_STEPS = 8  # a probe uses the sample in steps of an eighth of a part
MOST_STEPS = PARTS * PART_STEPS
STEP_OF_PLACE = (0, 4, 2, 6, 1, 5, 3, 7)  # of eight neighbouring bits; the first steps lie far apart
LINE_WORDS = 8  # a part takes each bit of a 64-bit word from one of eight neighbouring words
MARGIN_SIGMAS = 3.75  # even a pair that only just matches falls further short less than once in 10,000 times
MOST_CODE_BITS = 2**17 - 512  # the kernel counts a sample's bits in signed 16-bit integers
# A pair that the sample cannot dismiss. `marks` has the variants that survive, each as the bit ``variant % 32``.
SURVIVOR = np.dtype([("probe", np.int32), ("row", np.int32), ("marks", np.uint32)])


def random_picks(lines: int) -> Array:
    """Picks that favour no bit and fall into step with no period of a code. Galleries store what they select."""
    digest = hashlib.shake_128(b"sieve").digest(PARTS * lines * 64)
    noise = np.frombuffer(digest, np.uint8).reshape(PARTS, lines, 64)
    first = noise[0] % LINE_WORDS
    second = (first + 1 + noise[1] % (LINE_WORDS - 1)) % LINE_WORDS  # any word but the first
    return np.array([first, second])


def _step_of_each_bit(lines: int) -> Array:
    """[part, line, bit]: the step from which a probe uses a bit. Each step is spread evenly over every word."""
    part, line, bit = np.ogrid[:PARTS, :lines, :64]
    place = (bit + 3 * (bit // PART_STEPS) + line) % PART_STEPS
    return part * PART_STEPS + np.array(STEP_OF_PLACE)[place]


class Sampler:
    """Takes a quarter of the bits of rows. ``picks[part, line, bit]`` says which of a line's words gives that bit."""

    def __init__(self, picks: Array) -> None:
        self._picks = picks
        self._masks: dict[int, Array] = {}  # by the number of steps
        self.size = 2 * picks.size // 8

    def _masks_for(self, steps: int) -> Array:
        """[part, word of the code]: the bits that it gives."""
        if steps not in self._masks:
            is_used = _step_of_each_bit(self._picks.shape[1]) < steps
            chosen = (self._picks[:, :, None, :] == np.arange(LINE_WORDS)[:, None]) & is_used[:, :, None, :]
            self._masks[steps] = np.packbits(chosen, bitorder="little").view(np.uint64).reshape(PARTS, -1)
        return self._masks[steps]

    def __call__(self, rows: Array, steps: int = MOST_STEPS) -> Array:
        """The samples, as rows of `size` bytes: the parts of the code, then those of the mask. Later steps are 0."""
        out = np.empty((len(rows), self.size), np.uint8)
        isa.core.sample_rows(rows, self._masks_for(steps), out)
        return out


def share_of_code(steps: int) -> float:
    """The share of a code's bits that so many steps of its sample hold."""
    return steps / (PART_STEPS * LINE_WORDS)


@lru_cache(maxsize=64)
def least_surplus(scoring: Scoring, limit: float, steps: int) -> Array:
    """For each number of valid bits in `steps` of a sample: how many more must agree than differ, to score `limit`.

    A pair that scores `limit` has a known share of differing bits. The sample is a draw from its valid bits without
    replacement, so the sample's surplus scatters about that share by no more than √(valid · (1 − share sampled)).
    """
    share = share_of_code(steps)
    valid = np.arange(round(scoring.bits * share) + 1)
    valid_in_code = np.clip((valid / share).astype(np.int64), scoring.least, scoring.bits)
    differing_share = np.clip(scoring.most_differing(limit)[valid_in_code], 0, 1)
    expected = valid * (1 - 2 * differing_share)
    sigma = np.sqrt(valid * (1 - share))
    least = np.floor(expected - MARGIN_SIGMAS * sigma)
    return np.minimum.accumulate(least[::-1])[::-1].astype(np.int32, order="C")  # the kernel wants it never to fall


def least_scatter(scoring: Scoring) -> float:
    """The least that a unit of `MARGIN_SIGMAS` can be worth in a score, whatever the masks and the steps."""
    share = share_of_code(MOST_STEPS)
    valid = np.arange(scoring.least, scoring.bits + 1)
    differing_bits_sigma = np.sqrt(valid * (1 - share) / share) / 2
    return float((differing_bits_sigma / scoring.divisor[valid]).min())


class SieveProbe(NamedTuple):
    """What the kernel needs of a probe: which slices to add up, and the `least_surplus` for so many."""

    plan: Any
    least_surplus: Array


def prepare(samples: Array, steps: int, least: Array) -> SieveProbe:
    """From so many `steps` of the samples of a probe's variants, and the `least_surplus` for them."""
    part_bytes = samples.shape[1] // 2 // PARTS
    parts = math.ceil(steps / PART_STEPS)
    return SieveProbe(isa.core.SlicedPlan(samples, parts * part_bytes), least)


def survivors(probes: Sequence[SieveProbe], tiles: Array, rows: int) -> Array:
    """The pairs of a probe and one of the first `rows` that reach the least surplus, as `SURVIVOR`, by rising rows."""
    plans, least_surpluses = map(list, zip(*probes, strict=True))
    found = np.empty(len(probes) * rows, SURVIVOR)
    count = isa.core.sieve_tiles(plans, least_surpluses, tiles, rows, found.view(np.uint8))
    return found[:count]


def scores_at_marks(probes: Sequence[Probe], rows: Array, scoring: Scoring, pairs: Array) -> Array:
    """For each `SURVIVOR`, the lowest score of its whole row with a variant that is marked."""
    scores = np.empty(len(pairs))
    isa.core.score_survivors([probe.variants for probe in probes], rows, scoring.compiled, pairs.view(np.uint8), scores)
    return scores
