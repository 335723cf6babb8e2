"""MOSIP's biometric records in JSON: a record has segments, and each holds one sample as signed bytes."""

from array import array
from enum import IntEnum
from typing import Any, TypeAlias

from fastiris.errors import FastIrisError, InputError
from fastiris.inputs import cbeff
from fastiris.inputs.safe_xml import from_base64
from fastiris.service import limits

Json: TypeAlias = dict[str, Any]

IRIS = "IRIS"
RECORD_KEYS = ("version", "cbeffversion", "birInfo", "others")  # which an answer must have, even if they are null


class Status(IntEnum):
    """The `statusCode` of an answer."""

    OK = 200
    INVALID_INPUT = 401
    MISSING_INPUT = 402
    NO_SUCH_BIOMETRIC = 404
    MATCHING_FAILED = 405
    POOR_QUALITY = 406
    UNKNOWN_ERROR = 500


class CallError(FastIrisError):
    """A call fails with this status."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


def list_at(holder: Json, key: str, item_type: type) -> list[Any]:
    """The list under a key. One that is missing or null is empty."""
    items = holder.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, item_type) for item in items):
        raise InputError(f"{key} is not a list of {'objects' if item_type is dict else 'texts'}")
    return items


def object_at(holder: Json, key: str) -> Json:
    """The object under a key. One that is missing or null is empty."""
    found = holder.get(key) or {}
    if not isinstance(found, dict):
        raise InputError(f"{key} is not an object")
    return found


def names_iris(holder: Json, key: str) -> bool:
    """Whether the list of modalities under a key has the iris."""
    return IRIS in map(str.upper, list_at(holder, key, str))


def has_iris_data(segment: Json) -> bool:
    """An eye that could not be captured has a segment without data."""
    return names_iris(object_at(segment, "bdbInfo"), "type") and bool(segment.get("bdb"))


def iris_segments(record: Json) -> list[Json]:
    """The segments of a record that have iris data. There must be one."""
    if not record:
        raise CallError(Status.MISSING_INPUT, "the record is missing")
    irises = list(filter(has_iris_data, list_at(record, "segments", dict)))
    if not irises:
        raise CallError(Status.NO_SUCH_BIOMETRIC, "the record holds no iris data")
    if len(irises) > limits.MAX_IMAGES:
        raise InputError(f"the record holds more than {limits.MAX_IMAGES} irises; expected one person's")
    return irises


def sample_of(segment: Json) -> cbeff.Sample:
    """The data and the side of an iris segment."""
    block = segment["bdb"]
    try:
        data = from_base64(block) if isinstance(block, str) else array("b", block).tobytes()
    except (TypeError, OverflowError):
        raise InputError("bdb is neither base64 nor a list of numbers from -128 to 127") from None
    return cbeff.Sample(data, cbeff.side_of(list_at(segment["bdbInfo"], "subtype", str)))


def with_data(segment: Json, data: bytes, side: str | None, **info: Any) -> Json:
    """A copy of a segment with other data, and `info` in its `bdbInfo`. Its signature would be wrong, and goes."""
    if side is not None:
        info["subtype"] = [side.title()]
    bir_info = object_at(segment, "birInfo")
    return segment | {
        "birInfo": bir_info | {"integrity": False, "payload": bir_info.get("payload") or []},
        "bdbInfo": segment["bdbInfo"] | info,
        "bdb": array("b", data).tolist(),
        "sb": None,
        "sbInfo": None,
    }


def with_segments(record: Json, segments: list[Json]) -> Json:
    """A copy of a record with other segments."""
    return {key: record.get(key) for key in RECORD_KEYS} | {"segments": segments}
