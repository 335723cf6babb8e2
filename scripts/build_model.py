"""Fit a model to generated eyes, as the shipped one was fitted: python scripts/build_model.py OUTPUT

The result is a model like any that `fastiris.fit` makes. It cannot stand in for the shipped one: k-means and the
eigenvectors come out otherwise on another machine, and stored templates depend on the shipped textons, whitening and
projection, which tests/golden pins.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import fastiris
from fastiris import synthetic
from fastiris.coarse.fractal import PAPER_THRESHOLDS
from fastiris.coarse.model import SHAPES, Model

FIRST_IDENTITY = 500_000  # far from the eyes that tests and examples draw
MA_THRESHOLD = 0.27  # set by real strangers, who can be more alike than generated ones; see docs/accuracy.md


def build(eyes: int = 400, captures: int = 4) -> Model:
    """Fit everything from a blank model, so that nothing of an earlier one survives."""
    arrays = {}
    for name, shape in SHAPES.items():
        arrays[name] = np.ones([length or 1 for length in shape])
    images = []
    ids = []
    for identity in range(FIRST_IDENTITY, FIRST_IDENTITY + eyes):
        for capture in range(captures):
            images.append(synthetic.eye(identity, capture).image)
            ids.append(str(identity))
    model = fastiris.fit(images, ids, learn_textons=True, base=Model(**arrays))
    return replace(model, thresholds=np.array(PAPER_THRESHOLDS), ma_threshold=np.array(MA_THRESHOLD))


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("give the name of a new file; the shipped model is never replaced")
    build().save(sys.argv[1])
