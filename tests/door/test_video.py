import itertools
import threading
import time
import traceback

import av
import numpy as np
import pytest
from cameras import network_camera

import fastiris
from fastiris import synthetic
from fastiris.door import video
from fastiris.door.sources import as_source

IMAGE = synthetic.eye(1, 1).image


def write(path, pixels, given_format, stored_format, codec="ffv1", count=3):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25)
        stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
        stream.codec_context.pix_fmt = stored_format
        for _ in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format=given_format)))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    "stored_format", ["gray", "gray10le", "gray12le", "gray16le", "yuv420p", "yuv422p10le", "yuv444p16le", "bgr0"]
)
def test_every_format_gives_the_same_grey(tmp_path, stored_format):
    frames = list(fastiris.read_video(write(tmp_path / "eye.mkv", IMAGE, "gray", stored_format)))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.04, 0.08])
    assert frames[0].dtype == np.uint8 and np.abs(frames[0].astype(int) - IMAGE).max() <= 3


def test_ten_bits_stored_in_sixteen_keep_their_contrast(tmp_path):
    path = write(tmp_path / "eye.mkv", IMAGE.astype(np.uint16) << 2, "gray16le", "gray16le")
    assert np.array_equal(next(fastiris.read_video(path)), IMAGE)


def test_colour_gives_the_channel_that_an_image_would(tmp_path):
    colour = np.dstack([IMAGE, IMAGE // 3, IMAGE // 5])
    assert np.array_equal(next(fastiris.read_video(write(tmp_path / "eye.mkv", colour, "rgb24", "bgr0"))), IMAGE)


def test_a_frame_is_an_array_whose_crops_keep_their_time(tmp_path):
    *_, frame = fastiris.read_video(write(tmp_path / "eye.mkv", IMAGE, "gray", "gray"))
    assert frame[10:, ::-1].time_s == (frame // 2).time_s == 0.08
    assert isinstance(frame.mean(), float) and fastiris.extract(frame) == fastiris.extract(IMAGE)


def test_visits_take_their_time_from_the_file_even_when_files_are_chained(tmp_path, gallery):
    path = tmp_path / "door.avi"
    synthetic.write_video(path, [IMAGE] * 2 + [np.zeros_like(IMAGE)] * 8, fps=5)
    frames = itertools.chain(fastiris.read_video(path), fastiris.read_video(path))
    decided = list(fastiris.visits(gallery, frames))
    assert [visit.id for visit in decided] == ["ada", "ada"] and decided[1].arrived_s == pytest.approx(1.83, abs=0.01)


def test_a_file_that_is_cut_short_gives_what_it_has(tmp_path):
    path = write(tmp_path / "eye.mkv", IMAGE, "gray", "gray", count=10)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 3 <= len(list(fastiris.read_video(path))) < 10


def test_a_file_is_never_live(tmp_path):
    with pytest.raises(fastiris.InputError, match="cannot be live"):
        fastiris.read_video(write(tmp_path / "eye.mkv", IMAGE, "gray", "gray"), live=True)


@pytest.mark.parametrize("content", [None, b"", b"this is no video" * 100])
def test_a_file_that_is_no_video_is_refused_at_once(tmp_path, content):
    if content is not None:
        (tmp_path / "door.mp4").write_bytes(content)
    with pytest.raises(fastiris.InputError, match=r"door\.mp4"):
        fastiris.read_video(tmp_path / "door.mp4")


@pytest.mark.parametrize(
    ("platform", "given", "address", "format"),
    [
        ("linux", 2, "/dev/video2", "v4l2"),
        ("linux", "2", "/dev/video2", "v4l2"),
        ("linux", "/dev/v4l/by-id/usb-iris", "/dev/v4l/by-id/usb-iris", "v4l2"),
        ("darwin", 1, "1", "avfoundation"),
        ("win32", "video=Iris Camera", "video=Iris Camera", "dshow"),
    ],
)
def test_cameras_are_known_by_their_systems_names(monkeypatch, platform, given, address, format):
    monkeypatch.setattr("sys.platform", platform)
    source = as_source(given)
    assert (source.kind, source.address, source.format) == ("camera", address, format)


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:s3cret@camera.example:554/live",
        "rtsp://admin:p@s3cret@camera.example/live",
        "rtsp://admin:12/s3cret@camera.example/live",
        "rtsp://s3cret:12#ab@camera.example/live",
        "rtsp://admin:s3cret/live",
        "rtsp://camera.example/user=admin&password=s3cret",
        "http://camera.example?password=p@s3cret",
        "rtsp:/admin:s3cret@camera.example/live",
        "admin:s3cret@camera.example/live",
    ],
)
def test_no_name_holds_a_password(url):
    """Nothing is opened here."""
    try:
        shown = repr(as_source(url))
    except fastiris.InputError as error:
        shown = str(error)
    assert "s3cret" not in shown


def test_a_stream_that_refuses_does_not_give_its_password_away():
    with network_camera(list, status=401) as url, pytest.raises(fastiris.InputError, match="401") as caught:
        fastiris.read_video(url)
    assert "s3cret" not in "".join(traceback.format_exception(caught.value)) and caught.value.__context__ is None


def shades(first, last):
    for shade in range(first, last):
        yield np.full((48, 64), shade, np.uint8)
        time.sleep(0.005)


def test_a_live_source_drops_what_was_not_asked_for():
    has_sent_many = threading.Event()

    def frames():
        yield from shades(0, 200)
        has_sent_many.set()
        while True:
            yield from shades(200, 201)

    with network_camera(frames) as url, fastiris.read_video(url) as camera:
        seen = [next(camera)]
        assert camera.is_live and has_sent_many.wait(60)
        seen += itertools.takewhile(lambda frame: frame[0, 0] < 199, camera)
    assert len(seen) < 100


def test_a_camera_that_goes_away_and_comes_back_is_an_event_in_the_log(caplog, monkeypatch):
    monkeypatch.setattr(video, "RETRY_S", 0.05)
    connections = itertools.count()
    with (
        network_camera(lambda: shades(0, 60) if next(connections) == 0 else shades(100, 250)) as url,
        fastiris.read_video(url) as camera,
    ):
        assert next(frame for frame in camera if frame[0, 0] >= 100).time_s > 0
    assert "gone away" in caplog.text and "is back" in caplog.text and "s3cret" not in caplog.text
    assert list(camera) == []
