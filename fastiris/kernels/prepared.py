"""Constants in the form that the kernels take, converted once."""

from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any, TypeVar, cast

from fastiris.kernels import isa
from fastiris.threads import prepared_once

F = TypeVar("F", bound=Callable[..., Any])


def per_tier(maxsize: int | None = None) -> Callable[[F], F]:
    """`prepared_once`, for a function that makes a compiled object, which only its own tier's kernels accept.

    Such an object never changes, so all threads share it.
    """

    def decorate(prepare: F) -> F:
        @prepared_once(maxsize)
        def prepare_for(core: ModuleType, *args: Any) -> Any:
            return prepare(*args)

        @wraps(prepare)
        def prepared(*args: Any) -> Any:
            return prepare_for(isa.core, *args)

        return cast(F, prepared)

    return decorate
