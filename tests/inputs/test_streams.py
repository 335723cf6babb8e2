"""A file of several pictures gives them all, and a photograph with its previews and maps is one."""

import numpy as np
import pytest
from image_files import encoded
from PIL import Image

from fastiris import InputError, list_inputs, read_image, read_images, synthetic

GREY = synthetic.eye(1).image
FRAMES = [GREY[100:160, 100:180], GREY[60:120, 160:240], GREY[:50, :90]]
EXIF = Image.Exif()
EXIF[0x010F] = "A camera"


def assert_gives_the_frames(content, frames=FRAMES):
    found = read_images(content)
    assert [each.shape for each in found] == [each.shape for each in frames]
    assert all(np.abs(one.astype(int) - other).mean() < 4 for one, other in zip(found, frames, strict=True))
    with pytest.raises(InputError, match=f"{len(frames)} images"):
        read_image(content)


def with_segment(jpeg, payload):
    return jpeg[:2] + b"\xff\xe1" + (len(payload) + 2).to_bytes(2, "big") + payload + jpeg[2:]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "PPM", "BMP", "GIF", "WEBP", "JPEG2000"])
def test_files_one_after_the_other(kind):
    assert_gives_the_frames(b"".join(encoded(frame, kind) for frame in FRAMES))


def test_deep_and_textual_pgm_streams():
    assert_gives_the_frames(b"\n".join(encoded(frame.astype(np.uint16) << 4, "PPM") for frame in FRAMES))
    assert [each.tolist() for each in read_images(b"P2 # not P2 \n2 1 255 1 2\nP2 1 1 255 3\n")] == [[[1, 2]], [[3]]]


def test_mjpeg_with_thumbnails_and_boundaries(tmp_path):
    thumbnail = b"JFXX\0\x10" + encoded(GREY[::8, ::8], "JPEG")
    frames = [with_segment(encoded(frame, "JPEG", progressive=True), thumbnail) for frame in FRAMES]
    (tmp_path / "a.mjpeg").write_bytes(b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n".join(frames))
    assert_gives_the_frames(tmp_path / "a.mjpeg")
    assert [entry.image_index for entry in list_inputs(tmp_path)] == [0, 1, 2]


@pytest.mark.parametrize("kind", ["MPO", "PNG"])
def test_a_stereo_pair_and_an_animation(kind):
    content = encoded(FRAMES[0], kind, save_all=True, append_images=[Image.fromarray(FRAMES[1])])
    assert_gives_the_frames(content, FRAMES[:2])


def test_a_cut_or_endless_stream_is_an_error():
    frame = encoded(FRAMES[0], "JPEG")
    with pytest.raises(InputError, match="cannot be decoded"):
        read_images(frame + frame[:-200])
    with pytest.raises(InputError, match="more than 256"):
        read_images(frame * 257)


@pytest.mark.parametrize(
    "trailer",
    [
        bytes(range(256)),
        b"\0\0\0\x18ftypmp42\xff\xd8\xff\xe0\0\x10 chance bytes in a motion photograph's video",
        encoded(GREY[::4, ::4], "JPEG"),
        encoded(GREY[::2, ::2], "JPEG"),
        with_segment(encoded(GREY, "JPEG"), b'http://ns.adobe.com/xap/1.0/\0<x hdrgm:Version="1.0"/>'),
    ],
    ids=["bytes", "video", "thumbnail", "preview", "gain map"],
)
def test_a_photograph_is_one_image(trailer):
    photograph = encoded(GREY, "JPEG", exif=EXIF)
    assert np.array_equal(read_image(photograph + trailer), read_image(photograph))
