"""The matcher of Ma, Tan, Wang and Zhang (PAMI 25(12), 2003), which Qiu times and fuses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.guards import require_plain_view
from fastiris.codes.scheme import Scheme
from fastiris.eye.normalization import Segmentation
from fastiris.eye.strip import Strip, enhance, resized
from fastiris.kernels import imaging
from fastiris.kernels.products import best_dot_products, float_product
from fastiris.threads import prepared_once

ROTATIONS_DEG = np.arange(-9, 10, 3)
UPRIGHT = 3  # the index of the rotation by 0°
N_FEATURES = 1536
N_PROJECTED = 200
UNIT = 2048  # with whole numbers every sum is exact, so no score depends on the order of adding
HALF_HEIGHT_PX = 4  # of the filters: 2.5 σ of the wider one
HALF_WIDTH_PX = 11
FILTERS = [(3.0, 1.5, 0.1), (4.5, 1.5, 0.07)]  # δx, δy, and f, which the paper leaves open


@prepared_once()
def _kernels() -> Array:
    """The paper's circularly symmetric filters: a Gaussian times a cosine of the radius."""
    y, x = np.mgrid[-HALF_HEIGHT_PX : HALF_HEIGHT_PX + 1, -HALF_WIDTH_PX : HALF_WIDTH_PX + 1]
    kernels = []
    for sigma_x, sigma_y, frequency in FILTERS:
        envelope = np.exp(-0.5 * ((x / sigma_x) ** 2 + (y / sigma_y) ** 2)) / (2 * np.pi * sigma_x * sigma_y)
        kernels.append(envelope * np.cos(2 * np.pi * frequency * np.hypot(x, y)))
    return np.array(kernels)


def _block_statistics(magnitude: Array) -> Array:
    """For one rotation. All seven at once would need arrays that the allocator maps afresh at each call."""
    blocks = magnitude.reshape(12, 8, 64, 8).transpose(1, 3, 0, 2).reshape(64, -1)
    means = blocks.mean(0)
    blocks -= means
    return np.concatenate([means, np.abs(blocks, out=blocks).mean(0)])


def features(strip: Strip) -> Array:
    """The (7, 1536) means and mean absolute deviations of 8×8 blocks of both responses, at each rotation."""
    pixels = enhance(resized(strip.pixels, (64, 512)))
    padded = np.pad(pixels, ((HALF_HEIGHT_PX, 0), (0, 0)), "reflect")
    padded = np.pad(padded, ((0, 0), (HALF_WIDTH_PX, HALF_WIDTH_PX)), "wrap")
    magnitude = imaging.correlate(padded, _kernels(), np.arange(48)).astype(np.float32)
    np.abs(magnitude, out=magnitude)
    turns_px = [round(angle * 512 / 360) for angle in ROTATIONS_DEG.tolist()]
    return np.array([_block_statistics(np.roll(magnitude, -turn, axis=2)) for turn in turns_px])


def local_basis() -> Array:
    """The features' directions that vary at least three times round the iris, as columns.

    Slower variation comes from the camera and the lids. With it, a projection from elsewhere makes all eyes alike.
    """
    angles = np.outer(np.arange(64) * 2 * np.pi / 64, np.arange(3, 33))
    waves = np.hstack([np.cos(angles), np.sin(angles[:, :-1])])
    return np.kron(np.eye(N_FEATURES // 64), waves / np.linalg.norm(waves, axis=0))


def encode(raw: Array, mean: Array, projection: Array) -> Array:
    """A record: the unit vectors of all seven rotations after the Fisher projection, in steps of 1/2048."""
    vectors = float_product(raw - mean, projection)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-20
    return np.rint(vectors * UNIT).astype("<i2").view(np.uint8).ravel()


@dataclass(frozen=True, kw_only=True)
class MaScheme(Scheme):
    """Half of one minus the cosine, to the nearest of the reference's seven rotations.

    The version names the projection, since vectors from different projections mean different things.
    """

    name: str = "ma"

    @property
    def record_size(self) -> int:
        return len(ROTATIONS_DEG) * N_PROJECTED * 2

    def prepare(self, record: Array) -> Array:
        return record.view("<i2").reshape(-1, N_PROJECTED)[UPRIGHT]

    def scan(self, probes: Sequence[Array], records: Array, planned: bool = False) -> tuple[Array, Array]:
        vectors = np.ascontiguousarray(records).view("<i2").reshape(len(records), len(ROTATIONS_DEG), N_PROJECTED)
        probe_vectors = np.array(probes, np.int16).reshape(-1, N_PROJECTED)
        products, rotations = best_dot_products(probe_vectors, vectors)
        return np.maximum(0.5 - products / (2 * UNIT**2), 0), rotations

    def rotation_deg(self, index: int) -> float:
        return float(ROTATIONS_DEG[index])


def scheme_of(model: Model) -> MaScheme:
    """The scheme of a model's projection."""
    return MaScheme(version=model.ma_version, threshold=float(model.ma_threshold))


def make_record(strip: Strip, found: Segmentation | None, model: Model) -> tuple[Scheme, Array]:
    require_plain_view(strip, found)
    return scheme_of(model), encode(features(strip), model.ma_mean, model.ma_matrix)
