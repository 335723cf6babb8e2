"""Coarse classification by a learned visual dictionary (Qiu, Sun and Tan)."""

from __future__ import annotations  # so that numpy.random loads only when it is used

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, whole_number
from fastiris.coarse.estimator import Estimator, strip_list
from fastiris.coarse.kmeans import learn_categories, learn_textons, nearest_category
from fastiris.errors import InputError
from fastiris.eye.strip import StripLike, as_strip, enhance
from fastiris.kernels import gabor_responses, texton_histogram
from fastiris.threads import parallel_map

DICTIONARY_IMAGES = 400  # as in the paper
DICTIONARY_VECTORS = 60_000  # about a thousand for each texton; more change nothing
DICTIONARY_STEP = 3  # the vectors are drawn from every third row and column


def filter_input(strip: StripLike, enhancement: str | None) -> tuple[Array, Array]:
    """What the Gabor bank sees of a strip, and where it counts."""
    whole = as_strip(strip)
    if enhancement == "contrast":
        return whole.texture, whole.mask
    if enhancement == "paper":
        return enhance(whole), np.ones_like(whole.mask)
    if enhancement is None:
        return whole.pixels, whole.mask
    raise InputError(f"enhancement is {enhancement!r}; expected 'contrast', 'paper' or None")


def fit_dictionary(
    strips: Sequence[StripLike], n_textons: int, enhancement: str | None, rng: np.random.Generator
) -> Array:
    """Learn textons from a random sample of the strips' pixels."""
    if not len(strips):
        raise InputError("there are no strips to learn textons from")
    chosen = rng.permutation(len(strips))[:DICTIONARY_IMAGES]
    vectors_per_strip = DICTIONARY_VECTORS // len(chosen)
    samples = []
    for i in chosen:
        pixels, mask = filter_input(strips[i], enhancement)
        responses = gabor_responses(pixels, step=DICTIONARY_STEP)
        vectors = responses[mask[::DICTIONARY_STEP, ::DICTIONARY_STEP]]
        samples.append(vectors[rng.permutation(len(vectors))[:vectors_per_strip]])
    n_textons = whole_number(n_textons, "n_textons", most=4096)
    return learn_textons(np.concatenate(samples), n_textons, rng)


def same_eye_agreement(categories: ArrayLike, ids: ArrayLike) -> float:
    """Qiu's correct classification rate: how often a later image of an eye gets the category of its first."""
    _, first_of_eye, eyes = np.unique(ids, return_index=True, return_inverse=True)
    firsts = first_of_eye[eyes]
    is_later = np.arange(len(eyes)) != firsts
    if not is_later.any():
        raise InputError("no id occurs twice, so there is no agreement to measure")
    categories = np.asarray(categories)
    agrees = categories == categories[firsts]
    return float(agrees[is_later].mean())


class TextonClassifier(Estimator):
    """Sort strips into categories by their texton histograms. `transform` gives those, each summing to 1.

    Parameters
    ----------
    n_textons, n_categories : int
        The sizes of the dictionary and of the classification.
    enhancement : "contrast", "paper" or None
        Local contrast with occlusions left out; the paper's equalisation, with every pixel counted; or the pixels as
        they are.
    step : int
        Count every `step`-th row and column.
    random_state : int or None
        The seed of the samples and of the starts of k-means.

    Attributes
    ----------
    textons_ : (n_textons, 40) array
    centres_ : (n_categories, n_textons) array

    References
    ----------
    X. Qiu, Z. Sun and T. Tan, "Coarse Iris Classification by Learned Visual Dictionary".

    Examples
    --------
    >>> strips = np.random.default_rng(0).integers(0, 256, (4, 80, 512), np.uint8)
    >>> classifier = TextonClassifier(n_textons=3, n_categories=2, step=4).fit(strips).set_output(transform="default")
    >>> classifier.transform(strips).shape, classifier.get_feature_names_out().tolist()
    ((4, 3), ['texton_0', 'texton_1', 'texton_2'])
    >>> sorted(set(classifier.predict(strips).tolist())), classifier.score(strips[[0, 0, 1, 1]], ["a", "a", "b", "b"])
    ([1, 2], 1.0)
    """

    def __init__(
        self,
        n_textons: int = 64,
        n_categories: int = 5,
        *,
        enhancement: str | None = "contrast",
        step: int = 1,
        random_state: int | None = 0,
    ) -> None:
        self.n_textons = n_textons
        self.n_categories = n_categories
        self.enhancement = enhancement
        self.step = step
        self.random_state = random_state

    def fit(self, X: Iterable[StripLike], y: ArrayLike | None = None) -> TextonClassifier:
        """Learn the textons and the categories from `X`, strips or uint8 arrays; `y` is not used."""
        strips = strip_list(X)
        rng = np.random.default_rng(self.random_state)
        self.textons_ = fit_dictionary(strips, self.n_textons, self.enhancement, rng)
        n_categories = whole_number(self.n_categories, "n_categories")
        self.centres_ = learn_categories(self._features(strips), n_categories, rng)
        return self

    def _feature_names(self) -> list[str]:
        self._require_fit("textons_")
        return [f"texton_{i}" for i in range(len(self.textons_))]

    def _features(self, X: Iterable[StripLike]) -> Array:
        self._require_fit("textons_")

        def histogram(strip: StripLike) -> Array:
            pixels, mask = filter_input(strip, self.enhancement)
            counts = texton_histogram(pixels, self.textons_, mask, step=self.step)
            if not counts.any():
                raise InputError("a strip's mask hides all of it; True marks the iris")
            return counts / counts.sum()

        histograms = list(parallel_map(histogram, strip_list(X)))
        return np.array(histograms).reshape(-1, len(self.textons_))

    def predict(self, X: Iterable[StripLike]) -> Array:
        """The category of each strip of `X`, from 1 to `n_categories`."""
        self._require_fit("centres_")
        return nearest_category(self._features(X), self.centres_)

    def score(self, X: Iterable[StripLike], y: ArrayLike) -> float:
        """The correct classification rate, where `y` names the eye of each strip of `X`."""
        return same_eye_agreement(self.predict(X), y)
