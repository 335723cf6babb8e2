"""One pool of threads over the kernels, which release the GIL."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from fastiris import platforms
from fastiris.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future, ThreadPoolExecutor

T = TypeVar("T")
R = TypeVar("R")
P = ParamSpec("P")
F = TypeVar("F", bound=Callable[..., Any])

MAX_THREADS = 1024
ITEMS_AHEAD = 4  # for each thread, so that none waits while the caller works on a result
SPANS_PER_THREAD = 2  # so that a thread which finishes early finds more to do

_thread_count = 0
_pool: "ThreadPoolExecutor | None" = None
_lock = threading.Lock()
_this_thread = threading.local()


def _checked_count(n: int | str) -> int:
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
    global _thread_count, _pool
    with _lock:
        _thread_count = _checked_count(n)
        _pool = None  # the old pool's threads end once its last user lets go of it


def get_num_threads() -> int:
    """The number of threads that batches and searches use.

    Examples
    --------
    >>> get_num_threads() >= 1
    True
    """
    global _thread_count
    if not _thread_count:
        with _lock:
            if not _thread_count:
                _thread_count = _checked_count(os.environ.get("FASTIRIS_NUM_THREADS") or platforms.usable_cores())
    return _thread_count


def _mark_pool_thread() -> None:
    _this_thread.in_pool = True


def _executor() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and a single comparison never needs it

    global _pool
    with _lock:
        if _pool is None:
            _pool = ThreadPoolExecutor(_thread_count, thread_name_prefix="fastiris", initializer=_mark_pool_thread)
        return _pool


def _forget_pool() -> None:
    global _pool, _lock
    _pool = None
    _lock = threading.Lock()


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
    if threads == 1 or getattr(_this_thread, "in_pool", False):
        return map(function, items)
    if isinstance(items, list) and len(items) < 2:
        return map(function, items)
    return _in_order(_executor(), function, items, ahead=ITEMS_AHEAD * threads)


def spans(n: int, size: int) -> list[slice]:
    """Cut `n` items into consecutive slices of `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def parallel_spans(function: Callable[[slice], None], n: int, least: int) -> None:
    """Share `n` items among the threads, in multiples of `least`: the fewest that are worth a hand-over."""
    threads = get_num_threads()
    if n <= least or threads == 1:
        function(slice(0, n))
        return
    span_size = least * math.ceil(n / (SPANS_PER_THREAD * threads * least))
    for _ in parallel_map(function, spans(n, span_size)):
        pass


def _one_thread_at_a_time(function: Callable[P, R]) -> Callable[P, R]:
    lock = threading.RLock()

    def renew_lock() -> None:
        nonlocal lock
        lock = threading.RLock()

    @wraps(function)
    def locked(*args: P.args, **kwargs: P.kwargs) -> R:
        with lock:
            return function(*args, **kwargs)

    platforms.after_fork(renew_lock)  # the thread that held the lock does not exist in the child
    return locked


def prepared_once(maxsize: int | None = None) -> Callable[[F], F]:
    """Like ``lru_cache``, but of the threads that miss the cache together, one does the work and the others wait."""

    def decorate(function: F) -> F:
        prepare = _one_thread_at_a_time(lru_cache(maxsize)(function))
        return cast(F, lru_cache(maxsize)(prepare))  # a hit in this outer cache takes no lock

    return decorate


@_one_thread_at_a_time
def call_lapack(routine: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a NumPy `routine` that rests on LAPACK, such as ``eigh`` or ``lstsq``, while no other thread does.

    NumPy's LAPACK for Windows can crash when two threads are inside it, as it does under Wine.
    """
    return routine(*args, **kwargs)
