"""Images, records, folders and manifests, as users bring them."""

import io
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import fastiris
from fastiris import InputError, list_inputs, read_image, synthetic
from fastiris.inputs import iso
from fastiris.inputs.images import as_image

GREY = synthetic.eye(1).image
WIDE = GREY.astype(np.uint16)


@pytest.mark.parametrize(
    "array",
    [
        WIDE * 257,
        WIDE << 2,
        WIDE << 4,
        WIDE.astype(">u2") << 8,
        WIDE,
        GREY / 255,
        np.float32(GREY),
        GREY.astype(int),
        GREY[..., None],
        np.dstack([GREY] * 3),
        np.dstack([GREY] * 3 + [0 * GREY]),
        np.asfortranarray(GREY),
        GREY.repeat(2, 1)[:, ::2],
        np.dstack([WIDE << 4] * 3),
        np.dstack([GREY, GREY // 4, GREY // 9]),
        np.dstack([0 * GREY + 90, GREY // 5, GREY]),
        Image.fromarray(GREY),
    ],
)
def test_arrays(array):
    assert np.array_equal(as_image(array), GREY)


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(s, m) for s in ("png", "bmp", "tiff", "jp2") for m in ("L", "RGB")]
    + [("png", "P"), ("png", "RGBA"), ("png", "LA"), ("bmp", "P"), ("pgm", "L"), ("tiff", "F")]
    + [(s, "12 bits") for s in ("png", "tiff", "pgm", "jp2")],
)
def test_files(tmp_path, suffix, mode):
    image = Image.fromarray(WIDE << 4) if mode == "12 bits" else Image.fromarray(GREY).convert(mode)
    image.save(tmp_path / f"a.{suffix}")
    assert np.array_equal(read_image(tmp_path / f"a.{suffix}"), GREY)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff"])
def test_exif_rotation(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(
        tmp_path / f"a.{suffix}", exif=exif, **({"quality": 98} if suffix == "jpg" else {})
    )
    assert np.abs(read_image(tmp_path / f"a.{suffix}") - WIDE.astype(int)).mean() < 1


def test_signed_floats():
    assert fastiris.compare(fastiris.extract(GREY / 127.5 - 1), fastiris.extract(GREY)).distance < 0.1


def encoded(pixels, kind):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind)
    return buffer.getvalue()


def test_bad_images(tmp_path):
    huge = b"P5 17000 5000 255 "
    for content, cause in ((b"", "not a PNG"), (encoded(GREY, "PNG")[:900], "decoded"), (huge, "crop it")):
        (tmp_path / "a.png").write_bytes(content)
        with pytest.raises(InputError, match=rf"a\.png.*{cause}"):
            read_image(tmp_path / "a.png")
    for array in (GREY * np.nan, GREY[0], np.array([GREY] * 3), GREY[:0], None, np.broadcast_to(0, (10**5, 10**5))):
        with pytest.raises(InputError):
            fastiris.extract(array)


def record(edition, images, kind="raw", properties=5):
    height, width = images[0].shape
    blobs = [image.tobytes() if kind == "raw" else encoded(image, kind) for image in images]
    if edition == 2005:
        code = {"raw": 2, "PNG": 18, "JPEG2000": 14}[kind]
        body = struct.pack(">HBHHHHHHBB16x", 0, len(images), 45, properties, 200, code, width, height, 8, 0)
        body += b"".join(
            struct.pack(">BHHBHHI", 1 + i % 2, 1, 1, 80, 0, 0, len(blob)) + blob for i, blob in enumerate(blobs)
        )
        return b"IIR\x00010\x00" + struct.pack(">I", 12 + len(body)) + body
    body, code = struct.pack(">HBB", len(images), 0, 2), {"raw": 2, "PNG": 14, "JPEG2000": 10}[kind]
    for i, blob in enumerate(blobs):
        fields = 57 + len(blob), 1, i + 1, 1 + i % 2, 1, code, properties, width, height, 8, len(blob)
        body += struct.pack(">I14xB5xHBBBBHHB18xI", *fields) + blob
    return b"IIR\x00020\x00" + struct.pack(">I", 12 + len(body)) + body


editions = st.sampled_from([2005, 2011])


@given(
    editions,
    st.sampled_from(["raw", "PNG", "JPEG2000"]),
    st.integers(1, 3),
    st.integers(1, 20),
    st.sampled_from([0, 6, 9]),
)
def test_records_give_their_images(tmp_path, edition, kind, count, width, properties):
    images = list(np.random.default_rng(width).integers(0, 256, (count, 7, width), np.uint8))
    (tmp_path / "a.iso").write_bytes(record(edition, images, kind, properties))
    upright = {0: np.asarray, 6: np.fliplr, 9: np.flipud}[properties]
    assert np.array_equal(fastiris.read_images(tmp_path / "a.iso"), [upright(image) for image in images])
    entries = list_inputs(tmp_path)
    assert np.array_equal([as_image(entry) for entry in entries], [upright(image) for image in images])
    assert [entry.eye for entry in entries] == (["right", "left", "right"][:count] if count > 1 else [""])


@pytest.mark.parametrize("edition", [2005, 2011])
def test_a_cut_or_inconsistent_record_names_the_field(tmp_path, edition):
    whole = record(edition, [GREY[:4, :4]] * 2)
    for length in range(len(whole)):
        mended = whole[:8] + struct.pack(">I", length) + whole[12:]
        for cut in (whole[:length], mended[:length]):
            with pytest.raises(InputError, match=r"cut in its |record length"):
                iso.parse_record(cut)
    (tmp_path / "a.iso").write_bytes(record(edition, [GREY[:4, :4], GREY[:4, :5]]))
    with pytest.raises(InputError, match="image width"):
        read_image(tmp_path / "a.iso", 1)
    with pytest.raises(InputError, match="2 images"):
        read_image(tmp_path / "a.iso")


def mutated(data, changes):
    spoiled = bytearray(data)
    for at, value in changes:
        spoiled[at % len(data)] = value
    return bytes(spoiled)


changes = st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=4)


@settings(max_examples=300)
@given(editions, st.sampled_from(["raw", "PNG"]), changes)
def test_fuzzed_records_give_images_or_our_error(tmp_path, edition, kind, changes):
    (tmp_path / "a.iso").write_bytes(mutated(record(edition, [GREY[:4, :4]] * 2, kind), changes))
    try:
        assert all(image.ndim == 2 and image.dtype == np.uint8 for image in fastiris.read_images(tmp_path / "a.iso"))
    except InputError as error:
        assert "a.iso" in str(error)


CLEAN = "path,id\nmy eyes/a.png,007\né/b.JPG,Zoë\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("path,id", "Path,ID"),
        CLEAN.replace("/", "\\"),
        'Eyes, "March" 2026\n\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\n,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("ë", "ë"),
        '"id","note","path"\n"007","a, b","my eyes/a.png"\nZoë,,é/b.JPG',
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    (tmp_path / "m.CSV").write_bytes(text.encode())
    found = [(entry.path, entry.id) for entry in list_inputs(tmp_path / "m.CSV")]
    assert found == [(str(tmp_path / "my eyes/a.png"), "007"), (str(tmp_path / "é/b.JPG"), "Zoë")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"a.png,1\n", "header"),
        (b"path,person\na.png,1\n", "'id'"),
        (b"path,id,ID\na.png,1,2\n", "two columns"),
        (b"Title\npath,id\na.png,1\nb.png,\n", "line 4 has no id"),
        (b"path,id\na.png,Smith, Jo\n", "line 2 has more cells"),
        (b'path,id\na.png,"1\nb.png,2\n', "quotes"),
        (b"path,id\n", "no images"),
    ],
)
def test_ambiguous_manifests_name_the_cause(tmp_path, content, cause):
    (tmp_path / "m.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        list_inputs(tmp_path / "m.csv")


@settings(max_examples=300)
@given(changes)
def test_fuzzed_manifests_give_entries_or_our_error(tmp_path, changes):
    (tmp_path / "m.csv").write_bytes(mutated(CLEAN.encode(), changes))
    try:
        assert all(entry.id and entry.path for entry in list_inputs(tmp_path / "m.csv"))
    except InputError as error:
        assert "m.csv" in str(error)


def test_folders(tmp_path):
    for name in (
        "top.png",
        "Zoë K/L/10.JPG",
        "Zoë K/L/2.jpg",
        "Zoë K/Thumbs.db",
        "Zoë K/._2.jpg",
        "__MACOSX/x.png",
        "empty/notes",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "Zoë K" / "loop").symlink_to(tmp_path)
    assert [(entry.path[-6:], entry.id) for entry in list_inputs(tmp_path)] == [
        ("op.png", "top"),
        ("/2.jpg", "Zoë K/L"),
        ("10.JPG", "Zoë K/L"),
    ]
    assert [entry.id for entry in list_inputs(tmp_path / "Zoë K/L", r"(\d+)\.(j|J)")] == ["2/j", "10/J"]
    for arguments in ((tmp_path / "empty",), (tmp_path, "nothing"), (tmp_path, "(")):
        with pytest.raises(InputError):
            list_inputs(*arguments)


def test_a_no_break_space_gives_the_same_id(tmp_path):
    (tmp_path / "m.csv").write_text("path,id\na.png,Jo\N{NO-BREAK SPACE}K\n", "utf-8")
    assert list_inputs(tmp_path / "m.csv")[0].id == "Jo K"
