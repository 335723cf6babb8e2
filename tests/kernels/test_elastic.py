import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris import Strip
from fastiris.codes.schemes.fastiris import FASTIRIS, encode
from fastiris.kernels import elastic, pack_rows

pytestmark = pytest.mark.usefixtures("tier")
SETTINGS = elastic.Settings(
    slip_cost=0.12,
    lift_cost=0.16,
    height_cost=0.035,
    squeeze_cost=0.3,
    least_variance=2.0,
    usual_variance=9,
    usual_bits=100,
    texton_weight=2.5,
    usual_grain=0.0,
    grain_weight=7.0,
    most_grain_cost=3.0,
    mates_inner_evidence=0.18,
    inner_doubt=2.0,
    enough_inner_evidence=5.3,
    inner_leverage=4.0,
    evidence_to_examine=-99,
    evidence_to_check_inner=-99,
    clear_inner_evidence=10.0,
    evidence_to_match=7.0,
    phase_per_angle=1.45,
)
INNER = np.arange(16) < 8
SQUEEZE = np.tile([1, 2, 2, 1, -1, -2, -2, -1], 2)
WEIGHTS = np.array([2, 2, 1, 1])[:, None]


def record(signs):
    """From (128, 4, 16) signs, with 0 for a masked bit."""
    return pack_rows(signs.ravel() > 0, signs.ravel() != 0)


def look(a, b, descriptors=((0,), (0,)), **changes):
    one, other = np.int8(descriptors)
    found = elastic.second_look(record(a), one, record(b)[None], other[None], np.arange(1), SETTINGS | changes)
    return elastic.Findings(*(each.item() for each in found))


def lifted(signs, lift):
    return np.pad(signs, ((0, 0), (0, 0), (2, 2)))[..., 2 - lift : 18 - lift]


def sectors(a, b, turn):
    products = np.roll(np.roll(a, turn, 0) * b * WEIGHTS, -32, 0).reshape(16, -1)
    return products.sum(1), np.abs(products).sum()


def plain_variance(a, b, wrong_turns):
    wrong = [sectors(a, b, turn) for turn in wrong_turns]
    squares = sum((each * (each + np.roll(each, 1))).sum() for each, _ in wrong)
    squares += SETTINGS["usual_variance"] * SETTINGS["usual_bits"]
    return max(squares / (SETTINGS["usual_bits"] + sum(valid for _, valid in wrong)), SETTINGS["least_variance"])


def plain_best_surplus(gains, slip_cost, lift_cost):
    lifts, states = (np.abs(index[:, None] - index) for index in np.divmod(np.arange(45), 9))
    costs = np.where((lifts > 1) | (states > 1), np.inf, lifts * lift_cost + states * slip_cost)
    best = np.zeros(45)
    for sector in range(16):
        best = (best - costs).max(1) + gains[..., sector].ravel()
    return best.max()


def plain_look(a, b):
    """The rough evidence without the textons, the evidence of the code, the variance and the valid bits."""
    a, b = sorted([a, b], key=lambda signs: np.roll(record(signs), 1024).tobytes())  # the mask first
    turn = max(sorted(range(-10, 11), key=abs), key=lambda each: sectors(a, b, each)[0].sum())
    valid = sectors(a, b, turn)[1]
    rough_spread = np.sqrt(plain_variance(a, b, range(28, 101, 6)) * max(valid, 1))
    slip_cost, lift_cost, height_cost, squeeze_cost = (
        int(SETTINGS[f"{name}_cost"] * rough_spread) for name in ("slip", "lift", "height", "squeeze")
    )
    whole = np.array([[sectors(a, lifted(b, up), turn + slip)[0] for slip in range(-2, 3)] for up in range(-2, 3)])
    gains = np.empty((5, 9, 16), int)
    gains[:, ::2] = whole
    gains[:, 1::2] = (whole[:, 1:] + whole[:, :-1]) * 5 // 8
    gains -= height_cost * np.abs(np.arange(-2, 3))[:, None, None]
    surpluses = [plain_best_surplus(gains, slip_cost, lift_cost)]
    for course in (-SQUEEZE, SQUEEZE):
        states = np.clip(np.arange(9)[:, None] + course, 0, 8)
        surpluses.append(plain_best_surplus(gains[:, states, np.arange(16)], slip_cost, lift_cost) - squeeze_cost)
    variance = plain_variance(a, b, range(26, 103))
    return surpluses[0] / rough_spread, max(surpluses) / np.sqrt(variance * max(valid, 1)), variance, valid


def plain_evidence(a, b, grain, cosine):
    _, evidence, _, _ = plain_look(a, b)
    evidence = max(evidence / np.sqrt(1 + 7 * max(grain, 0)), evidence - 3) + 2.5 * cosine
    rough_inner, inner, _, valid = plain_look(a * INNER, b * INNER)
    inner = rough_inner if rough_inner >= 10 else min(inner, 10)
    expected = 0.18 * np.sqrt(valid + 1)
    spare = inner - min(expected / 2 - 2 / expected, 5.3)
    return min(evidence, 7 + max(spare, 4 * spare))


def random_signs(rng, density=0.6):
    return rng.choice([-1, 1], (128, 4, 16)) * (rng.random((128, 4, 16)) < density)


@given(seeds, st.sampled_from([0, 0.02, 0.6, 1]), st.integers(-12, 12), st.sampled_from([0, 0.2, 0.5]))
def test_the_kernel_equals_its_twin(rng, density, turn, flipped):
    a, descriptors = random_signs(rng, density), rng.integers(-127, 128, (2, 37))
    b = np.roll(a, turn, 0) * np.where(rng.random(a.shape) < flipped, -1, 1) * (rng.random(a.shape) < 0.9)
    found = look(a, b, descriptors)
    rough, evidence, variance, _ = plain_look(a, b)
    cosine = descriptors.prod(0).sum() / np.sqrt(np.square(descriptors).sum(1).prod())
    assert (found.code_evidence, found.variance) == (evidence, variance)
    assert found.evidence == plain_evidence(a, b, found.shared_grain, cosine)
    unexamined = look(a, b, descriptors, evidence_to_examine=np.inf, evidence_to_check_inner=np.inf)
    assert unexamined.evidence == rough + 2.5 * cosine
    assert look(b, a, descriptors[::-1])._replace(turn=0) == found._replace(turn=0)


@given(seeds, st.integers(-8, 8))
def test_a_smooth_warp_costs_little(rng, turn):
    a = random_signs(rng)
    slips, lifts = (np.rint(1.4 * wave(np.arange(16) * np.pi / 8)).astype(int) for wave in (np.sin, np.cos))
    b = np.vstack([np.roll(lifted(a, lifts[k]), turn + slips[k], 0)[8 * k : 8 * k + 8] for k in range(16)])
    warped, same = look(a, b), look(a, a)
    assert warped.code_evidence > 0.8 * same.code_evidence and warped.inner_evidence > 0.7 * same.inner_evidence
    assert warped.turn == pytest.approx(turn, abs=0.3)


@given(seeds, st.sampled_from([-1, 1]))
def test_a_squeeze_is_paid_for_once(rng, sign):
    a = random_signs(rng)
    slips = sign * np.round(SQUEEZE * 0.6).astype(int)
    b = np.vstack([np.roll(a, slips[k], 0)[8 * k : 8 * k + 8] for k in range(16)])
    assert look(a, b).code_evidence > look(a, b, squeeze_cost=99).code_evidence + 0.3


@given(seeds)
def test_the_inner_evidence_ignores_the_outer_radii(rng):
    a, b = random_signs(rng), random_signs(rng)
    apart = look(a, b)
    b[..., 8:] = a[..., 8:]
    found = look(a, b)
    assert found.code_evidence > 20 and found.inner_evidence == apart.inner_evidence


@given(seeds)
def test_no_stage_takes_a_pair_below_its_limit(rng):
    a, b = random_signs(rng), random_signs(rng)
    b[..., 8:] = a[..., 8:]
    assert look(a, b, mates_inner_evidence=1, enough_inner_evidence=99, evidence_to_check_inner=5).evidence == 5
    limits = {"evidence_to_examine": 4, "evidence_to_check_inner": 99}
    assert look(a, b, usual_grain=-1e6, most_grain_cost=99, **limits).evidence == 4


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
