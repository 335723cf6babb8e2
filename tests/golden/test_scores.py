"""The final distances of release 0.2, between the templates that it stored.

The probes are a good capture of each enrolled eye, then a poor one, and then the stranger who is most like it. Each
two neighbours in a list are one person's eyes.

No later score may serve these pairs worse than the release did. distances.npz also pins the present score to the last
digit. After a deliberate change to it, write that file again in the folder tests/: python -m golden.test_scores
"""

from pathlib import Path

import numpy as np
import pytest
from golden.archives import templates_in, unpacked

from fastiris import Template, compare, distances

THRESHOLD = 0.332
PINNED = Path(__file__).with_name("distances.npz")


@pytest.fixture(scope="module")
def folder():
    return unpacked("0.2") / "scores"


@pytest.fixture(scope="module")
def released(folder):
    with np.load(folder / "expected.npz") as arrays:
        return dict(arrays)


@pytest.fixture(scope="module")
def today(folder):
    return measure(folder)


def measure(folder):
    enrolled = templates_in(folder, "enrolled")
    probes = templates_in(folder, "probe")
    bare = [Template.from_bits(*probe.to_bits(), "fastiris") for probe in probes]
    two_eyes = []
    for visitor in couples(probes):
        two_eyes.append([compare(visitor, person).distance for person in couples(enrolled)])
    return {
        "one_eye": distances(probes, enrolled),
        "two_eyes": np.array(two_eyes),
        "without_textons": distances(bare, enrolled),
    }


def couples(templates):
    return [templates[i : i + 2] for i in range(0, len(templates), 2)]


def pairs_of(kind, table):
    """The distances of the good mates, of the poor mates or of the lookalikes."""
    third = ["good", "poor", "lookalike"].index(kind)
    return np.split(table, 3)[third].diagonal()


def test_distances_are_as_pinned(tier, folder):
    with np.load(PINNED) as pinned:
        for name, table in measure(folder).items():
            assert table == pytest.approx(pinned[name], abs=1e-9), name


def test_pairs_that_the_first_look_dismisses_keep_their_distances(released, today):
    dismissed = today["one_eye"] > 0.43
    assert today["one_eye"][dismissed] == pytest.approx(released["one_eye"][dismissed], abs=1e-12)


@pytest.mark.parametrize("eyes", ["one_eye", "two_eyes"])
def test_mates_are_no_further_apart(released, today, eyes):
    for kind in ("good", "poor"):
        before = pairs_of(kind, released[eyes])
        after = pairs_of(kind, today[eyes])
        assert after.mean() <= before.mean() + 0.002
        assert np.sum(after <= THRESHOLD) >= np.sum(before <= THRESHOLD)


@pytest.mark.parametrize("eyes", ["one_eye", "two_eyes"])
def test_the_closest_strangers_come_no_closer(released, today, eyes):
    before = pairs_of("lookalike", released[eyes])
    after = pairs_of("lookalike", today[eyes])
    assert after.mean() >= before.mean() - 0.005
    assert np.sum(after <= THRESHOLD) <= np.sum(before <= THRESHOLD)


def test_textons_count_as_much(released, today):
    before = pairs_of("poor", released["without_textons"] - released["one_eye"])
    after = pairs_of("poor", today["without_textons"] - today["one_eye"])
    slope = after @ before / (before @ before)
    assert slope == pytest.approx(1, abs=0.25)


def test_thresholds_are_the_same(folder, released):
    scheme = templates_in(folder, "enrolled")[0].scheme
    assert [scheme.threshold_at(rate) for rate in released["rates"]] == pytest.approx(released["thresholds"])
    assert scheme.threshold == THRESHOLD


if __name__ == "__main__":
    np.savez_compressed(PINNED, **measure(unpacked("0.2") / "scores"))
