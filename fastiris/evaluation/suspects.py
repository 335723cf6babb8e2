"""Labels that the scores contradict: two ids that seem to be one eye, and one id that seems to be two."""

from collections import Counter

import numpy as np

from fastiris.checks import Array
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.metrics import ErrorCurve
from fastiris.evaluation.samples import Labels, groups_joined_by

# In standard deviations below the strangers' median, so that they serve any matcher's scale.
SURELY_ALIKE, MAYBE_ALIKE = 6.0, 4.0
ONE_DEVIATION_BELOW = 0.159  # the share of a normal distribution that lies further down
MOST_LISTED = 100


def suspects(pairs: Array, curve: ErrorCurve, labels: Labels) -> Figure:
    """From a system's weighted pairs and their curve."""
    pairs = pairs[np.isfinite(pairs["distance"])]
    mates, strangers = pairs[pairs["mated"]], pairs[~pairs["mated"]]
    if not len(mates) or not len(strangers):
        return {"one_eye": [], "two_eyes": []}
    below, median = curve.thresholds[np.searchsorted(curve.fmr, curve.fmr[-1] * np.array([ONE_DEVIATION_BELOW, 0.5]))]
    deviation, usual_mate = median - below, float(np.median(mates["distance"]))
    halfway = (usual_mate + median) / 2
    alike = strangers[strangers["distance"] < min(median - SURELY_ALIKE * deviation, halfway)]
    return {
        "one_eye": _one_eye(alike, usual_mate, labels)[:MOST_LISTED],
        "two_eyes": _two_eyes(mates, max(median - MAYBE_ALIKE * deviation, halfway), labels)[:MOST_LISTED],
    }


def _one_eye(alike: Array, usual_mate: float, labels: Labels) -> list[Figure]:
    """Ids that several pairs join, or one that is as close as mates usually are."""
    eyes = np.sort([labels.eyes[alike["probe"]], labels.eyes[alike["reference"]]], axis=0).T
    close = set(map(tuple, eyes[alike["distance"] <= usual_mate].tolist()))
    return [
        {"id": str(labels.eye_names[a]), "other_id": str(labels.eye_names[b]), "pairs": count}
        for (a, b), count in Counter(map(tuple, eyes.tolist())).most_common()
        if count > 1 or (a, b) in close
    ]


def _two_eyes(mates: Array, limit: float, labels: Labels) -> list[Figure]:
    """Ids whose samples fall into groups that match within and not between. One sample apart may just be poor."""
    linked = mates[mates["distance"] <= limit]
    groups = groups_joined_by(len(labels.eyes), linked["probe"], linked["reference"])
    sizes, ends = np.bincount(groups), np.array([groups[mates["probe"]], groups[mates["reference"]]])
    apart = np.unique(ends[:, (ends[0] != ends[1]) & (sizes[ends] > 1).all(0)])
    sizes_of: dict[str, list[int]] = {}
    for group in apart.tolist():
        sizes_of.setdefault(labels.names[group], []).append(int(sizes[group]))
    return [{"id": id, "groups": sorted(each, reverse=True)} for id, each in sizes_of.items()]
