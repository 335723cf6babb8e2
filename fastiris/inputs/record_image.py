"""An eye image as a record of any standard holds it."""

from typing import NamedTuple

from fastiris.errors import InputError

MAX_IMAGES = 256  # in one file
EYES = {0: "unknown", 1: "right", 2: "left"}  # ISO and ANSI/NIST-ITL number them alike
FLIPPED = 2  # of an orientation, in both standards
UNKNOWN_ROLL = 0xFFFF
ROLL_STEPS_PER_TURN = 65536


class RawLayout(NamedTuple):
    """How uncompressed pixels lie in a record: row by row, with `depth` bits for each value."""

    width: int
    height: int
    channels: int
    depth: int


class RecordImage(NamedTuple):
    """One image of a record, still encoded.

    Attributes
    ----------
    data : bytes
        An image file, unless `raw` is given.
    eye : "left", "right" or "unknown"
    encoding : str
        What the record says of the data, for messages.
    roll_deg : float
        How far the line between the eyes is turned from the horizontal. Its direction cannot be relied on.
    """

    data: bytes
    eye: str
    encoding: str
    raw: RawLayout | None = None
    is_mirrored: bool = False
    is_upside_down: bool = False
    roll_deg: float = 0.0


def eye_of(label: int) -> str:
    """The eye that a record's number stands for."""
    if label not in EYES:
        raise InputError(f"the eye label is {label}; expected 0 (unknown), 1 (right) or 2 (left)")
    return EYES[label]


def roll_deg_of(steps: int) -> float:
    """A record's roll angle in degrees. An unknown one counts as none."""
    return 0.0 if steps == UNKNOWN_ROLL else steps * 360 / ROLL_STEPS_PER_TURN


def check_image_count(count: int) -> None:
    """Refuse a file with too many images."""
    if count > MAX_IMAGES:
        raise InputError(f"it holds more than {MAX_IMAGES} images; split it")
