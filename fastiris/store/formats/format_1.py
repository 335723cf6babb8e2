"""The rows of format 1, which keeps all but the codes in the one column `about`, and lacks the rest."""

from collections.abc import Callable

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.descriptor import HISTOGRAM_SIZE
from fastiris.coarse.model import Model
from fastiris.codes.bits import BitScheme
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import derived_descriptors
from fastiris.kernels.short import SHORT_BYTES
from fastiris.store.formats.layout import ROW_CHECKSUMS, Column, Layout
from fastiris.store.rows import FACTS, ID, OPTIONAL, as_bytes

ABOUT = np.dtype(
    [("id", ID), ("dimensions", "<f8", 2), ("quality", "<f4"), ("textons", "<u4"), ("histograms", "u1", HISTOGRAM_SIZE)]
)
STORED_FACTS = ("quality", "dimensions", "textons")
ALL_KNOWN = 2 ** len(OPTIONAL) - 1
CATEGORY_KNOWN = 1 << OPTIONAL.index("category")


def _no_short_codes(codes: Array) -> Array:
    return np.zeros((len(codes), SHORT_BYTES), np.uint8)


def _facts(about: Array, model: Model) -> Array:
    """The category is worked out from the histograms, where they count the model's textons."""
    facts = np.zeros(len(about), FACTS)
    for name in STORED_FACTS:
        facts[name] = about[name]
    facts["known"][about["textons"] != 0] = ALL_KNOWN
    has_category = about["textons"] == model.textons_id
    if has_category.any():
        facts["category"][has_category] = model.categories(about["histograms"][has_category])
    facts["known"][~has_category] &= ~np.uint8(CATEGORY_KNOWN)
    return facts


class Format1(Layout):
    format = 1
    file_prefix = "rows-"

    def __init__(self, scheme: Scheme) -> None:
        super().__init__(scheme)
        shorten = scheme.shorten if isinstance(scheme, BitScheme) else _no_short_codes
        self.checked = {
            "codes": Column(scheme.record_size),
            "short": Column(SHORT_BYTES, derive=shorten),
            "about": Column(ABOUT.itemsize),
        }
        self.columns = {**self.checked, ROW_CHECKSUMS: Column(self.row_checksums_type.itemsize)}

    def holder(self, name: str) -> str:
        if name == "sieve":
            return "codes"
        return name if name in self.checked else "about"

    def adapted(self, name: str, stored: Array, model: Callable[[], Model]) -> Array:
        if name in self.checked:
            return stored
        if name == "sieve":
            assert isinstance(self.scheme, BitScheme)
            return self.scheme.sampler(stored)
        about = stored.view(ABOUT)[:, 0]
        if name == "id":
            return as_bytes(about["id"])
        if name == "histograms":
            return np.ascontiguousarray(about["histograms"])
        if name == "descriptor":
            return derived_descriptors(about["histograms"], about["textons"]).view(np.uint8)
        return as_bytes(_facts(about, model()))

    def fact(self, name: str, stored: Array, model: Callable[[], Model]) -> Array:
        if name in STORED_FACTS:
            return stored.view(ABOUT)[name][:, 0]
        return super().fact(name, stored, model)
