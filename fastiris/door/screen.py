"""The page for a kiosk's browser, on loopback. It holds only the latest picture, and shows no iris that matches."""

import base64
import hashlib
import io
import json
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFilter

from fastiris.door.tracks import View
from fastiris.door.visits import Visit
from fastiris.errors import FastIrisError
from fastiris.eye.geometry import Boundary

PAGE = Path(__file__).with_name("screen.html")
HOST = "127.0.0.1"
HOST_NAMES = (HOST, "localhost")
LONGEST_SIDE_PX = 640
VEIL_BLUR = 0.15  # in iris radii; about a third of that leaves nothing to match
VEIL_REACH = 1.1
QUIET_S = 1.0  # a page hears from the door at least so often
PICTURE_S = 2.5  # a picture is forgotten if no other follows it
RESULT_S = 3.0  # a result shows for so long, or until its person has left
FLASH_TIMEOUT_S = 1.0
CLIENT_TIMEOUT_S = 5.0
MOST_PAGES = 4


def veiled(view: View) -> Image.Image:
    """The picture with each iris blurred: whoever sees or photographs the screen must not be able to enrol from it."""
    picture = Image.fromarray(view.pixels.copy())
    for eye in view.eyes:
        reach = VEIL_REACH * eye.iris.radius
        box = (
            round(eye.iris.x - reach),
            round(eye.iris.y - reach),
            round(eye.iris.x + reach),
            round(eye.iris.y + reach),
        )
        blurred = picture.crop(box).filter(ImageFilter.GaussianBlur(VEIL_BLUR * eye.iris.radius))
        disc = Image.new("L", blurred.size)
        ImageDraw.Draw(disc).ellipse((0, 0, *blurred.size), fill=255)
        picture.paste(blurred, box, disc)
    return picture


def _circle(edge: Boundary) -> list[float]:
    return [round(edge.x, 1), round(edge.y, 1), round(edge.radius, 1)]


def _picture_of(view: View) -> dict[str, Any]:
    picture = veiled(view)
    width, height = picture.size
    picture.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=70)
    circles = [_circle(edge) for eye in view.eyes for edge in (eye.iris, eye.pupil) if edge]
    return {"jpeg": base64.b64encode(jpeg.getvalue()).decode(), "width": width, "height": height, "circles": circles}


def _content_policy(page: str) -> str:
    """The page may run its own script and style, and talk to the door. No other page may frame it."""
    script, style = (
        base64.b64encode(hashlib.sha256(re.findall(f"(?s)<{tag}>(.*?)</{tag}>", page)[0].encode()).digest()).decode()
        for tag in ("script", "style")
    )
    return (
        f"default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; "
        "img-src data:; connect-src 'self'; frame-ancestors 'none'"
    )


class Screen:
    """Inside a ``with`` block, it serves the page at `url`. The port 0 takes a free one."""

    def __init__(self, port: int) -> None:
        self.page = PAGE.read_text("utf-8")
        self.pages_allowed = threading.BoundedSemaphore(MOST_PAGES)
        self._change = threading.Condition()
        self._version = 0
        self._view: View | None = None
        self._viewed_at = 0.0
        self._result: Visit | None = None
        self._result_until = 0.0
        self._flash = 0  # the number of the step that is being shown, or 0
        self._flashes = 0
        self._has_gone_white = threading.Event()
        self._is_closed = False
        try:
            self._server = _Server(self, port)
        except OSError as error:
            raise FastIrisError(f"the screen cannot have port {port}: {error.strerror}; give another") from None
        self.url = f"http://{HOST}:{self._server.server_port}/"

    def __enter__(self) -> "Screen":
        threading.Thread(target=self._server.serve_forever, args=[0.1], name="fastiris screen", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._change:
            self._is_closed = True
            self._view = None
            self._announce()
        self._server.shutdown()
        self._server.server_close()

    def _announce(self) -> None:
        self._version += 1
        self._change.notify_all()

    def show(self, view: View) -> None:
        """For `on_frame`. A result gives way to the hint of the next person who comes."""
        with self._change:
            now = time.monotonic()
            if view.hint is None and self._result:
                self._result_until = max(self._result_until, now + QUIET_S)
            elif view.eyes and self._view and (self._view.hint is None or not self._view.eyes):
                self._result = None
            self._view = View(view.pixels.copy(), view.eyes, view.hint, view.progress)
            self._viewed_at = now
            self._announce()

    def show_result(self, visit: Visit) -> None:
        """Unless the next person is waiting for their own already."""
        with self._change:
            if self._view and self._view.eyes and self._view.hint is not None:
                return
            self._result = visit
            self._result_until = time.monotonic() + RESULT_S
            self._announce()

    def flash(self, on: bool) -> None:
        """The page as a lamp. It returns when a browser says that it has gone white."""
        with self._change:
            self._has_gone_white.clear()
            self._flashes += 1
            self._flash = self._flashes if on else 0
            self._announce()
        if on and not self._has_gone_white.wait(FLASH_TIMEOUT_S):
            raise FastIrisError(f"no browser shows {self.url}")

    def confirm_flash(self, number: int) -> None:
        with self._change:
            if number == self._flash:
                self._has_gone_white.set()

    def forget_what_is_old(self) -> None:
        with self._change:
            now = time.monotonic()
            if now > self._viewed_at + PICTURE_S:
                self._view = None
            if now > self._result_until:
                self._result = None

    def states(self) -> Iterator[dict[str, Any]]:
        """What a page should show, whenever that changes. A slow page misses the states in between."""
        sent = -1
        while not self._is_closed:
            with self._change:
                if sent == self._version:
                    self._change.wait(QUIET_S)
                sent = self._version
                view = self._view
                result = self._result
                flash = self._flash
            yield {
                "picture": _picture_of(view) if view and not flash else None,
                "hint": view.hint if view else "The camera gives no picture.",
                "progress": view.progress if view else 0,
                "result": result and {"outcome": result.outcome, "id": result.id, "hint": result.hint},
                "flash": flash,
            }


class _Server(ThreadingHTTPServer):
    def __init__(self, screen: Screen, port: int) -> None:
        self.screen = screen
        super().__init__((HOST, port), _Handler)

    def service_actions(self) -> None:
        self.screen.forget_what_is_old()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = CLIENT_TIMEOUT_S

    def log_message(self, *_: Any, **__: Any) -> None:
        """A request's line is the client's text, and says nothing that a door needs."""

    def handle(self) -> None:
        with suppress(OSError):  # a page was closed
            super().handle()

    def _is_from_the_page(self) -> bool:
        """Another site's page can reach loopback too: directly, or by a name of its own that resolves to it."""
        host = self.headers.get("Host", "")
        return (
            re.sub(r":\d+$", "", host) in HOST_NAMES
            and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
            and self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        )

    def _answer(self, status: HTTPStatus, content_type: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Security-Policy", _content_policy(self.server.screen.page))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()

    def do_GET(self) -> None:
        screen = self.server.screen
        if not self._is_from_the_page():
            self._answer(HTTPStatus.FORBIDDEN)
        elif self.path == "/":
            self._answer(HTTPStatus.OK, "text/html")
            self.wfile.write(screen.page.encode())
        elif self.path != "/events":
            self._answer(HTTPStatus.NOT_FOUND)
        elif screen.pages_allowed.acquire(blocking=False):
            try:
                self._answer(HTTPStatus.OK, "text/event-stream")
                for state in screen.states():
                    self.wfile.write(f"data: {json.dumps(state)}\n\n".encode())
            finally:
                screen.pages_allowed.release()
        else:
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE)

    def do_POST(self) -> None:
        step = re.fullmatch(r"/white/([0-9]{1,12})", self.path)
        if not self._is_from_the_page():
            self._answer(HTTPStatus.FORBIDDEN)
        elif step:
            self.server.screen.confirm_flash(int(step[1]))
            self._answer(HTTPStatus.NO_CONTENT)
        else:
            self._answer(HTTPStatus.NOT_FOUND)
