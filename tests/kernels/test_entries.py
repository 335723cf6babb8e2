"""The stages of an extraction check their arrays once, at the entry, and so never leave them."""

import numpy as np
import pytest

from fastiris import Boundary, Segmentation
from fastiris.coarse.description import _describer
from fastiris.coarse.model import default_model
from fastiris.codes.schemes.fastiris import _encoder
from fastiris.eye import banding, enlargement, inspector, normalization, outline
from fastiris.eye.geometry import fourier_basis
from fastiris.eye.networks import shipped
from fastiris.eye.strip import STRIP_SHAPE, contrast
from fastiris.kernels import isa, texton_weights
from fastiris.kernels.enhancement import enhancer
from fastiris.kernels.spectrum import transform

pytestmark = pytest.mark.usefixtures("tier")


def floats(*shape):
    return np.ones(shape, np.float32)


def octets(*shape):
    return np.ones(shape, np.uint8)


def entries():
    """Each with good arguments."""
    levels = isa.core.Levels(octets(60, 60))
    found = Segmentation(Boundary(30, 30, 9), Boundary(30, 30, 25))
    pixels = octets(*STRIP_SHAPE)
    mask = octets(*STRIP_SHAPE)
    texture = floats(*STRIP_SHAPE)
    unwrapper = normalization._unwrapper(normalization.GUIDED)
    labeller = texton_weights.labeller(default_model().textons, -2, 2)
    return [
        (isa.core.contour, [found.iris, fourier_basis(9), floats(2, 9)]),
        (isa.core.halve, [octets(6, 8), octets(3, 4)]),
        (shipped("finder").compiled.answer, [floats(16, 32), floats(2, 4, 16)]),
        (outline._outliner().outline, [levels, 30j, 1, 0, octets(*outline.MAPS_SHAPE)]),
        (unwrapper.unwrap, [levels, found, normalization.UNCOVERED, None, pixels, mask, texture]),
        (unwrapper.rubber_sheet, [levels, found, floats(3), octets(3, 512), octets(3, 512)]),
        (contrast().enhance, [pixels, mask, texture]),
        (banding._stripe_finder().peak, [floats(9, 9), transform(8), transform(8)]),
        (enlargement._mirror_finder().peaks, [levels, 30j, 50, True, 9, 0.5, floats(len(enlargement.TRIED))]),
        (inspector._inspector().patches, [levels, found, floats(32), 0, floats(48, 288)]),
        (labeller.label, [floats(8, 8), 1, np.ones((8, 8), np.int32)]),
        (enhancer(8, 9).enhance, [octets(8, 9), octets(8, 9)]),
        (_describer(default_model()).describe, [pixels, mask, texture, octets(512), octets(256)]),
        (_encoder().encode, [texture, mask, octets(2048)]),
    ]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda array: array[1:].copy(),
        lambda array: array.astype(np.int16),
        lambda array: array[::-1],
        lambda array: None,
    ],
    ids=["short", "another type", "not contiguous", "none"],
)
def test_a_wrong_array_is_refused(spoil):
    for entry, arguments in entries():
        entry(*arguments)
        for i, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                with pytest.raises((ValueError, TypeError, AttributeError)):
                    entry(*arguments[:i], spoil(argument), *arguments[i + 1 :])


def test_a_missing_pyramid_is_refused():
    for entry, (first, *others) in entries():
        if isinstance(first, isa.core.Levels):
            with pytest.raises(TypeError):
                entry(None, *others)


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (9,)])
def test_an_image_without_room_to_interpolate_is_refused(shape):
    with pytest.raises(ValueError, match="a kernel expected"):
        isa.core.Levels(octets(*shape))
