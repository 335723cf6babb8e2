"""XML from anyone: no entities, no other files, and a bounded cost."""

import binascii
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from fastiris.errors import InputError, damage_as

MAX_NODES = 200_000  # elements and attributes; a transaction with every field of its standard has a few thousand
MAX_DEPTH = 64
MAX_MARKUP_BYTES = 2**20  # of one tag or comment
PIECE_BYTES = 2**18

FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
BASE64_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


class _BoundedTree:
    """Builds a tree of local names and text. Attributes are counted, but not kept."""

    def __init__(self) -> None:
        self.builder = TreeBuilder()
        self._node_count = 0
        self._depth = 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._node_count += 1 + len(attributes)
        self._depth += 1
        if self._node_count > MAX_NODES:
            raise InputError(f"the XML has more than {MAX_NODES:,} elements and attributes; split it")
        if self._depth > MAX_DEPTH:
            raise InputError(f"the XML is nested more than {MAX_DEPTH} deep; expected a biometric record")
        self.builder.start(_local(name), {})

    def end(self, name: str) -> None:
        self._depth -= 1
        self.builder.end(_local(name))


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _refuse_doctype(*_: object) -> None:
    raise InputError("the XML has a DOCTYPE, which can declare entities and is not read; remove it")


def parse(content: bytes) -> Element:
    """The root of a document. Tags lose their namespaces, which differ between the editions of a standard.

    >>> parse(b"<a:eye xmlns:a='urn:a'><a:side>left</a:side></a:eye>").findtext("side")
    'left'
    """
    tree = _BoundedTree()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_doctype
    parser.StartElementHandler = tree.start
    parser.EndElementHandler = tree.end
    parser.CharacterDataHandler = tree.builder.data
    with damage_as("the XML is cut or malformed"):
        for start in range(0, len(content), PIECE_BYTES):
            if start - parser.CurrentByteIndex > MAX_MARKUP_BYTES:
                raise InputError(f"the XML has a tag or a comment of more than {MAX_MARKUP_BYTES >> 20} MiB")
            parser.Parse(content[start : start + PIECE_BYTES], False)
        parser.Parse(b"", True)
        return tree.builder.close()


def text_of(element: Element, path: str) -> str:
    """The text at a path below an element, without blanks around it. It is empty if there is no such element."""
    return element.findtext(path, "").strip()


def from_base64(text: str | bytes) -> bytes:
    """Decode either alphabet of base64, with or without padding and line breaks. Any other character is an error.

    >>> from_base64("-_8"), from_base64("+/8=\\n")
    (b'\\xfb\\xff', b'\\xfb\\xff')
    """
    encoded = text.encode(errors="replace") if isinstance(text, str) else text
    digits = encoded.translate(FROM_URL_SAFE, b" \t\r\n").rstrip(b"=")
    if digits.translate(None, BASE64_ALPHABET) or len(digits) % 4 == 1:
        raise InputError("its data is cut, or is not base64")
    return binascii.a2b_base64(digits + b"==")
