"""The template: all that is kept of one eye image."""

import json
import zlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, whole_number
from fastiris.coarse.descriptor import DESCRIPTOR_SIZE, HISTOGRAM_SIZE, side_differences
from fastiris.coarse.model import default_model
from fastiris.codes.bits import BitScheme
from fastiris.codes.registry import bit_scheme, describe, no_laxer_than_shipped, restore
from fastiris.codes.scheme import Scheme
from fastiris.errors import FastIrisError, IncompatibleError, InputError

MAGIC = b"fastiris template\n"
FORMAT_VERSION = 3
PLAIN_FORMAT = 2  # enough for a template without `other_ways`
MOST_OTHER_WAYS = 2
CHECKSUM_SIZE = 4
SIDES = ("left", "right")
NO_DESCRIPTOR = np.zeros(DESCRIPTOR_SIZE, np.int8)


def derived_descriptors(histograms: Array, textons: Array) -> Array:
    """The descriptors of templates that format 1 stored without one. Other textons than the shipped give none."""
    descriptors = np.zeros((len(textons), DESCRIPTOR_SIZE), np.int8)
    shipped = textons == default_model().textons_id
    if histograms.shape[1] == HISTOGRAM_SIZE:
        descriptors[shipped] = side_differences(histograms[shipped])
    return descriptors


def _checked_facts(header: dict[str, Any]) -> tuple[int | None, float | None, tuple[float, float] | None]:
    """The category, the quality and the dimensions, each of which may be missing."""
    category = header["category"]
    quality = header["quality"]
    dimensions = header["dimensions"]
    if category is not None:
        whole_number(category, "the template's category", 0, 2**15 - 1)
    if quality is not None and not 0 <= quality <= 100:
        raise InputError("the template's quality is not from 0 to 100")
    if dimensions is None:
        return category, quality, None
    if len(dimensions) != 2 or not all(0 <= each <= 4 for each in dimensions):
        raise InputError("the template's dimensions are not two numbers from 0 to 4")
    return category, quality, tuple(dimensions)


def _require_bytes(array: Array, size: int) -> None:
    if array.shape != (size,) or array.dtype != np.uint8 or array.strides != (1,):
        raise InputError(f"expected {size} contiguous bytes; make templates with extract or Template.from_bits")


def _split_header(data: bytes) -> tuple[dict[str, Any], bytes]:
    line, _, rest = data.partition(b"\n")
    return json.loads(line), rest


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(CHECKSUM_SIZE, "little")


@dataclass(frozen=True, eq=False)
class Template:
    """An iris code with its coarse description. Make one with `extract` or `Template.from_bits`.

    Attributes
    ----------
    scheme : Scheme
    category : int or None
        Qiu's category, from 1. This and all that follow are None for a template that came as bits.
    quality : float or None
        From 0 to 100; higher matches better.
    dimensions : (float, float) or None
        Yu's upper and lower fractal dimensions.
    histograms : uint8 array or None
        The texton histograms behind the search descriptor; `textons` names the dictionary that they count.
    descriptor : int8 array
        The textons' part in a distance; zeros if there is none.
    side : "left", "right" or None
        Which of the person's own eyes it is.
    other_ways : tuple of Template
        Of an eye that was turned upright: its templates as an older release may have stored it, which a probe tries
        too. A gallery does not keep them, and they have no part in equality.

    Examples
    --------
    >>> from dataclasses import replace
    >>> from fastiris import extract, synthetic
    >>> template = extract(synthetic.eye(1).image).with_side("left")
    >>> Template.from_bytes(template.to_bytes()) == template
    True
    >>> code, mask = template.to_bits()
    >>> Template.from_bits(code, mask, "fastiris").quality is None
    True
    >>> template.with_scheme(replace(template.scheme, threshold=0.3)).scheme.threshold
    0.3
    """

    scheme: Scheme
    record: Array = field(repr=False)
    category: int | None = None
    quality: float | None = None
    dimensions: tuple[float, float] | None = None
    histograms: Array | None = field(default=None, repr=False)
    textons: int = field(default=0, repr=False)
    descriptor: Array = field(default_factory=lambda: NO_DESCRIPTOR, repr=False)
    side: str | None = None
    other_ways: tuple["Template", ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        _require_bytes(self.record, self.scheme.record_size)
        if self.histograms is not None:
            _require_bytes(self.histograms, HISTOGRAM_SIZE)
        if self.descriptor.shape != (DESCRIPTOR_SIZE,) or self.descriptor.dtype != np.int8:
            raise InputError(f"the descriptor has shape {self.descriptor.shape}; expected {DESCRIPTOR_SIZE} int8")
        if self.side is not None and self.side not in SIDES:
            raise InputError(f"side is {self.side!r}; expected 'left', 'right' or None")

    @classmethod
    def from_bits(
        cls, code: ArrayLike, mask: ArrayLike | None = None, scheme: str | BitScheme = "open-iris"
    ) -> "Template":
        """A template from another system's bits.

        Parameters
        ----------
        code, mask : bool array
            In that system's own shape. In `mask`, True is valid.
        scheme : str or BitScheme
            "open-iris", "osiris", "usit", "masek", "fastiris", or one of your own.
        """
        known = bit_scheme(scheme)
        return cls(known, known.pack(*known.checked(code, mask)))

    def to_bits(self) -> tuple[Array, Array]:
        """The code and the mask as bool arrays in the scheme's shape."""
        if not isinstance(self.scheme, BitScheme):
            raise InputError(f"a template of scheme {self.scheme} holds numbers, not bits")
        return self.scheme.unpack(self.record)

    def with_scheme(self, scheme: Scheme) -> "Template":
        """The same template under an equal `scheme` that has another threshold."""
        self.scheme.require(scheme)
        return replace(self, scheme=scheme)

    def with_side(self, side: str | None) -> "Template":
        """The same template, with its `side` set to the person's own "left" or "right", or to None."""
        return replace(self, side=side)

    def to_bytes(self) -> bytes:
        """A versioned form with a checksum, for a file or a database; see docs/storage.md."""
        sections = [self._section(FORMAT_VERSION if self.other_ways else PLAIN_FORMAT)]
        sections += [other._section(PLAIN_FORMAT) for other in self.other_ways]
        body = MAGIC + b"".join(sections)
        return body + _checksum(body)

    def _section(self, version: int) -> bytes:
        """A header line, and the arrays."""
        header = {name: getattr(self, name) for name in ("category", "quality", "dimensions", "textons", "side")}
        line = json.dumps({"format": version, "scheme": describe(self.scheme), **header}).encode()
        arrays = [each.tobytes() for each in (self.record, self.descriptor, self.histograms) if each is not None]
        return b"".join([line, b"\n", *arrays])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        """The template that `data` holds. It may have a stricter threshold than fastiris ships, but no laxer one."""
        data = bytes(memoryview(data))
        if not data.startswith(MAGIC):
            raise InputError("these bytes are not a fastiris template")
        body = data[:-CHECKSUM_SIZE]
        if _checksum(body) != data[-CHECKSUM_SIZE:]:
            raise InputError("the template is cut or damaged: its checksum is wrong")
        try:
            return cls._from_sections(body.removeprefix(MAGIC))
        except FastIrisError:
            raise
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"the template's header is not valid ({type(error).__name__})") from error

    @classmethod
    def _from_sections(cls, data: bytes) -> "Template":
        """In format 3, the upright template is followed by its other ways. Each then has histograms."""
        header, rest = _split_header(data)
        if header["format"] > FORMAT_VERSION:
            raise IncompatibleError(f"the template has format {header['format']}, which needs a newer fastiris")
        if header["format"] <= PLAIN_FORMAT:
            return cls._from_parts(header, rest)
        size = restore(header["scheme"]).record_size + DESCRIPTOR_SIZE + HISTOGRAM_SIZE
        upright = cls._from_parts(header, rest[:size])
        other_ways: list[Template] = []
        while len(rest) > size or not other_ways:
            if len(other_ways) == MOST_OTHER_WAYS:
                raise InputError(f"the template holds more than {MOST_OTHER_WAYS} other ways of its eye")
            header, rest = _split_header(rest[size:])
            upright.scheme.require(restore(header["scheme"]))
            other_ways.append(cls._from_parts(header, rest[:size]))
        return replace(upright, other_ways=tuple(other_ways))

    @classmethod
    def _from_parts(cls, header: dict[str, Any], arrays: bytes) -> "Template":
        payload = np.frombuffer(arrays, np.uint8)
        scheme = no_laxer_than_shipped(restore(header["scheme"]))
        if header["format"] == 1:
            record, histograms = np.split(payload, [scheme.record_size])
            descriptor = derived_descriptors(histograms[None], np.array([header["textons"]]))[0]
        else:
            ends = [scheme.record_size, scheme.record_size + DESCRIPTOR_SIZE]
            record, descriptor, histograms = np.split(payload, ends)
        category, quality, dimensions = _checked_facts(header)
        return cls(
            scheme=scheme,
            record=record,
            category=category,
            quality=quality,
            dimensions=dimensions,
            histograms=histograms if len(histograms) else None,
            textons=whole_number(header["textons"], "the name of the template's textons", 0, 2**32 - 1),
            descriptor=descriptor.view(np.int8),
            side=header.get("side"),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self._section(PLAIN_FORMAT) == other._section(PLAIN_FORMAT)

    def __hash__(self) -> int:
        return hash(self.record.tobytes())
