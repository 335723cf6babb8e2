"""Under load, searches go together and share each pass over the gallery. A lone one waits for nothing."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from typing import Generic, TypeVar

Request = TypeVar("Request")
Probe = TypeVar("Probe")
Result = TypeVar("Result")

LARGEST_BATCH = 8  # more would save little, and leave threads without work meanwhile


class Batches(Generic[Request, Probe, Result]):
    """Runs `prepare` for each request, and `search` for those that are ready when no other waits for a thread.

    `search` gives a result or an error for each probe.
    """

    def __init__(
        self,
        threads: Executor,
        prepare: Callable[[Request], Probe],
        search: Callable[[list[Probe]], Sequence[Result | Exception]],
    ) -> None:
        self._threads = threads
        self._prepare = prepare
        self._search = search
        self._lock = threading.Lock()
        self._unstarted = 0  # requests that wait for a thread
        self._ready: list[tuple[Probe, Future[Result]]] = []

    def submit(self, request: Request) -> Future[Result]:
        """Hand a request to the threads."""
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            self._unstarted += 1
        self._threads.submit(self._run, request, future)
        return future

    def _run(self, request: Request, future: Future[Result]) -> None:
        with self._lock:
            self._unstarted -= 1
        try:
            prepared = [(self._prepare(request), future)]
        except Exception as error:
            prepared = []
            future.set_exception(error)
        batch = self._batch_with(prepared)
        if not batch:
            return
        results = self._results([probe for probe, _ in batch])
        for (_, waiting), result in zip(batch, results, strict=True):
            if isinstance(result, Exception):
                waiting.set_exception(result)
            else:
                waiting.set_result(result)

    def _batch_with(self, prepared: list[tuple[Probe, Future[Result]]]) -> list[tuple[Probe, Future[Result]]]:
        """Those that this thread must search for: none, if a request that is yet to start can take them along."""
        with self._lock:
            self._ready += prepared
            if self._unstarted and len(self._ready) < LARGEST_BATCH:
                return []
            batch = self._ready
            self._ready = []
            return batch

    def _results(self, probes: list[Probe]) -> Sequence[Result | Exception]:
        """If a search fails, each probe is tried alone, so that one request's fault stays its own."""
        try:
            return self._search(probes)
        except Exception as error:
            if len(probes) == 1:
                return [error]
            return [self._results([probe])[0] for probe in probes]
