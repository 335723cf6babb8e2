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
    """Measure an image with the textons of each half: those of its model, and those of the paper's enhancement."""
    strip = fitting.strip_of(entry)
    histograms = np.array([descriptor.histograms(strip, model.textons) for model in models])
    equalised, _ = filter_input(strip, "paper")
    counts = np.array([texton_histogram(equalised, textons, step=descriptor.STEP) for textons in paper_textons])
    return Measured(
        histograms=histograms,
        paper_histograms=(counts / counts.sum(axis=1, keepdims=True)).astype(np.float32),
        ma_features=ma.features(strip).astype(np.float16),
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
        self.entries = data.entries
        self.labels = data.labels
        self.own = own
        self.usable = own.usable
        self.model = model
        self.bootstrap = bootstrap
        self.seed = seed

        rng = np.random.default_rng(seed)
        n_subjects = self.labels.subjects.max() + 1
        self.half_of = rng.permutation(n_subjects)[self.labels.subjects] % 2
        tests = [np.flatnonzero(self.usable & (self.half_of == half)) for half in (0, 1)]
        trains = tests[::-1]
        if n_subjects < LEAST_SUBJECTS or min(map(len, tests)) < 2:
            raise InputError(
                f"there are {n_subjects} subjects and {self.usable.sum()} usable images; the papers' experiments need "
                f"at least {LEAST_SUBJECTS} subjects with a usable image, so leave them out"
            )

        dictionaries = [self._learn_textons(train, rng) for train in trains]
        bases, paper_textons = zip(*dictionaries, strict=True)
        images = np.flatnonzero(self.usable).tolist()
        measurements = self._map_images(partial(measure, bases, paper_textons), images)
        self.measured = dict(zip(images, measurements, strict=True))
        self.halves = [self._fit(half, trains[half], tests[half], bases[half]) for half in (0, 1)]

    def _map_images(self, function: Callable[[ListedImage], Any], images: Sequence[int]) -> list[Any]:
        """These images gave templates, so an error means that one has changed since."""
        results = list(map_images(function, (self.entries[i] for i in images)))
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def _learn_textons(self, train: Array, rng: np.random.Generator) -> tuple[Model, Array]:
        """A model with textons of local contrast, and those of the paper's enhancement."""
        chosen = rng.permutation(train)[:DICTIONARY_IMAGES].tolist()
        strips: list[Strip] = self._map_images(fitting.strip_of, chosen)
        model = fitting.with_new_textons(self.model, strips, self.seed)
        paper_textons = fit_dictionary(strips, descriptor.N_TEXTONS, "paper", rng)
        return model, paper_textons

    def _fit(self, half: int, train: Array, test: Array, base: Model) -> Half:
        _, eyes = np.unique(self.labels.eyes[train], return_inverse=True)
        templates = [replace(self.own.templates[i], histograms=self.measured[i].histograms[half]) for i in train]
        model = fitting.fit_coarse(base, templates, eyes, min(PAPER_CATEGORIES, len(train)), self.seed)
        if fitting.count_repeats(eyes) >= fitting.LEAST_REPEATS:
            model = fitting.with_ma_projection(model, [self.measured[i].ma_features for i in train], eyes)
        return Half(number=half, train=train, test=test, model=model)

    def stack(self, images: Array, part: Callable[[Measured], Any]) -> Array:
        """One part of each of these usable images."""
        return np.array([part(self.measured[i]) for i in images.tolist()])

    def probes(self, half: int | None = None) -> Array:
        """Every image but the first of each eye, usable or not."""
        if half is None:
            return np.flatnonzero(self.labels.later)
        return np.flatnonzero(self.labels.later & (self.half_of == half))
