import itertools
import math

import eye_twins
import numpy as np
import pytest

from fastiris.eye.finding import RULE, Sighting, sight
from fastiris.eye.networks import CELL_PX, shipped
from fastiris.eye.pyramid import Pyramid

pytestmark = pytest.mark.usefixtures("tier")

BLOCK = 16  # the finder reads multiples of this side


def tiles(side_px, step_px):
    """Their side in the thumbnail, and their centres in the image."""
    covered = side_px / step_px - RULE["tile_overlap"]
    count = max(math.ceil(covered / (RULE["largest_tile"] - RULE["tile_overlap"])), 1)
    pitch = covered / count
    blocks = max(math.ceil((pitch + RULE["tile_overlap"]) / BLOCK - RULE["overhang"]), 1)
    return BLOCK * blocks, (side_px - 1) / 2 + (np.arange(count) - (count - 1) / 2) * pitch * step_px


def votes_of_tile(image, points, step_px):
    answers = shipped("finder")(eye_twins.standardise(eye_twins.sample_level(image, points, step_px)))
    for row, column in np.argwhere(answers[..., :2].max(2) > RULE["least_logit"]):
        is_open, is_closed, right, down, log_radius, *of_tilt = answers[row, column].tolist()
        in_view = complex(column + 0.5 + right, row + 0.5 + down) * CELL_PX - (0.5 + 0.5j)
        tilt, way_up = eye_twins.read_tilt(*of_tilt)
        centre = points[0, 0] + in_view * step_px
        radius = math.exp(log_radius) * CELL_PX * step_px
        yield Sighting(centre, radius, tilt, is_open > is_closed, logit=max(is_open, is_closed), way_up=way_up)


def mean_vote(best, votes):
    near = [vote for vote in votes if abs(vote.centre - best.centre) < best.radius / 2]
    alike = [vote.inverted() if abs(vote.tilt - best.tilt) > math.pi / 2 else vote for vote in near]
    chances = [1 / (1 + math.exp(-vote.logit)) for vote in alike]
    centre, radius, tilt, _, _, way_up = np.average(alike, axis=0, weights=chances)
    return best._replace(centre=centre, radius=radius.real, tilt=tilt.real, way_up=way_up.real)


def plain_sight(image, step_px):
    rows, ys = tiles(image.shape[0], step_px)
    columns, xs = tiles(image.shape[1], step_px)
    votes = []
    for y, x in itertools.product(ys, xs):
        votes += votes_of_tile(image, eye_twins.grid(complex(x, y), step_px, (rows, columns)), step_px)
    sightings = []
    while votes and len(sightings) < RULE["most_sightings"]:
        best = max(votes, key=lambda vote: (vote.is_open, vote.logit))
        sightings.append(mean_vote(best, votes))
        votes = [vote for vote in votes if not vote.overlaps(best)]
    return sightings


@pytest.mark.parametrize(("quarter_turns", "step_px"), [(0, 6.0), (1, 6.0), (0, 4.3)])
def test_two_eyes_are_sighted_as_by_the_twin(quarter_turns, step_px):
    frame = np.rot90(np.hstack([eye_twins.drawn_eye(1).image, eye_twins.drawn_eye(2).image]), quarter_turns)
    sightings = sight(Pyramid(frame), step_px)
    assert sum(each.is_open for each in sightings) >= 2
    np.testing.assert_allclose(sightings, plain_sight(frame, step_px), atol=0.1)


def test_a_sighting_overlaps_within_two_of_the_larger_radii():
    small = Sighting(0j, 10, 0)
    assert small.overlaps(Sighting(59j, 30, 0))
    assert not small.overlaps(Sighting(61j, 30, 0))


def test_an_inverted_sighting_is_turned_by_half_a_turn():
    assert Sighting(1j, 10, 1, False, 2, 3).inverted() == pytest.approx((1j, 10, 1 - math.pi, False, 2, -3))
