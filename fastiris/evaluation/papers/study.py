"""The images of the papers' experiments, measured once, in two halves that share no subject.

Whatever is fitted on one half is tested on the other, and then the other way round, so every image is tested.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastiris import fitting
from fastiris.batch import map_images
from fastiris.checks import Array
from fastiris.coarse import descriptor
from fastiris.coarse.model import Model
from fastiris.coarse.texton import filter_input, fit_dictionary
from fastiris.codes.schemes import ma
from fastiris.errors import InputError
from fastiris.evaluation.bootstrap import Bootstrap
from fastiris.evaluation.dataset import Dataset
from fastiris.evaluation.samples import LEAST_SUBJECTS
from fastiris.evaluation.systems import Templates
from fastiris.eye.strip import Strip
from fastiris.inputs.listing import ListedImage
from fastiris.kernels import texton_histogram

DICTIONARY_IMAGES = 100  # for each half; they supply 60,000 vectors
PAPER_CATEGORIES = 5


@dataclass(frozen=True, eq=False)
class Measured:
    """One image. Row h of the histograms counts the textons that were learned for testing half h."""

    histograms: Array
    paper_histograms: Array
    ma_features: Array


def measure(models: Sequence[Model], paper_textons: Sequence[Array], entry: ListedImage) -> Measured:
    strip = fitting.strip_of(entry)
    equalised = filter_input(strip, "paper")[0]
    paper = np.array([texton_histogram(equalised, textons, step=descriptor.STEP) for textons in paper_textons])
    return Measured(
        np.array([descriptor.histograms(strip, model.textons) for model in models]),
        (paper / paper.sum(1, keepdims=True)).astype(np.float32),
        ma.features(strip).astype(np.float16),
    )


@dataclass(frozen=True, eq=False)
class Half:
    """The usable images to fit on and to test, and the model that was fitted."""

    number: int
    train: Array
    test: Array
    model: Model


class Study:
    """The images of which `own` holds templates, made with `model`. `half_of` numbers each image's half."""

    def __init__(self, data: Dataset, own: Templates, model: Model, bootstrap: Bootstrap, seed: int) -> None:
        self.entries, self.labels, self.own, self.model = data.entries, data.labels, own, model
        self.bootstrap, self.seed, self.usable = bootstrap, seed, own.usable
        rng = np.random.default_rng(seed)
        subjects = self.labels.subjects.max() + 1
        self.half_of = rng.permutation(subjects)[self.labels.subjects] % 2
        tests = [np.flatnonzero(self.usable & (self.half_of == half)) for half in (0, 1)]
        if subjects < LEAST_SUBJECTS or min(map(len, tests)) < 2:
            raise InputError(
                f"there are {subjects} subjects and {self.usable.sum()} usable images; the papers' experiments need at "
                f"least {LEAST_SUBJECTS} subjects with a usable image, so leave them out"
            )
        bases, paper_textons = zip(*(self._learn_textons(train, rng) for train in tests[::-1]), strict=True)
        images = np.flatnonzero(self.usable).tolist()
        self.measured = dict(zip(images, self._each(partial(measure, bases, paper_textons), images), strict=True))
        self.halves = [self._fit(half, tests[1 - half], tests[half], bases[half]) for half in (0, 1)]

    def _each(self, function: Callable[[ListedImage], Any], images: Sequence[int]) -> list[Any]:
        """These images gave templates, so an error means that one has changed since."""
        results = list(map_images(function, (self.entries[i] for i in images)))
        if errors := [each for each in results if isinstance(each, Exception)]:
            raise errors[0]
        return results

    def _learn_textons(self, train: Array, rng: np.random.Generator) -> tuple[Model, Array]:
        """A model with textons of local contrast, and those of the paper's enhancement."""
        strips: list[Strip] = self._each(fitting.strip_of, rng.permutation(train)[:DICTIONARY_IMAGES].tolist())
        return (
            fitting.with_new_textons(self.model, strips, self.seed),
            fit_dictionary(strips, descriptor.N_TEXTONS, "paper", rng),
        )

    def _fit(self, half: int, train: Array, test: Array, base: Model) -> Half:
        eyes = np.unique(self.labels.eyes[train], return_inverse=True)[1]
        templates = [replace(self.own.templates[i], histograms=self.measured[i].histograms[half]) for i in train]
        model = fitting.fit_coarse(base, templates, eyes, min(PAPER_CATEGORIES, len(train)), self.seed)
        if fitting.repeats(eyes) >= fitting.LEAST_REPEATS:
            model = fitting.with_ma_projection(model, [self.measured[i].ma_features for i in train], eyes)
        return Half(half, train, test, model)

    def stack(self, images: Array, part: Callable[[Measured], Any]) -> Array:
        """One part of each of these usable images."""
        return np.array([part(self.measured[i]) for i in images.tolist()])

    def probes(self, half: int | None = None) -> Array:
        """Every image but the first of each eye, usable or not."""
        return np.flatnonzero(self.labels.later & (half is None or self.half_of == half))
