"""The columns of each gallery format, and the seals that show a row to be whole."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.codes.scheme import Scheme
from fastiris.ids import MAX_ID_BYTES
from fastiris.kernels.checksum import checksums
from fastiris.kernels.short import SHORT_BYTES
from fastiris.kernels.sieve import TILE_ROWS
from fastiris.store import format_1, rows
from fastiris.store.rows import Rows

FORMAT_VERSION = 2
FILE_PREFIXES = {1: "rows-", 2: "rows-2-"}
FIRST_ROWS = 256
MOST_ROWS = 2**18
MOST_BYTES = 2**30


@dataclass(frozen=True)
class Column:
    """Rows of `width` bytes, which lie one after another or in tiles. Those for scans derive from the codes."""

    width: int
    tile_rows: int = 1
    derive: Callable[[Array], Array] | None = None


def binding(slots: Array, generations: Array) -> Array:
    """What a seal adds to a checksum, to bind a row to its place and time. A row of zeros does not have the seal 0."""
    places = (slots.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return places + generations * np.uint64(0xC2B2AE3D27D4EB4F)


def catalogue_checksums(seals: Array) -> Array:
    """What the catalogue keeps of each row's seals."""
    return np.bitwise_xor.reduce(seals["checksums"], axis=1).view(np.int64)


@dataclass(frozen=True, eq=False)
class Layout:
    """The files of one format for one scheme. `sealed` has the columns in the order of their seals."""

    format: int
    sealed: dict[str, Column]

    @cached_property
    def seals(self) -> np.dtype[np.void]:
        return np.dtype([("checksums", "<u8", (len(self.sealed),)), ("generation", "<u8")])

    @cached_property
    def seal_index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.sealed)}

    @cached_property
    def columns(self) -> dict[str, Column]:
        """In the order of a file. In format 2, the end of a cut file is what can be derived again."""
        seals = {"seals": Column(self.seals.itemsize)}
        return self.sealed | seals if self.format == 1 else seals | self.sealed

    @cached_property
    def essential(self) -> list[str]:
        """The columns that cannot be derived."""
        return [name for name, column in self.sealed.items() if column.derive is None]

    def holder(self, name: str) -> str:
        """The stored column in which one of `rows.column_widths` lies."""
        return name if name in self.sealed else "about"

    def ids_in(self, stored: Rows) -> list[bytes]:
        return rows.ids_in({"id": stored[self.holder("id")][:, :MAX_ID_BYTES].copy()})

    def completed(self, essential: Rows, slots: Array, generations: Array) -> Rows:
        """Rows with their derived columns and their seals."""
        whole = {
            name: column.derive(essential["codes"]) if column.derive else essential[name]
            for name, column in self.sealed.items()
        }
        seals = np.empty(len(slots), self.seals)
        seals["generation"] = generations
        sums = np.column_stack([checksums(each) for each in whole.values()])
        seals["checksums"] = sums + binding(slots, seals["generation"])[:, None]
        return {**whole, "seals": rows.as_bytes(seals)}

    def file_name(self, number: int) -> str:
        return f"{FILE_PREFIXES[self.format]}{number:05}.npy"

    @cached_property
    def _most_rows(self) -> int:
        row_bytes = sum(column.width for column in self.columns.values())
        return min(MOST_ROWS, 2 ** ((MOST_BYTES // row_bytes).bit_length() - 1))

    def file_of(self, slot: int) -> int:
        """The number of the file that holds a slot. Each file is as large as all before it, up to a limit."""
        if slot < self._most_rows:
            return (slot // FIRST_ROWS).bit_length()
        return (self._most_rows // FIRST_ROWS).bit_length() + slot // self._most_rows - 1

    def first_slot(self, number: int) -> int:
        """The slot with which a file begins."""
        beyond = number - (self._most_rows // FIRST_ROWS).bit_length()
        return (beyond + 1) * self._most_rows if beyond >= 0 else number and FIRST_ROWS << (number - 1)

    def files_for(self, end: int) -> int:
        """How many files hold the slots below `end`."""
        return end and self.file_of(end - 1) + 1

    def capacity(self, end: int) -> int:
        """How many slots those files have."""
        return self.first_slot(self.files_for(end))


def _no_short_codes(codes: Array) -> Array:
    return np.zeros((len(codes), SHORT_BYTES), np.uint8)


@lru_cache(maxsize=64)
def layout_of(scheme: Scheme, format: int = FORMAT_VERSION) -> Layout:
    """Any change to what this gives is a new format."""
    scanned = {}
    if isinstance(scheme, BitScheme):
        scanned["short"] = Column(SHORT_BYTES, derive=scheme.shorten)
        scanned["sieve"] = Column(scheme.sampler.size, TILE_ROWS, scheme.sampler)
    if format == 1:
        short = scanned.get("short", Column(SHORT_BYTES, derive=_no_short_codes))
        return Layout(
            1, {"codes": Column(scheme.record_size), "short": short, "about": Column(format_1.ABOUT.itemsize)}
        )
    return Layout(format, {name: Column(width) for name, width in rows.column_widths(scheme).items()} | scanned)
