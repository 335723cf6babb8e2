"""The choice of instruction set. `core` is the compiled module that every kernel calls."""

import importlib.util
import os
from typing import TYPE_CHECKING

from fastiris.errors import InputError
from fastiris.kernels import _cpu

if TYPE_CHECKING:
    from fastiris.kernels import _portable as core

__all__ = ["active_tier", "available_tiers", "core", "use_tier"]

_tier = ""


def available_tiers() -> list[str]:
    """The tiers that were built and that this CPU can run, slowest first."""
    return [tier for tier in _cpu.tiers() if importlib.util.find_spec(f"fastiris.kernels._{tier}")]


def active_tier() -> str:
    """The tier in use: the best one, unless ``FASTIRIS_ISA`` names another."""
    return _tier


def use_tier(tier: str) -> None:
    """Run the kernels on `tier` from now on. Not for use while another thread is inside a kernel."""
    if tier not in available_tiers():
        raise InputError(
            f"this CPU cannot run the tier {tier!r}; set FASTIRIS_ISA to one of {', '.join(available_tiers())}, "
            "or leave it unset"
        )
    globals().update(core=importlib.import_module(f"fastiris.kernels._{tier}"), _tier=tier)


use_tier(os.environ.get("FASTIRIS_ISA", "").strip().lower() or available_tiers()[-1])
