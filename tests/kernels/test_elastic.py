import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris import Strip
from fastiris.codes.schemes.fastiris import FASTIRIS, encode
from fastiris.kernels import elastic, pack_rows

pytestmark = pytest.mark.usefixtures("tier")
LEEWAY = elastic.Leeway(0.12, 0.16, 0.035, 2.0, -99, 7, 1.45)
WEIGHTS = np.array([2, 2, 1, 1])[:, None]


def record(signs):
    """From (128, 4, 16) signs, with 0 for a masked bit."""
    return pack_rows(signs.ravel() > 0, signs.ravel() != 0)


def look(a, b, descriptors=((0,), (0,))):
    one, other = np.int8(descriptors)
    found = elastic.second_look(record(a), one, record(b)[None], other[None], np.arange(1), LEEWAY)
    return elastic.Findings(*(each.item() for each in found))


def lifted(signs, lift):
    return np.pad(signs, ((0, 0), (0, 0), (2, 2)))[..., 2 - lift : 18 - lift]


def sectors(a, b, turn):
    products = np.roll(np.roll(a, turn, 0) * b * WEIGHTS, -32, 0).reshape(16, -1)
    return products.sum(1), np.abs(products).sum()


def plain_look(a, b):
    """The evidence, the variance and the valid bits."""
    if record(a).tobytes() > record(b).tobytes():
        a, b = b, a
    turn = max(sorted(range(-10, 11), key=abs), key=lambda each: sectors(a, b, each)[0].sum())
    wrong = [sectors(a, b, turn + away) for away in range(16, 113, 4)]
    squares = sum((each * (each + np.roll(each, 1))).sum() for each, _ in wrong)
    variance = max(squares / max(sum(valid for _, valid in wrong), 1), LEEWAY.least_variance)
    valid = sectors(a, b, turn)[1]
    spread = np.sqrt(variance * max(valid, 1))
    slip_cost, lift_cost, height_cost = (int(cost * spread) for cost in LEEWAY[:3])
    whole = np.array([[sectors(a, lifted(b, up), turn + slip)[0] for slip in range(-2, 3)] for up in range(-2, 3)])
    gains = np.empty((5, 9, 16), int)
    gains[:, ::2], gains[:, 1::2] = whole, (whole[:, 1:] + whole[:, :-1]) * 5 // 8
    gains -= height_cost * np.abs(np.arange(-2, 3))[:, None, None]
    lifts, states = (np.abs(index[:, None] - index) for index in np.divmod(np.arange(45), 9))
    costs = np.where((lifts > 1) | (states > 1), np.inf, lifts * lift_cost + states * slip_cost)
    best = np.zeros(45)
    for sector in range(16):
        best = (best - costs).max(1) + gains[..., sector].ravel()
    return best.max() / spread, variance, valid


def random_signs(rng, density=0.6):
    return rng.choice([-1, 1], (128, 4, 16)) * (rng.random((128, 4, 16)) < density)


@given(seeds, st.sampled_from([0, 0.02, 0.6, 1]), st.integers(-12, 12), st.sampled_from([0, 0.2, 0.5]))
def test_the_kernel_equals_its_twin(rng, density, turn, flipped):
    a, descriptors = random_signs(rng, density), rng.integers(-127, 128, (2, 37))
    b = np.roll(a, turn, 0) * np.where(rng.random(a.shape) < flipped, -1, 1) * (rng.random(a.shape) < 0.9)
    found = look(a, b, descriptors)
    assert (found.evidence, found.variance, found.valid) == plain_look(a, b)
    assert found.cosine == pytest.approx(descriptors.prod(0).sum() / np.linalg.norm(descriptors, axis=1).prod())
    assert look(b, a, descriptors[::-1])._replace(turn=0) == found._replace(turn=0)


@given(seeds, st.integers(-8, 8))
def test_a_smooth_warp_costs_little(rng, turn):
    a = random_signs(rng)
    slips, lifts = (np.rint(1.4 * wave(np.arange(16) * np.pi / 8)).astype(int) for wave in (np.sin, np.cos))
    b = np.vstack([np.roll(lifted(a, lifts[k]), turn + slips[k], 0)[8 * k : 8 * k + 8] for k in range(16)])
    warped, same = look(a, b), look(a, a)
    assert warped.evidence > 0.8 * same.evidence and warped.inner_evidence > 0.7 * same.inner_evidence
    assert warped.turn == pytest.approx(turn, abs=0.3)


@given(seeds)
def test_the_inner_evidence_ignores_the_outer_radii(rng):
    a, b = random_signs(rng), random_signs(rng)
    b[..., 7:] = a[..., 7:]
    found = look(a, b)
    assert found.evidence > 20 and abs(found.inner_evidence) < 4


@given(seeds, st.floats(0, np.pi))
def test_grain_is_shared_by_lines_that_run_the_same_way(rng, direction):
    places = np.linspace(40, 100, 80)[:, None] * np.exp(2j * np.pi * np.arange(512) / 512)

    def lines(direction):
        shades = np.interp((places * np.exp(1j * direction)).real, np.arange(-100, 101, 4), rng.integers(90, 160, 51))
        code, mask = FASTIRIS.unpack(encode(Strip(np.rint(shades), np.ones(shades.shape, bool))))
        return np.where(code, 1, -1) * mask

    assert look(lines(direction), lines(direction)).shared_grain > 0.1
    assert look(lines(direction), lines(direction + np.pi / 2)).shared_grain < -0.1
    assert abs(look(lines(direction), random_signs(rng)).shared_grain) < 0.05
