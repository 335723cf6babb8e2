"""The sieve: a comparison of a sample of the bits, which dismisses most strangers. See csrc/matching/sieve.pyx."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa
from fastiris.kernels.hamming import Probe, Scoring

TILE_ROWS = 128  # a tile holds bit 0 of each of its rows, then bit 1, and so on; row 16 k + g is bit k of byte g
PARTS = 2  # a sample has two parts, each an eighth of the code
LINE_WORDS = 8  # a part takes each bit of a 64-bit word from one of eight neighbouring words
MARGIN_SIGMAS = 3.75  # even a pair that only just matches falls further short less than once in 10,000 times
MOST_CODE_BITS = 2**17 - 512  # the kernel counts a sample's bits in signed 16-bit integers


def random_picks(lines: int) -> Array:
    """Picks that favour no bit and fall into step with no period of a code. Galleries store what they select."""
    digest = hashlib.shake_128(b"sieve").digest(PARTS * lines * 64)
    noise = np.frombuffer(digest, np.uint8).reshape(PARTS, lines, 64)
    first = noise[0] % LINE_WORDS
    second = (first + 1 + noise[1] % (LINE_WORDS - 1)) % LINE_WORDS  # any word but the first
    return np.array([first, second])


class Sampler:
    """Takes a quarter of the bits of rows. ``picks[part, line, bit]`` says which of a line's words gives that bit."""

    def __init__(self, picks: Array) -> None:
        chosen = picks[:, :, None, :] == np.arange(LINE_WORDS)[:, None]
        self._masks = np.packbits(chosen, bitorder="little").view(np.uint64).reshape(PARTS, -1)
        self.size = 2 * picks.size // 8

    def __call__(self, rows: Array) -> Array:
        """The samples, as rows of `size` bytes: the parts of the code, then those of the mask."""
        out = np.empty((len(rows), self.size), np.uint8)
        isa.core.sample_rows(rows, self._masks, out)
        return out


@lru_cache(maxsize=16)
def least_surplus(scoring: Scoring, limit: float, parts: int) -> Array:
    """For each number of valid bits in `parts` of a sample: how many more must agree than differ, to score `limit`.

    A pair that scores `limit` has a known share of differing bits. The sample is a draw from its valid bits without
    replacement, so the sample's surplus scatters about that share by no more than √(valid · (1 − share sampled)).
    """
    valid = np.arange(scoring.bits * parts // LINE_WORDS + 1)
    valid_in_code = np.clip(valid * LINE_WORDS // parts, scoring.least, scoring.bits)
    differing_share = np.clip(scoring.most_differing(limit)[valid_in_code], 0, 1)
    expected = valid * (1 - 2 * differing_share)
    sigma = np.sqrt(valid * (1 - parts / LINE_WORDS))
    least = np.floor(expected - MARGIN_SIGMAS * sigma)
    return np.minimum.accumulate(least[::-1])[::-1].astype(np.int32, order="C")  # the kernel wants it never to fall


def plan(samples: Array, parts: int) -> Any:
    """Prepare the samples of a probe's variants for `mark`, of which the first `parts` count."""
    return isa.core.SlicedPlan(samples, samples.shape[1] // 2 * parts // PARTS)


def mark(plans: Sequence[Any], tiles: Array, rows: int, least: Array) -> Array:
    """(probes, rows): the variants that reach `least_surplus` with a row, each as the bit ``variant % 32``."""
    marks = np.empty((len(plans), rows), np.uint32)
    isa.core.sieve_tiles(list(plans), tiles, least, marks)
    return marks


def confirm(probe: Probe, rows: Array, scoring: Scoring, limit: float, marks: Array) -> None:
    """Compare whole rows with their marked variants, and clear the marks of those that score above `limit`."""
    isa.core.confirm_survivors(probe.variants, rows, scoring.compiled, limit, marks)
