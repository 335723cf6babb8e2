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
    """`blocks` yields the `count` pairs, as probes and references. With no `probes`, there is no identification."""

    description: str
    samples: Array
    count: int
    blocks: Callable[[], Iterator[tuple[Array, Array]]]
    gallery: Array
    probes: Array


class PairIndex:
    """Finds pairs in a list of them. A pair that is listed only the other way round counts as listed."""

    def __init__(self, probes: Array, references: Array) -> None:
        self._keys, self._rows = np.unique(self._key(probes, references), return_index=True)

    @staticmethod
    def _key(probes: Array, references: Array) -> Array:
        return probes.astype(np.int64) << 32 | references

    def _rows_of(self, keys: Array) -> Array:
        at = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[at] == keys, self._rows[at], -1)

    def rows(self, probes: Array, references: Array) -> Array:
        """The first row of each pair in the list, or −1."""
        rows = self._rows_of(self._key(probes, references))
        rows[rows < 0] = self._rows_of(self._key(references[rows < 0], probes[rows < 0]))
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
            yield probes[probes < references], references[probes < references]

    count = len(samples) * (len(samples) - 1) // 2
    return Protocol("all pairs", samples, count, blocks, samples[~labels.later], samples[labels.later])


def gallery_and_probes(gallery: Array, probes: Array) -> Protocol:
    """Each probe against each enrolled sample."""

    def blocks() -> Iterator[tuple[Array, Array]]:
        return (each_with_each(probes[span], gallery) for span in spans(len(probes), BLOCK_PROBES))

    description = f"{len(probes):,} probes against {len(gallery):,} enrolled samples"
    return Protocol(description, np.union1d(gallery, probes), len(probes) * len(gallery), blocks, gallery, probes)


def listed_pairs(description: str, first: Array, second: Array, labels: Labels) -> Protocol:
    """The pairs of a list. It tests identification too, if it sets every probe against a whole gallery."""
    first, second = np.divmod(np.unique(first.astype(np.int64) << 32 | second), 2**32)
    samples, probes, gallery = np.union1d(first, second), np.unique(first), np.unique(second)
    if len(probes) + len(gallery) > len(samples):
        is_first = labels.places(samples) == 0
        gallery, probes = samples[is_first], samples[~is_first]
    is_whole = len(probes) * len(gallery) <= len(first)
    is_whole = is_whole and bool((PairIndex(first, second).rows(*each_with_each(probes, gallery)) >= 0).all())

    def blocks() -> Iterator[tuple[Array, Array]]:
        return ((first[span], second[span]) for span in spans(len(first), BLOCK_PAIRS))

    return Protocol(description, samples, len(first), blocks, gallery, probes if is_whole else probes[:0])
