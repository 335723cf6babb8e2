from dataclasses import replace
from functools import cache

import eye_twins
import numpy as np
import pytest
from generators import seeds, textured
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from fastiris import Boundary, Segmentation, Strip, segment
from fastiris.eye import normalization, strip
from fastiris.eye.geometry import Eyelid
from fastiris.eye.normalization import ALONG, GUIDED, UNCOVERED, UNGUIDED, rubber_sheet, unwrap
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.streaks import STREAK_RULE
from fastiris.eye.strip import CELL, STRIP_SHAPE
from fastiris.kernels import imaging

pytestmark = pytest.mark.usefixtures("tier")

ROWS, COLUMNS = STRIP_SHAPE


def surface(cells):
    y, x = np.indices(STRIP_SHAPE) + 0.5
    places = [y / CELL[0] - 0.5, x / CELL[1] + 0.5]
    return ndimage.map_coordinates(np.pad(cells, ((0,), (1,)), "wrap"), places, order=1, mode="nearest")


def plain_contrast(pixels, mask):
    """In units of log brightness; and its spread."""

    def near_sums(plane):
        cells = plane.reshape(ROWS // CELL[0], CELL[0], -1, CELL[1]).sum((1, 3), float)
        down, across = map(imaging.gaussian, np.divide(strip.BACKGROUND_SIGMA_PX, CELL))
        return eye_twins.smoothed(cells, down, across, wrap=True)

    logs = strip.LOG[pixels]
    mean = logs[mask].sum(dtype=float) / max(mask.sum(), 1)
    contrast = logs - surface((near_sums(logs * mask) + 0.5 * mean) / (near_sums(mask) + 0.5))
    sampled = mask & strip.SELDOM_HIDDEN
    sizes = np.sort(abs(contrast[sampled if sampled.sum() >= 30 else mask]))
    median = sizes[len(sizes) // 2] if len(sizes) else 0
    return contrast, strip.LEAST_SPREAD + 1.48 * median


def plain_texture(pixels, mask):
    contrast, spread = plain_contrast(pixels, mask)
    return np.clip(contrast / spread, -strip.TEXTURE_LIMIT, strip.TEXTURE_LIMIT) * mask


def sheet_points(found, along):
    inner = np.roll(eye_twins.contour(found.pupil, COLUMNS), -found.turn_columns)
    outer = np.roll(eye_twins.contour(found.iris, COLUMNS), -found.turn_columns)
    return inner + along[:, None] * (outer - inner)


def in_frame(points, shape):
    return (points.real >= 0) & (points.real <= shape[1] - 1) & (points.imag >= 0) & (points.imag <= shape[0] - 1)


def plain_mask(pixels, found, shape):
    rule = GUIDED if found.cover else UNGUIDED
    maps, at = found.cover or UNCOVERED
    centres = sheet_points(found, ALONG.reshape(-1, CELL[0]).mean(1))[:, CELL[1] // 2 :: CELL[1]]
    opening, lashes, glare = (eye_twins.sample(each, centres, at) / 255 for each in maps)
    margin = np.min([opening - rule.least_opening, rule.most_lashes - lashes, rule.most_glare - glare], 0)
    low = -surface(np.maximum(rule.darkest - rule.darkest_per_lash * lashes, rule.least_darkest))
    high = surface(np.maximum(rule.brightest - rule.brightest_per_glare * glare, rule.least_brightest))
    mask = clear = in_frame(sheet_points(found, ALONG), shape) & (surface(margin) > 0)
    _, spread = plain_contrast(pixels, clear)
    for _ in range(2):
        contrast = plain_contrast(pixels, mask)[0] / spread
        usual = (contrast >= low) & (contrast <= high)
        mask = clear & ndimage.minimum_filter(usual, 3, mode=("nearest", "wrap"))
    return mask


def plain_streaks(texture):
    """Three turns of the strip lie side by side, so that the middle one has no seam."""
    is_searched = (np.arange(ROWS) >= STREAK_RULE["first_row"]) & (np.arange(ROWS) <= STREAK_RULE["last_row"])
    spots = np.tile(texture * is_searched[:, None], 3)[::2, ::2]
    streaks = np.zeros((ROWS, 3 * COLUMNS), bool)
    for sign in (1, -1):
        labels, _ = ndimage.label(sign * spots > STREAK_RULE["level"], np.ones((3, 3)))
        diagonals = [
            np.hypot(down.stop - down.start, across.stop - across.start)
            for down, across in ndimage.find_objects(labels)
        ]
        streaks[::2, ::2] |= 2 * np.array([0, *diagonals])[labels] > STREAK_RULE["least_length"]
    return ndimage.maximum_filter(streaks, 2 * STREAK_RULE["margin"] + 1, mode="constant")[:, COLUMNS:-COLUMNS]


def without_streaks(pixels, mask):
    for _ in range(STREAK_RULE["most_rounds"]):
        narrowed = mask & ~plain_streaks(plain_texture(pixels, mask))
        if mask.mean() - narrowed.mean() < STREAK_RULE["least_share"]:
            break
        mask = narrowed
    return mask


@cache
def smeared_eye():
    """A faint smear lies across the strip's seam, at 3 o'clock."""
    eye = eye_twins.drawn_eye(1)
    offsets = eye_twins.grid(0, 1, eye.image.shape) + complex(*np.subtract(eye.image.shape, 1)[::-1]) / 2
    offsets = (offsets - complex(eye.iris.x, eye.iris.y)) / eye.iris.radius
    is_smeared = (abs(abs(offsets) - 0.7) < 0.05) & (abs(np.angle(offsets)) < 0.9)
    smeared = np.where(is_smeared, 1.25 * np.median(eye.image[is_smeared]), eye.image)
    return smeared.astype(np.uint8), segment(eye.image)


@settings(max_examples=12)
@given(seeds, st.sampled_from([0, 0.002, 0.6, 1]), st.sampled_from([1, 3, 200]))
def test_the_texture_of_a_strip(rng, share, greys):
    ours = Strip(rng.integers(50, 50 + greys, STRIP_SHAPE, np.uint8), rng.random(STRIP_SHAPE) < share)
    assert ours.spread == pytest.approx(plain_contrast(ours.pixels, ours.mask)[1], abs=1e-5)
    np.testing.assert_allclose(ours.texture, plain_texture(ours.pixels, ours.mask), atol=2e-3)


@pytest.mark.parametrize("changes", [{}, {"tilt_deg": -50}, {"cover": None}], ids=["plain", "tilted", "unguided"])
def test_an_eye_is_unwrapped_as_by_the_twin(changes):
    image, found = smeared_eye()
    found = replace(found, eyelids=None, **changes)
    image = image[: int(found.iris.y + 0.8 * found.iris.radius)]
    ours = unwrap(Pyramid(image), found)
    np.testing.assert_allclose(ours.pixels, eye_twins.sample(image, sheet_points(found, ALONG)), atol=0.52)
    with_streaks = plain_mask(ours.pixels, found, image.shape)
    expected = without_streaks(ours.pixels, with_streaks)
    assert with_streaks.sum() - expected.sum() > 500 or not found.cover
    assert (ours.mask != expected).sum() <= 60  # a few pixels lie on a limit, and take their neighbours with them
    np.testing.assert_allclose(ours.texture, plain_texture(ours.pixels, ours.mask), atol=2e-3)
    assert ours.spread == pytest.approx(plain_contrast(ours.pixels, ours.mask)[1], abs=1e-5)


@pytest.mark.parametrize("radius", [50, 200])
def test_the_rubber_sheet_heeds_the_frame_and_the_callers_lids_and_mask(radius):
    rng = np.random.default_rng(0)
    image = textured(rng, (2 * radius, 2 * radius))
    usable = np.indices(image.shape)[1] < 1.5 * radius
    lids = Eyelid(radius, 0.4 * radius, 0.1, 0.3 / radius), Eyelid(radius, 1.7 * radius, 0, -0.2 / radius)
    pupil = Boundary(0.8 * radius, radius, 0.3 * radius)
    found = Segmentation(pupil, replace(pupil, radius=radius), lids, usable, tilt_deg=30)
    along = ALONG[::3].copy()
    pixels, clear = rubber_sheet(Pyramid(image), found, along)

    points = sheet_points(found, along)
    expected = eye_twins.sample_level(image, points, radius / normalization.FULL_DETAIL_RADIUS_PX)
    np.testing.assert_allclose(pixels, expected, atol=0.52)
    below_upper = points.imag >= lids[0].height(points.real) + normalization.UPPER_LID_MARGIN * radius
    above_lower = points.imag <= lids[1].height(points.real) - normalization.LOWER_LID_MARGIN * radius
    allowed = below_upper & above_lower & (eye_twins.sample(usable, points) > 0.5)
    assert (clear != allowed & in_frame(points, image.shape)).sum() <= 2
    mask = unwrap(Pyramid(image), found).mask[::3]
    assert not (mask & ~clear).any()
    assert mask.sum() > 0.5 * clear.sum()
