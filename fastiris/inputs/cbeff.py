"""CBEFF in XML (ISO/IEC 19785-3), as MOSIP writes it: a root BIR, with a BIR for each sample of any modality."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

from fastiris.errors import InputError, naming
from fastiris.inputs import iso
from fastiris.inputs.record_image import RecordImage, check_image_count
from fastiris.inputs.safe_xml import from_base64, text_of

ISO_MAGIC_IN_BASE64 = "SUlSA"
MODALITIES = ("face", "finger", "palm", "voice")  # those that a message names


class Sample(NamedTuple):
    """The data block of one iris, and the side that its envelope states."""

    data: bytes
    side: str | None


def side_of(subtype: list[str]) -> str | None:
    """The side that the words of a subtype name, if they name exactly one."""
    sides = {word.lower() for word in subtype} & {"left", "right"}
    return sides.pop() if len(sides) == 1 else None


def _types_of(bir: Element) -> list[str]:
    return text_of(bir, "BDBInfo/Type").lower().split()


def _is_iris(bir: Element) -> bool:
    """A sample that states no type is known by its data."""
    types = _types_of(bir)
    return "iris" in types if types else text_of(bir, "BDB").startswith(ISO_MAGIC_IN_BASE64)


def iris_samples(root: Element) -> list[Sample]:
    """The irises that have data. An eye that could not be captured has an empty block, and is passed over."""
    irises = [bir for bir in root.iter("BIR") if _is_iris(bir) and text_of(bir, "BDB")]
    check_image_count(len(irises))
    samples = []
    for number, bir in enumerate(irises, 1):
        with naming(f"iris {number}"):
            if text_of(bir, "BDBInfo/Encryption").lower() in ("true", "1"):
                raise InputError("its data is encrypted; decrypt it first")
            data = from_base64(text_of(bir, "BDB"))
        samples.append(Sample(data, side_of(text_of(bir, "BDBInfo/Subtype").split())))
    return samples


def images_of(sample: Sample) -> list[RecordImage]:
    """A block is an ISO record or a bare image file. The envelope's side counts, unless the block has several eyes."""
    if sample.data.startswith(iso.MAGIC):
        images = iso.parse_records(sample.data)
    else:
        images = [RecordImage(sample.data, eye="unknown", encoding="of a CBEFF block")]
    if sample.side is None or len({image.eye for image in images}) > 1:
        return images
    return [image._replace(eye=sample.side) for image in images]


def _no_iris(root: Element) -> InputError:
    types = {name for bir in root.iter("BIR") for name in _types_of(bir)}
    if "iris" in types:
        return InputError("this CBEFF file holds no iris image: its iris samples are empty")
    others = [name for name in MODALITIES if name in types]
    only = f", only samples of {' and '.join(others)}" if others else ""
    return InputError(f"this CBEFF file holds no iris image{only}")


def images_in(root: Element) -> list[RecordImage]:
    """The iris images of a CBEFF document, in their order."""
    images = []
    for number, sample in enumerate(iris_samples(root), 1):
        with naming(f"iris {number}"):
            images += images_of(sample)
        check_image_count(len(images))
    if not images:
        raise _no_iris(root)
    return images
