"""Image files of every kind."""

import io
import sys

import numpy as np
import pytest
from image_files import encoded
from PIL import Image, features

import fastiris
from fastiris import InputError, list_inputs, read_image, synthetic
from fastiris.eye.upright import upright_image

tifffile = pytest.importorskip("tifffile")

GREY = synthetic.eye(1).image
WIDE = GREY.astype(np.uint16)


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


def test_bad_images(tmp_path):
    huge = b"P5 17000 5000 255 "
    for content, cause in ((b"", "not a PNG"), (encoded(GREY, "PNG")[:900], "decoded"), (huge, "crop it")):
        (tmp_path / "a.png").write_bytes(content)
        with pytest.raises(InputError, match=rf"a\.png.*{cause}"):
            read_image(tmp_path / "a.png")


@pytest.mark.skipif("avif" not in features.get_supported_modules(), reason="this Pillow reads no AVIF")
def test_avif(tmp_path):
    (tmp_path / "a.avif").write_bytes(encoded(GREY, "AVIF", quality=95, speed=10))
    assert np.abs(upright_image(list_inputs(tmp_path)[0]) - GREY.astype(int)).mean() < 2


@pytest.mark.parametrize("suffix", ["tif", "gif", "webp"])
def test_every_page_is_read(tmp_path, suffix):
    pages, path = [GREY[:40, :40], GREY[100:140, 140:180], GREY[100:140, :40]], tmp_path / f"a.{suffix}"
    first, *others = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=others, lossless=True)
    assert np.array_equal(fastiris.read_images(path), pages)
    assert np.array_equal([upright_image(entry) for entry in list_inputs(tmp_path)], pages)
    with pytest.raises(InputError, match="3 images"):
        read_image(path)


def test_a_preview_is_no_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY[::8, ::8], subfiletype=1)
        tiff.write(GREY)
    assert np.array_equal(read_image(tmp_path / "a.tif"), GREY)
    photo = encoded(GREY, "MPO", save_all=True, append_images=[Image.fromarray(GREY[::8, ::8])])
    assert read_image(photo).shape == GREY.shape


@pytest.mark.parametrize("stored", [255 - GREY, 65535 - WIDE * 257, 4095 - (WIDE << 4), 65535 - (WIDE << 4)])
def test_white_is_zero(tmp_path, stored):
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path / "a.tif"), GREY)


@pytest.mark.parametrize("kind", ["tiff", "deflated tiff", "ppm"])
def test_deep_colour_is_read_or_refused_by_cause(kind):
    def written(grey):
        colour, file = np.dstack([grey[100:160, 140:220]] * 3), io.BytesIO()
        if kind == "ppm":
            return b"P6 80 60 65535 " + colour.astype(">u2").tobytes()
        tifffile.imwrite(file, colour, compression="zlib" if "deflated" in kind else None)
        return file

    assert np.array_equal(read_image(written(WIDE * 257)), GREY[100:160, 140:220])
    for shift in (2, 4):
        if kind == "ppm":
            assert np.array_equal(read_image(written(WIDE << shift)), GREY[100:160, 140:220])
        else:
            with pytest.raises(InputError, match="16-bit colour"):
                read_image(written(WIDE << shift))
    assert np.abs(read_image(written(WIDE << 6)) - GREY[100:160, 140:220].astype(int)).max() < 4
    assert not read_image(encoded(np.zeros((9, 9, 3), np.uint8), "PNG")).any()


def test_a_cut_pillow_image_does_not_end_a_batch():
    cut = Image.open(io.BytesIO(encoded(GREY, "JPEG")[:5000]))
    assert [type(each) for each in fastiris.extract_many([cut, GREY])] == [InputError, fastiris.Template]


@pytest.mark.parametrize("white", [1023, 4095, 65535])
def test_bright_twelve_bit_colour_ppm(white):
    grey = np.maximum(GREY[:60, :80], 250 * (GREY[:60, :80] > 100)).astype(np.uint16)
    values = np.dstack([grey / 255 * min(white, 4095)] * 3).round().astype(">u2")
    assert np.abs(read_image(b"P6 80 60 %d " % white + values.tobytes()) - grey.astype(int)).max() <= 1


def jpeg_2000_of(grey, bits):
    """Pillow writes only 8-bit colour. With more bits declared, the same coefficients lie about a higher mid-grey."""
    content = bytearray(encoded(np.dstack([grey] * 3), "JPEG2000", no_jp2=True))
    content[42:51:3] = [bits - 1] * 3
    return bytes(content)


def test_colour_jpeg_2000_is_judged_by_its_own_depth():
    dark = GREY[:32, :32] // 32
    assert np.array_equal(read_image(jpeg_2000_of(dark, 8)), dark)
    assert np.abs(read_image(jpeg_2000_of(dark, 12)) - 120.0).max() <= 1


@pytest.mark.parametrize(("brightest", "cause"), [(4095, "top 4 bits unused"), (65535, "white cannot be told")])
def test_bright_deep_colour_jpeg_2000_is_refused_by_cause(brightest, cause):
    cv2 = pytest.importorskip("cv2")
    values = np.dstack([np.minimum(WIDE * 2, 255) / 255 * brightest] * 3).astype(np.uint16)
    with pytest.raises(InputError, match=cause):
        read_image(cv2.imencode(".jp2", values, [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])[1].tobytes())


@pytest.mark.skipif(sys.platform == "win32", reason="libtiff cannot be silenced there")
def test_a_damaged_tiff_prints_nothing(capfd):
    content = encoded(GREY, "TIFF", compression="tiff_lzw")
    with pytest.raises(InputError, match="cannot be decoded"):
        read_image(content[:20] + b"\xff" * 400 + content[420:])
    assert capfd.readouterr().err == ""


def test_heic_is_named():
    with pytest.raises(InputError, match="HEIC"):
        read_image(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
