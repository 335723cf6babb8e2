"""The whole way from an image to a template."""

from fastiris.checks import Array
from fastiris.coarse import descriptor
from fastiris.coarse.fractal import group_dimensions
from fastiris.coarse.model import Model, ModelLike, as_model, default_model
from fastiris.codes.registry import encoder_of
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import SIDES, Template
from fastiris.errors import IncompatibleError, InputError, NoIrisError
from fastiris.eye.normalization import Segmentation
from fastiris.eye.plausibility import check_texture
from fastiris.eye.quality import quality_score
from fastiris.eye.segmentation import DetectedEye, choose, survey, usable_eyes
from fastiris.eye.strip import Strip, StripLike, as_strip
from fastiris.inputs.images import ImageLike, as_frame, read_frames


def describe(strip: Strip, model: Model) -> tuple[Array, int]:
    """T2: the texton histograms of a strip, and Qiu's category."""
    histograms = descriptor.histograms(strip, model.textons)
    return histograms, int(model.categories(histograms[None])[0])


def build_template(strip: Strip, found: Segmentation | None, model: Model, scheme: str | Scheme) -> Template:
    """Everything after segmentation."""
    made, record = encoder_of(scheme)(strip, found, model)
    if isinstance(scheme, Scheme):
        if not scheme.is_comparable(made):
            raise IncompatibleError(f"the scheme {scheme} was asked for, but this model and version make {made}")
        made = scheme
    histograms, category = describe(strip, model)
    quality, dimensions = quality_score(strip, found), group_dimensions(strip)
    shipped = default_model()  # the descriptor is part of the distance, which no model may change
    counted = histograms if model.textons_id == shipped.textons_id else descriptor.histograms(strip, shipped.textons)
    differences = descriptor.side_differences(counted[None])[0]
    return Template(made, record, category, quality, dimensions, histograms, model.textons_id, differences)


def encode(strip: StripLike, *, model: ModelLike = None, scheme: str | Scheme = "fastiris") -> Template:
    """The template of a `strip` from `normalize`, or of your own: rows from the pupil out, columns anticlockwise.

    `model` and `scheme` are as for `extract`.

    Examples
    --------
    >>> from fastiris import normalize, segment, synthetic
    >>> image = synthetic.eye(1).image
    >>> encode(normalize(image, segment(image))).scheme.name
    'fastiris'
    """
    whole = as_strip(strip)
    check_texture(whole)
    return build_template(whole, None, as_model(model), scheme)


def _labelled(template: Template, side: str | None) -> Template:
    return template.with_side(side) if side else template


def template_of(eye: DetectedEye, model: Model, scheme: str | Scheme, side: str | None = None) -> Template:
    """The template of an eye from `survey`, with its side in the frame or else the given one."""
    found, strip = eye.usable()
    return _labelled(build_template(strip, found, model, scheme), eye.side or side)


def extract(
    image: ImageLike | Strip, side: str | None = None, *, model: ModelLike = None, scheme: str | Scheme = "fastiris"
) -> Template:
    """The template of an eye image.

    Parameters
    ----------
    image : path, bytes, array, Pillow image or Strip
    side : "left" or "right", optional
        Which of the person's own eyes: it picks one of a pair, and labels a lone eye. By default, what the image's
        record or manifest says.
    model : Model or path, optional
        The coarse model; by default, the shipped one.
    scheme : "fastiris", "ma" or "open-iris"

    Raises
    ------
    InputError
        If the image cannot be read.
    NoIrisError
        If it shows no usable iris; or, with the reason "several_eyes", more than one and `side` does not choose.

    Examples
    --------
    >>> from fastiris import compare, synthetic
    >>> compare(extract(synthetic.eye(1, 0).image), extract(synthetic.eye(1, 1).image)).is_match
    True
    """
    if side not in (None, *SIDES):
        raise InputError(f"side is {side!r}; expected 'left', 'right' or None")
    if isinstance(image, Strip):
        return _labelled(encode(image, model=model, scheme=scheme), side)
    encoder_of(scheme)
    frame = as_frame(image)
    side = side or frame.side
    return template_of(choose(survey(frame.pixels), side), as_model(model), scheme, side)


def extract_eyes(image: ImageLike, *, model: ModelLike = None, scheme: str | Scheme = "fastiris") -> list[Template]:
    """A template for each usable eye, from left to right in the frame. Each of a pair knows its side.

    The frame may show one eye, two, or a whole face, and is taken to be unmirrored. A record or a TIFF of several
    images gives the eyes of them all. `image`, `model` and `scheme` are as for `extract`.

    Raises
    ------
    NoIrisError
        If no eye is usable, with the reason why.

    Examples
    --------
    >>> import numpy as np
    >>> from fastiris import synthetic
    >>> [each.side for each in extract_eyes(np.hstack([synthetic.eye(1).image, synthetic.eye(2).image]))]
    ['right', 'left']
    """
    encoder_of(scheme)
    chosen, templates, refusals = as_model(model), [], []
    for frame in read_frames(image):
        try:
            eyes = usable_eyes(survey(frame.pixels))
        except NoIrisError as error:
            refusals.append(error)
            continue
        for eye in eyes:
            try:
                templates.append(template_of(eye, chosen, scheme, frame.side if len(eyes) == 1 else None))
            except NoIrisError as error:
                refusals.append(error)
    if not templates:
        raise refusals[0]
    return templates
