"""Find the iris in an eye image, coarse to fine."""

import math
from contextlib import suppress
from dataclasses import dataclass

from fastiris.checks import Array
from fastiris.errors import NoIrisError
from fastiris.eye import plausibility
from fastiris.eye.discs import Disc, find_discs
from fastiris.eye.eyelids import find_eyelids
from fastiris.eye.geometry import Boundary
from fastiris.eye.limbus import find_limbus, trace_limbus
from fastiris.eye.normalization import Segmentation, unwrap
from fastiris.eye.pupil import trace_pupil
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.strip import Strip
from fastiris.inputs.images import ImageLike, as_image


@dataclass
class Progress:
    """What has been found so far; it tells how far a refused image got."""

    pupil: Boundary | None = None
    iris: Boundary | None = None
    found: Segmentation | None = None
    strip: Strip | None = None


def _around(image: Array, pyramid: Pyramid, disc: Disc, progress: Progress) -> tuple[Segmentation, Strip]:
    pupil, pupil_clarity = trace_pupil(pyramid, disc)
    progress.pupil = pupil
    pupil_evidence = plausibility.check_pupil(pyramid, disc, pupil, pupil_clarity)
    progress.iris, limbus_clarity = find_limbus(pyramid, pupil)
    plausibility.check_limbus(pyramid, pupil_evidence, progress.iris, limbus_clarity)
    eyelids = find_eyelids(pyramid, pupil, progress.iris)
    progress.iris = trace_limbus(pyramid, progress.iris, *eyelids)
    if progress.iris.radius - progress.iris.offset(pupil) <= pupil.radius:
        raise plausibility.refusal("no_limbus", "the dark disc does not lie inside the edge around it")
    progress.found = Segmentation(pupil, progress.iris, eyelids, None, pupil_clarity, limbus_clarity, image)
    progress.strip = unwrap(pyramid, progress.found)
    plausibility.check_texture(progress.strip, math.pi * (pupil.radius + progress.iris.radius))
    return progress.found, progress.strip


def find_iris(image: Array, progress: Progress | None = None) -> tuple[Segmentation, Strip]:
    """The boundaries and the strip of an (H, W) uint8 image."""
    pyramid = Pyramid(image)
    discs = find_discs(pyramid)
    if not discs:
        raise plausibility.refusal("no_pupil", "nothing in the image is dark and round like a pupil")
    progress = progress or Progress()
    try:
        return _around(image, pyramid, discs[0], progress)
    except NoIrisError:
        for disc in discs[1:]:
            with suppress(NoIrisError):
                result = _around(image, pyramid, disc, other := Progress())
                vars(progress).update(vars(other))
                return result
        raise


def segment(image: ImageLike) -> Segmentation:
    """Find the pupil, the limbus, the eyelids, and the lashes and reflections that hide the iris.

    Raises
    ------
    NoIrisError
        If the image shows no usable iris. The message says why.
    """
    return find_iris(as_image(image).copy())[0]  # a copy, since the mask is made on demand and cameras reuse buffers
