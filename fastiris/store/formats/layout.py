"""What the row files of every format have in common: their sizes, and the checksums that show a row to be whole."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.scheme import Scheme
from fastiris.ids import MAX_ID_BYTES
from fastiris.kernels.checksum import checksums
from fastiris.store import rows
from fastiris.store.rows import Rows

FIRST_FILE_ROWS = 256
MAX_FILE_ROWS = 2**18
MAX_FILE_BYTES = 2**30
ROW_CHECKSUMS = "seals"  # the name that the column of the row checksums has on disk


@dataclass(frozen=True)
class Column:
    """Rows of `width` bytes, which lie one after another or in tiles. The columns for scans derive from the codes."""

    width: int
    tile_rows: int = 1
    derive: Callable[[Array], Array] | None = None


def _binding(slots: Array, generations: Array) -> Array:
    """What is added to a checksum to bind a row to its place and time. It also keeps a row of zeros from passing."""
    places = (slots.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return places + generations * np.uint64(0xC2B2AE3D27D4EB4F)


def catalogue_checksums(row_checksums: Array) -> Array:
    """The one number that the catalogue keeps of each row's checksums."""
    return np.bitwise_xor.reduce(row_checksums["checksums"], axis=1).view(np.int64)


class Layout(ABC):
    """The row files of one format for one scheme. Any change to what a layout gives is a new format."""

    format: ClassVar[int]
    file_prefix: ClassVar[str]
    is_newest: ClassVar[bool] = False

    checked: dict[str, Column]  # the columns that have a checksum, in the order of the checksums
    columns: dict[str, Column]  # those and the row checksums, in the order of a file

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme

    @abstractmethod
    def holder(self, name: str) -> str:
        """The stored column from which a column of the newest format is read."""

    @abstractmethod
    def adapted(self, name: str, stored: Array, model: Callable[[], Model]) -> Array:
        """A column of the newest format, from its `holder`."""

    def fact(self, name: str, stored: Array, model: Callable[[], Model]) -> Array:
        """A field of `rows.FACTS`, from the holder of the facts."""
        return self.adapted("facts", stored, model).view(rows.FACTS)[name][:, 0]

    def ids_in(self, stored: Rows) -> list[bytes]:
        return rows.ids_in({"id": stored[self.holder("id")][:, :MAX_ID_BYTES].copy()})

    @cached_property
    def essential(self) -> list[str]:
        """The columns that cannot be derived."""
        return [name for name, column in self.checked.items() if column.derive is None]

    @cached_property
    def row_checksums_type(self) -> np.dtype[np.void]:
        return np.dtype([("checksums", "<u8", (len(self.checked),)), ("generation", "<u8")])

    @cached_property
    def _checksum_index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.checked)}

    def row_checksums(self, stored: Array) -> Array:
        """The column of the row checksums, as records."""
        return stored.view(self.row_checksums_type)[:, 0]

    def differs(self, name: str, slots: Array, sums: Array, stored_checksums: Array) -> Array:
        """For each row, whether the sum that a column has now differs from the one that was stored."""
        records = self.row_checksums(stored_checksums)
        return sums + _binding(slots, records["generation"]) != records["checksums"][:, self._checksum_index[name]]

    def broken(self, names: Iterable[str], slots: Array, stored: Rows) -> Array:
        """For each row, whether any of these columns is not as it was written."""
        records = self.row_checksums(stored[ROW_CHECKSUMS])
        binding = _binding(slots, records["generation"])
        is_broken = np.zeros(len(slots), np.bool_)
        for name in names:
            is_broken |= checksums(stored[name]) + binding != records["checksums"][:, self._checksum_index[name]]
        return is_broken

    def completed(self, essential: Rows, slots: Array, generations: Array) -> Rows:
        """Rows with their derived columns and their checksums."""
        whole = {
            name: column.derive(essential["codes"]) if column.derive else essential[name]
            for name, column in self.checked.items()
        }
        records = np.empty(len(slots), self.row_checksums_type)
        records["generation"] = generations
        sums = np.column_stack([checksums(column) for column in whole.values()])
        records["checksums"] = sums + _binding(slots, records["generation"])[:, None]
        return {**whole, ROW_CHECKSUMS: rows.as_bytes(records)}

    def file_name(self, number: int) -> str:
        return f"{self.file_prefix}{number:05}.npy"

    @classmethod
    def file_numbers(cls, names: Iterable[str]) -> list[int]:
        """The rising numbers of those files that are of this format."""
        matches = (re.fullmatch(cls.file_prefix + r"([0-9]{5})\.npy", name) for name in names)
        return sorted(int(match[1]) for match in matches if match)

    @cached_property
    def _full_file_rows(self) -> int:
        row_bytes = sum(column.width for column in self.columns.values())
        power_of_two_that_fits = 2 ** ((MAX_FILE_BYTES // row_bytes).bit_length() - 1)
        return min(MAX_FILE_ROWS, power_of_two_that_fits)

    @cached_property
    def _first_full_file(self) -> int:
        return (self._full_file_rows // FIRST_FILE_ROWS).bit_length()

    def file_of(self, slot: int) -> int:
        """The number of the file that holds a slot. Each file is as large as all before it, up to a limit."""
        if slot < self._full_file_rows:
            return (slot // FIRST_FILE_ROWS).bit_length()
        return self._first_full_file + slot // self._full_file_rows - 1

    def first_slot(self, number: int) -> int:
        """The slot with which a file begins."""
        if number >= self._first_full_file:
            return (number - self._first_full_file + 1) * self._full_file_rows
        return FIRST_FILE_ROWS << (number - 1) if number else 0

    def files_for(self, end: int) -> int:
        """How many files hold the slots below `end`."""
        return self.file_of(end - 1) + 1 if end else 0

    def capacity(self, end: int) -> int:
        """How many slots those files have."""
        return self.first_slot(self.files_for(end))
