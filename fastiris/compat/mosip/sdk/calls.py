"""What each call of the SDK does. These block, and run on threads."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

from PIL import Image

from fastiris import __version__
from fastiris.codes.matching import common_scheme, compare
from fastiris.codes.template import MAGIC, Template
from fastiris.compat.mosip.samples import SampleReader, TooLargeError
from fastiris.compat.mosip.sdk.quality import mosip_quality
from fastiris.compat.mosip.sdk.segments import (
    IRIS,
    CallError,
    Json,
    Status,
    has_iris_data,
    iris_segments,
    list_at,
    names_iris,
    object_at,
    sample_of,
    with_data,
    with_segments,
)
from fastiris.decision import decide_same
from fastiris.errors import FastIrisError, InputError
from fastiris.pipeline import Extraction, ExtractionOptions, chief_refusal, templates_of

API_VERSION = "0.9"  # MOSIP refuses an SDK that states another
METHODS = ("QUALITY_CHECK", "MATCH", "EXTRACT", "CONVERT_FORMAT")
MAX_GALLERY_RECORDS = 1000
MAX_CONVERTED_BYTES = 2**23  # as a list of numbers, each byte takes four in the answer

ISO_FORMAT = "ISO19794_6_2011"
IMAGE_FORMATS: dict[str, dict[str, Any]] = {
    "IMAGE/PNG": {"format": "PNG"},
    "IMAGE/JPEG": {"format": "JPEG", "quality": 95},  # Pillow's default of 75 blurs the iris's texture
}
MATCH_WORDS = {"match": "MATCHED", "no_match": "NOT_MATCHED"}  # by a decision's outcome; any other is an error


def sdk_info() -> Json:
    """The answer to init."""
    return {
        "apiVersion": API_VERSION,
        "sdkVersion": __version__,
        "supportedModalities": [IRIS],
        "supportedMethods": {method: [IRIS] for method in METHODS},
        "otherInfo": {},
        "productOwner": {"organization": "fastiris", "type": "iris"},
    }


def _sample_record(request: Json, modalities_key: str) -> Json:
    """The record that a call is about. An empty list of modalities asks for all that there are."""
    if request.get(modalities_key) and not names_iris(request, modalities_key):
        raise CallError(Status.NO_SUCH_BIOMETRIC, f"{modalities_key} lacks {IRIS}, the only modality of this SDK")
    return object_at(request, "sample")


def _with_irises_replaced(record: Json, replace: Callable[[Json], list[Json]]) -> Json:
    """A copy of a record in which each iris segment gives way to others. Other modalities stay as they are."""
    iris_segments(record)
    segments: list[Json] = []
    for segment in record["segments"]:
        segments += replace(segment) if has_iris_data(segment) else [segment]
    return with_segments(record, segments)


def _decision(match: str, *errors: str) -> Json:
    return {"match": match, "errors": list(errors), "analyticsInfo": {}}


class Calls:
    """The calls of one request. Each takes the inner request, and gives the result or raises a `FastIrisError`."""

    def __init__(self, options: ExtractionOptions, fmr: float) -> None:
        self._reader = SampleReader(options)
        self._compare = partial(compare, fmr=fmr)

    def _eyes_in(self, segment: Json) -> list[Extraction]:
        sample = sample_of(segment)
        if not sample.data.startswith(MAGIC):
            return self._reader.extractions(sample)
        template = Template.from_bytes(sample.data)
        return [Extraction(template.with_side(sample.side or template.side))]

    def _person(self, record: Json) -> list[Extraction]:
        return [eye for segment in iris_segments(record) for eye in self._eyes_in(segment)]

    def check_quality(self, request: Json) -> Json:
        """The score of the poorest eye, so that a record passes only if each of its eyes does."""
        person = self._person(_sample_record(request, "modalitiesToCheck"))
        faults = [eye.refusal or eye.doubt for eye in person]
        score = {
            "score": min(map(mosip_quality, person)),
            "errors": [f"{fault.reason}: {fault.hint}" for fault in faults if fault is not None],
            "analyticsInfo": {},
        }
        return {"scores": {IRIS: score}, "analyticsInfo": {}}

    def _compared(self, person: list[Extraction], record: Json) -> Json | FastIrisError:
        """The decision on one record of the gallery, or why it cannot be read."""
        try:
            decision = decide_same(self._person(record), person, self._compare).decision
        except TooLargeError:
            raise
        except FastIrisError as error:
            return error
        if decision.outcome in MATCH_WORDS:
            return _decision(MATCH_WORDS[decision.outcome])
        return _decision("ERROR", f"{decision.reason}: {decision.error}")

    def match(self, request: Json) -> list[Json]:
        """A decision for each record of the gallery. One that cannot be read fails alone, unless all do."""
        person = self._person(_sample_record(request, "modalitiesToMatch"))
        if not templates_of(person):
            raise CallError(Status.MATCHING_FAILED, str(chief_refusal(person)))
        common_scheme(templates_of(person))
        gallery = list_at(request, "gallery", dict)
        if not gallery:
            raise CallError(Status.MISSING_INPUT, "the gallery is empty")
        if len(gallery) > MAX_GALLERY_RECORDS:
            raise InputError(f"the gallery has more than {MAX_GALLERY_RECORDS:,} records; use the ABIS for so many")
        results = [self._compared(person, record) for record in gallery]
        errors = [result for result in results if isinstance(result, FastIrisError)]
        if len(errors) == len(results):
            raise errors[0]
        answers = []
        for index, result in enumerate(results):
            decision = _decision("ERROR", str(result)) if isinstance(result, FastIrisError) else result
            answers.append({"galleryIndex": index, "decisions": {IRIS: decision}, "analyticsInfo": {}})
        return answers

    def extract_template(self, request: Json) -> Json:
        """The record with a template in place of each iris image. An eye that is refused is left out."""
        person: list[Extraction] = []

        def extracted(segment: Json) -> list[Json]:
            eyes = self._eyes_in(segment)
            person.extend(eyes)
            return [with_data(segment, each.to_bytes(), each.side, level="PROCESSED") for each in templates_of(eyes)]

        record = _with_irises_replaced(_sample_record(request, "modalitiesToExtract"), extracted)
        if not templates_of(person):
            raise CallError(Status.POOR_QUALITY, str(chief_refusal(person)))
        return record

    def convert_format(self, request: Json) -> Json:
        """The record with a bare image file in place of each ISO record."""
        source = str(request.get("sourceFormat")).upper()
        target = str(request.get("targetFormat")).upper()
        if source != ISO_FORMAT or target not in IMAGE_FORMATS:
            raise InputError(
                f"it asks for {source[:40]} to {target[:40]}; expected {ISO_FORMAT} to {' or '.join(IMAGE_FORMATS)}"
            )

        sizes = []

        def converted(segment: Json) -> list[Json]:
            segments = []
            for frame in self._reader.frames(sample_of(segment)):
                file = io.BytesIO()
                Image.fromarray(frame.pixels).save(file, **IMAGE_FORMATS[target])
                sizes.append(file.tell())
                if sum(sizes) > MAX_CONVERTED_BYTES:
                    raise TooLargeError(f"the converted images are larger than {MAX_CONVERTED_BYTES >> 20} MiB")
                segments.append(with_data(segment, file.getvalue(), frame.side))
            return segments

        return _with_irises_replaced(_sample_record(request, "modalitiesToConvert"), converted)

    def segment(self, request: Json) -> Json:
        """MOSIP's client knows this call, though init does not offer it."""
        raise CallError(Status.UNKNOWN_ERROR, "this SDK does not segment")
