"""One picture of everything that the pipeline makes of an image."""

import textwrap
from dataclasses import asdict
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fastiris.checks import Array
from fastiris.coarse import descriptor
from fastiris.coarse.fractal import double_threshold
from fastiris.coarse.model import Model, ModelLike, as_model
from fastiris.codes.template import Template
from fastiris.errors import NoIrisError
from fastiris.eye.inspector import Allow, Suspicion, as_allowed, refuse_fakes
from fastiris.eye.normalization import Segmentation
from fastiris.eye.quality import Quality, measure
from fastiris.eye.segmentation import survey, usable_eyes, with_eyelids
from fastiris.eye.strip import Strip
from fastiris.eye.upright import upright_image
from fastiris.inputs.images import ImageLike
from fastiris.kernels import texton_map
from fastiris.pipeline import build_template

# The layout, in pixels: the eye and the text are on the left, and the panels are below each other on the right.
SHEET_SIZE = (1040, 640)
EYE_WIDTH = 480
EYE_HEIGHT = 400
MARGIN = 16
PANELS_LEFT = 512
PANEL_HEIGHT = 80
TITLE_HEIGHT = 22
PANEL_GAP = 10
BAR_WIDTH = 8
FONT_SIZE = 15
LINE_HEIGHT = 24
COLUMN_WIDTH = 245
LINES_PER_COLUMN = 8

PAPER_COLOUR = (250, 250, 248)
TEXT_COLOUR = (30, 30, 30)
REFUSAL_COLOUR = (180, 20, 20)
HIDDEN_COLOUR = np.array([235, 120, 40])
PUPIL_COLOUR = (255, 60, 60)
LIMBUS_COLOUR = (40, 230, 90)
EYELID_COLOUR = (60, 200, 255)
EMPTY_GREY = 235
MASKED_BIT_GREY = 170

Panel: TypeAlias = tuple[str, Array]  # a title and RGB pixels


def _tinted(grey: Array, hidden: Array) -> Array:
    colour = np.dstack([grey] * 3)
    colour[hidden] = (colour[hidden] + HIDDEN_COLOUR) // 2
    return colour


def _hidden_iris(shape: tuple[int, ...], found: Segmentation) -> Array:
    """The pixels between the two boundaries that the mask leaves out."""
    height, width = shape
    ring = Image.new("1", (width, height))
    draw = ImageDraw.Draw(ring)
    draw.polygon(found.iris.contour().T.ravel().tolist(), fill=1)
    draw.polygon(found.pupil.contour().T.ravel().tolist(), fill=0)
    return np.asarray(ring) & ~found.mask


def _contours(found: Segmentation) -> list[tuple[Array, tuple[int, int, int]]]:
    """The points and the colour of each boundary and each eyelid."""
    contours = [(found.pupil.contour(), PUPIL_COLOUR), (found.iris.contour(), LIMBUS_COLOUR)]
    x = found.iris.x + np.linspace(-1.15, 1.15, 60) * found.iris.radius
    for eyelid in found.eyelids or ():
        contours.append((np.array([x, eyelid.height(x)]), EYELID_COLOUR))
    return contours


def _crop_box(shape: tuple[int, ...], found: Segmentation | None) -> tuple[float, float, float, float]:
    """The left, top, right and bottom of what is shown: two radii round the iris's centre, or the whole frame."""
    height, width = shape
    if not found:
        return 0.0, 0.0, width, height
    iris = found.iris
    reach = 2 * iris.radius
    return max(iris.x - reach, 0), max(iris.y - reach, 0), min(iris.x + reach, width), min(iris.y + reach, height)


def _eye_picture(image: Array, found: Segmentation | None) -> Image.Image:
    """The eye with what was found on it, cropped to the iris if the frame is much larger."""
    box = _crop_box(image.shape, found)
    left, top, right, bottom = box
    scale = min(EYE_WIDTH / (right - left), EYE_HEIGHT / (bottom - top))
    width = max(round((right - left) * scale), 1)
    height = max(round((bottom - top) * scale), 1)
    hidden = _hidden_iris(image.shape, found) if found else np.zeros(image.shape, np.bool_)
    picture = Image.fromarray(_tinted(image, hidden)).resize((width, height), Image.Resampling.BICUBIC, box)
    if found:
        for points, colour in _contours(found):
            scaled = (points.T + 0.5 - (left, top)) * scale
            ImageDraw.Draw(picture).line(scaled.ravel().tolist(), colour, width=2)
    return picture


def _bar_chart(shares: Array) -> Array:
    """A bar for each texton, in its colour."""
    heights = np.ceil(shares / shares.max() * (PANEL_HEIGHT - 2)).repeat(BAR_WIDTH)
    heights[BAR_WIDTH - 1 :: BAR_WIDTH] = 0  # the gaps between the bars
    is_filled = np.arange(PANEL_HEIGHT)[::-1, None] < heights
    colours = _palette().repeat(BAR_WIDTH, axis=0)
    return np.where(is_filled[..., None], colours, EMPTY_GREY).astype(np.uint8)


def _palette() -> Array:
    """A colour for each texton."""
    return np.random.default_rng(1).integers(30, 226, (descriptor.N_TEXTONS, 3), np.uint8)


def _code_as_strip(bits: Array) -> Array:
    """A code's bits with a column for each angle, enlarged to the width of a strip."""
    return bits.reshape(128, 64).T.repeat(2, axis=0).repeat(4, axis=1)


def _strip_panels(strip: Strip) -> list[Panel]:
    enhanced = (127.5 + 63 * strip.texture).astype(np.uint8)
    return [("Strip, with what is hidden", _tinted(strip.pixels, ~strip.mask)), ("Enhanced", enhanced)]


def _template_panels(template: Template, strip: Strip, model: Model) -> list[Panel]:
    assert template.histograms is not None
    texton_colours = _palette()[texton_map(strip.texture, model.textons)]
    textons = np.where(strip.mask[..., None], texton_colours, EMPTY_GREY).astype(np.uint8)
    shares = descriptor.whole_histograms(template.histograms[None])[0]
    code, valid = map(_code_as_strip, template.to_bits())
    bits = np.where(valid, code * 255, MASKED_BIT_GREY).astype(np.uint8)
    return [
        ("Texton map", textons),
        (f"Texton histogram: category {template.category}", _bar_chart(shares)),
        (f"Iris code: {valid.mean():.0%} of 8,192 bits valid", _tinted(bits, ~valid)),
    ]


def _measurements(quality: Quality, template: Template, model: Model) -> list[str]:
    """The lines of text that an accepted image has."""
    assert template.dimensions is not None
    lines = []
    for name, value in asdict(quality).items():
        decimals = 2 if name in Suspicion._fields else 1
        lines.append(f"{name.replace('_', ' ')}: {value:.{decimals}f}")
    upper, lower = template.dimensions
    category = double_threshold(np.array([template.dimensions]), *model.thresholds)[0]
    return [*lines, f"box dimensions: {upper:.3f}, {lower:.3f}", f"fractal category: {category}"]


def _sheet(eye: Image.Image, panels: list[Panel], lines: list[str], is_refused: bool) -> Image.Image:
    """Lay everything out. Measurements stand in columns, and a refusal takes the whole width."""
    sheet = Image.new("RGB", SHEET_SIZE, PAPER_COLOUR)
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(FONT_SIZE)
    sheet.paste(eye, (MARGIN, MARGIN))

    top = MARGIN
    for title, panel in panels:
        draw.text((PANELS_LEFT, top), title, TEXT_COLOUR, font)
        sheet.paste(Image.fromarray(panel), (PANELS_LEFT, top + TITLE_HEIGHT))
        top += TITLE_HEIGHT + len(panel) + PANEL_GAP

    colour = REFUSAL_COLOUR if is_refused else TEXT_COLOUR
    for number, line in enumerate(lines):
        column, row = (0, number) if is_refused else divmod(number, LINES_PER_COLUMN)
        x = MARGIN + COLUMN_WIDTH * column
        y = EYE_HEIGHT + 2 * MARGIN + LINE_HEIGHT * row
        draw.text((x, y), line, colour, font)
    return sheet


def inspect(image: ImageLike, model: ModelLike = None, *, allow: Allow = ()) -> tuple[Image.Image, NoIrisError | None]:
    """A picture of the contours, mask, strip, textons, code and quality; and the refusal, if the image was refused.

    Of two eyes it shows the one on the left of the frame. `image`, `model` and `allow` are as for `extract`.

    Examples
    --------
    >>> from fastiris import synthetic
    >>> picture, refusal = inspect(synthetic.eye(1, opening=0).image)
    >>> picture.size, refusal.reason
    ((1040, 640), 'occluded')
    """
    allowed = as_allowed(allow)
    pixels = upright_image(image)
    model = as_model(model)
    panels: list[Panel] = []
    found = None
    refusal = None
    try:
        eye = usable_eyes(refuse_fakes(survey(pixels), allowed))[0]
        if eye.found:
            found = with_eyelids(eye.found)
        if eye.strip:
            panels += _strip_panels(eye.strip)
        segmentation, strip = eye.usable()
        template = build_template(strip, segmentation, model, "fastiris")
        panels += _template_panels(template, strip, model)
        lines = _measurements(measure(pixels, segmentation, strip), template, model)
    except NoIrisError as error:
        refusal = error
        lines = textwrap.wrap(f"Refused ({error.reason}): {error}", width=64)
    sheet = _sheet(_eye_picture(pixels, found), panels, lines, is_refused=refusal is not None)
    return sheet, refusal
