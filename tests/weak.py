"""Mates that only just match, or only just fail to."""

from bisect import bisect
from dataclasses import replace

import numpy as np

from fastiris import Template, compare


def weakened(template, distance, seed=0):
    """A copy, without its textons, with just enough bits flipped to lie beyond this distance."""
    code, mask = template.to_bits()
    flips = np.random.default_rng(seed).random(code.shape)

    def copy(share):
        return Template.from_bits(code ^ (flips < share), mask, template.scheme)

    shares = np.arange(0.2, 0.5, 0.0002)
    enough = bisect(shares, distance, key=lambda share: compare(copy(share), template).distance)
    return replace(copy(shares[enough]), side=template.side)
