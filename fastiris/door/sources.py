"""What a video comes from: a file, a camera or a stream. Its name for messages holds no password."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from fastiris.errors import InputError
from fastiris.inputs.files import PathLike

SourceLike: TypeAlias = PathLike | int

STANDARD_INPUT = "pipe:0"
URL = re.compile(r"(?P<scheme>[a-zA-Z][a-zA-Z0-9+]+)://(?P<authority>[^/?#]*)(?P<rest>.*)", re.DOTALL)
HOST_AND_PORT = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?")
STREAM_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # lost packets smear the picture
    "tls_verify": "1",
    "analyzeduration": "500000",  # microseconds; by default, opening may take five seconds
}


@dataclass(frozen=True)
class Source:
    """What FFmpeg is asked to open. Only `name` may be shown."""

    name: str
    kind: str  # "file", "camera" or "stream"
    address: str = field(repr=False)
    format: str | None = None
    options: Mapping[str, str] = field(default_factory=dict, repr=False)


def _name_of_url(url: re.Match[str]) -> str:
    """The scheme and the host. Cameras take passwords in the path and the query too, so those are left out."""
    host = url["authority"].rpartition("@")[2]
    may_be_part_of_a_password = "@" in url["rest"] or not HOST_AND_PORT.fullmatch(host)
    return f"{url['scheme']}://{'...' if may_be_part_of_a_password else host}"


def _numbered_camera(number: str) -> Source:
    if sys.platform == "win32":
        raise InputError(f"Windows knows a camera by its name, and not as {number}: give 'video=NAME'")
    if sys.platform == "darwin":
        return Source(f"camera {number}", "camera", number, "avfoundation", {"framerate": "30"})
    return Source(f"/dev/video{number}", "camera", f"/dev/video{number}", "v4l2")


def as_source(source: SourceLike) -> Source:
    """Tell a camera's number, device or name from a URL and from a path."""
    if isinstance(source, int):
        return _numbered_camera(str(source))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"the video is a {type(source).__name__}; expected a path, a URL or a camera's number")
    text = os.fspath(source)
    url = URL.fullmatch(text.strip())
    if url:
        return Source(_name_of_url(url), "stream", url[0], options=STREAM_OPTIONS)
    if text == "-":
        return Source("standard input", "file", STANDARD_INPUT)
    if text.startswith(("/dev/video", "/dev/v4l/")):
        return Source(text, "camera", text, "v4l2")
    if os.path.exists(text):
        is_device = sys.platform == "linux" and Path(text).is_char_device()  # udev may give a camera any name
        if is_device:
            return Source(text, "camera", text, "v4l2")
        return Source(text, "file", os.path.abspath(text))
    if text.isdecimal():
        return _numbered_camera(text)
    if text.startswith("video="):
        return Source(text, "camera", text, "dshow")
    may_be_a_mistyped_url = "@" in text or "=" in text
    name = "the video" if may_be_a_mistyped_url else text
    raise InputError(f"{name}: there is no such file; expected a file, a camera, or a URL such as rtsp://HOST/PATH")
