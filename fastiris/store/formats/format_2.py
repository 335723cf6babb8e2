"""The rows of format 2, which has a column for each part of a template."""

from collections.abc import Callable

from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.bits import BitScheme
from fastiris.codes.scheme import Scheme
from fastiris.kernels.short import SHORT_BYTES
from fastiris.kernels.sieve import TILE_ROWS
from fastiris.store import rows
from fastiris.store.formats.layout import ROW_CHECKSUMS, Column, Layout


def scanned_columns(scheme: Scheme) -> dict[str, Column]:
    """The columns that a search scans in place of the codes."""
    if not isinstance(scheme, BitScheme):
        return {}
    return {
        "short": Column(SHORT_BYTES, derive=scheme.shorten),
        "sieve": Column(scheme.sampler.size, TILE_ROWS, scheme.sampler),
    }


class Format2(Layout):
    """What can be derived again lies at the end of a file, which is the part that a cut file has lost."""

    format = 2
    file_prefix = "rows-2-"
    is_newest = True

    def __init__(self, scheme: Scheme) -> None:
        super().__init__(scheme)
        self.checked = {name: Column(width) for name, width in rows.column_widths(scheme).items()}
        self.checked |= scanned_columns(scheme)
        self.columns = {ROW_CHECKSUMS: Column(self.row_checksums_type.itemsize), **self.checked}

    def holder(self, name: str) -> str:
        return name

    def adapted(self, name: str, stored: Array, model: Callable[[], Model]) -> Array:
        return stored
