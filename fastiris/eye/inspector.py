"""Tell paper, screens and printed lenses from a live, bare eye. See docs/presentation-attacks.md.

The inspector is a small network. It is shown a row of square patches, and its answers for them add up.
`training` teaches it on drawn eyes, through the same `patches`.
"""

import cmath
import math
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError, NoIrisError
from fastiris.eye.networks import shipped
from fastiris.eye.normalization import Segmentation
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.segmentation import DetectedEye
from fastiris.eye.strip import Strip
from fastiris.kernels import imaging
from fastiris.kernels.products import float_product

REFUSALS = {
    "paper": "the eye seems to be a picture, on paper or on a screen",
    "printed_lens": "the eye seems to wear a contact lens with a printed pattern",
}
ANYTHING = frozenset(REFUSALS)
Allow: TypeAlias = str | Iterable[str] | None

PATCH_SIDE = 48
FROM_MIDDLE = np.arange(PATCH_SIDE, dtype=np.float32) - (PATCH_SIDE - 1) / 2
# Pixels to the iris's radius. The dots of a lens are 3 to 9 pixels apart in a fine patch.
OVERVIEW_SCALE, WIDE_SCALE, FINE_SCALE = 20, 40, 112
# What each patch of the row shows. The network has a pair of outputs for each kind.
OVERVIEW, WIDE, IRIS, SPECTRA = range(4)
PATCH_KINDS = (OVERVIEW, WIDE, IRIS, IRIS, IRIS, SPECTRA)
CELLS = 3  # along a patch's side; the network answers for each
# A row for each answer, in the order of cell row, cell column, kind and output; a column for paper and one for lens.
OWN_KIND = np.eye(SPECTRA + 1)[np.repeat(PATCH_KINDS, CELLS)]
POOLING = np.tile(np.kron(OWN_KIND.reshape(-1, 1), np.eye(2)), (CELLS, 1)).astype(np.float32) / CELLS**2

SECTORS = 32
# How far the iris's patches are from its centre, in radii. A lens is printed from about 0.5 to just beyond the limbus.
IRIS_PLACES = (0.72, 0.8, 0.72)
NEARLY_CLEAREST = 0.75  # a sector is inspected if it shows this share of what the clearest one shows
# For each round, in iris radii right and down from the centre. A wide patch reaches from the pupil to the sclera.
WIDE_PLACES = (0.65 + 0.15j, -0.65 + 0.15j, 0.45 + 0.6j, -0.45 + 0.6j)
ROUNDS = len(WIDE_PLACES)

BLACK_OFFSET = 8  # keeps the noise of the darkest levels small
BACKGROUND_SIGMA_PX, STRENGTH_SIGMA_PX = 2.0, 2.4
FAINT_DETAIL = 0.006  # of log brightness; fainter detail is not raised to full strength
FAINT_POWER = 0.1  # of the spectrum; white noise of full strength has about 1
SLOPE_REMOVED = 0.7  # of the spectrum's smooth shape, so that its peaks stand out

# The logits above which an eye is refused, as (paper, lens). No live eye of the odd subjects reaches them.
LIMITS = np.array([2.0, 2.0])
DOUBT = 1.5  # an eye whose first logits are further than this below the limits needs no more rounds
REFUSED_ABOVE = 0.5  # the `Suspicion` at the limits
REFUSED_BESIDE_A_FAKE = 0.25


class Suspicion(NamedTuple):
    """How much an eye looks like a picture, and like a printed lens: from 0 to 1, and refused above 0.5."""

    paper: float
    lens: float


def _cut(pyramid: Pyramid, centres: list[complex], step_px: float, spacing_px: float) -> Array:
    """Upright patches side by side, with no more detail than `spacing_px` needs."""
    offsets = FROM_MIDDLE * step_px
    start, downwards = np.zeros((2, 2, len(centres), PATCH_SIDE), np.float32)
    for number, centre in enumerate(centres):
        start[0, number] = centre.real + offsets
        start[1, number] = centre.imag
    downwards[1] = 1
    return pyramid.sample(start.reshape(2, -1), downwards.reshape(2, -1), offsets, spacing_px)


def _smoothed(view: Array, sigma_px: float) -> Array:
    taps = imaging.gaussian(sigma_px)
    return imaging.separable(view, taps, taps, wrap=False)


def _detail(view: Array) -> Array:
    """Local contrast over its own strength, so that faint dots show as well beside an edge as anywhere."""
    detail = np.log(view + BLACK_OFFSET)
    detail -= _smoothed(detail, BACKGROUND_SIGMA_PX)
    detail /= _smoothed(np.abs(detail), STRENGTH_SIGMA_PX) + FAINT_DETAIL
    return detail


def _waves(frequencies: Array) -> Array:
    """The rows of a tapered Fourier transform of a patch's side: all the cosines, and then all the sines."""
    places = np.arange(PATCH_SIDE)
    taper = np.sin(np.pi * (places + 0.5) / PATCH_SIDE) * math.sqrt(2 / PATCH_SIDE)
    phases = np.outer(frequencies, places) * math.tau / PATCH_SIDE
    return (np.vstack([np.cos(phases), np.sin(phases)]) * taper).astype(np.float32)


# At this size, two products of matrices are quicker than NumPy's FFT.
WAVES_ACROSS = _waves(np.arange(PATCH_SIDE // 2)).T.copy()
WAVES_DOWN = _waves(np.arange(PATCH_SIDE) - PATCH_SIDE // 2)


def _spectra(fine: Array) -> Array:
    """Half of the pupil's log power spectrum, beside half of the iris's. Even a faint grid of dots gives peaks.

    The pupil's patch is the last. A lens leaves its peaks in the iris alone. Those of a printer, a screen
    or the camera itself are in both.
    """
    across = float_product(fine.reshape(-1, PATCH_SIDE), WAVES_ACROSS)
    both_ways = float_product(WAVES_DOWN, across.reshape(PATCH_SIDE, -1))
    by_wave = both_ways.reshape(2, PATCH_SIDE, -1, 2, PATCH_SIDE // 2).transpose(0, 3, 2, 1, 4)
    (cos_cos, cos_sin), (sin_cos, sin_sin) = np.ascontiguousarray(by_wave)
    *of_iris, of_pupil = (cos_cos - sin_sin) ** 2 + (cos_sin + sin_cos) ** 2
    levels = np.log(np.concatenate([of_pupil, sum(of_iris) / len(of_iris)], axis=1) + FAINT_POWER)
    return levels - SLOPE_REMOVED * _smoothed(levels, STRENGTH_SIGMA_PX)


def _iris_centres(found: Segmentation, shown: Array, round_number: int) -> list[complex]:
    """Places that are spread evenly over the clear sectors. Each round takes the gaps that the earlier ones left."""
    amounts = shown.tolist()
    enough = NEARLY_CLEAREST * max(amounts)
    clear = [sector for sector, amount in enumerate(amounts) if amount >= enough]
    iris = found.iris
    centres = []
    for number, distance in enumerate(IRIS_PLACES):
        share = (number + (0.5 + round_number / ROUNDS) % 1) / len(IRIS_PLACES)
        angle = (clear[int(share * len(clear))] + 0.5) * math.tau / SECTORS + math.radians(found.tilt_deg)
        centres.append(complex(iris.x, iris.y) + iris.squeezed(cmath.rect(distance * iris.radius, -angle)))
    return centres


def patches(pyramid: Pyramid, found: Segmentation, shown: Array, round_number: int) -> Array:
    """The row of `PATCH_KINDS` that the network reads. `shown` says how much of each of the `SECTORS` is iris.

    The overview keeps its grey levels, and is not smoothed: ink is never black, and a printed glint never dazzles.
    """
    radius = found.iris.radius
    middle = complex(found.iris.x, found.iris.y)
    off_centre = cmath.rect(found.pupil.radius / 3, math.tau * round_number / ROUNDS)
    fine_centres = [*_iris_centres(found, shown, round_number), complex(found.pupil.x, found.pupil.y) + off_centre]
    wide_centre = middle + WIDE_PLACES[round_number] * radius

    overview = _cut(pyramid, [middle], radius / OVERVIEW_SCALE, spacing_px=radius / FINE_SCALE)
    wide = _cut(pyramid, [wide_centre], radius / WIDE_SCALE, spacing_px=radius / WIDE_SCALE)
    fine = _cut(pyramid, fine_centres, radius / FINE_SCALE, spacing_px=radius / FINE_SCALE)
    detail = _detail(np.concatenate([wide, fine], axis=1))
    spectra = _spectra(detail[:, PATCH_SIDE:])
    return np.concatenate([overview / 64 - 2, detail[:, :-PATCH_SIDE], spectra], axis=1)


def _logits(row: Array) -> Array:
    """The sum, over the patches, of the mean of each one's own pair of outputs."""
    return shipped("inspector")(row).ravel() @ POOLING


def suspect(found: Segmentation, strip: Strip) -> Suspicion:
    """Inspect an eye that was segmented with its image. Most live eyes are cleared by the first round of patches."""
    assert found.image is not None
    pyramid = Pyramid(found.image)
    outer_half = strip.mask[len(strip.mask) // 2 :: 4]
    shown = outer_half.sum(axis=0).reshape(SECTORS, -1).sum(axis=1)
    logits = _logits(patches(pyramid, found, shown, 0))
    if (logits > LIMITS - DOUBT).any():
        later = [_logits(patches(pyramid, found, shown, number)) for number in range(1, ROUNDS)]
        logits = np.mean([logits, *later], axis=0)
    paper, lens = (0.5 + 0.5 * np.tanh((logits - LIMITS) / 2)).tolist()
    return Suspicion(paper, lens)


def as_allowed(allow: Allow) -> frozenset[str]:
    """The reasons that a caller's `allow` waives: one name, or several."""
    if allow is None:
        return frozenset()
    names = list(allow) if isinstance(allow, Iterable) and not isinstance(allow, str | bytes) else [allow]
    for name in names:
        if not isinstance(name, str) or name not in REFUSALS:
            raise InputError(f"allow has {name!r}; expected 'paper' (which covers screens), 'printed_lens', or both")
    return frozenset(map(str, names))


def refuse_fakes(eyes: list[DetectedEye], allowed: frozenset[str]) -> list[DetectedEye]:
    """The eyes of one frame, with a refusal on each fake that is not allowed. If both kinds are, nothing is inspected.

    Fakes come in pairs, so beside one of them the other eye passes only if it is clearly live.
    """
    if allowed == ANYTHING:
        return eyes
    suspicions = {}
    for eye in eyes:
        # Coarse dots pass for noise and hide which lid is which, and those refusals would give the wrong hint.
        if eye.found and eye.strip and (eye.refusal is None or eye.refusal.reason in ("no_texture", "turned")):
            suspicions[eye] = suspect(eye.found, eye.strip)
    for index, (reason, message) in enumerate(REFUSALS.items()):
        if reason in allowed or all(suspicion[index] <= REFUSED_ABOVE for suspicion in suspicions.values()):
            continue
        for eye, suspicion in suspicions.items():
            if suspicion[index] > REFUSED_BESIDE_A_FAKE and not (eye.refusal and eye.refusal.reason in REFUSALS):
                eye.refusal = NoIrisError(f"{message}; to accept such images, allow {reason!r}", reason)
    return eyes
