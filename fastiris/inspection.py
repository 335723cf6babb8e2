"""One picture of everything that the pipeline makes of an image."""

import textwrap
from dataclasses import asdict

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fastiris.checks import Array
from fastiris.coarse import descriptor
from fastiris.coarse.fractal import double_threshold
from fastiris.coarse.model import Model, ModelLike, as_model
from fastiris.errors import NoIrisError
from fastiris.eye.normalization import Segmentation
from fastiris.eye.quality import measure
from fastiris.eye.segmentation import survey, usable_eyes, with_eyelids
from fastiris.eye.strip import Strip
from fastiris.inputs.images import ImageLike, as_image
from fastiris.kernels import texton_map
from fastiris.pipeline import build_template

SIZE, EYE_BOX, MARGIN, RIGHT = (1040, 640), (480, 400), 16, 512
PAPER, INK, HIDDEN = (250, 250, 248), (30, 30, 30), np.array([235, 120, 40])
PUPIL, LIMBUS, LID, REFUSAL = (255, 60, 60), (40, 230, 90), (60, 200, 255), (180, 20, 20)


def _tinted(grey: Array, hidden: Array) -> Array:
    colour = np.dstack([grey] * 3)
    colour[hidden] = (colour[hidden] + HIDDEN) // 2
    return colour


def _eye(image: Array, found: Segmentation | None) -> Image.Image:
    """The eye with what was found on it, cropped to the iris if the frame is much larger."""
    height, width = image.shape
    box, hidden = (0.0, 0.0, float(width), float(height)), np.zeros(image.shape, np.bool_)
    if found:
        iris, reach = found.iris, 2 * found.iris.radius
        box = max(iris.x - reach, 0), max(iris.y - reach, 0), min(iris.x + reach, width), min(iris.y + reach, height)
        ring = Image.new("1", (width, height))
        for edge, fill in ((iris, 1), (found.pupil, 0)):
            ImageDraw.Draw(ring).polygon(edge.contour().T.ravel().tolist(), fill)
        hidden = np.asarray(ring) & ~found.mask
    scale = min(EYE_BOX[0] / (box[2] - box[0]), EYE_BOX[1] / (box[3] - box[1]))
    size = max(round((box[2] - box[0]) * scale), 1), max(round((box[3] - box[1]) * scale), 1)
    picture = Image.fromarray(_tinted(image, hidden)).resize(size, Image.Resampling.BICUBIC, box)
    lines = []
    if found:
        lines = [(found.pupil.contour(), PUPIL), (found.iris.contour(), LIMBUS)]
        x = found.iris.x + np.linspace(-1.15, 1.15, 60) * found.iris.radius
        lines += [(np.array([x, lid.height(x)]), LID) for lid in found.eyelids or ()]
    for points, colour in lines:
        ImageDraw.Draw(picture).line(((points.T + 0.5 - box[:2]) * scale).ravel().tolist(), colour, 2)
    return picture


def _bars(shares: Array) -> Array:
    filled = np.arange(80)[::-1, None] < np.ceil(shares / shares.max() * 78).repeat(8) * (np.arange(512) % 8 < 7)
    return np.where(filled[..., None], _palette().repeat(8, 0), 235).astype(np.uint8)


def _palette() -> Array:
    """A colour for each texton."""
    return np.random.default_rng(1).integers(30, 226, (descriptor.N_TEXTONS, 3), np.uint8)


def _figures(
    image: Array, found: Segmentation, strip: Strip, model: Model
) -> tuple[list[tuple[str, Array]], list[str]]:
    """The panels and the lines of text that only an accepted image has."""
    template = build_template(strip, found, model, "fastiris")
    assert template.histograms is not None and template.dimensions is not None
    textons = np.where(strip.mask[..., None], _palette()[texton_map(strip.texture, model.textons)], 235).astype(
        np.uint8
    )
    code, valid = (bits.reshape(128, 64).T.repeat(2, 0).repeat(4, 1) for bits in template.to_bits())
    bits = np.where(valid, code * 255, 170).astype(np.uint8)
    yu = double_threshold(np.array([template.dimensions]), *model.thresholds)[0]
    panels = [
        ("Texton map", textons),
        (
            f"Texton histogram: category {template.category}",
            _bars(descriptor.whole_histograms(template.histograms[None])[0]),
        ),
        (f"Iris code: {valid.mean():.0%} of 8,192 bits valid", _tinted(bits, ~valid)),
    ]
    lines = [f"{name.replace('_', ' ')}: {value:.1f}" for name, value in asdict(measure(image, found, strip)).items()]
    return panels, [*lines, "box dimensions: {:.3f}, {:.3f}".format(*template.dimensions), f"fractal category: {yu}"]


def inspect(image: ImageLike, model: ModelLike = None) -> tuple[Image.Image, NoIrisError | None]:
    """A picture of the contours, mask, strip, textons, code and quality; and the refusal, if the image was refused.

    Of two eyes it shows the one on the left of the frame. `image` and `model` are as for `extract`.

    Examples
    --------
    >>> from fastiris import synthetic
    >>> picture, refusal = inspect(synthetic.eye(1, opening=0).image)
    >>> picture.size, refusal.reason
    ((1040, 640), 'occluded')
    """
    pixels = as_image(image)
    panels: list[tuple[str, Array]] = []
    found = strip = refusal = None
    try:
        eye = usable_eyes(survey(pixels))[0]
        found, strip = eye.found and with_eyelids(eye.found), eye.strip
        panels, lines = _figures(pixels, *eye.usable(), as_model(model))
    except NoIrisError as error:
        refusal, lines = error, textwrap.wrap(f"Refused ({error.reason}): {error}", 64)
    if strip:
        enhanced = (127.5 + 63 * strip.texture).astype(np.uint8)
        shown = (
            ("Strip, with what is hidden", _tinted(strip.pixels, ~strip.mask)),
            ("Enhanced", enhanced),
        )
        panels = [*shown, *panels]
    sheet, font = Image.new("RGB", SIZE, PAPER), ImageFont.load_default(15)
    draw, top = ImageDraw.Draw(sheet), MARGIN
    sheet.paste(_eye(pixels, found), (MARGIN, MARGIN))
    for title, panel in panels:
        draw.text((RIGHT, top), title, INK, font)
        sheet.paste(Image.fromarray(panel), (RIGHT, top + 22))
        top += len(panel) + 32
    for i, line in enumerate(lines):
        column, row = (0, i) if refusal else divmod(i, 7)
        draw.text((MARGIN + 245 * column, EYE_BOX[1] + 2 * MARGIN + 26 * row), line, REFUSAL if refusal else INK, font)
    return sheet, refusal
