"""What scikit-learn expects of an estimator, without depending on it."""

import importlib
import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.eye.strip import Strip, StripLike

Self = TypeVar("Self", bound="Estimator")

OUTPUTS = ("default", "pandas", "polars")


class Estimator(ABC):
    """Parameters are the constructor's arguments, stored unchanged; what `fit` learns has a name that ends in ``_``."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Self, **params: Any) -> Self:
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise InputError(f"{type(self).__name__} has no parameter {name}; it has {', '.join(known)}")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({arguments})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags  # only scikit-learn calls this

        return Tags(estimator_type=None, target_tags=TargetTags(required=False), transformer_tags=TransformerTags())

    @abstractmethod
    def fit(self: Self, X: Any, y: Any = None) -> Self:
        """Learn from the strips `X`."""

    @abstractmethod
    def predict(self, X: Any) -> Array:
        """The category of each strip, from 1."""

    @abstractmethod
    def _features(self, X: Any) -> Array:
        """What `transform` gives, as an array."""

    @abstractmethod
    def _feature_names(self) -> list[str]:
        """The names of its columns."""

    def transform(self, X: Any) -> Any:
        """A row of features for each strip of `X`, in the container that `set_output` chose."""
        features = self._features(X)
        names = self._feature_names()
        output = self._output()
        if output == "default":
            return features
        library = importlib.import_module(output)
        if output == "polars":
            return library.DataFrame(features, schema=names, orient="row")
        index = X.index if isinstance(X, library.DataFrame | library.Series) else None
        return library.DataFrame(features, index=index, columns=names)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X, y).transform(X)

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        return self.fit(X, y).predict(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The names of the columns of `transform`; `input_features` is not used."""
        return np.array(self._feature_names(), object)

    def set_output(self: Self, *, transform: str | None = None) -> Self:
        """Let `transform` give a "pandas" or a "polars" data frame, or by "default" an array."""
        if transform is not None:
            if transform not in OUTPUTS:
                raise InputError(f"transform is {transform!r}; expected one of {', '.join(OUTPUTS)}")
            self._sklearn_output_config = {"transform": transform}  # the attribute that sklearn.clone copies
        return self

    def _output(self) -> str:
        if hasattr(self, "_sklearn_output_config"):
            return self._sklearn_output_config["transform"]
        sklearn = sys.modules.get("sklearn")  # a program that has not imported it cannot have configured it
        return sklearn.get_config()["transform_output"] if sklearn else "default"

    def _require_fit(self, attribute: str) -> None:
        if not hasattr(self, attribute):
            raise InputError(f"this {type(self).__name__} is not fitted yet; call fit first")


def strip_list(strips: Iterable[StripLike] | Strip) -> list[StripLike]:
    """Several strips as a list; a single one as a list of one."""
    if isinstance(strips, Strip) or (isinstance(strips, np.ndarray) and strips.ndim == 2):
        return [strips]
    return list(strips)
