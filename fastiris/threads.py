"""One pool of threads over the kernels, which release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from fastiris import platforms
from fastiris.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future, ThreadPoolExecutor

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 1024

_count = 0
_pool: "ThreadPoolExecutor | None" = None
_lock = threading.Lock()
_this_thread = threading.local()


def _checked(n: int | str) -> int:
    if not str(n).strip().isdecimal() or not 1 <= int(n) <= MAX_THREADS:
        raise InputError(f"the number of threads (or FASTIRIS_NUM_THREADS) is {n!r}; expected 1 to {MAX_THREADS}")
    return int(n)


def set_num_threads(n: int) -> None:
    """Set the number of threads for batches and searches. The default is ``FASTIRIS_NUM_THREADS``, or else every core.

    Parameters
    ----------
    n : int
        From 1 to 1,024.

    Examples
    --------
    >>> set_num_threads(get_num_threads())
    """
    global _count, _pool
    with _lock:
        _count, _pool = _checked(n), None  # the old pool's threads end once its last user lets go of it


def get_num_threads() -> int:
    """The number of threads that batches and searches use.

    Examples
    --------
    >>> get_num_threads() >= 1
    True
    """
    global _count
    if not _count:
        with _lock:
            _count = _count or _checked(os.environ.get("FASTIRIS_NUM_THREADS") or platforms.usable_cores())
    return _count


def _executor() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and a single comparison never needs it

    global _pool
    with _lock:
        if _pool is None:
            _pool = ThreadPoolExecutor(_count, "fastiris", lambda: setattr(_this_thread, "in_pool", True))
        return _pool


def _forget_pool() -> None:
    global _pool, _lock
    _pool, _lock = None, threading.Lock()


platforms.after_fork(_forget_pool)


def _in_order(pool: "Executor", function: Callable[[T], R], items: Iterable[T], ahead: int) -> Generator[R, None, None]:
    """Like ``pool.map``, but it takes only `ahead` items before their results are wanted."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on the pool: lazy, in order, and only a few items ahead. Inside the pool it runs in place."""
    threads = get_num_threads()
    if threads == 1 or getattr(_this_thread, "in_pool", False) or (isinstance(items, list) and len(items) < 2):
        return map(function, items)
    return _in_order(_executor(), function, items, 4 * threads)


def spans(n: int, size: int) -> list[slice]:
    """Cut `n` items into consecutive slices of `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def parallel_spans(function: Callable[[slice], None], n: int, least: int) -> None:
    """Share `n` items among the threads, in multiples of `least`: the fewest that are worth a hand-over."""
    threads = get_num_threads()
    if n <= least or threads == 1:
        function(slice(0, n))
    else:
        deque(parallel_map(function, spans(n, -(-n // (2 * threads * least)) * least)), maxlen=0)
