"""What a row holds, and the way between templates and columns."""

import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.descriptor import DESCRIPTOR_SIZE, HISTOGRAM_SIZE
from fastiris.codes.matching import stacked
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import SIDES, Template
from fastiris.errors import InputError
from fastiris.ids import MAX_ID_BYTES, checked_id

Rows: TypeAlias = dict[str, Array]  # for each column, a (rows, width) array of bytes

NO_SLOTS = np.empty(0, np.int64)
ID = np.dtype(f"S{MAX_ID_BYTES}")
ID_HASH_MASK = 0xFFFFFF
OPTIONAL = ("category", "quality", "dimensions", "histograms")  # bit i of `known` says that a template has the i-th
STORED_SIDES = (None, *SIDES)
FACTS = np.dtype(
    [
        ("enrolled_at", "<i8"),  # seconds since 1970; 0 if unknown
        ("arrived_at", "<i8"),  # when it was written into this gallery; the catalogue knows when that was committed
        ("quality", "<f8"),
        ("dimensions", "<f8", 2),
        ("textons", "<u4"),
        ("category", "<i2"),
        ("side", "u1"),
        ("known", "u1"),
    ]
)
ABSENT = {"category": 0, "quality": 0.0, "dimensions": (0.0, 0.0), "histograms": np.zeros(HISTOGRAM_SIZE, np.uint8)}


def column_widths(scheme: Scheme) -> dict[str, int]:
    """The columns that make up a template and its id.

    The id lives in the row, where it can be wiped: SQLite leaves copies of deleted text in pages that it rearranges.
    """
    return {
        "id": MAX_ID_BYTES,
        "facts": FACTS.itemsize,
        "descriptor": DESCRIPTOR_SIZE,
        "histograms": HISTOGRAM_SIZE,
        "codes": scheme.record_size,
    }


def id_bytes(name: str) -> bytes:
    """An id as it is stored."""
    return checked_id(name).encode()


def _need_no_normalising(ids: Sequence[bytes]) -> bool:
    """Whether ids are valid ASCII. Most are, and one look at all of them spares a call for each."""
    together = b"".join(ids)
    if not together.isascii() or b"\0" in together:
        return False
    return all(ids) and max(map(len, ids), default=0) <= MAX_ID_BYTES


def encoded_ids(names: Sequence[str]) -> list[bytes]:
    """`id_bytes` of each."""
    with suppress(TypeError, UnicodeEncodeError):  # which `id_bytes` explains
        ids = list(map(str.encode, names))
        if _need_no_normalising(ids):
            return ids
    return list(map(id_bytes, names))


def prefixed_ids(prefix: str, ids: Sequence[bytes]) -> list[bytes]:
    """`id_bytes` of one or more ids from elsewhere, each behind a prefix."""
    if prefix.isascii():
        start = prefix.encode()
        names = [start + name for name in ids]
        if _need_no_normalising(names):
            return names
    try:
        return [id_bytes(prefix + name.decode()) for name in ids]
    except UnicodeDecodeError:
        raise InputError("an id that is to come in is not valid UTF-8") from None


def id_hash(encoded: bytes) -> int:
    """Enough to find an id's rows among millions, and too short to name anyone."""
    return zlib.crc32(encoded) & ID_HASH_MASK


def id_hashes(ids: Sequence[bytes]) -> Array:
    """`id_hash` of each."""
    return np.fromiter(map(zlib.crc32, ids), np.int64, len(ids)) & ID_HASH_MASK


def as_bytes(values: Array) -> Array:
    """One value or record a row, as a column."""
    return np.ascontiguousarray(values).view(np.uint8).reshape(len(values), values.itemsize)


def id_column(ids: Sequence[bytes]) -> Array:
    return as_bytes(np.array(ids, ID))


def ids_in(rows: Rows) -> list[bytes]:
    return rows["id"].view(ID)[:, 0].tolist()


def facts_in(rows: Rows) -> Array:
    return rows["facts"].view(FACTS)[:, 0]


def taken(rows: Rows, chosen: Array | slice) -> Rows:
    """Some of the rows."""
    return {name: column[chosen] for name, column in rows.items()}


def concatenated(parts: Sequence[Rows]) -> Rows:
    """The rows of one or more parts, one after another."""
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def now() -> int:
    """The time as it is stored."""
    return int(time.time())


def arriving(rows: Rows, at: int) -> Rows:
    """Another gallery's rows, as they come into this one at a time."""
    facts = facts_in(rows).copy()
    facts["arrived_at"] = at
    return {**rows, "facts": as_bytes(facts)}


def from_templates(ids: Sequence[bytes], templates: Sequence[Template]) -> Rows:
    """The rows of templates that are enrolled now."""
    facts = np.zeros(len(ids), FACTS)
    facts["enrolled_at"] = facts["arrived_at"] = now()
    facts["textons"] = [each.textons for each in templates]
    facts["side"] = [STORED_SIDES.index(each.side) for each in templates]
    optional: dict[str, list[Any]] = {}
    for bit, name in enumerate(OPTIONAL):
        values = list(map(attrgetter(name), templates))
        is_known = np.frombuffer(bytes([value is not None for value in values]), np.uint8)
        facts["known"] |= is_known << bit
        optional[name] = values if is_known.all() else [ABSENT[name] if value is None else value for value in values]
    facts["category"] = optional["category"]
    facts["quality"] = optional["quality"]
    facts["dimensions"] = np.fromiter(chain.from_iterable(optional["dimensions"]), np.float64).reshape(len(ids), 2)
    return {
        "id": id_column(ids),
        "facts": as_bytes(facts),
        "descriptor": stacked([np.ascontiguousarray(each.descriptor) for each in templates]),
        "histograms": stacked(optional["histograms"]),
        "codes": stacked([each.record for each in templates]),
    }


def to_templates(scheme: Scheme, rows: Rows) -> list[Template]:
    """The inverse of `from_templates`."""
    templates = []
    descriptors = rows["descriptor"].view(np.int8)
    for i, (*_, quality, dimensions, textons, category, side, known) in enumerate(facts_in(rows).tolist()):
        values = category, quality, tuple(dimensions.tolist()), rows["histograms"][i]
        optional: dict[str, Any] = {name: values[bit] for bit, name in enumerate(OPTIONAL) if known >> bit & 1}
        templates.append(
            Template(
                scheme,
                rows["codes"][i],
                textons=textons,
                descriptor=descriptors[i],
                side=STORED_SIDES[side],
                **optional,
            )
        )
    return templates
