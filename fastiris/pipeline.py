"""The whole way from an image to a template."""

from fastiris.checks import Array
from fastiris.coarse import descriptor
from fastiris.coarse.fractal import group_dimensions
from fastiris.coarse.model import Model, ModelLike, as_model, default_model
from fastiris.codes.registry import encoder_of
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.errors import IncompatibleError
from fastiris.eye.normalization import Segmentation
from fastiris.eye.plausibility import check_texture
from fastiris.eye.quality import quality_score
from fastiris.eye.segmentation import find_iris
from fastiris.eye.strip import Strip, StripLike, as_strip
from fastiris.inputs.images import ImageLike, as_image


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
    """The template of a strip from `normalize`, or of your own: rows from the pupil out, columns anticlockwise."""
    whole = as_strip(strip)
    check_texture(whole)
    return build_template(whole, None, as_model(model), scheme)


def extract(image: ImageLike | Strip, *, model: ModelLike = None, scheme: str | Scheme = "fastiris") -> Template:
    """The template of an eye image.

    Parameters
    ----------
    image : path, array, Pillow image or Strip
    model : Model or path, optional
        The coarse model; by default, the shipped one.
    scheme : "fastiris", "ma" or "open-iris"

    Raises
    ------
    InputError
        If the image cannot be read.
    NoIrisError
        If it shows no usable iris.

    Examples
    --------
    >>> from fastiris import compare, synthetic
    >>> compare(extract(synthetic.eye(1, 0).image), extract(synthetic.eye(1, 1).image)).is_match
    True
    """
    if isinstance(image, Strip):
        return encode(image, model=model, scheme=scheme)
    encoder_of(scheme)
    found, strip = find_iris(as_image(image))
    return build_template(strip, found, as_model(model), scheme)
