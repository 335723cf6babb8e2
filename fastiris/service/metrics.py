"""Prometheus metrics. A label holds only words of our own, so never an id or a token's name."""

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.responses import Response

from fastiris.errors import FastIrisError
from fastiris.gallery import Gallery
from fastiris.service.log import RequestLog

BUCKETS_S = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


def _template_count(gallery: Gallery) -> float:
    """The other metrics are needed most when the gallery cannot be read."""
    try:
        return len(gallery)
    except (FastIrisError, OSError):
        return float("nan")


class Metrics:
    """The metrics of one service."""

    def __init__(self, gallery: Gallery) -> None:
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "fastiris_requests", "Requests answered.", ["route", "status", "outcome"], registry=self._registry
        )
        self._seconds = Histogram(
            "fastiris_request_seconds", "The time to answer.", ["route"], buckets=BUCKETS_S, registry=self._registry
        )
        templates = Gauge("fastiris_templates", "Templates in the gallery.", registry=self._registry)
        templates.set_function(lambda: _template_count(gallery))
        ProcessCollector(registry=self._registry)

    def observe(self, entry: RequestLog) -> None:
        """Count a request that has been answered."""
        self._requests.labels(entry.route, entry.status, entry.final_outcome).inc()
        self._seconds.labels(entry.route).observe(entry.elapsed_ms() / 1e3)

    def answer(self) -> Response:
        """Give the counts and times of requests, and the number of templates, in Prometheus's text format."""
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)
