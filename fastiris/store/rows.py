"""What a row of a gallery holds, and the seals that show it to be whole."""

import unicodedata
import zlib
from collections.abc import Sequence

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.descriptor import HISTOGRAM_SIZE
from fastiris.codes.bits import BitScheme
from fastiris.codes.matching import stacked
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.errors import InputError
from fastiris.kernels.checksum import checksums
from fastiris.kernels.short import SHORT_BYTES

MAX_ID_BYTES = 256
# The id lives here, where it can be wiped: SQLite leaves copies of deleted text in pages that it has rearranged.
ABOUT = np.dtype(
    [
        ("id", f"S{MAX_ID_BYTES}"),
        ("dimensions", "<f8", 2),
        ("quality", "<f4"),
        ("textons", "<u4"),
        ("histograms", "u1", HISTOGRAM_SIZE),
    ]
)
SEALED = ("codes", "short", "about")  # the columns, in the order of their seals; the generation follows them
NO_HISTOGRAMS = np.zeros(HISTOGRAM_SIZE, np.uint8)


def column_widths(scheme: Scheme) -> dict[str, int]:
    return {"codes": scheme.record_size, "short": SHORT_BYTES, "about": ABOUT.itemsize, "seals": 32}


def id_bytes(name: str) -> bytes:
    """An id as it is stored. An accent gives the same id whether it is typed or comes from a macOS file name."""
    if not isinstance(name, str):
        raise InputError(f"the id {name!r} is not a string")
    try:
        encoded = unicodedata.normalize("NFC", name).encode()
    except UnicodeEncodeError:
        raise InputError(f"the id {name!r} is not valid Unicode; rename the file or folder") from None
    if not 0 < len(encoded) <= MAX_ID_BYTES or 0 in encoded:
        raise InputError(f"the id {name[:40]!r} has {len(encoded)} bytes; expected 1 to {MAX_ID_BYTES}, and no NUL")
    return encoded


def id_hash(encoded: bytes) -> int:
    """Enough to find an id's rows among millions, and too short to name anyone."""
    return zlib.crc32(encoded) & 0xFFFFFF


def seal(rows: Array, slots: Array, generations: Array) -> Array:
    """A checksum that also binds rows to their places and times. A row of zeros does not have the seal 0."""
    places = (slots.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return checksums(rows) + places + generations * np.uint64(0xC2B2AE3D27D4EB4F)


def catalogue_checksums(seals: Array) -> list[int]:
    """What the catalogue keeps of each row's seals."""
    return (seals[:, 0] ^ seals[:, 1] ^ seals[:, 2]).view(np.int64).tolist()


def to_columns(
    scheme: Scheme, ids: Sequence[bytes], templates: Sequence[Template], slots: Array, generation: int
) -> dict[str, Array]:
    """The bytes of each column for these templates."""
    codes, about = stacked([template.record for template in templates]), np.zeros(len(ids), ABOUT)
    about["id"] = ids
    about["dimensions"] = [template.dimensions or (0.0, 0.0) for template in templates]
    about["quality"] = [template.quality or 0.0 for template in templates]
    about["textons"] = [template.textons for template in templates]
    about["histograms"] = stacked([NO_HISTOGRAMS if t.histograms is None else t.histograms for t in templates])
    short = scheme.shorten(codes) if isinstance(scheme, BitScheme) else np.zeros((len(ids), SHORT_BYTES), np.uint8)
    columns = {"codes": codes, "short": short, "about": about.view(np.uint8).reshape(len(ids), -1)}
    generations = np.full(len(ids), generation, np.uint64)
    seals = np.stack([*(seal(columns[name], slots, generations) for name in SEALED), generations], axis=1)
    return {**columns, "seals": seals.view(np.uint8)}
