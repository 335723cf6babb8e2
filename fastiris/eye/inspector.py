"""Tell paper, screens and printed lenses from a live, bare eye. See docs/presentation-attacks.md.

The inspector is a small network. It is shown a row of square patches, and its answers for them add up.
`training` teaches it on drawn eyes, through the same `patches`. csrc/eye/inspection.pyx cuts them.
"""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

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
from fastiris.eye.strip import STRIP_SHAPE, Strip
from fastiris.kernels import imaging, isa
from fastiris.kernels.prepared import per_tier

REFUSALS = {
    "paper": "the eye seems to be a picture, on paper or on a screen",
    "printed_lens": "the eye seems to wear a contact lens with a printed pattern",
}
ANYTHING = frozenset(REFUSALS)
Allow: TypeAlias = str | Iterable[str] | None

PATCH_SIDE = 48
# Pixels to the iris's radius. The dots of a lens are 3 to 9 pixels apart in a fine patch.
OVERVIEW_SCALE = 20
WIDE_SCALE = 40
FINE_SCALE = 112
# What each patch of the row shows. The network has a pair of outputs for each kind.
OVERVIEW, WIDE, IRIS, SPECTRA = range(4)
PATCH_KINDS = (OVERVIEW, WIDE, IRIS, IRIS, IRIS, SPECTRA)

SECTORS = 32
OUTER_ROWS = range(STRIP_SHAPE[0] // 2, STRIP_SHAPE[0], 4)  # of the strip; they tell how much of a sector shows
# How far the iris's patches are from its centre, in radii. A lens is printed from about 0.5 to just beyond the limbus.
IRIS_PLACES = (0.72, 0.8, 0.72)
NEARLY_CLEAREST = 0.75  # a sector is inspected if it shows this share of what the clearest one shows
# For each round, in iris radii right and down from the centre. A wide patch reaches from the pupil to the sclera.
WIDE_PLACES = (0.65 + 0.15j, -0.65 + 0.15j, 0.45 + 0.6j, -0.45 + 0.6j)
ROUNDS = len(WIDE_PLACES)

BLACK_OFFSET = 8  # keeps the noise of the darkest levels small
BACKGROUND_SIGMA_PX = 2.0
STRENGTH_SIGMA_PX = 2.4
FAINT_DETAIL = 0.025  # of log brightness; fainter detail stays faint, or the noise on a smooth iris would pass for dots
FAINT_POWER = 0.03  # of the spectrum; white noise of full strength has about 1
SLOPE_REMOVED = 0.7  # of the spectrum's smooth shape, so that its peaks stand out

# The logits above which an eye is refused. Each is at least 1 above the highest live eye of the large real sets.
PAPER_LIMIT = 1.1
LENS_LIMIT = 0.95  # also above the highest of 2,400 drawn irises with harsh contrast, which is 0.91
DOUBT = 2.3  # an eye whose first logits are further than this below the limits needs no more rounds
REFUSED_ABOVE = 0.5  # the `Suspicion` at the limits
REFUSED_BESIDE_A_FAKE = 0.25


class Suspicion(NamedTuple):
    """How much an eye looks like a picture, and like a printed lens: from 0 to 1, and refused above 0.5."""

    paper: float
    lens: float


def _waves(frequencies: Array) -> Array:
    """The rows of a tapered Fourier transform of a patch's side: all the cosines, and then all the sines."""
    places = np.arange(PATCH_SIDE)
    taper = np.sin(np.pi * (places + 0.5) / PATCH_SIDE) * math.sqrt(2 / PATCH_SIDE)
    phases = np.outer(frequencies, places) * math.tau / PATCH_SIDE
    return (np.vstack([np.cos(phases), np.sin(phases)]) * taper).astype(np.float32)


@per_tier()
def _inspector() -> isa.core.Inspector:
    rule = {
        "overview_scale": OVERVIEW_SCALE,
        "wide_scale": WIDE_SCALE,
        "fine_scale": FINE_SCALE,
        "nearly_clearest": NEARLY_CLEAREST,
        "black_offset": BLACK_OFFSET,
        "faint_detail": FAINT_DETAIL,
        "faint_power": FAINT_POWER,
        "slope_removed": SLOPE_REMOVED,
    }
    return isa.core.Inspector(
        network=shipped("inspector").compiled,
        rule=rule,
        patch_kinds=np.array(PATCH_KINDS, np.int32),
        iris_places=np.array(IRIS_PLACES, np.float32),
        wide_places=np.array([(place.real, place.imag) for place in WIDE_PLACES], np.float32),
        background=imaging.gaussian(BACKGROUND_SIGMA_PX),
        strength=imaging.gaussian(STRENGTH_SIGMA_PX),
        waves_across=_waves(np.arange(PATCH_SIDE // 2)).T.copy(),
        waves_down=_waves(np.arange(PATCH_SIDE) - PATCH_SIDE // 2),
    )


def patches(pyramid: Pyramid, found: Segmentation, shown: Array, round_number: int) -> Array:
    """The row of `PATCH_KINDS` that the network reads. `shown` says how much of each of the `SECTORS` is iris."""
    row = np.empty((PATCH_SIDE, len(PATCH_KINDS) * PATCH_SIDE), np.float32)
    _inspector().patches(pyramid.levels, found, shown.astype(np.float32), round_number, row)
    return row


def _suspicion(logit: float, limit: float) -> float:
    return 0.5 + 0.5 * math.tanh((logit - limit) / 2)


def suspect(found: Segmentation, strip: Strip) -> Suspicion:
    """Inspect an eye that was segmented with its image. Most live eyes are cleared by the first round of patches."""
    assert found.image is not None
    levels = Pyramid(found.image).levels
    shown = np.empty(SECTORS, np.float32)
    isa.core.count_by_sector(strip.mask, OUTER_ROWS, shown)
    paper, lens = _inspector().logits(levels, found, shown, 0)
    if paper > PAPER_LIMIT - DOUBT or lens > LENS_LIMIT - DOUBT:
        later = [_inspector().logits(levels, found, shown, number) for number in range(1, ROUNDS)]
        paper, lens = np.mean([(paper, lens), *later], axis=0).tolist()
    return Suspicion(_suspicion(paper, PAPER_LIMIT), _suspicion(lens, LENS_LIMIT))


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
