"""One against many, with one eye and with two. A probe searches once with its mate enrolled, and once without."""

from collections.abc import Iterable, Iterator

import numpy as np

from fastiris.checks import Array
from fastiris.evaluation.bootstrap import Bootstrap, Errors, Figure, as_pairs
from fastiris.evaluation.dataset import Dataset
from fastiris.evaluation.metrics import mate_ranks, share_within
from fastiris.evaluation.pairs import BLOCK_PROBES
from fastiris.evaluation.samples import Labels
from fastiris.evaluation.systems import System
from fastiris.threads import spans

FPIR_POINTS = (1e-1, 1e-2, 1e-3, 1e-4)
CMC_RANKS = 20


class Enrolled:
    """The `eyes` of a gallery, and a system's distance from probes to the closest sample of each."""

    def __init__(self, system: System, gallery: Array, labels: Labels) -> None:
        self._system, self._samples = system, gallery[np.argsort(labels.eyes[gallery], kind="stable")]
        self.eyes, self._starts = np.unique(labels.eyes[self._samples], return_index=True)

    def distances(self, probes: Array) -> Array:
        return np.minimum.reduceat(self._system.table(probes, self._samples), self._starts, axis=1)


def _searches(probes: Array, blocks: Iterable[tuple[Array, Array]], bootstrap: Bootstrap) -> Figure | None:
    """The figures of blocks of searches: the distances to each enrolled identity, and which of those is the mate."""
    found, enrolled = [], 0
    for distances, is_mate in blocks:
        mate, others = np.where(is_mate, distances, np.inf).min(1), np.where(is_mate, np.inf, distances)
        found.append([is_mate.any(1), mate, mate_ranks(mate, others), others.min(1)])
        enrolled = distances.shape[1]
    if enrolled < 2:
        return None
    has_mate, mate, ranks, stranger = (np.concatenate(column) for column in zip(*found, strict=True))
    if not has_mate.any():
        return None
    mated = as_pairs(probes, probes, np.where(ranks == 1, mate, np.inf), True)[has_mate]
    errors = Errors(np.concatenate([mated, as_pairs(probes, probes, stranger, False)]), bootstrap)
    return {
        "enrolled": enrolled,
        "probes": len(probes),
        "mated_probes": errors.mated,
        "rank_1": bootstrap.rate(probes[has_mate], ranks[has_mate] == 1),
        "fnir_at_fpir": errors.misses_at(FPIR_POINTS),
        "cmc": share_within(ranks[has_mate], np.arange(1, min(CMC_RANKS, enrolled) + 1)).tolist(),
        "open_set": dict(zip(("fpir", "fnir"), errors.trade_off(), strict=True)),
    }


def one_eye(system: System, data: Dataset, bootstrap: Bootstrap) -> Figure | None:
    """Each probe against each enrolled eye; None if the protocol has no such searches."""
    probes, enrolled = data.protocol.probes, Enrolled(system, data.protocol.gallery, data.labels)
    groups = (probes[span] for span in spans(len(probes), BLOCK_PROBES))
    blocks = ((enrolled.distances(group), data.labels.eyes[group][:, None] == enrolled.eyes) for group in groups)
    return _searches(probes, blocks, bootstrap)


def _visits(samples: Array, labels: Labels) -> Array:
    """Rows of two samples: the nth of one eye and the nth of the other, for each subject who has two eyes here."""
    eyes_of: dict[int, dict[int, list[int]]] = {}
    for sample in samples[np.argsort(labels.eyes[samples], kind="stable")].tolist():
        eyes_of.setdefault(labels.subjects[sample], {}).setdefault(labels.eyes[sample], []).append(sample)
    visits = [visit for eyes in eyes_of.values() if len(eyes) == 2 for visit in zip(*eyes.values(), strict=False)]
    return np.array(visits, np.int64).reshape(-1, 2)


def two_eyes(system: System, data: Dataset, bootstrap: Bootstrap) -> Figure | None:
    """Each visit with both eyes against each person who has both enrolled; None if there are none."""
    labels, visits = data.labels, _visits(data.protocol.probes, data.labels)
    gallery = data.protocol.gallery
    people = np.unique(labels.eyes[_visits(gallery, labels)], axis=0)
    enrolled = Enrolled(system, gallery[np.isin(labels.eyes[gallery], people)], labels)
    columns = np.searchsorted(enrolled.eyes, people)

    def blocks() -> Iterator[tuple[Array, Array]]:
        for span in spans(len(visits) if len(people) else 0, BLOCK_PROBES // 2):
            group = visits[span]
            each_way = enrolled.distances(group.ravel()).reshape(len(group), 2, -1)[:, :, columns]
            yield system.of_people(each_way.transpose(0, 2, 1, 3)), labels.eyes[group[:, :1]] == people[:, 0]

    return _searches(visits[:, 0], blocks(), bootstrap)
