"""One line for each request. It holds no image, distance or id, and of a token only the name."""

import json
import logging
import time
from collections.abc import Callable, Container
from dataclasses import dataclass, field

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fastiris.audit import timestamp

logger = logging.getLogger("fastiris.service")

OTHER_ROUTE = "other"  # stands for an unknown path, which is the client's text and could hold anything


@dataclass
class RequestLog:
    """What is noted of a request while it is answered."""

    request: str
    client: str | None
    token: str | None = None
    route: str = OTHER_ROUTE
    status: int = 500
    outcome: str | None = None
    fault: str | None = None  # what the operator must mend
    is_attempt: bool = False  # whether it tried an eye or an id against the gallery
    _stages_ms: dict[str, float] = field(default_factory=dict)
    _start: float = field(default_factory=time.perf_counter)
    _last_ms: float = 0.0

    @property
    def final_outcome(self) -> str:
        """The `outcome`, or a word for the status if none was noted."""
        return self.outcome or ("ok" if self.status < 400 else "failed")

    @property
    def is_failed_attempt(self) -> bool:
        """A fault of the service's own is not held against the client."""
        return self.is_attempt and self.outcome != "match" and self.fault is None

    def elapsed_ms(self) -> float:
        """The time since the request's headers arrived."""
        return 1e3 * (time.perf_counter() - self._start)

    def finished(self, stage: str) -> None:
        """Count the time since the last stage as this one's."""
        now_ms = self.elapsed_ms()
        self._stages_ms[stage] = self._stages_ms.get(stage, 0) + now_ms - self._last_ms
        self._last_ms = now_ms

    def write(self) -> None:
        """Log the request's line."""
        times_ms = {**self._stages_ms, "total": self.elapsed_ms()}
        line = {
            "time": timestamp(),
            "request": self.request,
            "client": self.client,
            "token": self.token,
            "status": self.status,
            "outcome": self.final_outcome,
            "ms": {stage: round(ms, 2) for stage, ms in times_ms.items()},
        }
        if self.fault:
            line["fault"] = self.fault
        logger.info(json.dumps(line))


class RequestLogging:
    """ASGI middleware. It gives each request a `RequestLog` in ``scope["log_entry"]``, and writes it at the end.

    Only the `paths` are logged by name. `observe` is called with each entry that has been written.
    """

    def __init__(
        self, app: ASGIApp, paths: Container[str], observe: Callable[[RequestLog], None] = lambda entry: None
    ) -> None:
        self._app = app
        self._paths = paths
        self._observe = observe

    def _entry_for(self, scope: Scope) -> RequestLog:
        client = scope["client"][0] if scope.get("client") else None
        if scope["path"] not in self._paths:
            return RequestLog(OTHER_ROUTE, client)
        return RequestLog(f"{scope['method'][:16]} {scope['path']}", client, route=scope["path"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        entry = self._entry_for(scope)
        scope["log_entry"] = entry

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                entry.status = message["status"]
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        finally:
            entry.write()
            self._observe(entry)


class _JsonLines(logging.Formatter):
    """A library's error, with its traceback, is one line of JSON too."""

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        return text if record.name == logger.name else json.dumps({"time": timestamp(), "fault": text})


def start_logging() -> None:
    """From here on, standard error holds lines of JSON and nothing else."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.captureWarnings(True)  # which puts them below the level
    logger.setLevel(logging.INFO)
    for library in ("PIL", "python_multipart"):  # they quote bytes of an upload, whose answer says what is wrong
        logging.getLogger(library).setLevel(logging.CRITICAL)
