"""What scikit-learn expects of an estimator, without depending on it."""

import inspect
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.eye.strip import Strip, StripLike

Self = TypeVar("Self", bound="Estimator")


class Estimator:
    """Parameters are the constructor's arguments, stored unchanged; what `fit` learns has a name that ends in ``_``."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self.get_params():
                raise InputError(
                    f"{type(self).__name__} has no parameter {name}; it has {', '.join(self.get_params())}"
                )
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.get_params().items())})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags  # only scikit-learn calls this

        return Tags(estimator_type=None, target_tags=TargetTags(required=False), transformer_tags=TransformerTags())

    def fit(self: Self, X: Any, y: Any = None) -> Self:
        raise NotImplementedError

    def transform(self, X: Any) -> Array:
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        raise NotImplementedError

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self.fit(X, y).transform(X)

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        return self.fit(X, y).predict(X)

    def _require_fit(self, attribute: str) -> None:
        if not hasattr(self, attribute):
            raise InputError(f"this {type(self).__name__} is not fitted yet; call fit first")


def strip_list(strips: Iterable[StripLike] | Strip) -> list[StripLike]:
    """Several strips as a list; a single one as a list of one."""
    single = isinstance(strips, Strip) or (isinstance(strips, np.ndarray) and strips.ndim == 2)
    return [strips] if single else list(strips)  # type: ignore[list-item, arg-type]
