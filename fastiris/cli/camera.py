"""What `watch` and `enroll --video` share: the video, the screen, and the door's log."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from fastiris.cli.output import warn
from fastiris.cli.sources import Reader, Result
from fastiris.errors import ConflictError, NoIrisError

if TYPE_CHECKING:  # `enroll` starts sooner without the door's modules
    from fastiris.door.screen import Screen
    from fastiris.door.tracks import View
    from fastiris.door.video import Video, VideoFrame

DEFAULT_PORT = 8001
THANKS_S = 1.5  # the screen says that it has enough, before it ends with the command


def _as_options(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("expected NAME=VALUE, such as video_size=640x480")
    return dict(pair.split("=", 1) for pair in pairs)


video_options = click.option(
    "--video-option",
    "video_options",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_as_options,
    help="An option of FFmpeg's for the source, such as video_size=640x480; it may be repeated.",
)
screen = click.option("--screen", "has_screen", is_flag=True, help="Serve a page on loopback, for a kiosk's browser.")
port = click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="The screen's; 0 takes any."
)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


@contextmanager
def opened_video(source: str, options: dict[str, str], live: bool | None = None) -> Iterator["Video"]:
    """During the block, the door's log goes to standard error like any other message."""
    from fastiris.door.video import log, read_video

    handler = _Messages()
    log.addHandler(handler)
    try:
        with read_video(source, options=options, live=live) as video:
            yield video
    finally:
        log.removeHandler(handler)


@contextmanager
def opened_screen(port: int | None) -> Iterator["Screen | None"]:
    """Without a port, there is none."""
    if port is None:
        yield None
        return
    from fastiris.door.screen import Screen

    with Screen(port) as served:
        warn(f"the screen is at {served.url}")
        yield served


def in_real_time(frames: Iterable["VideoFrame"]) -> Iterator["VideoFrame"]:
    """A recording, no faster than it was made."""
    start = time.monotonic()
    for frame in frames:
        time.sleep(max(start + (frame.time_s or 0) - time.monotonic(), 0))
        yield frame


def captured(reader: Reader, source: str, options: dict[str, str], port: int | None) -> tuple[str, Result]:
    """The video's name, and one person's templates from it or why there are none. Each new hint is a message."""
    from fastiris.door.enrolling import capture

    with opened_video(source, options) as video, opened_screen(port) as served:
        last_hint = ""

        def show(view: "View") -> None:
            nonlocal last_hint
            hint = view.hint or "That is enough. Thank you."
            if hint != last_hint:
                warn(hint)
            last_hint = hint
            if served:
                served.show(view)

        frames = in_real_time(video) if served and not video.is_live else video
        try:
            templates = capture(frames, model=reader.model, scheme=reader.scheme, allow=reader.allow, on_frame=show)
        except (ConflictError, NoIrisError) as error:
            return video.name, error
        if served:
            time.sleep(THANKS_S)
    return video.name, [template.with_side(template.side or reader.side) for template in templates]
