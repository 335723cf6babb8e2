"""Which kind of record a file is. The reader of each kind is imported when a file needs it."""

import re
from typing import IO

from fastiris.errors import InputError
from fastiris.inputs.files import PathLike, opened, read_all
from fastiris.inputs.record_image import RecordImage

ISO_SUFFIXES = {".iso", ".iso2005", ".iso2011", ".iir", ".raw"}
NIST_SUFFIXES = {".an2", ".an2k", ".nist", ".nst", ".eft", ".ebts"}
SUFFIXES = frozenset({".xml", ".cbeff", *ISO_SUFFIXES, *NIST_SUFFIXES})

MAX_RECORD_BYTES = 256 * 2**20
HEAD_BYTES = 64
ROOT_WITHIN_BYTES = 2**16  # room for a licence in a comment

ISO_START = b"IIR\0"
NIST_STARTS = (b"1.1:", b"1.01:", b"1.001:", b"1.0001:")  # the tag of the first record's length
BEFORE_XML = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # byte order marks, the upper bytes of UTF-16, and blanks
CBEFF_ROOT = "BIR"
NIST_ROOT = "NISTBiometricInformationExchangePackage"


def _images_in_xml(content: bytes) -> list[RecordImage]:
    from fastiris.inputs import cbeff, safe_xml, type_17

    root = safe_xml.parse(content)
    if root.tag == CBEFF_ROOT:
        return cbeff.images_in(root)
    if root.tag == NIST_ROOT:
        return type_17.images_in_xml(root)
    raise InputError(
        f"it is XML with the root {root.tag[:60]!r}; expected CBEFF ({CBEFF_ROOT}) or ANSI/NIST-ITL ({NIST_ROOT})"
    )


def _has_record_root(file: IO[bytes]) -> bool:
    """Whether XML names a record's root near its start. NULs are left out, for the sake of UTF-16."""
    file.seek(0)
    head = file.read(ROOT_WITHIN_BYTES).replace(b"\0", b"").decode("latin-1")
    return re.search(rf"[<:]({CBEFF_ROOT}|{NIST_ROOT})[\s/>]", head) is not None


def record_images(file: IO[bytes]) -> list[RecordImage] | None:
    """The iris images in a file, or None if it is no record. A record without any is an error."""
    head = file.read(HEAD_BYTES)
    if head.startswith(ISO_START):
        from fastiris.inputs import iso

        return iso.parse_records(read_all(file, MAX_RECORD_BYTES))
    if head.startswith(NIST_STARTS):
        from fastiris.inputs import type_17

        return type_17.images_in_binary(read_all(file, MAX_RECORD_BYTES))
    if head.lstrip(BEFORE_XML).startswith(b"<") and _has_record_root(file):
        return _images_in_xml(read_all(file, MAX_RECORD_BYTES))
    return None


def is_other_xml(path: PathLike) -> bool:
    """Whether a file is XML but no record, as the annotations beside a data set's images are."""
    if not str(path).lower().endswith(".xml"):
        return False
    try:
        with opened(path) as file:
            return not _has_record_root(file)
    except InputError:  # it is raised again when the file is read
        return False
