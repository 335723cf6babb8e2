"""Image files and ISO/IEC 19794-6 records, as cameras write them, and ways to spoil a file."""

import io
import struct

from hypothesis import strategies as st
from PIL import Image


def encoded(pixels, kind, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()


def record(edition, images, kind="raw", properties=5, roll=0xFFFF):
    """The images are labelled right, left, right..."""
    height, width = images[0].shape
    blobs = [image.tobytes() if kind == "raw" else encoded(image, kind) for image in images]
    if edition == 2005:
        code = {"raw": 2, "PNG": 18, "JPEG2000": 14}[kind]
        body = struct.pack(">HBHHHHHHBB16x", 0, len(images), 45, properties, 200, code, width, height, 8, 0)
        body += b"".join(
            struct.pack(">BHHBHHI", 1 + i % 2, 1, 1, 80, roll, 0, len(blob)) + blob for i, blob in enumerate(blobs)
        )
        return b"IIR\x00010\x00" + struct.pack(">I", 12 + len(body)) + body
    body, code = struct.pack(">HBB", len(images), 0, 2), {"raw": 2, "PNG": 14, "JPEG2000": 10}[kind]
    for i, blob in enumerate(blobs):
        fields = 57 + len(blob), 1, i + 1, 1 + i % 2, 1, code, properties, width, height, 8, roll, len(blob)
        body += struct.pack(">I14xB5xHBBBBHHB2xH14xI", *fields) + blob
    return b"IIR\x00020\x00" + struct.pack(">I", 12 + len(body)) + body


def mutated(data, changes):
    spoiled = bytearray(data)
    for at, value in changes:
        spoiled[at % len(data)] = value
    return bytes(spoiled)


changes = st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=4)
