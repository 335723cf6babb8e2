"""Numba's entry point. Every Numba program runs it, so it stands outside the package and leaves that unimported."""

import sys


def init() -> None:
    """Teach Numba the kernels, if the program uses fastiris. One that imports fastiris later does this on import."""
    if "fastiris" in sys.modules:
        from fastiris.compat.numba import register

        register()
