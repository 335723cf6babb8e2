"""Run work on a Dask cluster: the extra ``cluster``."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from fastiris.errors import FastIrisError, import_extra

T = TypeVar("T")
R = TypeVar("R")

TASKS_AHEAD_PER_THREAD = 4
WORKER_WAIT_S = 60  # for a first worker, or for another once all are lost
WORKER_CHECK_S = 2  # while a task runs, how often to look whether any worker is left


@contextmanager
def _as_our_error() -> Iterator[None]:
    try:
        yield
    except FastIrisError:
        raise
    except Exception as error:  # lost workers, schedulers and connections each have their own
        raise FastIrisError(f"the cluster did not finish the work: {type(error).__name__}: {error}") from error


class Cluster:
    """A scheduler, given by its address or as a ``distributed.Client``. TLS comes from Dask's own configuration."""

    def __init__(self, scheduler: Any) -> None:
        self._scheduler = scheduler
        self._owned = ExitStack()
        self._client = None if isinstance(scheduler, str) else scheduler

    @property
    def client(self) -> Any:
        if self._client is None:
            distributed = import_extra("distributed", "cluster")
            try:
                self._client = self._owned.enter_context(distributed.Client(self._scheduler, set_as_default=False))
            except (OSError, ValueError, RuntimeError, TypeError) as error:
                raise FastIrisError(f"the scheduler {self._scheduler} cannot be reached: {error}") from error
        return self._client

    def threads(self) -> int:
        """How many tasks can run at once. Waits a while for a first worker."""
        with _as_our_error():
            threads = sum(self.client.nthreads().values())
            if not threads:
                self.client.wait_for_workers(1, timeout=WORKER_WAIT_S)
        return max(threads, 1)

    def _result(self, future: Any) -> Any:
        """Dask reruns a lost task on another worker; with no worker left it would wait for ever."""
        distributed = import_extra("distributed", "cluster")
        while True:
            try:
                return future.result(timeout=WORKER_CHECK_S)
            except distributed.TimeoutError:
                if future.status == "error":  # the task's own error, and not the end of this wait
                    raise future.exception() from None
                self.threads()  # it raises if no worker comes

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Every result, in order, or else an error."""
        pending: deque[Any] = deque()
        with _as_our_error():
            ahead = TASKS_AHEAD_PER_THREAD * self.threads()
            for item in items:
                pending.append(self.client.submit(function, item, pure=False))
                if len(pending) >= ahead:
                    yield self._result(pending.popleft())
            while pending:
                yield self._result(pending.popleft())

    def close(self) -> None:
        """Close the client, if it was opened here."""
        self._owned.close()
        if isinstance(self._scheduler, str):
            self._client = None
