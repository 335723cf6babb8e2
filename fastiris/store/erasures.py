"""What a gallery remembers of the templates that it erased: a digest of each code, in a log that only grows.

A code has thousands of random bits, so its digest reveals neither the eye nor the id. It serves only to recognise that
very code when a copy of it comes back.
"""

import hashlib
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from fastiris.checks import Array

DIGEST = np.dtype("V16")
RECORD = np.dtype(
    [
        ("digest", DIGEST),
        ("generation", "<i8"),  # of the change that erased the code, or that took it in again
        ("slot", "<i8"),  # where the code lay
        ("is_erased", "<u4"),  # 0 if the code was taken in again, which undoes the earlier records of it
        ("crc", "<u4"),  # of the fields above
    ]
)
NO_SLOT = -1
NO_RECORDS = np.empty(0, RECORD)


def digests_of(codes: Iterable[Array]) -> list[bytes]:
    return [hashlib.sha256(code.tobytes()).digest()[: DIGEST.itemsize] for code in codes]


def encoded(records: Array) -> list[bytes]:
    """The bytes of each record."""
    return records.view(f"V{RECORD.itemsize}").tolist()


def decoded(data: bytes) -> Array:
    """The records that some bytes hold in full."""
    return np.frombuffer(data, RECORD, len(data) // RECORD.itemsize)


def _crcs(records: Array) -> Array:
    return np.array([zlib.crc32(record[:-4]) for record in encoded(records)], np.uint32)


def new_records(digests: Sequence[bytes], generation: int, *, is_erased: bool, slots: Array | int = NO_SLOT) -> Array:
    if not digests:
        return NO_RECORDS
    records = np.zeros(len(digests), RECORD)
    records["digest"] = np.frombuffer(b"".join(digests), DIGEST)
    records["generation"] = generation
    records["slot"] = slots
    records["is_erased"] = is_erased
    records["crc"] = _crcs(records)
    return records


def intact(records: Array) -> Array:
    """Those records that are as they were written."""
    return records[_crcs(records) == records["crc"]]


def intact_among(values: Iterable[object]) -> Array:
    """The intact records among some values that should each be the bytes of one."""
    return intact(
        decoded(b"".join(each for each in values if isinstance(each, bytes) and len(each) == RECORD.itemsize))
    )


def states(records: Array) -> dict[bytes, bool]:
    """For each digest, whether its last record is an erasure."""
    return dict(zip(records["digest"].tolist(), (records["is_erased"] != 0).tolist(), strict=True))


def still_erased(records: Array) -> set[bytes]:
    return {digest for digest, is_erased in states(records).items() if is_erased}


def revived(records: Array) -> set[bytes]:
    """The digests whose codes were erased, and have been taken in again."""
    return {digest for digest, is_erased in states(records).items() if not is_erased}


def joined(*logs: Array) -> Array:
    """The intact records of several copies of a log, each once and in the order of time."""
    distinct = dict.fromkeys(record for log in logs for record in encoded(intact(log)))
    records = decoded(b"".join(distinct))
    return records[np.argsort(records["generation"], kind="stable")]
