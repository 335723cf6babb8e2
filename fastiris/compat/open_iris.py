"""Drop-in replacements for open-iris's matchers and slow nodes, and a reader of its templates.

Where open-iris is installed the matchers are subclasses of its own, with its parameter checks and its errors.
Elsewhere they work on any object with ``iris_codes`` and ``mask_codes``. The nodes need open-iris.
"""

import importlib
import importlib.util
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastiris.checks import Array, whole_number
from fastiris.codes.schemes.open_iris import NORM_GRADIENT, NORM_MEAN
from fastiris.compat.open_iris_scores import distance
from fastiris.compat.open_iris_templates import read_template, to_template
from fastiris.errors import InputError

__all__ = ["HammingDistanceMatcher", "MatcherError", "SimpleHammingDistanceMatcher", "read_template", "to_template"]
NODES = (
    "ContourInterpolation",
    "PupilIrisPropertyCalculator",
    "LinearNormalization",
    "ConvFilterBank",
    "FragileBitRefinement",
    "IrisEncoder",
)


@dataclass
class _SimpleSettings:
    """Stands in for open-iris's matcher classes: it takes their parameters and keeps them as `params`."""

    rotation_shift: int = 15
    normalise: bool = False
    norm_mean: float = NORM_MEAN
    norm_gradient: float = NORM_GRADIENT

    def __post_init__(self) -> None:
        whole_number(self.rotation_shift, "rotation_shift", 0)
        if not 0 <= self.norm_mean <= 1:
            raise InputError(f"norm_mean is {self.norm_mean}; expected 0 to 1")
        if getattr(self, "weights_path", None) is not None:
            self.weights = self.load_weights(self.weights_path)  # type: ignore[attr-defined]
        self.params = self


@dataclass
class _Settings(_SimpleSettings):
    normalise: bool = True
    separate_half_matching: bool = True
    weights_path: str | None = None
    weights: list[Array] | None = None


if TYPE_CHECKING or importlib.util.find_spec("iris") is None or importlib.util.find_spec("iris.nodes") is None:
    _Simple: Any = _SimpleSettings
    _Full: Any = _Settings
    MatcherError = InputError
else:
    from iris import HammingDistanceMatcher as _Full
    from iris import SimpleHammingDistanceMatcher as _Simple
    from iris.io.errors import MatcherError


def _score(params: Any, probe: Any, gallery: Any, by_halves: bool = False, weights: list[Array] | None = None) -> float:
    norm = (params.norm_mean, params.norm_gradient) if params.normalise else None
    return distance(
        probe=(probe.iris_codes, probe.mask_codes),
        reference=(gallery.iris_codes, gallery.mask_codes),
        shift=params.rotation_shift,
        norm=norm,
        by_halves=by_halves,
        weights=weights,
    )


def _shapes_differ(arrays: list[Array], others: list[Array]) -> bool:
    return any(array.shape != other.shape for array, other in zip(arrays, others, strict=False))


class SimpleHammingDistanceMatcher(_Simple):  # type: ignore[misc]
    """``iris.SimpleHammingDistanceMatcher``, with the same parameters and scores."""

    def run(self, template_probe: Any, template_gallery: Any) -> float:
        """The distance between two ``IrisTemplate`` objects."""
        if _shapes_differ(template_probe.iris_codes, template_gallery.iris_codes):
            raise MatcherError("prove and gallery iriscode are of different sizes")  # its wording, for code that checks
        return _score(self.params, template_probe, template_gallery)


class HammingDistanceMatcher(_Full):  # type: ignore[misc]
    """``iris.HammingDistanceMatcher``, with the same parameters and scores."""

    def load_weights(self, weights_path: str) -> list[Array]:
        """Read ``.npy`` or ``.npz`` weights. A pickle is refused, since loading one runs its code."""
        with open(weights_path, "rb") as file:
            try:
                content = np.load(file, allow_pickle=False)
                return [content] if isinstance(content, np.ndarray) else list(content.values())
            except (ValueError, EOFError) as error:
                raise InputError(
                    f"{weights_path} is a pickle, or no NumPy file. If you trust it, convert it once with "
                    "numpy.savez('weights.npz', *numpy.load(path, allow_pickle=True)), or pass the arrays as weights="
                ) from error

    def run(self, template_probe: Any, template_gallery: Any) -> float:
        """The distance between two ``IrisTemplate`` objects."""
        params = self.params
        for code, other in zip(template_probe.iris_codes, template_gallery.iris_codes, strict=False):
            if code.shape != other.shape:
                raise MatcherError("probe and gallery iris codes are of different sizes")
            if code.shape[1] % 2:
                raise MatcherError("number of columns of iris codes need to be even")
        if params.weights and _shapes_differ(template_probe.iris_codes, params.weights):
            raise MatcherError("weights table and iris codes are of different sizes")
        return _score(params, template_probe, template_gallery, params.separate_half_matching, params.weights)


def __getattr__(name: str) -> Any:
    if name in NODES:
        return getattr(importlib.import_module("fastiris.compat.open_iris_nodes"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
