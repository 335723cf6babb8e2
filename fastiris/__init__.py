"""Fast iris identification with coarse classification.

The public names are listed in ``__init__.pyi``. Each is imported at its first use, so that programs start quickly.
"""

import sys

import lazy_loader

# Every use needs the pipeline. Importing it here reports a missing build at once, and not in the first thread to work.
from fastiris import pipeline  # noqa: F401

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if sys.modules.get("numba"):  # its entry point may have run already, and found no fastiris
    from fastiris.compat import numba as _numba

    _numba.register()
