"""A request's body, within limits of size and time. It stays in memory, and never reaches a temporary file."""

import asyncio
import sys
from collections.abc import Callable

from starlette.requests import Request

from fastiris.service import limits
from fastiris.service.problems import Refused

if sys.version_info >= (3, 11):
    from asyncio import timeout
else:
    from async_timeout import timeout


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise Refused(413, "too_large", f"the body is larger than {max_bytes / 2**20:g} MiB")


async def feed_body(request: Request, take: Callable[[bytes], object], max_bytes: int = limits.MAX_BODY_BYTES) -> None:
    """Hand each piece of the body to `take` as it arrives."""
    _check_size(int(request.headers.get("content-length", 0)), max_bytes)
    size = 0  # a chunked body does not state its length
    try:
        async with timeout(limits.MAX_UPLOAD_S):
            async for piece in request.stream():
                size += len(piece)
                _check_size(size, max_bytes)
                take(piece)
    except asyncio.TimeoutError:
        detail = f"the body did not arrive within {limits.MAX_UPLOAD_S} s"
        raise Refused(408, "too_slow", detail, {"Connection": "close"}) from None


async def read_body(request: Request, max_bytes: int = limits.MAX_BODY_BYTES) -> bytes:
    """The whole body."""
    pieces: list[bytes] = []
    await feed_body(request, pieces.append, max_bytes)
    return b"".join(pieces)
