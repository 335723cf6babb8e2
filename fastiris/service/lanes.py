"""The threads that requests run on. Each kind has its own, so that no door waits behind a disk or a large upload."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from fastiris.service import limits, problems
from fastiris.service.answers import Answer
from fastiris.service.forms import Form
from fastiris.service.log import RequestLog
from fastiris.service.token_file import Token
from fastiris.threads import get_num_threads


@dataclass(frozen=True)
class Job:
    """A request whose body has been read."""

    form: Form
    token: Token
    log: RequestLog
    is_second_try: bool = False
    is_on_large_lane: bool = False


Operation: TypeAlias = Callable[[Job], Answer]
Start: TypeAlias = Callable[[Job], Future[Any]]  # hands a job to a thread, and gives its `Answer` to come


class LargeRequest(Exception):
    """The headers of a job's uploads show that it belongs on the large lane. Nothing has been done about it yet."""


class Lanes:
    """Threads for searches, threads for changes, and one thread for large requests of either kind."""

    def __init__(self) -> None:
        self.readers = ThreadPoolExecutor(get_num_threads(), "fastiris-read")
        self.writers = ThreadPoolExecutor(get_num_threads(), "fastiris-write")
        self._large = ThreadPoolExecutor(1, "fastiris-large")  # which also bounds the memory of decoded images
        self._large_in_flight = 0  # only the event loop uses it, so it needs no lock

    async def run(self, job: Job, start: Start, operation: Operation) -> Answer:
        """The answer from the job's usual `start`, or if it proves large, from `operation` on the large lane."""
        with suppress(LargeRequest):
            return await asyncio.wrap_future(start(job))
        return await self._run_large(replace(job, is_on_large_lane=True), operation)

    async def _run_large(self, job: Job, operation: Operation) -> Answer:
        if self._large_in_flight >= limits.MAX_LARGE_IN_FLIGHT:
            raise problems.busy(f"{limits.MAX_LARGE_IN_FLIGHT} large requests are being answered already")
        self._large_in_flight += 1
        try:
            return await asyncio.wrap_future(self._large.submit(operation, job))
        finally:
            self._large_in_flight -= 1
