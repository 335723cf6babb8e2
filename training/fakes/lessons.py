"""The inspector's layers, what it is shown of each drawing, and how a wrong answer is scored."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch.nn import functional

from fastiris.checks import Array
from fastiris.eye import inspector
from fastiris.eye.geometry import Boundary
from fastiris.eye.normalization import Segmentation
from fastiris.eye.pyramid import Pyramid
from training.canvas import Dice, blur
from training.fakes import cameras, lenses, pictures
from training.fakes.sitters import Sitter, appearance, draw_sitter, masked
from training.networks import Layer

LAYERS = (
    Layer(16, size=5, stride=2),
    Layer(32, stride=2),
    Layer(32, stride=2),
    Layer(48, stride=2),
    Layer(48),
    Layer(8, size=1),  # for each cell of 16×16 pixels: paper and lens, for each of the four kinds of patch
)
LIVE_WEIGHT = 2.0  # a false alarm costs more than a miss
CELL_WEIGHTS = (0.15, 0.8)  # of single cells' errors beside that of the sum: paper, lens
CELL_SHARE = 0.35  # of the whole logit, for which one patch of the iris should answer
LEAST_LENS_SHARE = 0.6  # of the variance of an iris's detail
LEAST_LENS_CONTRAST = 0.013  # the median of its detail, in log brightness; a fainter print is lost in a camera's noise


@dataclass(frozen=True)
class Specimen:
    """A photograph, where its eye is, how much of each sector is iris, and the truth."""

    picture: Array
    pupil: Boundary
    iris: Boundary
    shown: Array
    is_paper: bool
    is_lens: bool


def _shown_by_sector(sitter: Sitter) -> Array:
    angles = (np.arange(inspector.SECTORS * 4) + 0.5) * math.tau / (inspector.SECTORS * 4)
    offsets = np.linspace(0.62, 0.92, 6)[:, None] * sitter.iris.radius * np.exp(-1j * angles)
    shown = sitter.shown[(sitter.iris.y + offsets.imag).astype(int), (sitter.iris.x + offsets.real).astype(int)]
    return shown.reshape(6, inspector.SECTORS, 4).mean(axis=(0, 2))


def _zoomed(edge: Boundary, zoom: float) -> Boundary:
    return Boundary(edge.x * zoom, edge.y * zoom, edge.radius * zoom)


def _specimen(sitter: Sitter, picture: Array, is_paper: bool = False, is_lens: bool = False) -> Specimen:
    if sitter.canvas.dice.chance(0.04):
        picture = masked(sitter, picture)
    zoom = len(picture) / sitter.canvas.shape[0]
    pupil = _zoomed(sitter.pupil, zoom)
    iris = _zoomed(sitter.iris, zoom)
    return Specimen(picture, pupil, iris, _shown_by_sector(sitter), is_paper=is_paper, is_lens=is_lens)


def _lens_shows(sitter: Sitter, worn: Array, bare: Array) -> bool:
    """Whether the lens makes enough of the iris's detail. One that the camera hides would teach only to guess."""
    zoom = len(worn) / sitter.canvas.shape[0]
    ring = (sitter.shown > 0.9) & (abs(sitter.polar[0] - 0.74) < 0.16)
    ring = cv2.resize(ring.view(np.uint8), worn.shape, interpolation=cv2.INTER_NEAREST).view(bool)
    sigma_px = 0.006 * sitter.iris.radius * zoom
    details = []
    for picture in (worn, bare):
        smooth = blur(picture.astype(np.float32), sigma_px)
        details.append(np.tanh((smooth - blur(smooth, 3 * sigma_px))[ring] / 6))
    with_lens, without = details
    levels = np.log(worn.astype(np.float32) + inspector.BLACK_OFFSET)
    contrast = abs(blur(levels, 1.5 * sigma_px) - blur(levels, 3.75 * sigma_px))[ring]
    if not ring.any() or np.median(contrast) < LEAST_LENS_CONTRAST:
        return False
    explained = (with_lens @ without) ** 2 / (without @ without + 1e-6)
    return bool(explained < (1 - LEAST_LENS_SHARE) * (with_lens @ with_lens))


def draw(dice: Dice) -> list[Specimen]:
    """One eye several times over: live, in lenses and as pictures. So only a fake's own marks tell them apart."""
    sitter = draw_sitter(dice)
    radius_px = sitter.iris.radius
    specimens = []
    for _ in range(4):
        bare = appearance(sitter)
        worn, pitch_px = lenses.wear_lens(sitter, bare)
        camera_seed = dice.count(0, 2**31)
        with_lens, without = (cameras.photograph(Dice(camera_seed), each, radius_px, pitch_px) for each in (worn, bare))
        if _lens_shows(sitter, with_lens, without):
            specimens.append(_specimen(sitter, with_lens, is_lens=True))
        if dice.chance(0.65):  # a live eye is also seen by cameras that would hide any fake
            without = cameras.photograph(dice, bare, radius_px, pitch_px=None)
        specimens.append(_specimen(sitter, without))
    for as_picture in (pictures.on_paper, pictures.on_paper if dice.chance(0.4) else pictures.on_screen):
        light, pitch_px = as_picture(sitter, bare)
        specimens.append(_specimen(sitter, cameras.photograph(dice, light, radius_px, pitch_px), is_paper=True))
    return specimens


def _mirrored(specimen: Specimen) -> Specimen:
    right = specimen.picture.shape[1] - 1
    return replace(
        specimen,
        picture=cv2.flip(specimen.picture, 1),
        pupil=replace(specimen.pupil, x=right - specimen.pupil.x),
        iris=replace(specimen.iris, x=right - specimen.iris.x),
        shown=np.roll(specimen.shown[::-1], inspector.SECTORS // 2),
    )


def example(dice: Dice, specimens: list[Specimen]) -> tuple[Array, Array]:
    """The patches of one of the photographs, as far off as segmentation may be; and the truth."""
    specimen = specimens[dice.count(0, len(specimens) - 1)]
    if dice.chance(0.5):
        specimen = _mirrored(specimen)
    iris = specimen.iris
    found = Segmentation(
        specimen.pupil,
        Boundary(
            iris.x + dice.around(0.03) * iris.radius,
            iris.y + dice.around(0.03) * iris.radius,
            iris.radius * math.exp(dice.around(0.05)),
        ),
        tilt_deg=dice.around(8),
    )
    row = inspector.patches(Pyramid(specimen.picture), found, specimen.shown, dice.count(0, inspector.ROUNDS - 1))
    row[:, : inspector.PATCH_SIDE] += dice.around(0.1)  # or the overview's exposure could be learned by heart
    return row[None], np.array([specimen.is_paper, specimen.is_lens], np.float32)


def loss(output: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """The errors for paper and for lenses: of the sum over the patches, and of each cell that shows the iris."""
    kinds = torch.tensor(inspector.PATCH_KINDS)
    count = len(kinds)
    side = output.shape[2]
    cells = output.reshape(len(output), -1, 2, side, count, side)  # example, kind, answer, row, patch, column
    own = cells[:, kinds, :, :, torch.arange(count)].permute(0, 3, 4, 1, 2)  # patch, row, column, example, answer
    weight = torch.where(truth.any(dim=1, keepdim=True), 1.0, LIVE_WEIGHT)

    def errors(logits: torch.Tensor) -> torch.Tensor:
        return weight * functional.binary_cross_entropy_with_logits(logits, truth.expand_as(logits), reduction="none")

    of_sum = errors(own.mean(dim=(1, 2)).sum(dim=0)).mean(dim=0)
    of_cells = errors(own[kinds == inspector.IRIS] / CELL_SHARE).mean(dim=(0, 1, 2, 3))
    return torch.cat([of_sum, torch.tensor(CELL_WEIGHTS) * of_cells])
