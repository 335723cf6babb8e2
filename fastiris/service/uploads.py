"""From a request's images, records and templates to one person's `Extraction`s."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from fastiris.codes.template import MAGIC, Template
from fastiris.errors import InputError
from fastiris.eye.roll import levelled
from fastiris.inputs.images import StoredImage, stored_images
from fastiris.pipeline import Extraction, ExtractionOptions, chief_refusal, extractions_of_frame, templates_of
from fastiris.service import limits
from fastiris.service.answers import Refusal
from fastiris.service.problems import Refused, too_many_images

Content: TypeAlias = StoredImage | Template


class Eyes(NamedTuple):
    """What became of a request's uploads, and the list of the frames that gave no template."""

    extractions: list[Extraction]
    refusals: list[Refusal]


@contextmanager
def _naming_upload(place: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"image {place}: {error}") from None


def _check_pixels(count: int, limit: int, holder: str) -> None:
    if count > limit:
        detail = f"{holder} has {count:,} pixels; expected at most {limit:,}: crop the images around the eyes"
        raise Refused(413, "too_many_pixels", detail)


def _with_side(extraction: Extraction, side: str | None) -> Extraction:
    """The request's side is for the eyes that do not know their own."""
    template = extraction.template
    if side is None or template is None or template.side is not None:
        return extraction
    return replace(extraction, template=template.with_side(side))


class Uploads:
    """A request's files, weighed by their headers. Nothing is decoded unless all of them are within the limits."""

    def __init__(self, files: list[bytes]) -> None:
        self._contents: list[tuple[int, Content]] = []  # each with its file's place in the request
        self._pixel_count = 0
        for place, file in enumerate(files):
            with _naming_upload(place):
                contents = [Template.from_bytes(file)] if file.startswith(MAGIC) else stored_images(file)
            for content in contents:
                self._add(place, content)

    def _add(self, place: int, content: Content) -> None:
        if len(self._contents) == limits.MAX_IMAGES:
            raise too_many_images()
        self._contents.append((place, content))
        if isinstance(content, StoredImage):
            pixel_count = content.width * content.height
            _check_pixels(pixel_count, limits.MAX_IMAGE_PIXELS, f"image {place}")
            self._pixel_count += pixel_count
            _check_pixels(self._pixel_count, limits.MAX_REQUEST_PIXELS, "the request")

    @property
    def are_large(self) -> bool:
        """Whether the work on them would keep other requests waiting."""
        return len(self._contents) > limits.MAX_SMALL_IMAGES or self._pixel_count > limits.MAX_SMALL_PIXELS

    def extract(self, options: ExtractionOptions, side: str | None) -> Eyes:
        """Decode the images one at a time, and extract their eyes."""
        eyes = Eyes(extractions=[], refusals=[])
        for place, content in self._contents:
            if isinstance(content, Template):
                extractions = [Extraction(content)]
            else:
                with _naming_upload(place):
                    frame = content.frame(None, levelled)
                extractions = extractions_of_frame(frame, options)
            if not templates_of(extractions):
                refusal = chief_refusal(extractions)
                eyes.refusals.append(Refusal(image=place, reason=refusal.reason, hint=refusal.hint))
            eyes.extractions.extend(_with_side(extraction, side) for extraction in extractions)
        return eyes
