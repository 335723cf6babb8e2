"""From the iris samples of one request to frames and `Extraction`s."""

from fastiris.errors import InputError
from fastiris.eye.roll import levelled
from fastiris.inputs import cbeff
from fastiris.inputs.images import Frame, check_cost, stored_in_record
from fastiris.pipeline import Extraction, ExtractionOptions, extractions_of_frame
from fastiris.service import limits

MAX_REQUEST_IMAGES = 256  # a probe, and a gallery of over a hundred people


class TooLargeError(InputError):
    """A request holds more than its limits allow."""


class SampleReader:
    """Reads the samples of one request. Each is weighed by its headers before it is decoded."""

    def __init__(self, options: ExtractionOptions) -> None:
        self._options = options
        self._image_count = 0
        self._pixel_count = 0

    def frames(self, sample: cbeff.Sample) -> list[Frame]:
        """The upright images of a sample, each with its side."""
        images = [stored_in_record(image) for image in cbeff.images_of(sample)]
        check_cost(images, len(sample.data))
        self._image_count += len(images)
        self._pixel_count += sum(image.width * image.height for image in images)
        if self._image_count > MAX_REQUEST_IMAGES or self._pixel_count > limits.MAX_REQUEST_PIXELS:
            raise TooLargeError(
                f"a request may hold at most {MAX_REQUEST_IMAGES} images and {limits.MAX_REQUEST_PIXELS:,} pixels"
            )
        return [image.frame(None, levelled) for image in images]

    def extractions(self, sample: cbeff.Sample) -> list[Extraction]:
        """What becomes of the eyes in a sample's images."""
        extractions = []
        for frame in self.frames(sample):
            extractions += extractions_of_frame(frame, self._options)
        return extractions
