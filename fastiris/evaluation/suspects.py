"""Labels that the scores contradict: two ids that seem to be one eye, and one id that seems to be two."""

from collections import Counter

import numpy as np

from fastiris.checks import Array
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.metrics import ErrorCurve
from fastiris.evaluation.samples import Labels, groups_joined_by

# In standard deviations below the strangers' median, so that they serve any matcher's scale.
SURELY_ALIKE = 6.0
MAYBE_ALIKE = 4.0
ONE_DEVIATION_BELOW = 0.159  # the share of a normal distribution that lies further down
MOST_LISTED = 100


def suspects(pairs: Array, curve: ErrorCurve, labels: Labels) -> Figure:
    """The doubtful ids, from a system's weighted pairs and their curve."""
    pairs = pairs[np.isfinite(pairs["distance"])]
    mates = pairs[pairs["mated"]]
    strangers = pairs[~pairs["mated"]]
    if not len(mates) or not len(strangers):
        return {"one_eye": [], "two_eyes": []}

    quantiles = curve.fmr[-1] * np.array([ONE_DEVIATION_BELOW, 0.5])
    close_stranger, usual_stranger = curve.thresholds[np.searchsorted(curve.fmr, quantiles)]
    deviation = usual_stranger - close_stranger
    usual_mate = float(np.median(mates["distance"]))
    halfway = (usual_mate + usual_stranger) / 2
    surely_alike_below = min(usual_stranger - SURELY_ALIKE * deviation, halfway)
    maybe_alike_below = max(usual_stranger - MAYBE_ALIKE * deviation, halfway)
    alike = strangers[strangers["distance"] < surely_alike_below]
    return {
        "one_eye": _ids_sharing_an_eye(alike, usual_mate, labels)[:MOST_LISTED],
        "two_eyes": _ids_with_several_eyes(mates, maybe_alike_below, labels)[:MOST_LISTED],
    }


def _ids_sharing_an_eye(alike: Array, usual_mate: float, labels: Labels) -> list[Figure]:
    """Ids that several pairs join, or one that is as close as mates usually are."""
    eyes = np.sort([labels.eyes[alike["probe"]], labels.eyes[alike["reference"]]], axis=0).T
    is_close = alike["distance"] <= usual_mate
    as_close_as_mates = set(map(tuple, eyes[is_close].tolist()))
    pair_counts = Counter(map(tuple, eyes.tolist()))
    found = []
    for (eye, other), count in pair_counts.most_common():
        if count > 1 or (eye, other) in as_close_as_mates:
            found.append({"id": str(labels.eye_names[eye]), "other_id": str(labels.eye_names[other]), "pairs": count})
    return found


def _ids_with_several_eyes(mates: Array, limit: float, labels: Labels) -> list[Figure]:
    """Ids whose samples fall into groups that match within and not between. One sample apart may just be poor."""
    linked = mates[mates["distance"] <= limit]
    groups = groups_joined_by(len(labels.eyes), linked["probe"], linked["reference"])
    sizes = np.bincount(groups)
    first = groups[mates["probe"]]
    second = groups[mates["reference"]]
    is_split = (first != second) & (sizes[first] > 1) & (sizes[second] > 1)
    apart = np.union1d(first[is_split], second[is_split])
    sizes_of: dict[str, list[int]] = {}
    for group in apart.tolist():
        sizes_of.setdefault(labels.names[group], []).append(int(sizes[group]))
    return [{"id": id, "groups": sorted(each, reverse=True)} for id, each in sizes_of.items()]
