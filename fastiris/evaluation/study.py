"""The labelled images of an evaluation, measured once, in two halves that share no subject.

Whatever is fitted on one half is tested on the other, and then the other way round, so every image is tested.
"""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastiris import fitting
from fastiris.batch import map_images
from fastiris.checks import Array
from fastiris.coarse import descriptor
from fastiris.coarse.model import Model, default_model
from fastiris.coarse.texton import filter_input, fit_dictionary
from fastiris.codes.schemes import ma
from fastiris.codes.template import Template
from fastiris.errors import FastIrisError, InputError
from fastiris.evaluation.bootstrap import Bootstrap
from fastiris.eye.segmentation import find_iris
from fastiris.eye.strip import Strip
from fastiris.inputs.images import as_image
from fastiris.inputs.listing import Entry
from fastiris.kernels import texton_histogram
from fastiris.labels import check_one_eye_each
from fastiris.pipeline import build_template

LEAST_SUBJECTS = 4
DICTIONARY_IMAGES = 100  # for each half; they supply 60,000 vectors


@dataclass(frozen=True, eq=False)
class Measured:
    """One image. Row h of the histograms counts the textons that were learned for testing half h."""

    template: Template
    histograms: Array
    paper_histograms: Array
    ma_features: Array


def measure(models: Sequence[Model], paper_textons: Sequence[Array], entry: Entry) -> Measured:
    found, strip = find_iris(as_image(entry))
    equalised = filter_input(strip, "paper")[0]
    paper = np.array([texton_histogram(equalised, textons, step=descriptor.STEP) for textons in paper_textons])
    return Measured(
        build_template(strip, found, default_model(), "fastiris"),
        np.array([descriptor.histograms(strip, model.textons) for model in models]),
        (paper / paper.sum(1, keepdims=True)).astype(np.float32),
        ma.features(strip).astype(np.float16),
    )


class Labels:
    """`eyes`, `subjects` and `halves` number each image's; `firsts` is the first image of its eye."""

    def __init__(self, entries: Sequence[Entry], seed: int) -> None:
        self.names = [f"{entry.id}/{entry.eye}" if entry.eye else entry.id for entry in entries]
        _, first, self.eyes = np.unique(self.names, return_index=True, return_inverse=True)
        people = [
            entry.subject or (entry.id if entry.eye else entry.id.rpartition("/")[0] or entry.id) for entry in entries
        ]
        if len(set(people)) < LEAST_SUBJECTS and not any(entry.subject for entry in entries):
            people = self.names  # what the ids share is a folder, not a person
        subjects = np.unique([unicodedata.normalize("NFC", name) for name in people], return_inverse=True)[1]
        self.firsts = first[self.eyes]
        if (torn := np.flatnonzero(subjects != subjects[self.firsts])).size:
            raise InputError(f"the id {self.names[torn[0]]!r} is listed under two subjects; an id must be one eye")
        if subjects.max() + 1 < LEAST_SUBJECTS or len(first) == len(entries):
            raise InputError(
                f"there are {subjects.max() + 1} subjects, {len(first)} eyes and {len(entries)} images; an evaluation "
                f"needs at least {LEAST_SUBJECTS} subjects, and several images of an eye under one id"
            )
        self.subjects = np.random.default_rng(seed).permutation(subjects.max() + 1)[subjects]
        self.halves = self.subjects % 2
        self.later = self.firsts != np.arange(len(entries))


@dataclass(frozen=True, eq=False)
class Half:
    """The usable images to fit on and to test, and the model that was fitted."""

    number: int
    train: Array
    test: Array
    model: Model


class Study:
    """`results[i]` is what image i gave, or why it gave nothing."""

    def __init__(
        self,
        entries: Sequence[Entry],
        labels: Labels,
        results: Sequence[Measured | FastIrisError],
        bases: Sequence[Model],
        seed: int,
    ) -> None:
        self.entries, self.labels, self.results, self.seed, self._bases = entries, labels, results, seed, bases
        self.measured = {i: result for i, result in enumerate(results) if isinstance(result, Measured)}
        self.usable = np.array([i in self.measured for i in range(len(entries))])
        self.bootstrap = Bootstrap(labels.subjects, seed)
        if min(np.count_nonzero(self.usable & (labels.halves == half)) for half in (0, 1)) < 2:
            raise InputError(
                f"only {len(self.measured)} of {len(entries)} images show a usable iris: too few to evaluate"
            )
        check_one_eye_each([each.template for each in self.measured.values()], [labels.names[i] for i in self.measured])

    def stack(self, images: Array, part: Callable[[Measured], Any]) -> Array:
        """One part of each of these usable images."""
        return np.array([part(self.measured[i]) for i in images.tolist()])

    def probes(self, half: int | None = None) -> Array:
        """Every image but the first of each eye, usable or not."""
        return np.flatnonzero(self.labels.later & (half is None or self.labels.halves == half))

    @cached_property
    def halves(self) -> list[Half]:
        return [self._fit(half) for half in (0, 1)]

    def _fit(self, half: int) -> Half:
        train, test = (np.flatnonzero(self.usable & (self.labels.halves == which)) for which in (1 - half, half))
        eyes = np.unique(self.labels.eyes[train], return_inverse=True)[1]
        templates = [
            replace(self.measured[i].template, histograms=self.measured[i].histograms[half]) for i in train.tolist()
        ]
        model = fitting.fit_coarse(self._bases[half], templates, eyes, min(5, len(train)), self.seed)
        if len(eyes) - eyes.max() > fitting.LEAST_REPEATS:
            model = fitting.with_ma_projection(model, [self.measured[i].ma_features for i in train.tolist()], eyes)
        return Half(half, train, test, model)


def run_study(
    entries: Sequence[Entry], seed: int, on_result: Callable[[Entry, FastIrisError | None], None] | None
) -> Study:
    """Learn each half's textons from the other half, then measure every image."""
    labels, rng = Labels(entries, seed), np.random.default_rng(seed)
    models, paper_textons = [], []
    for half in (0, 1):
        chosen = (entries[i] for i in rng.permutation(np.flatnonzero(labels.halves != half))[:DICTIONARY_IMAGES])
        outcomes = list(map_images(fitting.strip_of, chosen))
        if not (strips := [each for each in outcomes if isinstance(each, Strip)]):
            raise InputError(f"half of the subjects have no usable image; the first gave: {outcomes[0]}")
        models.append(fitting.with_new_textons(default_model(), strips, seed))
        paper_textons.append(fit_dictionary(strips, descriptor.N_TEXTONS, "paper", rng))
    results = []
    for entry, result in zip(entries, map_images(partial(measure, models, paper_textons), entries), strict=True):
        results.append(result)
        if on_result:
            on_result(entry, None if isinstance(result, Measured) else result)
    return Study(entries, labels, results, models, seed)
