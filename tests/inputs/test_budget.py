"""What a file will cost is known from its headers, and what Pillow thinks of it is not printed."""

import numpy as np
import pytest
from image_files import encoded, record
from PIL import Image

from fastiris import InputError, read_image, synthetic
from fastiris.inputs import decoding
from fastiris.inputs.images import read_frames

PAGES = list(synthetic.eye(1).image[100:220, 140:180].reshape(3, 40, 40))


@pytest.fixture
def forbid_decoding(monkeypatch):
    return lambda: monkeypatch.setattr(decoding, "from_pillow", lambda image: pytest.fail("it was decoded"))


def animation(kind):
    return encoded(PAGES[0], kind, save_all=True, append_images=[Image.fromarray(page) for page in PAGES[1:]])


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG", "WEBP", "record"])
def test_the_budget_is_for_all_frames_together(kind, forbid_decoding):
    content = record(2011, PAGES, "PNG") if kind == "record" else animation(kind)
    assert len(read_frames(content, most_pixels=4800)) == 3
    forbid_decoding()
    with pytest.raises(InputError, match="4,800 pixels; expected at most 4,799"):
        read_frames(content, most_pixels=4799)


def test_a_record_cannot_understate_its_image(forbid_decoding):
    understated = record(2011, PAGES[:1], "PNG").replace(b"\0\x28\0\x28\x08", b"\0\1\0\1\x08", 1)
    forbid_decoding()
    with pytest.raises(InputError, match="1,600 pixels"):
        read_frames(understated, most_pixels=100)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("WEBP", {"lossless": True, "method": 0}), ("JPEG2000", {}), ("PNG", {}), ("JPEG", {}), ("BMP", {}), ("PPM", {})],
)
def test_a_tiny_file_with_a_huge_picture_is_not_decoded(kind, options, forbid_decoding):
    tiny = encoded(np.zeros((2500, 2500), np.uint8), kind, **options)[:1200]
    forbid_decoding()
    for read in (read_image, read_frames):
        with pytest.raises(InputError, match="claims 6,250,000 pixels"):
            read(tiny)


def test_a_gif_cannot_grow_past_its_header():
    content = animation("GIF")
    before, _, after = content.rpartition(b",\0\0\0\0\x28\0\x28\0")
    with pytest.raises(InputError, match="larger than its header"):
        read_frames(before + b",\0\0\0\0\x28\x20\x28\x20" + after)


def test_a_command_does_not_pass_on_what_pillow_warns_of(command, tmp_path):
    broken_tags = b"Exif\0\0II*\0\x08\0\0\0\x05\0"  # five are promised, and none follows
    (tmp_path / "eye.jpg").write_bytes(encoded(synthetic.eye(1).image, "JPEG", exif=broken_tags))
    with pytest.warns(UserWarning):
        Image.open(tmp_path / "eye.jpg").getexif()
    result = command("verify", tmp_path / "eye.jpg", tmp_path / "eye.jpg")
    assert (result.exit_code, result.stderr) == (0, "")
