"""Schemes of binary codes: a masked Hamming distance, at the best of a range of rotations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, real_array, whole_number
from fastiris.codes.scheme import Scheme
from fastiris.errors import InputError
from fastiris.kernels import hamming
from fastiris.kernels.hamming import Probe, Scoring
from fastiris.kernels.short import SHORT_BYTES, ShortProbe
from fastiris.kernels.sieve import Sampler, random_picks

MAX_SHIFT = 512
CUSTOMARY_THRESHOLD = 0.32  # Daugman's, for systems that publish none
LEAST_SHARE = 0.1  # of the bits must be valid in both masks; strangers agree by chance on fewer


def nearest_first(most: int) -> Array:
    """0, −1, 1, −2, 2, ...: in this order, the smallest of equally good rotations wins."""
    steps = [0]
    for step in range(1, most + 1):
        steps += [-step, step]
    return np.array(steps, np.int64)


def scaled_scoring(gain: Array, valid: Array, chance: float, least: int, **rules: Any) -> Scoring:
    """``chance − (chance − D/V) · gain[V]``: few bits pull a score towards chance."""
    with np.errstate(divide="ignore"):
        return Scoring(chance * (1 - gain), valid / gain, least, **rules)


def as_bits(value: ArrayLike, name: str) -> Array:
    """An array of 0 and 1, or of 0 and 255, as bools."""
    array = real_array(value, name)
    if array.dtype == np.bool_:
        return array
    one = 255 if array.max(initial=0) == 255 else 1
    if not np.all((array == 0) | (array == one)):
        raise InputError(f"{name} holds values other than 0 and 1; unpack packed bytes with numpy.unpackbits")
    return array != 0


@dataclass(frozen=True, kw_only=True)
class BitScheme(Scheme):
    """Describes a binary iris code, so that `Template.from_bits` can take it.

    Parameters
    ----------
    name, version : str
        Templates are comparable only if both agree.
    shape : tuple of int
        Of the code and of its mask.
    angular_axis : int
        The axis that goes once round the iris.
    rotation_step : int
        The elements along that axis that make one step of rotation.
    max_shift : int
        The steps that are tried in each direction.
    threshold : float, optional
        The greatest Hamming distance that is a match, at a false match rate of 1e-6.
    chance : float
        The distance around which strangers fall.

    Examples
    --------
    >>> BitScheme(name="mine", shape=(8, 256), angular_axis=1, rotation_step=2, max_shift=8).bits
    2048
    """

    shape: tuple[int, ...]
    angular_axis: int = -1
    rotation_step: int = 1
    max_shift: int = 8

    def __post_init__(self) -> None:
        shape = tuple(whole_number(side, "each side of shape") for side in self.shape)
        whole_number(math.prod(shape), "the number of bits", 8, hamming.MAX_BITS)
        axis = whole_number(self.angular_axis, "angular_axis", -len(shape), len(shape) - 1) % len(shape)
        checked = {
            "shape": shape,
            "angular_axis": axis,
            "rotation_step": whole_number(self.rotation_step, "rotation_step"),
            "max_shift": whole_number(self.max_shift, "max_shift", 0, MAX_SHIFT),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        super().__post_init__()

    @cached_property
    def bits(self) -> int:
        return math.prod(self.shape)

    @property
    def record_size(self) -> int:
        return hamming.row_size(self.bits)

    @cached_property
    def shifts(self) -> Array:
        """The rotations that are tried, in elements along the angular axis."""
        return nearest_first(self.max_shift) * self.rotation_step

    @cached_property
    def scoring(self) -> Scoring:
        return hamming.plain_scoring(self.bits, math.ceil(LEAST_SHARE * self.bits))

    def checked(self, code: ArrayLike, mask: ArrayLike | None) -> tuple[Array, Array]:
        """A code and its mask as bool arrays of this scheme's shape."""
        code = as_bits(code, "code")
        mask = np.ones(self.shape, np.bool_) if mask is None else as_bits(mask, "mask")
        for name, array in (("code", code), ("mask", mask)):
            if array.shape != self.shape:
                raise InputError(f"{name} has shape {array.shape}; the scheme {self.name} expects {self.shape}")
        return code, mask

    def pack(self, code: Array, mask: Array) -> Array:
        """The record of a code: the bits of each angle lie together, so that a rotation is one roll."""
        code = np.moveaxis(code, self.angular_axis, 0)
        mask = np.moveaxis(mask, self.angular_axis, 0)
        return hamming.pack_rows(code.ravel(), mask.ravel())

    def unpack(self, record: Array) -> tuple[Array, Array]:
        """The inverse of `pack`."""
        other_sides = list(self.shape)
        angles = other_sides.pop(self.angular_axis)
        code, mask = hamming.unpack_rows(record, self.bits)
        code = np.moveaxis(code.reshape(angles, *other_sides), 0, self.angular_axis)
        mask = np.moveaxis(mask.reshape(angles, *other_sides), 0, self.angular_axis)
        return code, mask

    @cached_property
    def _shifts_in_bits(self) -> Array:
        bits_per_angle = self.bits // self.shape[self.angular_axis]
        return self.shifts * bits_per_angle

    def prepare(self, record: Array) -> Probe:
        return Probe(hamming.rotations(record, self.bits, self._shifts_in_bits))

    def scan(self, probes: Sequence[Probe], records: Array, planned: bool = False) -> tuple[Array, Array]:
        return hamming.scan(probes, records, self.scoring, planned)

    def rotation_deg(self, index: int) -> float:
        return self.shifts.item(index) * 360 / self.shape[self.angular_axis]

    @cached_property
    def sampler(self) -> Sampler:
        """Takes from records the quarter of their bits that the sieve compares."""
        return Sampler(random_picks(self.scoring.bits // hamming.ROW_ALIGNMENT_BITS))

    @cached_property
    def short_bytes(self) -> Array:
        """Which 64 bytes of a packed code make its short code."""
        return spread_bytes(self.bits // 8)

    @cached_property
    def short_variants(self) -> Array:
        """Which of a probe's variants the short code tries."""
        return np.arange(len(self.shifts))

    def shorten(self, records: Array) -> Array:
        """The short codes of records."""
        return records.take(self.short_bytes, axis=1)

    def short_probe(self, probe: Probe) -> ShortProbe:
        """The short code and the short mask of each rotation that the short code tries."""
        variants = probe.variants[self.short_variants]
        codes_and_masks = variants.reshape(2 * len(variants), -1)
        return ShortProbe(self.shorten(codes_and_masks).reshape(len(variants), -1))


def spread_bytes(size: int) -> Array:
    """64 places among `size`, by the golden ratio, which falls into step with no period of a code."""
    step = max(round(0.618 * size), 1)
    while math.gcd(step, size) != 1:
        step += 1
    return np.sort(np.arange(SHORT_BYTES) * step % size)
