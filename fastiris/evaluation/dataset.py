"""From what the user names (images, probes, a list of pairs, files of scores) to labelled samples and their pairs."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError, naming
from fastiris.evaluation.pairs import Protocol, all_pairs, gallery_and_probes, listed_pairs
from fastiris.evaluation.samples import Labels, SampleFinder, groups_joined_by, names_of
from fastiris.evaluation.score_files import UNKNOWN, PairFile
from fastiris.evaluation.systems import Scores
from fastiris.inputs.files import PathLike
from fastiris.inputs.listing import ListedImage, id_by_pattern, list_inputs

Inputs: TypeAlias = PathLike | Iterable[PathLike] | Sequence[ListedImage] | None


def as_list(inputs: Inputs) -> list[PathLike]:
    """None, one or several paths."""
    if inputs is None:
        return []
    if isinstance(inputs, str | os.PathLike):
        return [inputs]
    return list(inputs)


def entries_of(inputs: Sequence[PathLike], id_pattern: str | None) -> list[ListedImage]:
    """Entries as they are, and then what the other inputs hold."""
    entries = [each for each in inputs if isinstance(each, ListedImage)]
    paths = [each for each in inputs if not isinstance(each, ListedImage)]
    return entries + list_inputs(paths, id_pattern)


def _ids_in(file: PairFile, id_pattern: str | None) -> list[str]:
    """The eye of each sample that a file names: by the pattern, its id, the mated pairs, or its folder."""
    names = [name.replace("\\", "/") for name in file.names]
    if id_pattern:
        return [id_by_pattern(name, id_pattern) for name in names]
    if all(file.ids):
        return file.ids
    if (file.mated != UNKNOWN).all():
        is_mated = file.mated == 1
        groups = groups_joined_by(len(names), file.probes[is_mated], file.references[is_mated])
        _, eyes = np.unique(groups, return_inverse=True)
        return [f"eye {number + 1}" for number in eyes.tolist()]
    folders = [name.rpartition("/")[0] for name in names]
    if all(folders):
        return folders
    raise InputError(
        f"{file.path} does not say which pairs are mated: fill the columns probe_id and reference_id, or mated; or "
        "give a pattern for the ids, or the labelled inputs too"
    )


def _stated_mating(file: PairFile) -> Array:
    """For each row 1, 0 or `UNKNOWN`: what its column `mated` says, or else what its two ids say."""
    _, numbers = np.unique(["", *file.ids], return_inverse=True)
    id_numbers = numbers[1:]  # 0 stands for no id
    probe_ids = id_numbers[file.probes]
    reference_ids = id_numbers[file.references]
    has_ids = (probe_ids > 0) & (reference_ids > 0)
    return np.where(has_ids & (file.mated == UNKNOWN), probe_ids == reference_ids, file.mated)


class Dataset:
    """The `entries` of an evaluation, with their `names` and `labels`, and its `protocol`.

    The pairs are those of `pairs`; or else each probe against each input; or else those of the first file of scores;
    or else all. Without inputs, the samples are those that the file names, relative to it.
    """

    def __init__(
        self,
        inputs: Sequence[ListedImage],
        probes: Sequence[ListedImage],
        pairs: PairFile | None,
        scores: Sequence[PairFile],
        id_pattern: str | None,
    ) -> None:
        if probes and (pairs or not inputs):
            raise InputError("probes are compared with the inputs as a gallery: give inputs too, and no list of pairs")
        listing = pairs
        if scores and not pairs and not probes:
            listing = scores[0]
        self.entries = [*inputs, *probes]
        self._samples: dict[PairFile, Array] = {}
        if listing and not inputs:
            self._take_samples(listing, id_pattern, names_are_paths=listing is pairs)
        if not self.entries:
            raise InputError("there is nothing to evaluate: give labelled images, a list of pairs, or a file of scores")
        self.names = names_of(self.entries)
        self._require_each_once()
        if listing and inputs and len({entry.id for entry in inputs}) == len(inputs):
            self._take_ids(listing, id_pattern)
        self.labels = Labels(self.entries)
        self.protocol = self._protocol(listing, n_enrolled=len(inputs) if probes else 0)
        self._require_mates_and_strangers()

    def _require_each_once(self) -> None:
        for path, count in Counter(map(os.path.abspath, self.names)).items():
            if count > 1:
                raise InputError(f"{path} is listed twice, and would be compared with itself; list each image once")

    def _require_mates_and_strangers(self) -> None:
        if not any(self.are_mated(*block).any() for block in self.protocol.blocks()):
            raise InputError("no pair is mated: an evaluation needs several images of an eye under one id")
        if all(self.are_mated(*block).all() for block in self.protocol.blocks()):
            raise InputError("every pair is mated: an evaluation needs several subjects, and an id for each eye")

    def _take_samples(self, file: PairFile, id_pattern: str | None, names_are_paths: bool) -> None:
        """Make an entry of each sample that the file names. Paths are relative to the file."""
        paths = file.names
        if names_are_paths:
            paths = [str(file.path.parent / name.replace("\\", "/")) for name in file.names]
        ids = _ids_in(file, id_pattern)
        self.entries = [ListedImage(path, id) for path, id in zip(paths, ids, strict=True)]
        self._samples[file] = np.arange(len(paths))

    def _take_ids(self, file: PairFile, id_pattern: str | None) -> None:
        """Inputs that all have different ids, as the files of one folder do, carry no labels of their own."""
        samples = self._samples_of(file).tolist()
        for sample, id in zip(samples, _ids_in(file, id_pattern), strict=True):
            self.entries[sample] = replace(self.entries[sample], id=id)

    def _protocol(self, listing: PairFile | None, n_enrolled: int) -> Protocol:
        if listing:
            first, second = self._pairs_of(listing)
            return listed_pairs(f"the pairs of {listing.path.name}", first, second, self.labels)
        if n_enrolled:
            return gallery_and_probes(np.arange(n_enrolled), np.arange(n_enrolled, len(self.entries)))
        return all_pairs(self.labels)

    def _samples_of(self, file: PairFile) -> Array:
        if file not in self._samples:
            with naming(file.path):
                self._samples[file] = SampleFinder(self.names).samples(file.names)
        return self._samples[file]

    def _pairs_of(self, file: PairFile) -> tuple[Array, Array]:
        """The samples of each row, which must be mated or not as the file says."""
        samples = self._samples_of(file)
        first = samples[file.probes]
        second = samples[file.references]
        stated = _stated_mating(file)
        wrong_rows = np.flatnonzero((stated != UNKNOWN) & (stated != self.are_mated(first, second)))
        if wrong_rows.size:
            row = wrong_rows[0]
            claim = "mated" if stated[row] else "not mated"
            raise InputError(
                f"{file.path}: line {file.lines[row]} is {claim}, but the other labels give its samples the ids "
                f"{self.labels.names[first[row]]!r} and {self.labels.names[second[row]]!r}"
            )
        return first, second

    def are_mated(self, probes: Array, references: Array) -> Array:
        """Whether each probe shows the same eye as the reference at the same place."""
        return self.labels.eyes[probes] == self.labels.eyes[references]

    def systems_in(self, file: PairFile) -> dict[str, Scores]:
        """Each matcher whose scores a file holds."""
        first, second = self._pairs_of(file)
        systems = {}
        for name, rows in file.systems.items():
            pairs = (first[rows], second[rows])
            scores = file.scores[rows]
            sign = file.sign or _sign_of(scores, self.are_mated(*pairs))
            systems[name] = Scores(file.path.name, pairs, scores, sign, self.names)
        return systems


def _typical(scores: Array) -> tuple[float, float]:
    """The median first, since a matcher may mark a failure by a score far off its scale."""
    return float(np.median(scores)), float(scores.mean())


def _sign_of(scores: Array, mated: Array) -> int:
    """−1 if mates have the higher scores."""
    is_scored = np.isfinite(scores)
    mates = scores[is_scored & mated]
    strangers = scores[is_scored & ~mated]
    if len(mates) and len(strangers) and _typical(mates) > _typical(strangers):
        return -1
    return 1
