"""CBEFF and ANSI/NIST-ITL files, as ID and police systems write them."""

import base64

from image_files import encoded, record

CBEFF_NAMESPACE = "http://standards.iso.org/iso-iec/19785/-3/ed-2/"
EYE_CODES = {None: 0, "right": 1, "left": 2}
XML_NAMES = {
    3: "IrisEyePositionCode",
    6: "ImageHorizontalLineLengthPixelQuantity",
    7: "ImageVerticalLineLengthPixelQuantity",
    11: "ImageCompressionAlgorithmText",
    12: "ImageBitsPerPixelQuantity",
    13: "ImageColorSpaceCode",
    14: "IrisEyeRotationAngleText",
}


def bir(data, subtype="Left", kind="Iris"):
    """One sample. Like MOSIP's, its base64 is URL-safe and has no padding."""
    text = base64.urlsafe_b64encode(data).decode().rstrip("=")
    info = f"<Format><Type>9</Type></Format><Type>{kind}</Type><Subtype>{subtype}</Subtype>"
    return f"<BIR><BDBInfo>{info}</BDBInfo><BDB>{text}</BDB></BIR>"


def cbeff(*birs):
    return f'<?xml version="1.0"?>\n<BIR xmlns="{CBEFF_NAMESPACE}"><BIRInfo/>{"".join(birs)}</BIR>'.encode()


def cbeff_of(left, right, kind="PNG"):
    """A person's finger and two eyes."""
    finger = bir(b"FIR\0 ridges", "Left Thumb", "Finger")
    return cbeff(finger, bir(record(2011, [left], kind), "Left"), bir(record(2011, [right], kind), "Right"))


def iris_fields(pixels, side, kind="PNG"):
    """The fields of a Type-17 record, by number."""
    fields = {3: EYE_CODES[side], 6: pixels.shape[1], 7: pixels.shape[0], 11: kind, 13: "GRAY"}
    fields[12] = 8 * pixels[0, 0].nbytes
    fields[999] = pixels.tobytes() if kind == "NONE" else encoded(pixels, kind)
    return fields


def tagged(record_type, fields):
    body = b""
    for number, value in sorted(fields.items()):
        body += b"\x1d%d.%03d:" % (record_type, number) + (value if isinstance(value, bytes) else str(value).encode())
    start = b"%d.001:" % record_type
    return start + b"%09d" % (len(start) + 9 + len(body) + 1) + body + b"\x1c"


def transaction(*irises):
    """A text, a face and an untagged finger whose bytes look like an iris record, and then the irises."""
    decoy = tagged(17, {3: 1, 999: b"not an eye"})
    records = [(2, tagged(2, {3: "text"})), (10, tagged(10, {999: decoy}))]
    records.append((4, (4 + len(decoy)).to_bytes(4, "big") + decoy))
    records += [(17, tagged(17, fields)) for fields in irises]
    contents = "\x1e".join([f"1\x1f{len(records)}", *(f"{record_type}\x1f00" for record_type, _ in records)])
    return tagged(1, {2: "0502", 3: contents}) + b"".join(content for _, content in records)


def _iris_element(fields):
    inside = "".join(f"<b:{name}>{fields[number]}</b:{name}>" for number, name in XML_NAMES.items() if number in fields)
    if 16 in fields:
        for axis, code in zip(("Horizontal", "Vertical"), fields[16].split("\x1f"), strict=False):
            name = f"b:IrisImage{axis}OrientationCode"
            inside += f"<b:IrisImageCapture><{name}>{code}</{name}></b:IrisImageCapture>"
    if 999 in fields:
        inside += f"<b:BinaryBase64Object>{base64.encodebytes(fields[999]).decode()}</b:BinaryBase64Object>"
    category = "<b:RecordCategoryCode>17</b:RecordCategoryCode>"
    return f"<i:PackageIrisImageRecord>{category}<b:IrisImage>{inside}</b:IrisImage></i:PackageIrisImageRecord>"


def xml_transaction(*irises):
    face = (
        "<i:PackageFacialAndSMTImageRecord><b:RecordCategoryCode>10</b:RecordCategoryCode><b:FaceImage>"
        "<b:BinaryBase64Object>abcd</b:BinaryBase64Object></b:FaceImage></i:PackageFacialAndSMTImageRecord>"
    )
    root = "i:NISTBiometricInformationExchangePackage"
    namespaces = 'xmlns:i="http://biometrics.nist.gov/standard/2011" xmlns:b="http://niem.gov/niem/biometrics/1.0"'
    return f"<{root} {namespaces}>{face}{''.join(map(_iris_element, irises))}</{root}>".encode()
