"""What is evaluated: anything that gives a pair of samples a distance."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from fastiris.checks import Array
from fastiris.codes.matching import common_scheme, distances
from fastiris.codes.people import two_eye_distances
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.errors import InputError
from fastiris.evaluation.pairs import PairIndex, each_with_each
from fastiris.search.sample import Sample
from fastiris.search.stranger_margin import Tightening, survey

LEAST_FILL = 0.25  # a whole table of probes and references is worth computing if this share of it is wanted


class System(ABC):
    """A matcher's distances. That of a comparison that failed is infinite.

    Attributes
    ----------
    note : str
        What the report says of it.
    sign : int
        −1 if the matcher's own scores are similarities, of which the distances are the negatives.
    scheme : Scheme or None
    usable : bool array
        Which samples it can compare.
    """

    note: str
    usable: Array
    sign: int = 1
    scheme: Scheme | None = None

    @abstractmethod
    def distances(self, probes: Array, references: Array) -> Array:
        """From each probe to the reference at the same place."""

    def table(self, probes: Array, references: Array) -> Array:
        """From each probe to every reference."""
        return self.distances(*each_with_each(probes, references)).reshape(len(probes), len(references))

    def of_people(self, distances: Array) -> Array:
        """From (..., probe's eye, reference's eye) distances: the mean of both eyes', or the only one there is."""
        first = distances[..., 0, 0]
        second = distances[..., 1, 1]
        return np.where(np.isfinite(first + second), (first + second) / 2, np.minimum(first, second))

    def tightening(self, eyes: Array) -> Tightening:
        """How far a gallery of the samples, which show these `eyes`, would lower its thresholds."""
        return Tightening()


class Templates(System):
    """The templates of some of `count` samples, compared by `fastiris.distances`."""

    scheme: Scheme

    def __init__(self, count: int, templates: Mapping[int, Template]) -> None:
        self.templates = templates
        self.scheme = common_scheme(templates.values())
        self.note = f"templates of the scheme {self.scheme}"
        self.usable = np.isin(np.arange(count), list(templates))

    def _templates_of(self, samples: Array) -> list[Template]:
        """Of those samples that have one."""
        return [self.templates[sample] for sample in samples[self.usable[samples]].tolist()]

    def table(self, probes: Array, references: Array) -> Array:
        table = np.full((len(probes), len(references)), np.inf)
        usable_cells = np.ix_(self.usable[probes], self.usable[references])
        table[usable_cells] = distances(self._templates_of(probes), self._templates_of(references))
        return table

    def of_people(self, distances: Array) -> Array:
        """As `fastiris.compare` gives it for two eyes each: the closest pair, helped by the other two eyes."""
        closest = distances.min((-2, -1))
        if self.scheme.threshold is None:  # there is no scale to add on
            return closest
        has_all_eyes = np.isfinite(distances).all((-2, -1))
        return np.where(has_all_eyes, two_eye_distances(self.scheme, distances), closest)

    def tightening(self, eyes: Array) -> Tightening:
        ids = [str(eyes[sample]) for sample in self.templates]
        return survey(self.scheme, Sample.of_templates(ids, list(self.templates.values())))

    def distances(self, probes: Array, references: Array) -> Array:
        rows, row_of = np.unique(probes, return_inverse=True)
        columns, column_of = np.unique(references, return_inverse=True)
        if len(probes) >= LEAST_FILL * len(rows) * len(columns):
            return self.table(rows, columns)[row_of, column_of]
        found = np.empty(len(probes))
        by_probe = np.argsort(row_of, kind="stable")
        next_probe_starts = np.flatnonzero(np.diff(row_of[by_probe])) + 1
        for pairs in np.split(by_probe, next_probe_starts):
            found[pairs] = self.table(probes[pairs[:1]], references[pairs])[0]
        return found


class Scores(System):
    """The scores that a file gives to pairs of samples; NaN for a comparison that failed."""

    def __init__(self, source: str, pairs: tuple[Array, Array], scores: Array, sign: int, names: Sequence[str]) -> None:
        self._source = source
        self._index = PairIndex(*pairs)
        self._names = names
        self.sign = sign
        self.usable = np.ones(len(names), np.bool_)
        self._distances = np.where(np.isfinite(scores), sign * scores, np.inf)
        self.note = f"scores from {source}, of which {'lower' if sign > 0 else 'higher'} is closer"
        differing = np.flatnonzero(self.distances(*pairs) != self._distances)
        if differing.size:
            raise InputError(f"{source} gives {self._pair(pairs, differing[0])} two different scores")

    def _pair(self, pairs: tuple[Array, Array], row: int) -> str:
        return " and ".join(repr(self._names[samples[row]]) for samples in pairs)

    def distances(self, probes: Array, references: Array) -> Array:
        rows = self._index.rows(probes, references)
        missing = np.flatnonzero(rows < 0)
        if missing.size:
            raise InputError(
                f"{self._source} has no score for {self._pair((probes, references), missing[0])}. Systems are set side "
                "by side on the same pairs: give a comparison that failed an empty score, or list the pairs to use"
            )
        return self._distances[rows]
