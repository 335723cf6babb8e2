"""From a fetched record to the templates of one person who is fit to be searched for."""

from fastiris.codes.template import Template
from fastiris.compat.mosip.abis.failures import Reason, RequestError
from fastiris.compat.mosip.samples import SampleReader
from fastiris.decision import decide_who
from fastiris.errors import InputError
from fastiris.inputs import cbeff, safe_xml
from fastiris.inputs.records import CBEFF_ROOT
from fastiris.pipeline import Extraction, ExtractionOptions, templates_of


def _samples_in(record: bytes) -> list[cbeff.Sample]:
    if not record.strip():
        raise RequestError(Reason.NO_DATA, "the record is empty")
    try:
        root = safe_xml.parse(record)
        if root.tag != CBEFF_ROOT or root.find("BIR") is None:
            raise InputError("it is not CBEFF with a BIR for each sample")
        return cbeff.iris_samples(root)
    except InputError as error:
        raise RequestError(Reason.INVALID_CBEFF, str(error)) from None


def _extractions_in(record: bytes, options: ExtractionOptions) -> list[Extraction]:
    samples = _samples_in(record)
    if not samples:
        raise RequestError(Reason.NO_DATA, "the record holds no iris data")
    reader = SampleReader(options)
    try:
        return [extraction for sample in samples for extraction in reader.extractions(sample)]
    except InputError as error:
        raise RequestError(Reason.NO_DATA, f"an iris cannot be read: {error}") from None


def templates_in(record: bytes, options: ExtractionOptions) -> list[Template]:
    """The templates of the person in a CBEFF record.

    An identify without candidates means "no duplicate", and a stored template no longer shows how doubtful it was.
    So only a person who would be called a stranger, if no one matched, gets past here.
    """
    person = _extractions_in(record, options)
    (if_unmatched,) = decide_who([person], lambda probes: [None] * len(probes))
    if if_unmatched.outcome != "no_match":
        raise RequestError(Reason.POOR_QUALITY, str(if_unmatched.reason))
    return templates_of(person)
