"""The sieve: a comparison of a sample of the bits, which dismisses most strangers. See csrc/sieve.pxi."""

import hashlib

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa

TILE_ROWS = 64  # a tile holds byte 0 of each of its rows, then byte 1, and so on
PARTS = 2  # a sample has two parts, each an eighth of the code
LINE_WORDS = 8  # a part takes each bit of a 64-bit word from one of eight neighbouring words


def random_picks(lines: int) -> Array:
    """Picks that favour no bit and fall into step with no period of a code. Galleries store what they select."""
    noise = np.frombuffer(hashlib.shake_128(b"sieve").digest(PARTS * lines * 64), np.uint8).reshape(PARTS, lines, 64)
    first = noise[0] % LINE_WORDS
    return np.array([first, (first + 1 + noise[1] % (LINE_WORDS - 1)) % LINE_WORDS])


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
