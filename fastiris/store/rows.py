"""What a row holds, and the way between templates and columns."""

import time
import zlib
from collections.abc import Sequence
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
NO_HISTOGRAMS = np.zeros(HISTOGRAM_SIZE, np.uint8)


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


def prefixed_ids(prefix: str, ids: Sequence[bytes]) -> list[bytes]:
    """`id_bytes` of one or more ids from elsewhere, each behind a prefix."""
    if prefix.isascii():
        start = prefix.encode()
        names = [start + name for name in ids]
        together = b"".join(names)
        # ASCII needs no normalising, which spares most deliveries a call for each row.
        if together.isascii() and b"\0" not in together and all(names) and max(map(len, names)) <= MAX_ID_BYTES:
            return names
    try:
        return [id_bytes(prefix + name.decode()) for name in ids]
    except UnicodeDecodeError:
        raise InputError("an id that is to come in is not valid UTF-8") from None


def id_hash(encoded: bytes) -> int:
    """Enough to find an id's rows among millions, and too short to name anyone."""
    return zlib.crc32(encoded) & 0xFFFFFF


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
    optional = {}
    for bit, name in enumerate(OPTIONAL):
        optional[name] = [getattr(each, name) for each in templates]
        facts["known"] |= np.array([value is not None for value in optional[name]], np.uint8) << bit
    for name, absent in (("category", 0), ("quality", 0.0), ("dimensions", (0.0, 0.0))):
        facts[name] = [absent if value is None else value for value in optional[name]]
    return {
        "id": id_column(ids),
        "facts": as_bytes(facts),
        "descriptor": stacked([np.ascontiguousarray(each.descriptor) for each in templates]),
        "histograms": stacked([NO_HISTOGRAMS if each is None else each for each in optional["histograms"]]),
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
