import math
from dataclasses import replace

import eye_twins
import numpy as np
import pytest
from generators import seeds
from hypothesis import given, settings
from hypothesis import strategies as st

from fastiris import Boundary
from fastiris.eye import tracing
from fastiris.eye.geometry import fourier_basis
from fastiris.eye.normalization import UNCOVERED
from fastiris.eye.outline import Outline
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.tracing import ANGLES, trace
from fastiris.kernels import imaging

pytestmark = pytest.mark.usefixtures("tier")

REACH = 16
ROWS = np.arange(-REACH, REACH + 1)
COLUMNS = np.arange(ANGLES)


def best_path(evidence, penalty):
    sums = [np.zeros(len(evidence))]

    def choices(before):
        padded = np.pad(before, 1, constant_values=-np.inf)
        return np.array([before, padded[:-2] - penalty, padded[2:] - penalty])

    for column in np.arange(-ANGLES // 4, ANGLES + ANGLES // 4) % ANGLES:
        sums.append(evidence[:, column] + choices(sums[-1]).max(0))
    path = [sums[-1].argmax()]
    for before in sums[-2:0:-1]:
        path.append(path[-1] + (0, -1, 1)[choices(before)[:, path[-1]].argmax()])
    return np.array(path[::-1][ANGLES // 4 : -ANGLES // 4])


def evidence_for_edge(view, shown, style, filter_rows):
    """And the step of brightness across it."""
    sides = (np.sort(rows[:, 2 * shown >= shown.max()], None) for rows in (view[2:8:2], view[-7:-2:2]))
    inside, outside = (side[len(side) // 2] for side in sides)
    step = max(outside - inside, style.least_step * outside + 1)
    shades = (view - inside) / step
    if style.knee:
        shades = shades.clip(0, 1) * (1 + style.knee) / (shades.clip(0, 1) + style.knee)
    bell = imaging.gaussian(filter_rows)
    rise = bell * (np.arange(len(bell)) - len(bell) // 2)
    edges = eye_twins.smoothed(shades, rise / rise[rise > 0].sum(), tracing.ALONG_THE_EDGE, wrap=True)
    if not style.knee:
        edges = 2 * edges / (abs(edges) + 1)
    return edges * 1.3 / (1 + (ROWS[:, None] / style.leeway) ** 2) * shown, step


def fit_contour(edges, style, fit):
    """The Fourier terms and the values of the edge's departure from the guess, in rows; and each point's trust."""
    path = best_path(edges, style.step_penalty)
    padded = np.pad(edges, ((1, 1), (0, 0)), constant_values=np.inf)
    low, top, high = (padded[path + shift, COLUMNS] for shift in (0, 1, 2))
    bend = 2 * top - low - high
    position = path - REACH + (np.where(bend > 0, high - low, 0) / np.maximum(2 * bend, 1e-9)).clip(-1, 1)
    trust = weights = top.clip(0, 1) ** 2
    for tolerance, penalties in fit:
        ridge = np.repeat(penalties, 2)[1:]
        basis = fourier_basis(ANGLES)[: len(ridge)]
        terms = np.linalg.solve((basis * trust) @ basis.T + np.diag(ridge), (basis * trust) @ position)
        trust = weights * np.maximum(1 - ((position - terms @ basis) / tolerance) ** 2, 0) ** 2
    return terms, terms @ basis, trust


def plain_edge(image, drawn, guess, style, fit):
    row_px = min(style.reach * drawn.iris.radius, guess.radius / 2) / REACH
    on_guess = eye_twins.contour(guess, ANGLES)
    outwards = eye_twins.contour(Boundary(0, 0, row_px, squeeze=guess.squeeze), ANGLES)
    view = eye_twins.sample_level(image, on_guess + ROWS[:, None] * outwards, row_px * style.filter_rows)
    opening, lashes, glare = (eye_twins.sample(each, on_guess, drawn.cover.at) / 255 for each in drawn.cover.pixels)
    shown = np.clip(2 * opening - 1, 0, 1) * np.clip(1 - style.lash_weight * lashes - style.glare_weight * glare, 0, 1)
    filter_rows = np.clip(round(1 / row_px, 1), style.filter_rows, style.widest_filter)
    edges, step = evidence_for_edge(view, shown, style, filter_rows)
    terms, departure, trust = fit_contour(edges, style, fit)

    growth, right, up, *finer = terms * row_px
    shift = eye_twins.squeezed(guess.squeeze, complex(right, -up))
    radius = guess.radius + growth + (right**2 + up**2) / (4 * guess.radius)
    boundary = Boundary(guess.x + shift.real, guess.y + shift.imag, radius, (0, 0, *finer), guess.squeeze)
    rows = np.rint(REACH + departure).astype(int)
    clear = np.sqrt(trust)
    slope = clear @ (view[rows + 1, COLUMNS] - view[rows - 1, COLUMNS]) / (2 * step * (clear.sum() + 1))
    blur = row_px / drawn.iris.radius / (math.sqrt(math.tau) * max(slope, 1 / len(ROWS)))
    return tracing.Edge(boundary, min(clear.sum() / (shown.sum() + 1), 1), blur)


def elongation(boundary):
    return boundary.squeeze + complex(boundary.harmonics[2], -boundary.harmonics[3]) / boundary.radius


def with_squeeze(boundary, squeeze):
    radius = boundary.radius * (1 + abs(squeeze)) / (1 + abs(boundary.squeeze))
    own = (elongation(boundary) - squeeze) * radius
    return Boundary(boundary.x, boundary.y, radius, (0, 0, own.real, -own.imag, *boundary.harmonics[4:]), squeeze)


def plain_trace(image, drawn):
    pupil = plain_edge(image, drawn, drawn.pupil, tracing.PUPIL, tracing.PUPIL_FIT)
    limbus = plain_edge(image, drawn, drawn.iris, tracing.LIMBUS, tracing.LIMBUS_FIT)
    weights = [(pupil.boundary.radius / tracing.PUPIL_ERROR_PX) ** 2, tracing.LIMBUS_ERROR**-2]
    mean = np.average([elongation(pupil.boundary), elongation(limbus.boundary)], weights=weights)
    significance = abs(mean) ** 2 * sum(weights)
    squeeze = mean * significance**2 / (1 + significance**2)
    return [edge._replace(boundary=with_squeeze(edge.boundary, squeeze)) for edge in (pupil, limbus)]


def two_discs(radius, squeeze=0, greys=(30, 110, 200)):
    """A picture of a pupil in an iris, and their boundaries."""
    side = int(2.6 * radius)
    offsets = eye_twins.grid(0, 1, (side, side))
    from_front = abs(offsets - squeeze * offsets.conjugate()) / (1 - abs(squeeze))
    pupil, iris = (Boundary((side - 1) / 2, (side - 1) / 2, share * radius, squeeze=squeeze) for share in (0.4, 1))
    image = np.full((side, side), float(greys[0]))
    for boundary, rise in zip((pupil, iris), np.diff(greys), strict=True):
        image += rise * (0.5 + 0.5 * np.tanh(from_front - boundary.radius))
    return image, pupil, iris


def outline_of(pupil, iris, cover=UNCOVERED):
    return Outline(pupil, iris, cover, logit=9, tilt=0, way_up=9, certainty=1)


def numbers_of(edges):
    numbers = []
    for boundary, clarity, blur in edges:
        numbers += [boundary.x, boundary.y, boundary.radius, *boundary.harmonics]
        numbers += [boundary.radius * boundary.squeeze, clarity, 10 * blur]
    return numbers


@settings(max_examples=8)
@given(seeds, st.sampled_from([30, 70, 170]), st.sampled_from([0, -0.1, 0.05j]))
def test_both_edges_are_followed_past_a_lid(rng, radius, squeeze):
    image, pupil, iris = two_discs(radius, squeeze)
    image[: int(0.6 * radius)] = 160
    image = np.uint8(image + rng.normal(0, 2, image.shape))
    maps = rng.integers(0, 10, (3, 26, 26), np.uint8)
    maps[0, 7:] = 255
    cover = imaging.Placed(maps, imaging.Placement(10 / radius, 0))
    guesses = [replace(each, x=each.x + 0.02 * radius, radius=1.03 * each.radius) for each in (pupil, iris)]
    drawn = outline_of(*guesses, cover)

    edges = trace(Pyramid(image), drawn)
    np.testing.assert_allclose(numbers_of(edges), numbers_of(plain_trace(image, drawn)), atol=0.02)
    for edge, truth in zip(edges, (pupil, iris), strict=True):
        errors = eye_twins.contour(edge.boundary, 16) - eye_twins.contour(truth, 16)
        two_rows_px = 2 * tracing.LIMBUS.reach * radius / REACH
        assert abs(errors).max() < 0.5 + two_rows_px  # the pupil's knee favours the dark side


def test_a_light_pupil_is_traced_as_its_negative_is():
    image, pupil, iris = two_discs(70)
    dark = np.uint8(image)
    drawn = outline_of(replace(pupil, radius=30), iris)
    dark_pupil, _ = trace(Pyramid(dark), drawn)
    light_pupil, dark_sclera = trace(Pyramid(255 - dark), drawn)
    np.testing.assert_allclose(numbers_of([light_pupil]), numbers_of([dark_pupil]), atol=1e-2)
    assert dark_sclera.clarity < 0.01


def test_a_blank_view_leaves_the_guess():
    _, pupil, iris = two_discs(40)
    for edge, guess in zip(
        trace(Pyramid(np.full((99, 99), 90, np.uint8)), outline_of(pupil, iris)), (pupil, iris), strict=True
    ):
        assert edge.clarity == pytest.approx(0, abs=1e-4)
        np.testing.assert_allclose(edge.boundary.contour(), guess.contour(), atol=1e-3)


@pytest.mark.parametrize("radius", [0, 1e-9, 1e12, math.nan])
def test_a_senseless_guess_is_no_clear_edge(radius):
    guess = Boundary(50, 50, radius)
    for edge in trace(Pyramid(np.full((99, 99), 90, np.uint8)), outline_of(guess, guess)):
        assert not edge.clarity > 0.01
