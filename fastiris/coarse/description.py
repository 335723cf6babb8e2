"""All that a template holds of a strip besides its code, from one compiled call. See csrc/papers/description.pyx."""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.coarse import descriptor, fractal
from fastiris.coarse.model import Model, default_model
from fastiris.eye.strip import Strip
from fastiris.kernels import isa
from fastiris.kernels.enhancement import enhancer
from fastiris.kernels.prepared import per_tier


class Description(NamedTuple):
    """The fields of a `Template` that have the same names."""

    histograms: Array
    descriptor: Array
    category: int
    dimensions: tuple[float, float]


@per_tier(maxsize=4)
def _describer(model: Model) -> isa.core.Describer:
    return isa.core.Describer(
        labeller=descriptor.texture_labeller(model.textons),
        step=descriptor.STEP,
        first_bins=descriptor.FIRST_BINS,
        stored_form=descriptor.stored_form(),
        centres=np.ascontiguousarray(model.centres),
        yu_heights=fractal.INNER_ROWS,
        enhancer=enhancer(*fractal.YU_SHAPE),
    )


def describe(strip: Strip, model: Model) -> Description:
    """The descriptor is part of the distance, which no model may change, so it counts the shipped textons."""
    histograms = np.empty(descriptor.HISTOGRAM_SIZE, np.uint8)
    differences = np.empty(descriptor.DESCRIPTOR_SIZE, np.int8)
    category, dimensions = _describer(model).describe(strip.pixels, strip.mask, strip.texture, histograms, differences)
    shipped = default_model()
    if model.textons_id != shipped.textons_id:
        differences = describe(strip, shipped).descriptor
    return Description(histograms, differences, category, dimensions)
