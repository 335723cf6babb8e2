"""Coarse classification by box-counting dimension (Yu, Wang and Zhang)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, grey_levels, real_array
from fastiris.coarse.estimator import Estimator, strip_list
from fastiris.errors import InputError
from fastiris.eye.strip import Strip, StripLike, as_strip
from fastiris.kernels import isa
from fastiris.kernels.enhancement import enhancer

YU_SHAPE = (64, 256)
INNER_ROWS = (np.arange(64, dtype=np.float32) + 0.5) * 60 / 64 - 0.5  # 64 samples of the first 60 rows
CATEGORY_NAMES = ("net", "silky", "linen", "hessian")
PAPER_THRESHOLDS = (2.21, 2.25)
PAPER_BORDER = 0.005
THRESHOLD_CANDIDATES = 64  # of each threshold, in the coarse pass of a fit


def yu_strip(strip: StripLike) -> Array:
    """The inner three quarters of the lower half of the iris, as 64×256. An array of that shape is taken as it is."""
    if not isinstance(strip, Strip) and np.shape(strip) == YU_SHAPE:
        return grey_levels(strip, "the strip", 2)
    out = np.empty(YU_SHAPE, np.uint8)
    isa.core.cut_yu_strip(as_strip(strip).pixels, INNER_ROWS, out)
    return out


def group_dimensions(strip: StripLike) -> tuple[float, float]:
    """Equation 6: the mean dimensions of the eight inner (upper) and eight outer (lower) blocks, after enhancement."""
    return isa.core.group_dimensions(yu_strip(strip), enhancer(*YU_SHAPE))


def as_pairs(pairs: ArrayLike) -> Array:
    """(upper, lower) dimensions as an (n, 2) array."""
    array = np.atleast_2d(real_array(pairs, "pairs")).astype(np.float64)
    if array.ndim != 2 or array.shape[1] != 2 or not np.isfinite(array).all():
        raise InputError(f"pairs has shape {array.shape}; expected (n, 2) finite upper and lower dimensions")
    return array


def dimensions_of(X: Iterable[StripLike]) -> Array:
    """The dimensions of strips; an (n, 2) array or data frame is taken to hold them already."""
    if hasattr(X, "columns"):
        return as_pairs(np.asarray(X))
    items: Any = X if isinstance(X, Strip | np.ndarray) else list(X)
    if not isinstance(items, Strip) and len(items) and np.shape(items[0]) == (2,):
        return as_pairs(items)
    return np.array([group_dimensions(strip) for strip in strip_list(items)]).reshape(-1, 2)


def checked_labels(y: ArrayLike, n: int) -> Array:
    """Categories that a user gave."""
    labels = np.asarray(y)
    if labels.shape != (n,) or not n or not np.isin(labels, (1, 2, 3, 4)).all():
        raise InputError(f"expected one category from 1 to 4 for each of the {n} strips")
    return labels.astype(np.int64)


def accuracy(categories: Array, y: ArrayLike) -> float:
    """The share of categories that equal the user's."""
    return float(np.mean(categories == checked_labels(y, len(categories))))


def double_threshold(pairs: Array, first: float, second: float) -> Array:
    """Equations 7 to 9; what meets none of them is category 4."""
    upper, lower = pairs.T
    rules = [
        (upper < first) & (lower < first),
        (upper > second) & (lower > second),
        (upper < second) & (lower > second),
    ]
    return np.select(rules, [1, 2, 3], 4)


def border_rules(pairs: Array, first: float, second: float, border: float) -> Array:
    """The (n, 4) categories to search: an iris's own, and both of each rule that it meets."""
    upper, lower = pairs.T

    def near(value: Array, threshold: float) -> Array:
        return (threshold - border <= value) & (value <= threshold + border)

    rule_1 = ((upper <= first) & near(lower, first)) | (near(upper, first) & (lower <= first))
    rule_2 = (near(upper, second) & (second <= lower)) | ((second <= upper) & near(lower, second))
    rule_3 = (upper < second - border) & (second - border < lower) & (lower < second + border)
    own_category = double_threshold(pairs, first, second)[:, None] == np.arange(1, 5)
    # Rule 1 names the categories 1 and 4, rule 2 names 2 and 3, and rule 3 names 3 and 4.
    named_by_a_rule = np.stack([rule_1, rule_2, rule_2 | rule_3, rule_1 | rule_3], axis=1)
    return own_category | named_by_a_rule


def fit_thresholds(pairs: Array, labels: Array | None = None) -> tuple[float, float]:
    """The thresholds that agree best with the labels, or without labels make the categories most equal in size."""
    values = np.unique(pairs)
    midpoints = (values[1:] + values[:-1]) / 2
    cuts = np.concatenate([[values[0] - 1e-3], midpoints, [values[-1] + 1e-3]])

    def loss(indices: tuple[int, int]) -> float:
        first, second = indices
        categories = double_threshold(pairs, cuts[first], cuts[second])
        if labels is None:
            return float((np.bincount(categories) ** 2).sum())
        return float((categories != labels).sum())

    def rising_pairs(firsts: range, seconds: range) -> list[tuple[int, int]]:
        return [(first, second) for first in firsts for second in seconds if first <= second]

    def around(index: int) -> range:
        fine_step = 1 + coarse_step // 16
        return range(max(index - coarse_step, 0), min(index + coarse_step + 1, len(cuts)), fine_step)

    coarse_step = 1 + len(cuts) // THRESHOLD_CANDIDATES
    grid = range(0, len(cuts), coarse_step)
    first, second = min(rising_pairs(grid, grid), key=loss)
    first, second = min([(first, second), *rising_pairs(around(first), around(second))], key=loss)
    return float(cuts[first]), float(cuts[second])


class FractalClassifier(Estimator):
    """Sort strips into Yu's four categories (net, silky, linen, hessian) by the double threshold.

    It works unfitted, with the given thresholds. Every method takes strips, uint8 arrays, or an (n, 2) array of
    dimensions. `transform` gives the upper and the lower dimension of each strip.

    Parameters
    ----------
    thresholds : (float, float)
        The paper's two thresholds, E_I and E_II.
    border : float
        The paper's ΔE: how near to a threshold the three border rules apply.

    References
    ----------
    L. Yu, K. Wang and D. Zhang, "Coarse Iris Classification Based on Box-Counting Method".

    Examples
    --------
    >>> table_1 = [(2.1780, 2.2009), (2.2648, 2.2610), (2.1925, 2.2556), (2.2011, 2.2324)]
    >>> paper = FractalClassifier().set_output(transform="default")
    >>> paper.categorize(table_1).tolist(), paper.candidates([(2.20, 2.213)]).tolist()
    ([1, 2, 3, 4], [[True, False, False, True]])
    >>> strips = np.random.default_rng(0).integers(0, 256, (3, 80, 512), np.uint8)
    >>> paper.transform(strips).shape, paper.get_feature_names_out().tolist(), paper.predict(strips).tolist()
    ((3, 2), ['upper_dimension', 'lower_dimension'], [2, 2, 2])
    >>> FractalClassifier().fit(table_1, [1, 2, 3, 4]).score(table_1, [1, 2, 3, 4])
    1.0
    """

    def __init__(self, thresholds: tuple[float, float] = PAPER_THRESHOLDS, border: float = PAPER_BORDER) -> None:
        self.thresholds = thresholds
        self.border = border

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _thresholds(self) -> tuple[float, float]:
        first, second = getattr(self, "thresholds_", self.thresholds)
        if not first <= second or not self.border >= 0:
            raise InputError(
                f"thresholds is {(first, second)} and border {self.border}; expected E_I ≤ E_II and ΔE ≥ 0"
            )
        return first, second

    def fit(self, X: Iterable[StripLike], y: ArrayLike | None = None) -> "FractalClassifier":
        """Set `thresholds_` so that `X` gets the categories `y`, or without those, categories of equal size."""
        pairs = dimensions_of(X)
        if not len(pairs):
            raise InputError("there are no strips to fit the thresholds to")
        labels = None if y is None else checked_labels(y, len(pairs))
        self.thresholds_ = fit_thresholds(pairs, labels)
        return self

    def _features(self, X: Iterable[StripLike]) -> Array:
        return dimensions_of(X)

    def _feature_names(self) -> list[str]:
        return ["upper_dimension", "lower_dimension"]

    def categorize(self, pairs: ArrayLike) -> Array:
        """The category, 1 to 4, of each of the (upper, lower) `pairs`."""
        return double_threshold(as_pairs(pairs), *self._thresholds())

    def candidates(self, pairs: ArrayLike) -> Array:
        """An (n, 4) bool array of the categories to search for each of the `pairs`, by the border rules."""
        return border_rules(as_pairs(pairs), *self._thresholds(), self.border)

    def predict(self, X: Iterable[StripLike]) -> Array:
        """The category, 1 to 4, of each strip of `X`."""
        return double_threshold(dimensions_of(X), *self._thresholds())

    def score(self, X: Iterable[StripLike], y: ArrayLike) -> float:
        """The share of the strips `X` that get the category `y`."""
        return accuracy(self.predict(X), y)
