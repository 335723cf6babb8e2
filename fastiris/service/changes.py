"""The route from which replicas get the gallery's changes."""

from collections.abc import Iterable, Iterator

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from fastiris.errors import FastIrisError
from fastiris.gallery import Gallery
from fastiris.service.log import RequestLog
from fastiris.store import AGE_HEADER

SENT_BYTES = 2**18  # at a time, so that a slow client shows progress, and a small answer is one message
PARAMETERS = [
    {
        "name": "since",
        "in": "query",
        "description": "The replica's bookmark. Without one that the gallery knows, the answer is the whole gallery.",
        "schema": {"type": "string"},
    }
]


def _messages(chunks: Iterable[memoryview], entry: RequestLog) -> Iterator[bytes]:
    """A fault ends the answer early, since its status has been sent. The replica then finds it cut short."""
    unsent = bytearray()
    try:
        for chunk in chunks:
            for start in range(0, len(chunk), SENT_BYTES):
                unsent += chunk[start : start + SENT_BYTES]
                if len(unsent) >= SENT_BYTES:
                    yield bytes(unsent)
                    unsent.clear()
    except (FastIrisError, OSError) as error:
        entry.fault = str(error)
    else:
        yield bytes(unsent)


def answer(gallery: Gallery, request: Request) -> Response:
    """Send a replica what has changed, as `fastiris sync` asks for it. The answer is 204 if nothing has."""
    entry = request.scope["log_entry"]
    feed = gallery.changes(request.query_params.get("since"))
    headers = {AGE_HEADER: f"{feed.age_s:.3f}", "Cache-Control": "no-store"}
    if feed.chunks is None:
        entry.outcome = "unchanged"
        return Response(status_code=204, headers=headers)
    entry.outcome = "whole" if feed.is_whole else "changes"
    return StreamingResponse(_messages(feed.chunks, entry), headers=headers, media_type="application/octet-stream")
