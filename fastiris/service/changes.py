"""The route from which replicas get the gallery's changes."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import islice

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from fastiris.errors import FastIrisError
from fastiris.gallery import Gallery
from fastiris.service.log import RequestLog
from fastiris.store import AGE_HEADER

SENT_BYTES = 2**18  # at a time, so that a slow client shows progress, and a small answer is one message
MESSAGES_AHEAD = 32  # are made on a thread while as many are sent, so the replica seldom waits for the disk here
PARAMETERS = [
    {
        "name": "since",
        "in": "query",
        "description": "The replica's bookmark. Without one that the gallery knows, the answer is the whole gallery.",
        "schema": {"type": "string"},
    }
]


def _messages(chunks: Iterable[memoryview], entry: RequestLog) -> Iterator[bytes | memoryview]:
    """A fault ends the answer early, since its status has been sent. The replica then finds it cut short."""
    unsent = bytearray()
    try:
        for chunk in chunks:
            for start in range(0, len(chunk), SENT_BYTES):
                piece = chunk[start : start + SENT_BYTES]
                if len(piece) == SENT_BYTES:  # which goes as it is, without a copy
                    yield from (bytes(unsent), piece)
                    unsent.clear()
                    continue
                unsent += piece
                if len(unsent) >= SENT_BYTES:
                    yield bytes(unsent)
                    unsent.clear()
    except (FastIrisError, OSError) as error:
        entry.fault = str(error)
    else:
        yield bytes(unsent)


async def _made_ahead(messages: Iterator[bytes | memoryview]) -> AsyncIterator[bytes | memoryview]:
    def make_more() -> asyncio.Future[list[bytes | memoryview]]:
        return asyncio.get_running_loop().run_in_executor(None, list, islice(messages, MESSAGES_AHEAD))

    coming = make_more()
    while made := await coming:
        coming = make_more()
        for message in filter(None, made):
            yield message


def answer(gallery: Gallery, request: Request) -> Response:
    """Send a replica what has changed, as `fastiris sync` asks for it. The answer is 204 if nothing has."""
    entry = request.scope["log_entry"]
    feed = gallery.changes(request.query_params.get("since"))
    headers = {AGE_HEADER: f"{feed.age_s:.3f}", "Cache-Control": "no-store"}
    if feed.chunks is None:
        entry.outcome = "unchanged"
        return Response(status_code=204, headers=headers)
    entry.outcome = "whole" if feed.is_whole else "changes"
    body = _made_ahead(_messages(feed.chunks, entry))
    return StreamingResponse(body, headers=headers, media_type="application/octet-stream")
