"""Which pairs of samples are compared, and which samples are enrolled and searched for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fastiris.checks import Array
from fastiris.evaluation.samples import Labels
from fastiris.threads import spans

BLOCK_PROBES = 128  # they share each pass over the references
BLOCK_PAIRS = 2**18


@dataclass(frozen=True, eq=False)
class Protocol:
    """What an evaluation compares. Samples are given by their numbers.

    `blocks` yields the `count` pairs, as probes and references. Identification enrols the samples of `gallery` and
    searches for those of `probes`; with no `probes`, it is not tested.
    """

    description: str
    samples: Array
    count: int
    blocks: Callable[[], Iterator[tuple[Array, Array]]]
    gallery: Array
    probes: Array


def _pair_keys(probes: Array, references: Array) -> Array:
    """One number for each pair: the probe in the upper 32 bits, and the reference in the lower."""
    return probes.astype(np.int64) << 32 | references


class PairIndex:
    """Finds pairs in a list of them. A pair that is listed only the other way round counts as listed."""

    def __init__(self, probes: Array, references: Array) -> None:
        self._keys, self._rows = np.unique(_pair_keys(probes, references), return_index=True)

    def _rows_of(self, keys: Array) -> Array:
        at = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[at] == keys, self._rows[at], -1)

    def rows(self, probes: Array, references: Array) -> Array:
        """The first row of each pair in the list, or −1."""
        rows = self._rows_of(_pair_keys(probes, references))
        missing = rows < 0
        rows[missing] = self._rows_of(_pair_keys(references[missing], probes[missing]))
        return rows


def each_with_each(probes: Array, references: Array) -> tuple[Array, Array]:
    """Every pair, probe by probe."""
    return np.repeat(probes, len(references)), np.tile(references, len(probes))


def all_pairs(labels: Labels) -> Protocol:
    """Each sample against each later one. The first of each eye is enrolled."""
    samples = np.arange(len(labels.eyes))

    def blocks() -> Iterator[tuple[Array, Array]]:
        for span in spans(len(samples) - 1, BLOCK_PROBES):
            probes, references = each_with_each(samples[span], samples[span.start :])
            is_wanted = probes < references
            yield probes[is_wanted], references[is_wanted]

    count = len(samples) * (len(samples) - 1) // 2
    return Protocol(
        description="all pairs",
        samples=samples,
        count=count,
        blocks=blocks,
        gallery=samples[~labels.later],
        probes=samples[labels.later],
    )


def gallery_and_probes(gallery: Array, probes: Array) -> Protocol:
    """Each probe against each enrolled sample."""

    def blocks() -> Iterator[tuple[Array, Array]]:
        return (each_with_each(probes[span], gallery) for span in spans(len(probes), BLOCK_PROBES))

    return Protocol(
        description=f"{len(probes):,} probes against {len(gallery):,} enrolled samples",
        samples=np.union1d(gallery, probes),
        count=len(probes) * len(gallery),
        blocks=blocks,
        gallery=gallery,
        probes=probes,
    )


def _lists_each_with_each(first: Array, second: Array, probes: Array, gallery: Array) -> bool:
    """Whether the pairs of `first` and `second` set every probe against every sample of the gallery."""
    if len(probes) * len(gallery) > len(first):
        return False
    rows = PairIndex(first, second).rows(*each_with_each(probes, gallery))
    return bool((rows >= 0).all())


def listed_pairs(description: str, first: Array, second: Array, labels: Labels) -> Protocol:
    """The pairs of a list. It tests identification too, if it sets every probe against a whole gallery."""
    distinct_pairs = np.unique(_pair_keys(first, second))
    first, second = np.divmod(distinct_pairs, 2**32)
    samples = np.union1d(first, second)
    probes = np.unique(first)
    gallery = np.unique(second)
    if len(probes) + len(gallery) > len(samples):  # some are in both columns, so each eye's first sample is enrolled
        is_first = labels.places(samples) == 0
        gallery = samples[is_first]
        probes = samples[~is_first]
    if not _lists_each_with_each(first, second, probes, gallery):
        probes = probes[:0]

    def blocks() -> Iterator[tuple[Array, Array]]:
        return ((first[span], second[span]) for span in spans(len(first), BLOCK_PAIRS))

    return Protocol(
        description=description, samples=samples, count=len(first), blocks=blocks, gallery=gallery, probes=probes
    )
