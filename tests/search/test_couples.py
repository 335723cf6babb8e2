"""The sieve for couples finds what a full scan finds, whichever eye it loses."""

import numpy as np
import pytest
from weak import weakened

from fastiris import Gallery, compare
from fastiris.codes.people import fused
from fastiris.codes.registry import BIT_SCHEMES
from fastiris.kernels import sieve
from fastiris.search import couples
from fastiris.search.couples import CoupleLimits
from fastiris.search.two_eyed_rows import id_index

DISTANCES = [(0.33, 0.33), (0.345, 0.345), (0.325, 0.375), (0.36, 0.34), (0.3, 0.44), (0.37, 0.37), (0.34, 0.42)]


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr("fastiris.search.people.FEW_ROWS", 256)


@pytest.fixture(scope="module")
def crowd(captures, strangers):
    """A person, and a gallery of two-eyed strangers and of weak copies of the person, whose rows lie far apart."""
    person = [captures[0][0], captures[1][0]]
    names = [f"copy {i}" for i in range(len(DISTANCES))]
    gallery = Gallery()
    gallery.add(names, [weakened(person[0], left, seed) for seed, (left, _) in enumerate(DISTANCES)])
    gallery.add([str(i // 2) for i in range(1200)], strangers[:1200])
    gallery.add(names, [weakened(person[1], right, seed) for seed, (_, right) in enumerate(DISTANCES)])
    gallery.add("copy 1", strangers[1200:1203])
    gallery.remove("7")
    return person, gallery


def by_full_scan(gallery, person):
    limit = compare(person, person).threshold
    return [each for each in gallery.search(person, 10) if each.distance <= limit], limit


def test_weak_couples_are_found(crowd, scale):
    person, gallery = crowd
    expected, limit = by_full_scan(gallery, person)
    assert 4 <= len(expected) < len(DISTANCES)
    assert gallery.matches(person, threshold=limit) == expected
    assert gallery.matches_many([person[::-1], person[:1], person], threshold=limit)[::2] == [expected] * 2


@pytest.mark.parametrize("lost_probe", [0, 1])
def test_either_eye_leads_to_a_couple_of_equals(crowd, monkeypatch, lost_probe):
    person, gallery = crowd
    _, limit = by_full_scan(gallery, person)
    all_survivors = sieve.survivors

    def survivors(*arguments):
        pairs = all_survivors(*arguments)
        return pairs[pairs["probe"] != lost_probe]

    monkeypatch.setattr(sieve, "survivors", survivors)
    assert {"copy 0", "copy 1", "copy 3"} <= {each.id for each in gallery.matches(person, threshold=limit)}


def test_eyes_that_are_compared_in_full_find_couples_too(crowd, monkeypatch):
    person, gallery = crowd
    expected, limit = by_full_scan(gallery, person)
    monkeypatch.setattr("fastiris.search.sieve.cheapest_steps", lambda *_, **__: None)
    assert gallery.matches(person, threshold=limit) == expected


@pytest.mark.parametrize("name", ["fastiris", "open-iris", "masek"])
@pytest.mark.parametrize("fmr", [1e-6, 1e-9, 1e-12])
def test_the_worst_couples_are_lost_less_than_once_in_10000(name, fmr):
    """Each eye has the greatest first look that its distance allows, and the masks under which that is lost most."""
    normal = pytest.importorskip("scipy.stats").norm
    scheme = BIT_SCHEMES[name]
    limit = scheme.threshold_at(fmr)
    limits = CoupleLimits(scheme, limit)
    distances = np.linspace(limit, scheme.chance, 300)
    first = np.array([scheme.first_look_limit(each) for each in distances])
    valid = np.arange(scheme.scoring.least, scheme.scoring.bits + 1, 64)[:, None]
    differing = np.array([scheme.scoring.most_differing(each)[valid[:, 0]] for each in (limits.for_sieve, *first)]).T
    shortfall = 2 * (differing[:, 1:] - differing[:, :1]) * np.sqrt(valid / 4 / 0.75)
    lost = np.where(first <= limits.for_survivors, normal.cdf(shortfall - sieve.MARGIN_SIGMAS).max(0), 1)
    one, other = np.nonzero(fused(scheme, distances[:, None], distances) <= limit)
    assert len(one) > 100
    assert np.all(lost[one] * lost[other] <= couples.MOST_LOSS)
    assert np.all(first[other] <= limits.of_other_eye(first[one]))


def test_the_other_rows_of_an_id(strangers):
    gallery = Gallery()
    gallery.add(["a", "b", "gone", "a", "c", "b", "a", "d", "d"], strangers[:9])
    gallery.remove("gone")
    id_numbers, fellows, fellow_id_numbers = id_index(gallery._scanner().snapshot).other_rows(np.array([3, 4, 7, 8]))
    assert [fellows[fellow_id_numbers == number].tolist() for number in id_numbers] == [[0, 6], [], [7, 8], [7, 8]]
