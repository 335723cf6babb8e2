"""The choice of instruction set. `core` is the compiled module that every kernel calls.

The tier is chosen at first use, not at import, so that the command line can report a wrong ``FASTIRIS_ISA``.
"""

import importlib.util
import os
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from fastiris.errors import InputError

try:
    import fastiris.kernels._cpu as _cpu
except ModuleNotFoundError:
    raise ImportError(
        f"fastiris was imported from {Path(__file__).parents[2]}, where its kernels are not compiled for this Python. "
        "If that is the source folder, start Python in another one to get the installed package, or compile them in "
        "place with: pip install -e ."
    ) from None

__all__ = ["active_tier", "available_tiers", "core", "use_tier"]


def available_tiers() -> list[str]:
    """The tiers that were built and that this CPU can run, slowest first.

    Examples
    --------
    >>> active_tier() in available_tiers()
    True
    """
    return [tier for tier in _cpu.tiers() if importlib.util.find_spec(f"fastiris.kernels._{tier}")]


def active_tier() -> str:
    """The tier in use: the best one, unless ``FASTIRIS_ISA`` names another.

    Raises
    ------
    InputError
        If ``FASTIRIS_ISA`` names a tier that is not available.

    Examples
    --------
    >>> active_tier() in ("portable", "popcnt", "avx2", "avx512", "neon")
    True
    """
    return _chosen().__name__.removeprefix("fastiris.kernels._")


def use_tier(tier: str) -> None:
    """Run the kernels on `tier` from now on. Not for use while another thread is inside a kernel."""
    if tier not in available_tiers():
        raise InputError(
            f"this CPU or this build cannot run the tier {tier!r}; set FASTIRIS_ISA to one of "
            f"{', '.join(available_tiers())}, or leave it unset"
        )
    globals()["core"] = importlib.import_module(f"fastiris.kernels._{tier}")


def _chosen() -> ModuleType:
    if "core" not in globals():
        use_tier(os.environ.get("FASTIRIS_ISA", "").strip().lower() or available_tiers()[-1])
    return globals()["core"]


if TYPE_CHECKING:
    from fastiris.kernels import _portable as core
else:

    def __getattr__(name: str) -> ModuleType:
        if name != "core":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _chosen()
