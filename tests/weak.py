"""Mates that only just match, or only just fail to."""

from dataclasses import replace

import numpy as np

from fastiris import Template, compare


def weakened(template, distance, seed=0):
    """A copy, without its textons, with just enough bits flipped to lie beyond this distance."""
    code, mask = template.to_bits()
    flips = np.random.default_rng(seed).random(code.shape)
    copies = (Template.from_bits(code ^ (flips < share), mask, template.scheme) for share in np.arange(0.2, 0.5, 0.002))
    return replace(next(each for each in copies if compare(each, template).distance > distance), side=template.side)
