"""Today's probes match what each release enrolled, under gaze and oblong pixels too."""

from functools import cache

import numpy as np
import pytest
from golden.archives import templates_in, unpacked
from golden.views import VIEWED_EYES, VIEWS, seen

from fastiris import distances, extract

THRESHOLD = 0.332
MARGIN = 0.02  # what better boundaries may cost a generated eye; a strip that is 8% too wide costs twice that


@cache
def probes(view):
    return [extract(seen(view, identity, 1)) for identity in VIEWED_EYES]


def stored(version, view, kind):
    return templates_in(unpacked("0.2") / "views" / version / view, kind)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_new_probes_match_their_own_eyes_only(version, view):
    table = distances(probes(view), stored(version, view, "enrolled"))
    assert np.array_equal(table <= THRESHOLD, np.eye(len(table)))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("version", "enrolled_view"), [("0.1", "front"), ("0.2", "front"), ("0.2", None)])
def test_new_probes_come_as_close_as_those_of_0_2(version, enrolled_view, view):
    """The eye was enrolled from the front, or else in the view of its probe."""
    enrolled = stored(version, enrolled_view or view, "enrolled")
    before = distances(stored("0.2", view, "probe"), enrolled).diagonal()
    after = distances(probes(view), enrolled).diagonal()
    assert after.mean() <= before.mean() + MARGIN
