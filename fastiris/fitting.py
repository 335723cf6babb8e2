"""Fit a coarse model to the images of a camera."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastiris.batch import map_images
from fastiris.checks import Array, whole_number
from fastiris.coarse import descriptor
from fastiris.coarse.fractal import fit_thresholds
from fastiris.coarse.kmeans import learn_categories
from fastiris.coarse.model import Model, ModelLike, as_model
from fastiris.coarse.texton import DICTIONARY_IMAGES, fit_dictionary
from fastiris.codes.matching import calibrate
from fastiris.codes.schemes import ma
from fastiris.codes.template import Template
from fastiris.errors import FastIrisError, InputError
from fastiris.eye.inspector import ANYTHING, Allow, as_allowed
from fastiris.eye.strip import Strip
from fastiris.eye.upright import upright_frame
from fastiris.inputs.images import ImageLike
from fastiris.labels import check_one_eye_each
from fastiris.pipeline import build_template, the_eye_in

LEAST_REPEATS = 50  # later images of eyes; fewer say less about within-eye variation than the starting model knows
LEAST_MA_EYES = 100  # half of them must be enough to calibrate a threshold
LEAST_MA_REPEATS = 2 * LEAST_REPEATS  # half of them fit the trial projection
MOST_IMAGES = 20_000


@dataclass(frozen=True, eq=False)
class Sample:
    """What fitting needs of one image."""

    template: Template
    ma_features: Array


def strip_of(source: ImageLike | Strip, allowed: frozenset[str] = ANYTHING) -> Strip:
    """The strip of any kind of input. By default it is one that has passed the inspector already."""
    if isinstance(source, Strip):
        return source
    pixels, side = upright_frame(source)
    _, strip = the_eye_in(pixels, allowed, side).usable()
    return strip


def sample_of(model: Model, allowed: frozenset[str], source: ImageLike | Strip) -> Sample:
    """Extract a template, and Ma's features from the same strip."""
    strip = strip_of(source, allowed)
    template = build_template(strip, None, model, "fastiris")
    return Sample(template, ma.features(strip).astype(np.float16))


def count_repeats(eyes: Array) -> int:
    """How many images show an eye that an earlier one showed."""
    return len(eyes) - len(np.unique(eyes))


def is_enough_for_ma(eyes: Array) -> bool:
    """Whether images of these eyes are enough to fit Ma's projection and its threshold."""
    return len(np.unique(eyes)) >= LEAST_MA_EYES and count_repeats(eyes) >= LEAST_MA_REPEATS


def unit_peak(matrix: Array) -> Array:
    """The matrix, scaled to a greatest element of 1, which suits half precision."""
    return matrix / np.abs(matrix).max()


def with_ma_projection(model: Model, features: Sequence[Array], eyes: Array) -> Model:
    """Fit Fisher's projection to the features of each image, at the rotation nearest to its eye's first image."""
    upright = [rotations[ma.UPRIGHT] for rotations in features]
    mean = np.array(upright, np.float32).mean(axis=0)
    _, first_image, eyes = np.unique(eyes, return_index=True, return_inverse=True)
    aligned = []
    for rotations, eye in zip(features, eyes, strict=True):
        likeness = (rotations - mean) @ (upright[first_image[eye]] - mean)
        aligned.append(rotations[np.argmax(likeness)])
    basis = ma.local_basis()
    projection = basis @ descriptor.discriminants(np.array(aligned) @ basis, eyes, ma.N_PROJECTED)
    return replace(model, ma_mean=mean, ma_projection=unit_peak(projection))


def ma_templates(model: Model, features: Iterable[Array]) -> list[Template]:
    """Templates of Ma's scheme, without a coarse description."""
    scheme = ma.scheme_of(model)
    return [Template(scheme, ma.encode(each, model.ma_mean, model.ma_matrix)) for each in features]


def _with_ma_projection_and_threshold(model: Model, features: list[Array], eyes: Array) -> Model:
    """The threshold comes from eyes that a trial projection has not seen, since seen ones lie further apart."""
    is_seen = eyes < np.median(eyes)
    seen_features = [features[i] for i in np.flatnonzero(is_seen)]
    unseen_features = [features[i] for i in np.flatnonzero(~is_seen)]
    trial = with_ma_projection(model, seen_features, eyes[is_seen])
    calibrated = calibrate(ma_templates(trial, unseen_features), eyes[~is_seen].tolist())
    model = with_ma_projection(model, features, eyes)
    return replace(model, ma_threshold=np.array(calibrated.threshold))


def fit_coarse(base: Model, templates: Sequence[Template], eyes: Array, n_categories: int, seed: int) -> Model:
    """The categories, Yu's thresholds and the descriptor, from templates made with the textons of `base`."""
    stored = np.array([template.histograms for template in templates])
    centres = learn_categories(descriptor.whole_histograms(stored), n_categories, np.random.default_rng(seed))
    dimensions = np.array([template.dimensions for template in templates])
    thresholds = np.array(fit_thresholds(dimensions))
    shares = descriptor.root_shares(stored)
    model = replace(base, centres=centres, thresholds=thresholds, mean=shares.mean(axis=0))
    if count_repeats(eyes) < LEAST_REPEATS:
        return model
    whitening = descriptor.discriminants(shares, eyes, descriptor.HISTOGRAM_SIZE)  # fewer directions lose mates
    return replace(model, whitening=unit_peak(whitening))


def with_new_textons(base: Model, strips: Sequence[Strip], seed: int) -> Model:
    """Learn the dictionary anew. The old whitening means nothing for it, so the descriptor starts unwhitened."""
    textons = fit_dictionary(strips, descriptor.N_TEXTONS, "contrast", np.random.default_rng(seed))
    return replace(base, textons=textons, whitening=np.eye(descriptor.HISTOGRAM_SIZE))


def _random_strips(images: Sequence[ImageLike | Strip], allowed: frozenset[str], seed: int) -> list[Strip]:
    """The strips of the usable ones among as many random images as a dictionary is learned from."""
    chosen = np.random.default_rng(seed).permutation(len(images))[:DICTIONARY_IMAGES]
    results = map_images(partial(strip_of, allowed=allowed), (images[i] for i in chosen))
    return [result for result in results if isinstance(result, Strip)]


def fit(
    images: Sequence[ImageLike | Strip],
    ids: Sequence[str] | None = None,
    *,
    n_categories: int = 5,
    learn_textons: bool = False,
    base: ModelLike = None,
    allow: Allow = (),
    seed: int = 0,
    on_result: Callable[[Any, FastIrisError | None], None] | None = None,
) -> Model:
    """Fit the coarse model to a camera.

    The categories and Yu's thresholds need no labels. The descriptor's whitening is fitted if 50 images repeat an
    eye, and Ma's projection if 100 do and there are 100 eyes; otherwise those of `base` are kept.

    Parameters
    ----------
    images : sequence of images or Strips
        At most 20,000.
    ids : sequence of str, optional
        The eye that each image shows.
    n_categories : int
        The number of Qiu's categories.
    learn_textons : bool
        Also learn the dictionary, as Qiu does. An existing gallery cannot move to such a model without its images.
    base : Model or path, optional
        The model to start from; by default, the shipped one.
    allow : "paper", "printed_lens", or both
        As for `extract`.
    seed : int
        The seed of everything that is random.
    on_result : callable, optional
        Called with each image, and its error or None. Unusable images are left out.

    Examples
    --------
    >>> from fastiris import synthetic
    >>> len(fit([synthetic.eye(identity).image for identity in range(4)], n_categories=2).centres)
    2
    """
    labels = np.arange(len(images)) if ids is None else np.asarray(ids)
    if labels.shape != (len(images),) or not 0 < len(images) <= MOST_IMAGES:
        raise InputError(f"there are {len(images)} images and {labels.size} ids; expected 1 to {MOST_IMAGES:,} of each")
    model = as_model(base)
    allowed = as_allowed(allow)
    n_categories = whole_number(n_categories, "n_categories", most=255)
    if learn_textons:
        model = with_new_textons(model, _random_strips(images, allowed, seed), seed)

    samples = []
    is_usable = []
    results = map_images(partial(sample_of, model, allowed), images)
    for image, result in zip(images, results, strict=True):
        error = None
        if isinstance(result, Sample):
            samples.append(result)
        else:
            error = result
        is_usable.append(error is None)
        if on_result:
            on_result(image, error)
    if len(samples) < n_categories:
        raise InputError(f"{n_categories} categories need at least as many usable images; there are {len(samples)}")

    templates = [sample.template for sample in samples]
    check_one_eye_each(templates, labels[is_usable].tolist())
    _, eyes = np.unique(labels[is_usable], return_inverse=True)
    model = fit_coarse(model, templates, eyes, n_categories, seed)
    if is_enough_for_ma(eyes):
        model = _with_ma_projection_and_threshold(model, [sample.ma_features for sample in samples], eyes)
    return model
