"""One against many, with one eye and with two. A probe searches once with its mate enrolled, and once without."""

from collections.abc import Iterable, Iterator

import numpy as np

from fastiris.checks import Array
from fastiris.evaluation.bootstrap import Bootstrap, ErrorRates, Figure, as_pairs
from fastiris.evaluation.dataset import Dataset
from fastiris.evaluation.metrics import mate_ranks, share_within
from fastiris.evaluation.pairs import BLOCK_PROBES
from fastiris.evaluation.samples import Labels
from fastiris.evaluation.systems import System
from fastiris.threads import spans

FPIR_POINTS = (1e-1, 1e-2, 1e-3, 1e-4)
CMC_RANKS = 20


class EnrolledEyes:
    """The `eyes` of a gallery, and a system's distance from probes to the closest sample of each."""

    def __init__(self, system: System, gallery: Array, labels: Labels) -> None:
        self._system = system
        self._samples = gallery[np.argsort(labels.eyes[gallery], kind="stable")]  # those of one eye are neighbours
        self.eyes, self._starts = np.unique(labels.eyes[self._samples], return_index=True)

    def distances(self, probes: Array) -> Array:
        """A row for each probe, and a column for each eye."""
        to_samples = self._system.table(probes, self._samples)
        return np.minimum.reduceat(to_samples, self._starts, axis=1)


def _search_figures(probes: Array, blocks: Iterable[tuple[Array, Array]], bootstrap: Bootstrap) -> Figure | None:
    """The figures of blocks of searches: the distances to each enrolled identity, and which of those is the mate."""
    outcomes = []
    n_enrolled = 0
    for distances, is_mate in blocks:
        to_mate = np.where(is_mate, distances, np.inf).min(axis=1)
        to_others = np.where(is_mate, np.inf, distances)
        outcomes.append((is_mate.any(axis=1), to_mate, mate_ranks(to_mate, to_others), to_others.min(axis=1)))
        n_enrolled = distances.shape[1]
    if n_enrolled < 2:
        return None
    has_mate, to_mate, ranks, to_closest_stranger = map(np.concatenate, zip(*outcomes, strict=True))
    if not has_mate.any():
        return None

    # A search counts as a pair. With its mate enrolled, it can succeed only if the mate comes first.
    with_mate = as_pairs(probes, probes, np.where(ranks == 1, to_mate, np.inf), mated=True)[has_mate]
    without_mate = as_pairs(probes, probes, to_closest_stranger, mated=False)
    errors = ErrorRates(np.concatenate([with_mate, without_mate]), bootstrap)
    fpir, fnir = errors.trade_off()
    cmc_ranks = np.arange(1, min(CMC_RANKS, n_enrolled) + 1)
    return {
        "enrolled": n_enrolled,
        "probes": len(probes),
        "mated_probes": errors.mated,
        "rank_1": bootstrap.rate(probes[has_mate], ranks[has_mate] == 1),
        "fnir_at_fpir": errors.misses_at(FPIR_POINTS),
        "cmc": share_within(ranks[has_mate], cmc_ranks).tolist(),
        "open_set": {"fpir": fpir, "fnir": fnir},
    }


def one_eye(system: System, data: Dataset, bootstrap: Bootstrap) -> Figure | None:
    """Each probe against each enrolled eye; None if the protocol has no such searches."""
    probes = data.protocol.probes
    enrolled = EnrolledEyes(system, data.protocol.gallery, data.labels)

    def blocks() -> Iterator[tuple[Array, Array]]:
        for span in spans(len(probes), BLOCK_PROBES):
            block = probes[span]
            is_mate = data.labels.eyes[block][:, None] == enrolled.eyes
            yield enrolled.distances(block), is_mate

    return _search_figures(probes, blocks(), bootstrap)


def _visits(samples: Array, labels: Labels) -> Array:
    """Rows of two samples: the nth of one eye and the nth of the other, for each subject who has two eyes here."""
    eyes_of_subject: dict[int, dict[int, list[int]]] = {}
    for sample in samples[np.argsort(labels.eyes[samples], kind="stable")].tolist():
        samples_of_eye = eyes_of_subject.setdefault(labels.subjects[sample], {})
        samples_of_eye.setdefault(labels.eyes[sample], []).append(sample)
    visits: list[tuple[int, ...]] = []
    for samples_of_eye in eyes_of_subject.values():
        if len(samples_of_eye) == 2:
            visits.extend(zip(*samples_of_eye.values(), strict=False))
    return np.array(visits, np.int64).reshape(-1, 2)


def two_eyes(system: System, data: Dataset, bootstrap: Bootstrap) -> Figure | None:
    """Each visit with both eyes against each person who has both enrolled; None if there are none."""
    labels = data.labels
    gallery = data.protocol.gallery
    people = np.unique(labels.eyes[_visits(gallery, labels)], axis=0)  # a row of two eyes for each
    if not len(people):
        return None
    enrolled = EnrolledEyes(system, gallery[np.isin(labels.eyes[gallery], people)], labels)
    columns = np.searchsorted(enrolled.eyes, people)
    visits = _visits(data.protocol.probes, labels)

    def blocks() -> Iterator[tuple[Array, Array]]:
        for span in spans(len(visits), BLOCK_PROBES // 2):
            block = visits[span]
            to_eyes = enrolled.distances(block.ravel()).reshape(len(block), 2, -1)
            to_people = to_eyes[:, :, columns].transpose(0, 2, 1, 3)  # [visit, person, visit's eye, person's eye]
            is_mate = labels.eyes[block[:, :1]] == people[:, 0]
            yield system.of_people(to_people), is_mate

    return _search_figures(visits[:, 0], blocks(), bootstrap)
