"""From a request's images, records and templates to `Extraction`s."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from fastiris.codes.template import MAGIC, Template
from fastiris.errors import InputError
from fastiris.eye.roll import levelled
from fastiris.inputs.images import StoredImage, stored_images
from fastiris.pipeline import Extraction, ExtractionOptions, chief_refusal, extractions_of_frame, templates_of
from fastiris.service import limits
from fastiris.service.answers import Refusal
from fastiris.service.forms import Upload
from fastiris.service.problems import Refused, too_many_images

Content: TypeAlias = StoredImage | Template


@dataclass
class Eyes:
    """What became of one person's uploads."""

    extractions: list[Extraction] = field(default_factory=list)
    places: list[int] = field(default_factory=list)  # of each extraction's upload
    refusals: list[Refusal] = field(default_factory=list)  # of the frames that gave no template


@contextmanager
def _naming(upload: Upload) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{upload.name}: {error}") from None


def _check_pixels(count: int, limit: int, holder: str) -> None:
    if count > limit:
        detail = f"{holder} has {count:,} pixels; expected at most {limit:,}: crop the images around the eyes"
        raise Refused(413, "too_many_pixels", detail)


def _contents_of(upload: Upload, takes_templates: bool) -> list[Content]:
    """This is the only place where a request's bytes become a template, so no route can give a door another way."""
    with _naming(upload):
        if not upload.file.startswith(MAGIC):
            return list(stored_images(upload.file))
        if not takes_templates:
            raise Refused(403, "images_only", f"{upload.name} is a template; a door's token takes images only")
        return [Template.from_bytes(upload.file)]


def _with_side(extraction: Extraction, side: str | None) -> Extraction:
    """An upload's side is for the eyes that do not know their own."""
    template = extraction.template
    if side is None or template is None or template.side is not None:
        return extraction
    return replace(extraction, template=template.with_side(side))


def _extractions_of(upload: Upload, content: Content, options: ExtractionOptions) -> list[Extraction]:
    if isinstance(content, Template):
        return [Extraction(content)]
    with _naming(upload):
        frame = content.frame(None, levelled)
    return extractions_of_frame(frame, options)


class Uploads:
    """A request's files, weighed by their headers. Nothing is decoded unless all of them are within the limits."""

    def __init__(self, uploads: list[Upload], takes_templates: bool) -> None:
        self._contents: list[tuple[Upload, Content]] = []
        self._pixel_count = 0
        for upload in uploads:
            for content in _contents_of(upload, takes_templates):
                self._add(upload, content)

    def _add(self, upload: Upload, content: Content) -> None:
        if len(self._contents) == limits.MAX_IMAGES:
            raise too_many_images()
        self._contents.append((upload, content))
        if isinstance(content, StoredImage):
            pixel_count = content.width * content.height
            _check_pixels(pixel_count, limits.MAX_IMAGE_PIXELS, upload.name)
            self._pixel_count += pixel_count
            _check_pixels(self._pixel_count, limits.MAX_REQUEST_PIXELS, "the request")

    @property
    def are_large(self) -> bool:
        """Whether the work on them would keep other requests waiting."""
        return len(self._contents) > limits.MAX_SMALL_IMAGES or self._pixel_count > limits.MAX_SMALL_PIXELS

    def extract(self, options: ExtractionOptions) -> dict[str, Eyes]:
        """Decode the images one at a time, and extract their eyes. The result has a person for each field."""
        people = {upload.field: Eyes() for upload, _ in self._contents}
        for upload, content in self._contents:
            eyes = people[upload.field]
            extractions = _extractions_of(upload, content, options)
            if not templates_of(extractions):
                refusal = chief_refusal(extractions)
                eyes.refusals.append(Refusal(image=upload.place, reason=refusal.reason, hint=refusal.hint))
            for extraction in extractions:
                eyes.extractions.append(_with_side(extraction, upload.side))
                eyes.places.append(upload.place)
        return people
