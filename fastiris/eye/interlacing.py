"""Interlaced video takes its even and its odd rows at different times. If the eye moved between, keep one field."""

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa

SURVEY_COLUMNS = 24
COMBED = 1.25  # in any whole picture, neighbouring rows differ less than rows that are two apart


def is_combed(region: Array) -> bool:
    """Whether the two fields disagree in this part of an image."""
    columns = region[:, :: max(region.shape[1] // SURVEY_COLUMNS, 1)]
    between_fields, within_fields = isa.core.row_differences(columns)
    return between_fields > COMBED * within_fields


def even_field(image: Array) -> Array:
    """A copy in which each odd row is the mean of its neighbours."""
    field = image[::2].astype(np.uint16)
    below = np.vstack([field[1:], field[-1:]])
    whole = image.copy()
    whole[1::2] = ((field + below + 1) // 2)[: len(image) // 2]
    return whole
