import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fastiris.eye.tracing import ALONG_THE_EDGE, ANGLES, LIMBUS, PUPIL, ROWS
from fastiris.kernels import curves, imaging

pytestmark = pytest.mark.usefixtures("tier")

TAPS = imaging.rise(1.5), ALONG_THE_EDGE
RAYS = np.float32([range(ANGLES), [16] * ANGLES, [0] * ANGLES, [1] * ANGLES])  # so the image is its own polar view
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


def plain_trace(view, maps, style, fit):
    opening, lashes, glare = maps[:, 16] / 255
    shown = np.clip(2 * opening - 1, 0, 1) * np.clip(1 - style.lash_weight * lashes - style.glare_weight * glare, 0, 1)
    sides = (np.sort(rows[:, 2 * shown >= shown.max()], None) for rows in (view[2:8:2], view[-7:-2:2]))
    inside, outside = (side[len(side) // 2] for side in sides)
    step = max(outside - inside, style.least_step * outside + 1)
    shades = (view - inside) / step
    if style.knee:
        shades = shades.clip(0, 1) * (1 + style.knee) / (shades.clip(0, 1) + style.knee)
    edges = ndimage.correlate1d(ndimage.correlate1d(shades, TAPS[0], 0, mode="nearest"), TAPS[1], 1, mode="wrap")
    edges = edges if style.knee else 2 * edges / (abs(edges) + 1)
    edges *= 1.3 / (1 + (ROWS[:, None] / style.leeway) ** 2) * shown

    path = best_path(edges, style.step_penalty)
    low, top, high = (edges[path + shift, COLUMNS] for shift in (-1, 0, 1))
    bend = 2 * top - low - high
    position = path - 16 + np.where(bend > 0, (high - low) / np.maximum(2 * bend, 1e-9), 0).clip(-1, 1)
    basis = fit.basis[: fit.ridges.shape[1]]
    trust = weights = top.clip(0, 1) ** 2
    for ridge, tolerance in zip(fit.ridges, fit.tolerances, strict=True):
        terms = np.linalg.solve((basis * trust) @ basis.T + np.diag(ridge), (basis * trust) @ position)
        trust = weights * np.maximum(1 - ((position - terms @ basis) / tolerance) ** 2, 0) ** 2
    on_contour, clear = np.rint(16 + terms @ basis).astype(int), np.sqrt(trust)
    slope = clear @ (view[on_contour + 1, COLUMNS] - view[on_contour - 1, COLUMNS]) / 2
    return terms, (min(clear.sum() / (shown.sum() + 1), 1), slope / (step * (clear.sum() + 1)))


@given(seeds, st.sampled_from([PUPIL, LIMBUS]))
def test_an_edge_is_followed_past_a_lid_and_a_decoy(rng, search):
    truth = rng.uniform(-1, 1) + 3 * np.sin(COLUMNS * 2 * np.pi / ANGLES + rng.uniform(0, 7))
    image = 40 + 100 / (1 + np.exp(truth - ROWS[:, None])) + rng.normal(0, 3, (len(ROWS), ANGLES))
    maps = np.zeros((3, *image.shape), np.uint8)
    maps[0], maps[1:] = 255, rng.integers(0, 10, maps[1:].shape)
    image[:, 20:40], maps[0, :, 18:42] = np.where(ROWS[:, None] > 8, 250, 10), 0
    image[4:7, 80:84] = 255
    image = image.astype(np.uint8)

    placed = (imaging.Placed(each, imaging.IN_PLACE) for each in (image, maps))
    terms, measures = curves.trace_edge(*placed, RAYS, ROWS, TAPS, search.style, search.fit)
    expected_terms, expected_measures = plain_trace(image.astype(float), maps, search.style, search.fit)
    np.testing.assert_allclose(terms, expected_terms, atol=0.01)
    np.testing.assert_allclose(measures, expected_measures, atol=0.005)
    departure = terms @ search.fit.basis[: len(terms)] - truth
    assert np.ptp(departure) < 2 and abs(departure.mean()) < 1.2  # the pupil's knee favours the dark side


def test_a_light_pupil_is_traced_as_its_negative_is():
    truth = 3 * np.sin(COLUMNS * 2 * np.pi / ANGLES)
    dark = np.uint8(40 + 100 / (1 + np.exp(truth - ROWS[:, None])))
    maps = imaging.Placed(np.uint8([255, 0, 0]).repeat(4).reshape(3, 2, 2), imaging.IN_PLACE)

    def traced(image, search):
        placed = imaging.Placed(image, imaging.IN_PLACE)
        terms, measures = curves.trace_edge(placed, maps, RAYS, ROWS, TAPS, search.style, search.fit)
        return [*terms, *measures]

    np.testing.assert_allclose(traced(255 - dark, PUPIL), traced(dark, PUPIL), atol=1e-3)
    assert traced(255 - dark, LIMBUS)[-2] == 0  # its clarity


def test_a_blank_view_leaves_the_guess():
    image, maps = np.full((33, ANGLES), 90, np.uint8), np.zeros((3, 2, 2), np.uint8)
    placed = (imaging.Placed(each, imaging.IN_PLACE) for each in (image, maps))
    terms, measures = curves.trace_edge(*placed, RAYS, ROWS, TAPS, PUPIL.style, PUPIL.fit)
    assert not terms.any() and measures == (0, 0)
