"""One line for each request. It holds no image, distance, id or token."""

import json
import logging
import time
from dataclasses import dataclass, field
from datetime import datetime, timezone

logger = logging.getLogger("fastiris.service")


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
        self._stages_ms[stage], self._last_ms = self._stages_ms.get(stage, 0) + now_ms - self._last_ms, now_ms

    def write(self) -> None:
        line = {
            "time": datetime.now(timezone.utc).isoformat(timespec="milliseconds"),
            **{name: getattr(self, name) for name in ("request", "client", "token", "status")},
            "outcome": self.outcome or ("ok" if self.status < 400 else "failed"),
            "ms": {stage: round(ms, 2) for stage, ms in {**self._stages_ms, "total": self._elapsed_ms()}.items()},
            **({"fault": self.fault} if self.fault else {}),
        }
        logger.info(json.dumps(line))
