"""Notice labels that put several eyes under one id."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fastiris.checks import Array
from fastiris.codes.matching import distances
from fastiris.codes.template import Template
from fastiris.errors import InputError

LOOSE_FMR = 1e-3  # so that poor images of one eye still join up
MOST_IMAGES_PER_ID = 40
MIXED_SHARE = 0.25  # a few wrong labels are usual; this many ids in doubt mean that the ids name something else


def _is_mixed(alike: Array) -> bool:
    """Whether the images fall into groups that match within and not between, with no group clearly the whole."""
    joined = alike | alike.T | np.eye(len(alike), dtype=np.bool_)
    for _ in range(len(alike).bit_length()):
        joined = joined @ joined  # each round doubles the length of the chains of matches that it follows
    group_of_image = joined.argmax(axis=1)
    sizes = sorted(np.bincount(group_of_image).tolist(), reverse=True)
    if len(sizes) == 1:
        return False
    largest, second_largest = sizes[:2]
    return second_largest >= 2 or 2 * largest <= len(alike)


def check_one_eye_each(templates: Sequence[Template], ids: Sequence[str]) -> None:
    """Raise an error if the ids evidently name people, or folders of several people, and not eyes."""
    groups: dict[str, list[Template]] = defaultdict(list)
    for template, name in zip(templates, ids, strict=True):
        groups[name].append(template)
    samples = {}
    for name, group in groups.items():
        if len(group) > 1:
            step = 1 + len(group) // MOST_IMAGES_PER_ID
            samples[name] = group[::step]
    limit = templates[0].scheme.threshold_at(LOOSE_FMR)
    mixed = [name for name, group in samples.items() if _is_mixed(distances(group, group) <= limit)]
    if len(mixed) > MIXED_SHARE * len(samples):
        raise InputError(
            f"{len(mixed)} of {len(samples)} ids, such as {mixed[0]!r}, hold images of different eyes; here an id must "
            "be one eye, so label left and right apart, in a manifest or with --id-pattern"
        )
