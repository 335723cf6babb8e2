"""From a request's images, records and templates to one person's templates."""

from fastiris.codes.template import MAGIC, Template
from fastiris.errors import InputError, NoIrisError
from fastiris.gallery import Gallery
from fastiris.inputs.images import Frame, read_frames
from fastiris.pipeline import extract_eyes
from fastiris.service.answers import Refusal
from fastiris.service.forms import require_few


def _contents(place: int, upload: bytes) -> list[Frame] | list[Template]:
    try:
        return [Template.from_bytes(upload)] if upload.startswith(MAGIC) else read_frames(upload)
    except InputError as error:
        raise InputError(f"image {place}: {error}") from None


def templates_of(uploads: list[bytes], side: str | None, gallery: Gallery) -> tuple[list[Template], list[Refusal]]:
    """A template for each usable eye, and the frames that had none. With no usable eye at all it raises why.

    `side` is given to those that do not know their own.
    """
    templates, refusals, errors, count = list[Template](), list[Refusal](), list[NoIrisError](), 0
    model, scheme = gallery.model, gallery.scheme
    for place, upload in enumerate(uploads):
        contents = _contents(place, upload)
        require_few(count := count + len(contents))
        for each in contents:
            try:
                templates += [each] if isinstance(each, Template) else extract_eyes(each, model=model, scheme=scheme)
            except NoIrisError as error:
                refusals.append(Refusal(image=place, reason=error.reason, hint=error.hint))
                errors.append(NoIrisError(str(error), error.reason))  # without the frames that hold the image
    if not templates:
        raise errors.pop(0)
    return [each.with_side(side) if side and not each.side else each for each in templates], refusals
