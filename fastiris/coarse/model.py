"""The coarse model: everything that is learned, as versioned plain arrays."""

import io
import os
import zlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.coarse import descriptor
from fastiris.errors import IncompatibleError, InputError, damage_as
from fastiris.inputs.files import FileLike, PathLike, opened, read_all
from fastiris.threads import prepared_once

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 64 * 2**20
SHAPES: dict[str, tuple[int | None, ...]] = {
    "textons": (descriptor.N_TEXTONS, 40),
    "centres": (None, descriptor.N_TEXTONS),
    "mean": (descriptor.HISTOGRAM_SIZE,),
    "whitening": (descriptor.HISTOGRAM_SIZE, None),
    "thresholds": (2,),
    "ma_mean": (1536,),
    "ma_projection": (1536, 200),
    "ma_threshold": (),
}
HALF_PRECISION = ("whitening", "ma_projection")  # the large arrays; they are scaled to a greatest element of 1


def _has_shape(array: Array, shape: tuple[int | None, ...]) -> bool:
    """None in `shape` stands for any length."""
    if array.ndim != len(shape):
        return False
    return all(wanted in (None, length) for length, wanted in zip(array.shape, shape, strict=True))


def _parse_npy(npy: bytes) -> Array:
    """Unlike ``np.load``, this allocates nothing on the word of a header, which may be damaged."""
    file = io.BytesIO(npy)
    np.lib.format.read_magic(file)
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
    return np.frombuffer(file.read(), dtype).reshape(shape, order="F" if by_columns else "C")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Textons, category centres, the descriptor's whitening, Yu's thresholds and Ma's projection.

    One ships with fastiris; `fastiris.fit` makes one for a camera.

    Examples
    --------
    >>> from fastiris import Gallery
    >>> Gallery().model.save("model.npz")
    >>> Model.from_bytes(Model.load("model.npz").to_bytes()).centres.shape
    (5, 64)
    """

    textons: Array
    centres: Array
    mean: Array
    whitening: Array
    thresholds: Array
    ma_mean: Array
    ma_projection: Array
    ma_threshold: Array

    def __post_init__(self) -> None:
        """Round to the stored precision, so that a model acts the same before and after saving."""
        for name, shape in SHAPES.items():
            dtype = np.float16 if name in HALF_PRECISION else np.float32
            array = np.asarray(getattr(self, name), dtype)
            if not (_has_shape(array, shape) and array.size and np.isfinite(array).all()):
                raise InputError(f"the model's {name} has shape {array.shape}; expected finite values of shape {shape}")
            object.__setattr__(self, name, array)

    def __repr__(self) -> str:
        return f"Model({len(self.centres)} categories, textons {self.textons_id:08x})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, tuple(getattr(self, each.name) for each in fields(self))

    @cached_property
    def textons_id(self) -> int:
        """Names the dictionary; never 0. Histograms over different dictionaries cannot be compared."""
        return zlib.crc32(self.textons.tobytes()) or 1

    @cached_property
    def ma_version(self) -> str:
        """Names Ma's projection."""
        checksum = zlib.crc32(self.ma_mean.tobytes())
        checksum = zlib.crc32(self.ma_projection.tobytes(), checksum)
        return f"1-{checksum:08x}"

    @cached_property
    def ma_matrix(self) -> Array:
        """Ma's projection in single precision, in which it is applied."""
        return self.ma_projection.astype(np.float32)

    @cached_property
    def _whitening(self) -> Array:
        return self.whitening.astype(np.float32)

    def categories(self, histograms: Array) -> Array:
        """Qiu's category for each row of stored histograms."""
        return descriptor.categories(histograms, self.centres)

    def descriptors(self, histograms: Array) -> Array:
        """A unit vector for each row of stored histograms; those of one eye have a large dot product."""
        vectors = (descriptor.root_shares(histograms) - self.mean) @ self._whitening
        return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-20)

    def to_bytes(self) -> bytes:
        """The contents of a model file: a NumPy ``.npz`` archive."""
        buffer = io.BytesIO()
        np.savez(buffer, format=FORMAT_VERSION, **{name: getattr(self, name) for name in SHAPES})
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        """The model whose `to_bytes` gave `data`."""
        with damage_as("not a fastiris model, or a damaged one"), np.load(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_MODEL_BYTES:
                raise ValueError(f"it is larger than {MAX_MODEL_BYTES >> 20} MiB")
            version = int(_parse_npy(archive.zip.read("format.npy")))
            if version <= FORMAT_VERSION:
                return cls(**{name: _parse_npy(archive.zip.read(f"{name}.npy")) for name in SHAPES})
        raise IncompatibleError(f"the model has format {version}; this fastiris reads {FORMAT_VERSION}, so upgrade it")

    def save(self, path: PathLike) -> None:
        """Write the model to the file at `path`, whole or not at all."""
        partial = f"{os.fspath(path)}.{os.getpid()}.partial"
        try:
            with open(partial, "wb") as file:
                file.write(self.to_bytes())
            os.replace(partial, path)
        finally:
            if os.path.exists(partial):
                os.remove(partial)

    @classmethod
    def load(cls, path: FileLike) -> "Model":
        """Read the model file at `path`."""
        with opened(path) as file:
            return cls.from_bytes(read_all(file, MAX_MODEL_BYTES))


ModelLike: TypeAlias = Model | FileLike | None


@prepared_once()
def default_model() -> Model:
    """The shipped model, learned from generated eyes. Stored templates depend on it, so it never changes."""
    return Model.load(os.path.join(os.path.dirname(__file__), "default_model.npz"))


@prepared_once(maxsize=4)
def _load_once(path: str, modified_ns: int) -> Model:
    """The file's time is part of the cache's key, so that a file which has changed is read again."""
    return Model.load(path)


def as_model(model: ModelLike) -> Model:
    """A model, given as itself, as a file, or as None for the shipped one."""
    if model is None:
        return default_model()
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike) and os.path.exists(model):
        return _load_once(os.path.abspath(model), os.stat(model).st_mtime_ns)
    return Model.load(model)
