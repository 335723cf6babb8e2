"""The frames of a file, a camera or a stream, through PyAV."""

import logging
import os
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from fastiris.checks import Array
from fastiris.door.sources import STANDARD_INPUT, Source, SourceLike, as_source
from fastiris.errors import InputError, import_extra
from fastiris.inputs.pixels import check_size, to_grey

log = logging.getLogger("fastiris.door")

USUAL_FPS = 30.0  # for frames that say nothing of their time
OPEN_TIMEOUT_S = 10.0
READ_TIMEOUT_S = 5.0  # a stream that is silent for so long has gone away
RETRY_S = 0.5


class VideoFrame(np.ndarray[Any, Any]):
    """An (H, W) uint8 array that knows its `time_s`. A crop or a flip of it does too."""

    time_s: float | None

    def __array_finalize__(self, original: Any) -> None:
        self.time_s = getattr(original, "time_s", None)

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """A mean or a maximum is a number, as it is for any other array."""
        return result[()] if result.ndim == 0 else super().__array_wrap__(result, context)


def _pixels(decoded: Any) -> Array:
    """Grey or RGB. Sixteen bits may hold fewer, which `to_grey` finds out; any other depth is as it is stated."""
    components = [each for each in decoded.format.components if not each.is_alpha]
    is_grey = len(components) == 1 and not decoded.format.has_palette
    bits = max(each.bits for each in components)
    if bits <= 8:
        return decoded.to_ndarray(format="gray" if is_grey else "rgb24")
    deep = decoded.to_ndarray(format="gray16le" if is_grey else "rgb48le")
    return deep if bits == 16 else (deep >> 8).astype(np.uint8)


def _as_frame(decoded: Any, time_s: float) -> VideoFrame:
    check_size(decoded.height, decoded.width, "the video")
    upright = np.rot90(to_grey(_pixels(decoded)), round(decoded.rotation / 90))
    frame = upright.copy().view(VideoFrame)  # the decoder still needs its own pixels
    frame.time_s = time_s
    return frame


def _cause(error: Exception) -> str:
    """FFmpeg's errors quote the address, with any password in it. Their `strerror` does not."""
    return getattr(error, "strerror", None) or type(error).__name__


def _open(source: Source, options: Mapping[str, str]) -> Any:
    av = import_extra("av", "video")
    try:
        container = av.open(
            source.address,
            format=source.format,
            options={**source.options, **options},
            timeout=None if source.kind == "file" else (OPEN_TIMEOUT_S, READ_TIMEOUT_S),
        )
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = _cause(error)
    else:
        if container.streams.video:
            return container
        container.close()
        cause = "it holds no pictures"
    raise InputError(f"{source.name} cannot be opened as a video: {cause}")  # here it carries no other error along


def _decoded(container: Any, name: str) -> Generator[Any, None, None]:
    """PyAV's frames, less any that are damaged. It closes the container."""
    av = import_extra("av", "video")
    has_warned = False
    with container:
        try:
            for packet in container.demux(container.streams.video[0]):
                try:
                    yield from packet.decode()
                except av.InvalidDataError:
                    if not has_warned:
                        log.warning("%s has damaged frames, which are passed over", name)
                    has_warned = True
            return
        except (av.FFmpegError, OSError) as error:
            cause = _cause(error)
    raise InputError(f"{name} cannot be read any further: {cause}")


def _recorded_frames(container: Any, name: str) -> Generator[VideoFrame, None, None]:
    """Every frame, with its time from the first."""
    interval_s = 1 / float(container.streams.video[0].guessed_rate or USUAL_FPS)
    start_s = None
    time_s = -interval_s
    with closing(_decoded(container, name)) as frames:
        for decoded in frames:
            if start_s is None:
                start_s = decoded.time or 0.0
            time_s = time_s + interval_s if decoded.time is None else decoded.time - start_s
            yield _as_frame(decoded, time_s)
    if start_s is None:
        raise InputError(f"{name} holds no frame that can be decoded")


class _Receiver(threading.Thread):
    """Reads a live source as fast as it sends, holds only the newest frame, and opens the source again if it goes."""

    def __init__(self, container: Any, source: Source, options: Mapping[str, str]) -> None:
        super().__init__(name="fastiris video", daemon=True)
        self._container = container
        self._source = source
        self._options = options
        self._start_s = time.monotonic()
        self._newest: tuple[Any, float] | None = None
        self._arrival = threading.Condition()
        self._stopping = threading.Event()
        self._is_away = False

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._receive()
                cause = "it has ended"
            except InputError as error:
                cause = str(error)
            self._hold(None)
            if self._source.address == STANDARD_INPUT:  # it cannot come back
                self._stopping.set()
            if not self._is_away and not self._stopping.is_set():
                log.warning("the camera %s has gone away, and is waited for (%s)", self._source.name, cause)
            self._is_away = True
            self._stopping.wait(RETRY_S)

    def _receive(self) -> None:
        container = self._container or _open(self._source, self._options)
        self._container = None
        with closing(_decoded(container, self._source.name)) as frames:
            for decoded in frames:
                if self._stopping.is_set():
                    return
                if self._is_away:
                    log.warning("the camera %s is back", self._source.name)
                self._is_away = False
                self._hold((decoded, time.monotonic() - self._start_s))

    def _hold(self, newest: tuple[Any, float] | None) -> None:
        with self._arrival:
            self._newest = newest
            self._arrival.notify()

    def frames(self) -> Generator[VideoFrame, None, None]:
        """The newest frame each time, with the time when it arrived."""
        self.start()
        try:
            while not self._stopping.is_set():
                with self._arrival:
                    newest = self._arrival.wait_for(lambda: self._newest, RETRY_S)
                    self._newest = None
                if newest:
                    yield _as_frame(*newest)
                elif not self.is_alive() and not self._stopping.is_set():
                    raise InputError(f"{self._source.name} cannot be read any further")
        finally:
            self.stop()

    def stop(self) -> None:
        self._stopping.set()
        if self.is_alive():
            self.join(2 * RETRY_S)  # a silent source holds the thread until its timeout


class Video(Iterator[VideoFrame]):
    """The frames that `read_video` gives. `is_live` says whether they are happening now, and `name` is safe to show."""

    def __init__(self, source: Source, options: Mapping[str, str], live: bool | None) -> None:
        if live and os.path.isfile(source.address):
            raise InputError(f"{source.name} is a file, and cannot be live; expected a camera, a stream or a pipe")
        container = _open(source, options)
        is_download = source.kind == "stream" and ((container.size or 0) > 0 or container.duration)
        has_an_end = source.kind == "file" or is_download
        self.name = source.name
        self.is_live = not has_an_end if live is None else live
        self._container = container
        self._receiver = _Receiver(container, source, options) if self.is_live else None
        self._frames = self._receiver.frames() if self._receiver else _recorded_frames(container, source.name)
        self._has_begun = False

    def __next__(self) -> VideoFrame:
        self._has_begun = True
        return next(self._frames)

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the source. For a live one, another thread may call this to end a loop over the frames."""
        if self._receiver:
            self._receiver.stop()
        else:
            self._frames.close()
        if not self._has_begun:
            self._frames.close()
            self._container.close()


def read_video(source: SourceLike, *, options: Mapping[str, str] | None = None, live: bool | None = None) -> Video:
    """The frames of a file, a camera or a stream, as (H, W) uint8 arrays that know their `time_s`.

    It needs the extra `video`. Colour and deep pixels become grey as they do in `read_image`.

    A live source gives its newest frame each time, and drops those that were not asked for in time. If it goes away,
    that is a warning in the log "fastiris.door", and the frames go on when it is back. `close()`, or the end of a
    `with` block, lets go of the source.

    Parameters
    ----------
    source : path, str or int
        A file; a camera, as its number, as "/dev/video0", or on Windows as "video=NAME"; a URL such as
        "rtsp://HOST/PATH"; or "-" for standard input. Messages show no more of a URL than its host.
    options : dict of str, optional
        FFmpeg's own, such as ``{"video_size": "640x480", "framerate": "30"}`` for a camera.
    live : bool, optional
        By default, cameras and streams without an end are live. Say True for a named pipe that a camera writes to.

    Raises
    ------
    InputError
        If the source cannot be opened at the start, or if a file cannot be read to its end.

    Examples
    --------
    >>> import tempfile
    >>> from fastiris import synthetic
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     synthetic.write_video(f"{folder}/eye.mkv", [synthetic.eye(1).image] * 2, fps=25)
    ...     [(frame.shape, frame.time_s) for frame in read_video(f"{folder}/eye.mkv")]
    [((280, 320), 0.0), ((280, 320), 0.04)]
    """
    return Video(as_source(source), {name: str(value) for name, value in (options or {}).items()}, live)
