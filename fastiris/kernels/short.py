"""Scores of short codes, for the package's own use. See csrc/matching/short.pyx."""

from collections.abc import Sequence

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa

SHORT_BYTES = 64
VARIANT_GROUP = 7  # variants that the kernel counts side by side
TABLE_BYTES = 32 * SHORT_BYTES  # of a variant: 16 cases for each four bits


class ShortProbe:
    """A probe's variants, as rows of a 512-bit code and its mask."""

    def __init__(self, variants: Array) -> None:
        groups = -(-len(variants) // VARIANT_GROUP)
        self.tables = np.empty((groups, VARIANT_GROUP * TABLE_BYTES), np.uint8)
        self.valid = np.empty(groups * VARIANT_GROUP, np.int16)
        isa.core.short_tables(variants, self.tables, self.valid)


def short_scores(probes: Sequence[ShortProbe], rows: Array) -> Array:
    """(probes, n) for (n, 64) codes without masks: about 0.45 for a stranger, and 0 if all bits are valid and agree."""
    scores = np.empty((len(probes), len(rows)), np.float32)
    for probe, out in zip(probes, scores, strict=True):
        isa.core.short_scores(probe.tables, probe.valid, rows, out)
    return scores
