"""From a frame to `Extraction`s: the first half of the one road that every caller takes. decision.py is the second."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fastiris.checks import Array
from fastiris.coarse.description import describe
from fastiris.coarse.model import Model, ModelLike, as_model, default_model
from fastiris.codes.registry import encoder_of
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import SIDES, Template
from fastiris.errors import IncompatibleError, InputError, NoIrisError, without_traceback
from fastiris.eye.finding import Sighting
from fastiris.eye.geometry import Boundary
from fastiris.eye.inspector import Allow, as_allowed, refuse_fakes
from fastiris.eye.normalization import Segmentation, normalize
from fastiris.eye.plausibility import CONCLUSIVE, Condition, check_texture
from fastiris.eye.quality import quality_score
from fastiris.eye.segmentation import DetectedEye, choose, survey, usable_eyes
from fastiris.eye.strip import Strip, StripLike, as_strip
from fastiris.eye.tilt import other_tilts_deg
from fastiris.eye.upright import upright_frame, upright_frames
from fastiris.inputs.images import Frame, ImageLike


@dataclass(frozen=True)
class ExtractionOptions:
    """All that a caller may choose about an extraction. It travels as one thing, to a cluster's workers too."""

    model: ModelLike = None
    scheme: str | Scheme = "fastiris"
    allow: frozenset[str] = frozenset()  # from `as_allowed`

    def __post_init__(self) -> None:
        """Read a model's file here and once. The shipped model is left as None, since every worker has it."""
        model = as_model(self.model)
        object.__setattr__(self, "model", None if model is default_model() else model)


@dataclass(frozen=True)
class Extraction:
    """What became of one eye, or of a frame that shows none. It holds no pixels.

    A refusal is copied on its way in and out, since the traceback of an error that was raised keeps the image alive.

    Attributes
    ----------
    template, refusal
        One of the two is None.
    place : Sighting or None
        Where the eye is in its frame. None if no open eye was seen, or if the template came ready-made.
    is_in_crowd : bool
        Whether its frame shows several usable eyes that are no pair.
    condition : Condition or None
        The measures that `doubt` is judged by.
    pupil, iris : Boundary or None
        The traced edges, of an eye that gave a template.
    """

    template: Template | None = None
    refusal: NoIrisError | None = None
    place: Sighting | None = None
    is_in_crowd: bool = False
    condition: Condition | None = None
    pupil: Boundary | None = None
    iris: Boundary | None = None

    @property
    def doubt(self) -> NoIrisError | None:
        """Why the template may miss its own mate, so that no match is no sign of a stranger; or None."""
        return None if self.condition is None else self.condition.shortcoming(CONCLUSIVE)

    @property
    def is_empty_scene(self) -> bool:
        """Whether its frame, lit or dark, shows no sign of an eye."""
        return self.place is None and self.refusal is not None and self.refusal.reason in ("not_an_eye", "too_dark")


def build_template(
    strip: Strip, found: Segmentation | None, model: Model, scheme: str | Scheme, side: str | None = None
) -> Template:
    """Everything after segmentation."""
    made_scheme, record = encoder_of(scheme)(strip, found, model)
    if isinstance(scheme, Scheme) and not scheme.is_comparable(made_scheme):
        raise IncompatibleError(f"the scheme {scheme} was asked for, but this model and version make {made_scheme}")
    described = describe(strip, model)
    return Template(
        scheme=scheme if isinstance(scheme, Scheme) else made_scheme,
        record=record,
        category=described.category,
        quality=quality_score(strip, found),
        dimensions=described.dimensions,
        histograms=described.histograms,
        textons=model.textons_id,
        descriptor=described.descriptor,
        side=side,
    )


def _template_of(found: Segmentation, strip: Strip, options: ExtractionOptions, side: str | None) -> Template:
    """Of an eye that was turned upright, it holds the other ways too; see codes/orientations.py."""
    model = as_model(options.model)
    template = build_template(strip, found, model, options.scheme, side)
    if not found.tilt_deg or found.image is None:
        return template
    other_ways = []
    for tilt_deg in other_tilts_deg(found.tilt_deg):
        turned = replace(found, tilt_deg=tilt_deg)
        with suppress(NoIrisError):
            other_ways.append(build_template(normalize(found.image, turned), turned, model, options.scheme))
    return replace(template, other_ways=tuple(other_ways))


def _extraction_of(
    eye: DetectedEye, options: ExtractionOptions, stated_side: str | None, is_in_crowd: bool = False
) -> Extraction:
    """An eye's side in a pair comes before the one that was stated."""
    try:
        found, strip = eye.usable()
        template = _template_of(found, strip, options, eye.side or stated_side)
    except NoIrisError as refusal:
        return Extraction(refusal=without_traceback(refusal), place=eye.place)
    return Extraction(
        template, place=eye.place, is_in_crowd=is_in_crowd, condition=eye.condition, pupil=found.pupil, iris=found.iris
    )


def extractions_of_frame(frame: Frame, options: ExtractionOptions) -> list[Extraction]:
    """An `Extraction` for each eye that is worth encoding, from left to right; or else one that says why none is."""
    encoder_of(options.scheme)  # a scheme without an encoder is an error, whatever the frame shows
    try:
        eyes = usable_eyes(refuse_fakes(survey(frame.pixels), options.allow))
    except NoIrisError as refusal:
        return [Extraction(refusal=without_traceback(refusal))]
    if len(eyes) == 1:
        return [_extraction_of(eyes[0], options, frame.side)]
    return [_extraction_of(eye, options, None, is_in_crowd=eye.side is None) for eye in eyes]


def extractions_of(image: ImageLike, options: ExtractionOptions) -> list[Extraction]:
    """The `Extraction`s of every frame of an image or a record. One that cannot be read raises `InputError`."""
    return [extraction for frame in upright_frames(image) for extraction in extractions_of_frame(frame, options)]


def templates_of(extractions: Iterable[Extraction]) -> list[Template]:
    """The templates of those that were not refused."""
    return [extraction.template for extraction in extractions if extraction.template is not None]


def chief_refusal(extractions: Sequence[Extraction]) -> NoIrisError:
    """Of extractions that were all refused, the refusal to report. A seen eye says more than an empty frame."""
    of_seen_eyes = [extraction for extraction in extractions if not extraction.is_empty_scene]
    refusal = (of_seen_eyes or extractions)[0].refusal
    assert refusal is not None
    return refusal


def require_templates(extractions: Sequence[Extraction]) -> list[Template]:
    """`templates_of`; if there are none, it raises the reason."""
    templates = templates_of(extractions)
    if not templates:
        raise without_traceback(chief_refusal(extractions))
    return templates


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


def the_eye_in(pixels: Array, allow: frozenset[str], side: str | None) -> DetectedEye:
    """The one eye of a frame, or the one on this side, with a refusal if it is a fake."""
    return choose(refuse_fakes(survey(pixels), allow), side)


def extract_one(image: ImageLike | Strip, options: ExtractionOptions, side: str | None = None) -> Template:
    """`extract`, with its options as one thing."""
    if side not in (None, *SIDES):
        raise InputError(f"side is {side!r}; expected 'left', 'right' or None")
    if isinstance(image, Strip):
        return encode(image, model=options.model, scheme=options.scheme).with_side(side)
    encoder_of(options.scheme)
    frame = upright_frame(image, side)
    side = side or frame.side
    eye = the_eye_in(frame.pixels, options.allow, side)
    return require_templates([_extraction_of(eye, options, side)])[0]


def extract_all(image: ImageLike, options: ExtractionOptions) -> list[Template]:
    """`extract_eyes`, with its options as one thing."""
    return require_templates(extractions_of(image, options))


def extract(
    image: ImageLike | Strip,
    side: str | None = None,
    *,
    model: ModelLike = None,
    scheme: str | Scheme = "fastiris",
    allow: Allow = (),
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
    allow : "paper", "printed_lens", or both
        Accept what would be refused for that reason: a picture on paper or on a screen, or an eye in a patterned
        contact lens. A `Strip` is never refused as either.

    Raises
    ------
    InputError
        If the image cannot be read.
    NoIrisError
        If it shows no usable iris, or a fake; or, with the reason "several_eyes", more than one iris and `side` does
        not choose.

    Examples
    --------
    >>> from fastiris import compare, synthetic
    >>> compare(extract(synthetic.eye(1, 0).image), extract(synthetic.eye(1, 1).image)).is_match
    True
    """
    return extract_one(image, ExtractionOptions(model, scheme, as_allowed(allow)), side)


def extract_eyes(
    image: ImageLike, *, model: ModelLike = None, scheme: str | Scheme = "fastiris", allow: Allow = ()
) -> list[Template]:
    """A template for each usable eye, from left to right in the frame. Each of a pair knows its side.

    The frame may show one eye, two, or a whole face, and is taken to be unmirrored. A record or a TIFF of several
    images gives the eyes of them all. `image`, `model`, `scheme` and `allow` are as for `extract`.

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
    return extract_all(image, ExtractionOptions(model, scheme, as_allowed(allow)))
