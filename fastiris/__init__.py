"""Fast iris identification with coarse classification."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from fastiris import kernels
from fastiris.coarse.fractal import FractalClassifier
from fastiris.coarse.model import Model
from fastiris.codes.bits import BitScheme
from fastiris.codes.matching import Comparison, calibrate, compare, distances
from fastiris.codes.template import Template
from fastiris.errors import ConflictError, FastIrisError, GalleryError, IncompatibleError, InputError, NoIrisError
from fastiris.eye.geometry import Boundary
from fastiris.eye.normalization import Segmentation, normalize
from fastiris.eye.quality import Quality, assess
from fastiris.eye.segmentation import find_eyes, segment
from fastiris.eye.strip import Strip, enhance
from fastiris.inputs.images import read_image, read_images
from fastiris.pipeline import encode, extract, extract_eyes
from fastiris.threads import get_num_threads, set_num_threads

if TYPE_CHECKING:
    from fastiris import compat, evaluation, synthetic
    from fastiris.batch import extract_many
    from fastiris.coarse.network import FractalNetwork
    from fastiris.coarse.texton import TextonClassifier
    from fastiris.decision import Decision, decide, watch
    from fastiris.fitting import fit
    from fastiris.gallery import Gallery
    from fastiris.inputs.listing import list_inputs
    from fastiris.inspection import inspect
    from fastiris.search.duplicates import Duplicate, EyeMatch
    from fastiris.search.nearest import Candidate
    from fastiris.store.listing import Entry
    from fastiris.store.repair import Repair
    from fastiris.store.transfer import Transfer

__version__ = "0.2.0"
__all__ = [
    "BitScheme",
    "Boundary",
    "Candidate",
    "Comparison",
    "ConflictError",
    "Decision",
    "Duplicate",
    "Entry",
    "EyeMatch",
    "FastIrisError",
    "FractalClassifier",
    "FractalNetwork",
    "Gallery",
    "GalleryError",
    "IncompatibleError",
    "InputError",
    "Model",
    "NoIrisError",
    "Quality",
    "Repair",
    "Segmentation",
    "Strip",
    "Template",
    "TextonClassifier",
    "Transfer",
    "assess",
    "calibrate",
    "compare",
    "compat",
    "decide",
    "distances",
    "encode",
    "enhance",
    "evaluation",
    "extract",
    "extract_eyes",
    "extract_many",
    "find_eyes",
    "fit",
    "get_num_threads",
    "inspect",
    "kernels",
    "list_inputs",
    "normalize",
    "read_image",
    "read_images",
    "segment",
    "set_num_threads",
    "synthetic",
    "watch",
]

# What comparing two images does not need is imported at first use, which keeps the start of a program short.
_LATER = {
    "batch": ("extract_many",),
    "decision": ("Decision", "decide", "watch"),
    "coarse.network": ("FractalNetwork",),
    "coarse.texton": ("TextonClassifier",),
    "fitting": ("fit",),
    "gallery": ("Gallery",),
    "search.duplicates": ("Duplicate", "EyeMatch"),
    "search.nearest": ("Candidate",),
    "inputs.listing": ("list_inputs",),
    "inspection": ("inspect",),
    "store.listing": ("Entry",),
    "store.repair": ("Repair",),
    "store.transfer": ("Transfer",),
}


def __getattr__(name: str) -> Any:
    if name in ("compat", "evaluation", "synthetic"):
        return importlib.import_module(f"fastiris.{name}")
    for module, names in _LATER.items():
        if name in names:
            return globals().setdefault(name, getattr(importlib.import_module(f"fastiris.{module}"), name))
    raise AttributeError(f"module 'fastiris' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


if sys.modules.get("numba"):  # its entry point may have run already, and found no fastiris
    importlib.import_module("fastiris.compat.numba").register()
