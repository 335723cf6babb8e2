"""Which eye and which person each sample shows, and which sample another system's file means by a name."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.ids import normalized_id
from fastiris.inputs.listing import ListedImage

LEAST_SUBJECTS = 4
AMBIGUOUS = -1
# What may follow a sample's name in the name of an image, or of a template made from it: a1.png.mat, a1_code.bmp.
ENDING = re.compile(r"(_code)?(\.template|\.[a-z][a-z0-9]{1,3}){1,2}$", re.IGNORECASE)


def names_of(entries: Sequence[ListedImage]) -> list[str]:
    """What stands for each sample in a table: its path, and if that is not enough, its place in the file or side."""
    names = [entry.path if entry.image_index is None else f"{entry.path}#{entry.image_index}" for entry in entries]
    uses = Counter(names)
    for sample, entry in enumerate(entries):
        if uses[names[sample]] > 1 and entry.side:
            names[sample] += f"#{entry.side}"
    return names


def _eye_names(entries: Sequence[ListedImage], sides: Sequence[str | None]) -> list[str]:
    """Each sample's id, and its side too where that id has several."""
    sides_of_id = defaultdict(set)
    for entry, side in zip(entries, sides, strict=True):
        sides_of_id[entry.id].add(side)
    names = []
    for entry, side in zip(entries, sides, strict=True):
        needs_side = side and len(sides_of_id[entry.id]) > 1
        names.append(f"{entry.id}/{side}" if needs_side else entry.id)
    return names


def _subject_names(entries: Sequence[ListedImage], eye_names: list[str], has_sides: bool) -> list[str]:
    """Each sample's subject: the one that is stated, or else what comes before the last slash in its eye's name."""
    subjects = []
    for entry, eye_name in zip(entries, eye_names, strict=True):
        subjects.append(entry.subject or eye_name.rpartition("/")[0] or eye_name)
    are_stated = has_sides or any(entry.subject for entry in entries)
    if len(set(subjects)) < LEAST_SUBJECTS and not are_stated:
        return eye_names  # what the ids share is a folder, not a person
    return subjects


class Labels:
    """Which eye and which person each sample shows.

    Attributes
    ----------
    names : list of str
        The name of each sample's eye.
    eye_names : array
        The different names, sorted.
    eyes, subjects : int arrays
        The number of each sample's eye, which is its place in `eye_names`, and that of its subject.
    firsts : int array
        For each sample, the first sample of its eye.
    later : bool array
        Which samples are not the first of their eye.
    """

    def __init__(self, entries: Sequence[ListedImage]) -> None:
        sides = [entry.eye or entry.side for entry in entries]
        self.names = _eye_names(entries, sides)
        self.eye_names, first_of_eye, self.eyes = np.unique(self.names, return_index=True, return_inverse=True)
        self.firsts = first_of_eye[self.eyes]
        self.later = self.firsts != np.arange(len(entries))
        subject_names = _subject_names(entries, self.names, has_sides=any(sides))
        _, self.subjects = np.unique([normalized_id(name) for name in subject_names], return_inverse=True)
        conflicts = np.flatnonzero(self.subjects != self.subjects[self.firsts])
        if conflicts.size:
            raise InputError(f"the id {self.names[conflicts[0]]!r} is listed under two subjects; an id must be one eye")

    def places(self, samples: Array) -> Array:
        """For each of these samples, how many before it show the same eye."""
        eyes = self.eyes[samples]
        order = np.argsort(eyes, kind="stable")
        places = np.empty(len(samples), np.int64)
        places[order] = np.arange(len(samples)) - np.searchsorted(eyes[order], eyes[order])
        return places


def groups_joined_by(count: int, first: Array, second: Array) -> Array:
    """For each of `count` samples, the lowest one to which a chain of these pairs leads."""
    groups = np.arange(count)
    while (groups[first] != groups[second]).any():
        higher = np.maximum(groups[first], groups[second])
        lower = np.minimum(groups[first], groups[second])
        np.minimum.at(groups, higher, lower)
        while (groups != groups[groups]).any():
            groups = groups[groups]
    return groups


def _tails(name: str) -> list[str]:
    """The ends of a path, from the whole down to the file's name."""
    parts = normalized_id(name).replace("\\", "/").split("/")
    return ["/".join(parts[i:]) for i in range(len(parts))]


class SampleFinder:
    """Finds a sample by the end of its path, with or without its extension: the other system ran in another folder."""

    def __init__(self, names: Sequence[str]) -> None:
        names = [os.path.abspath(name) for name in names]
        self._with_ending = self._index(names)
        self._without_ending = self._index(ENDING.sub("", name) for name in names)

    @staticmethod
    def _index(names: Iterable[str]) -> dict[str, int]:
        index: dict[str, int] = {}
        for sample, name in enumerate(names):
            for tail in _tails(name):
                index[tail] = AMBIGUOUS if tail in index else sample
        return index

    def _find(self, name: str) -> int:
        for whole, bare in zip(_tails(name), _tails(ENDING.sub("", name)), strict=True):
            found = self._with_ending.get(whole, self._without_ending.get(bare))
            if found == AMBIGUOUS:
                raise InputError(f"{name!r} fits none of the inputs wholly, and several in part; give its folder too")
            if found is not None:
                return found
        raise InputError(f"{name!r} is not among the inputs")

    def samples(self, names: Iterable[str]) -> Array:
        """The sample that each of some different names means."""
        named: dict[int, str] = {}
        for name in names:
            sample = self._find(name)
            earlier_name = named.setdefault(sample, name)
            if earlier_name != name:
                raise InputError(f"{earlier_name!r} and {name!r} fit the same input; name each sample in one way")
        return np.fromiter(named, np.int64)
