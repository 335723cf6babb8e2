"""One line for each request. It holds no image, distance, id or token."""

import json
import logging
import time
from dataclasses import dataclass, field
from datetime import datetime, timezone

logger = logging.getLogger("fastiris.service")


def _now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds")


@dataclass
class RequestLog:
    """What is noted of a request while it is answered."""

    request: str
    client: str | None
    token: str | None = None
    status: int = 500
    outcome: str | None = None
    fault: str | None = None  # what the operator must mend
    _stages_ms: dict[str, float] = field(default_factory=dict)
    _start: float = field(default_factory=time.perf_counter)
    _last_ms: float = 0.0

    def _elapsed_ms(self) -> float:
        return 1e3 * (time.perf_counter() - self._start)

    def finished(self, stage: str) -> None:
        """Count the time since the last stage as this one's."""
        now_ms = self._elapsed_ms()
        self._stages_ms[stage] = self._stages_ms.get(stage, 0) + now_ms - self._last_ms
        self._last_ms = now_ms

    def write(self) -> None:
        """Log the request's line."""
        times_ms = {**self._stages_ms, "total": self._elapsed_ms()}
        line = {
            "time": _now(),
            "request": self.request,
            "client": self.client,
            "token": self.token,
            "status": self.status,
            "outcome": self.outcome or ("ok" if self.status < 400 else "failed"),
            "ms": {stage: round(ms, 2) for stage, ms in times_ms.items()},
        }
        if self.fault:
            line["fault"] = self.fault
        logger.info(json.dumps(line))


class _JsonLines(logging.Formatter):
    """A library's error, with its traceback, is one line of JSON too."""

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        return text if record.name == logger.name else json.dumps({"time": _now(), "fault": text})


def start_logging() -> None:
    """From here on, standard error holds lines of JSON and nothing else."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.captureWarnings(True)  # which puts them below the level
    logger.setLevel(logging.INFO)
    for library in ("PIL", "python_multipart"):  # they quote bytes of an upload, whose answer says what is wrong
        logging.getLogger(library).setLevel(logging.CRITICAL)
