"""Which eye and which person each sample shows, and which sample another system's file means by a name."""

import os
import re
from collections import Counter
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
    names = [each.path if each.image_index is None else f"{each.path}#{each.image_index}" for each in entries]
    uses = Counter(names)
    return [
        f"{name}#{each.side}" if uses[name] > 1 and each.side else name
        for name, each in zip(names, entries, strict=True)
    ]


class Labels:
    """`eyes` and `subjects` number each sample's; `firsts` is the first sample of its eye, and `later` the others."""

    def __init__(self, entries: Sequence[ListedImage]) -> None:
        sides = [entry.eye or entry.side for entry in entries]
        sides_of = Counter(id for id, _ in set(zip((entry.id for entry in entries), sides, strict=True)))
        self.names = [
            f"{entry.id}/{side}" if side and sides_of[entry.id] > 1 else entry.id
            for entry, side in zip(entries, sides, strict=True)
        ]
        self.eye_names, first, self.eyes = np.unique(self.names, return_index=True, return_inverse=True)
        self.firsts = first[self.eyes]
        self.later = self.firsts != np.arange(len(entries))
        people = [
            entry.subject or name.rpartition("/")[0] or name for entry, name in zip(entries, self.names, strict=True)
        ]
        if len(set(people)) < LEAST_SUBJECTS and not any(entry.subject for entry in entries) and not any(sides):
            people = self.names  # what the ids share is a folder, not a person
        self.subjects = np.unique([normalized_id(name) for name in people], return_inverse=True)[1]
        if (torn := np.flatnonzero(self.subjects != self.subjects[self.firsts])).size:
            raise InputError(f"the id {self.names[torn[0]]!r} is listed under two subjects; an id must be one eye")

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
        ends = groups[first], groups[second]
        np.minimum.at(groups, np.maximum(*ends), np.minimum(*ends))
        while (groups != groups[groups]).any():
            groups = groups[groups]
    return groups


def _tails(name: str) -> list[str]:
    """The ends of a path, from the whole down to the file's name."""
    parts = normalized_id(name).replace("\\", "/").split("/")
    return ["/".join(parts[i:]) for i in range(len(parts))]


class Finder:
    """Finds a sample by the end of its path, with or without its extension: the other system ran in another folder."""

    def __init__(self, names: Sequence[str]) -> None:
        names = [os.path.abspath(name) for name in names]
        self._whole, self._bare = self._index(names), self._index(ENDING.sub("", name) for name in names)

    @staticmethod
    def _index(names: Iterable[str]) -> dict[str, int]:
        index: dict[str, int] = {}
        for sample, name in enumerate(names):
            for tail in _tails(name):
                index[tail] = AMBIGUOUS if tail in index else sample
        return index

    def _find(self, name: str) -> int:
        for whole, bare in zip(_tails(name), _tails(ENDING.sub("", name)), strict=True):
            found = self._whole.get(whole, self._bare.get(bare))
            if found == AMBIGUOUS:
                raise InputError(f"{name!r} fits none of the inputs wholly, and several in part; give its folder too")
            if found is not None:
                return found
        raise InputError(f"{name!r} is not among the inputs")

    def samples(self, names: Iterable[str]) -> Array:
        """The sample that each of some different names means."""
        named: dict[int, str] = {}
        for name in names:
            if (other := named.setdefault(self._find(name), name)) != name:
                raise InputError(f"{other!r} and {name!r} fit the same input; name each sample in one way")
        return np.fromiter(named, np.int64)
