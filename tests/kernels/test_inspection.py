import cmath
import math
from dataclasses import replace

import eye_twins
import numpy as np
import pytest

from fastiris import Segmentation
from fastiris.eye import inspector
from fastiris.eye.inspector import PATCH_KINDS, PATCH_SIDE, ROUNDS, SECTORS
from fastiris.eye.networks import shipped
from fastiris.eye.pyramid import Pyramid
from fastiris.kernels import imaging

pytestmark = pytest.mark.usefixtures("tier")


def smoothed(view, sigma_px):
    return eye_twins.smoothed(view, imaging.gaussian(sigma_px), imaging.gaussian(sigma_px), wrap=False)


def fine_centres(found, shown, progress):
    clear = np.flatnonzero(shown >= inspector.NEARLY_CLEAREST * shown.max())
    for number, distance in enumerate(inspector.IRIS_PLACES):
        share = (number + (0.5 + progress) % 1) / len(inspector.IRIS_PLACES)
        angle = (clear[int(share * len(clear))] + 0.5) * math.tau / SECTORS + math.radians(found.tilt_deg)
        offset = eye_twins.squeezed(found.iris.squeeze, cmath.rect(distance * found.iris.radius, -angle))
        yield complex(found.iris.x, found.iris.y) + offset
    yield complex(found.pupil.x, found.pupil.y) + cmath.rect(found.pupil.radius / 3, math.tau * progress)


def half_spectrum(patch):
    taper = np.sin(np.pi * (np.arange(PATCH_SIDE) + 0.5) / PATCH_SIDE) * math.sqrt(2 / PATCH_SIDE)
    power = abs(np.fft.fft2(patch * np.outer(taper, taper))) ** 2
    return np.fft.fftshift(power, axes=0)[:, : PATCH_SIDE // 2]


def plain_patches(image, found, shown, round_number):
    radius = found.iris.radius
    middle = complex(found.iris.x, found.iris.y)

    def cut(centre, scale, detail_scale):
        points = eye_twins.grid(centre, radius / scale, (PATCH_SIDE, PATCH_SIDE))
        return eye_twins.sample_level(image, points, radius / detail_scale)

    overview = cut(middle, inspector.OVERVIEW_SCALE, inspector.FINE_SCALE)
    views = [cut(middle + inspector.WIDE_PLACES[round_number] * radius, inspector.WIDE_SCALE, inspector.WIDE_SCALE)]
    for centre in fine_centres(found, shown, round_number / ROUNDS):
        views.append(cut(centre, inspector.FINE_SCALE, inspector.FINE_SCALE))
    detail = np.log(np.hstack(views) + inspector.BLACK_OFFSET)
    detail -= smoothed(detail, inspector.BACKGROUND_SIGMA_PX)
    detail /= smoothed(abs(detail), inspector.STRENGTH_SIGMA_PX) + inspector.FAINT_DETAIL

    _, *of_iris, of_pupil = map(half_spectrum, np.hsplit(detail, len(views)))
    levels = np.log(np.hstack([of_pupil, np.mean(of_iris, axis=0)]) + inspector.FAINT_POWER)
    spectra = levels - inspector.SLOPE_REMOVED * smoothed(levels, inspector.STRENGTH_SIGMA_PX)
    return np.hstack([overview / 64 - 2, detail[:, :-PATCH_SIDE], spectra])


@pytest.mark.parametrize("round_number", range(ROUNDS))
def test_a_round_is_inspected_as_by_the_twin(round_number):
    eye = eye_twins.drawn_eye(1)
    found = Segmentation(eye.pupil, replace(eye.iris, squeeze=0.05j), tilt_deg=25 * round_number)
    shown = np.random.default_rng(round_number).random(SECTORS, np.float32)
    pyramid = Pyramid(eye.image)
    row = inspector.patches(pyramid, found, shown, round_number)
    np.testing.assert_allclose(row, plain_patches(eye.image, found, shown, round_number), atol=0.02)

    answers = np.split(shipped("inspector")(row), len(PATCH_KINDS), axis=1)
    own_pairs = [each[..., 2 * kind : 2 * kind + 2] for each, kind in zip(answers, PATCH_KINDS, strict=True)]
    logits = inspector._inspector().logits(pyramid.levels, found, shown, round_number)
    np.testing.assert_allclose(logits, np.mean(own_pairs, axis=(1, 2)).sum(0), atol=1e-4)
