"""Scores of short codes, for the package's own use. See csrc/short.pxi."""

from collections.abc import Sequence

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa

SHORT_BYTES = 64

_NIBBLES = np.arange(16, dtype=np.uint8)
# The differing bits, by four bits of the probe's code, of its mask, and of a row's code.
_DIFFERING = np.unpackbits((_NIBBLES[:, None, None] ^ _NIBBLES)[..., None] & _NIBBLES[:, None, None], 3).sum(3, "u1")


class ShortProbe:
    """A probe's variants, as rows of a 512-bit code and its mask."""

    def __init__(self, variants: Array) -> None:
        filled = variants[np.arange(-(-len(variants) // 7) * 7) % len(variants)]
        self.valid = np.unpackbits(filled[:, SHORT_BYTES:], axis=1).sum(1, np.int16)
        both = filled.reshape(-1, 7, 2, SHORT_BYTES).transpose(2, 0, 3, 1)
        code, mask = np.stack([both & 15, both >> 4], axis=-1)
        self.tables = _DIFFERING[code, mask].reshape(len(code), -1)


def short_scores(probes: Sequence[ShortProbe], rows: Array) -> Array:
    """(probes, n) for (n, 64) codes without masks: about 0.45 for a stranger, and 0 if all bits are valid and agree."""
    scores = np.empty((len(probes), len(rows)), np.float32)
    for probe, out in zip(probes, scores, strict=True):
        isa.core.short_scores(probe.tables, probe.valid, rows, out)
    return scores
