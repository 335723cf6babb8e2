"""Under load, searches go together and share each pass over the gallery. A lone one waits for nothing."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
Probe = TypeVar("Probe")
Result = TypeVar("Result")

LARGEST_BATCH = 8  # more would save little, and leave threads without work meanwhile


class Batches(Generic[P, Probe, Result]):
    """Runs `prepare` for each request, and `search` for those that are ready when no other waits for a thread.

    `search` gives a result or an error for each probe.
    """

    def __init__(
        self,
        threads: Executor,
        prepare: Callable[P, Probe],
        search: Callable[[list[Probe]], Sequence[Result | Exception]],
    ) -> None:
        self._threads, self._prepare, self._search = threads, prepare, search
        self._lock, self._unstarted = threading.Lock(), 0
        self._ready: list[tuple[Probe, Future[Result]]] = []

    def submit(self, *args: P.args, **kwargs: P.kwargs) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            self._unstarted += 1
        self._threads.submit(self._run, lambda: self._prepare(*args, **kwargs), future)
        return future

    def _run(self, prepare: Callable[[], Probe], future: Future[Result]) -> None:
        with self._lock:
            self._unstarted -= 1
        try:
            mine = [(prepare(), future)]
        except Exception as error:
            mine = []
            future.set_exception(error)
        with self._lock:
            self._ready += mine
            if not self._ready or (self._unstarted and len(self._ready) < LARGEST_BATCH):
                return
            batch, self._ready = self._ready, []
        for (_, waiting), result in zip(batch, self._results([probe for probe, _ in batch]), strict=True):
            if isinstance(result, Exception):
                waiting.set_exception(result)
            else:
                waiting.set_result(result)

    def _results(self, probes: list[Probe]) -> Sequence[Result | Exception]:
        """If a search fails, each probe is tried alone, so that one request's fault stays its own."""
        try:
            return self._search(probes)
        except Exception as error:
            return [error] if len(probes) == 1 else [self._results([probe])[0] for probe in probes]
