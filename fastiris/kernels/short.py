"""Scores of short codes, for the package's own use. See csrc/short.pxi."""

from collections.abc import Sequence

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa

SHORT_BYTES = 64


class ShortProbe:
    """A probe's variants, as rows of a 512-bit code and its mask."""

    def __init__(self, variants: Array) -> None:
        sevens = -(-len(variants) // 7)
        self.tables, self.valid = np.empty((sevens, 7 * 32 * SHORT_BYTES), np.uint8), np.empty(7 * sevens, np.int16)
        isa.core.short_tables(variants, self.tables, self.valid)


def short_scores(probes: Sequence[ShortProbe], rows: Array) -> Array:
    """(probes, n) for (n, 64) codes without masks: about 0.45 for a stranger, and 0 if all bits are valid and agree."""
    scores = np.empty((len(probes), len(rows)), np.float32)
    for probe, out in zip(probes, scores, strict=True):
        isa.core.short_scores(probe.tables, probe.valid, rows, out)
    return scores
