"""Many images at once, on every core or on a cluster. One bad image never stops a batch."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from fastiris.cluster import Cluster
from fastiris.coarse.model import ModelLike, as_model, default_model
from fastiris.codes.registry import encoder_of
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.errors import FastIrisError
from fastiris.inputs.images import ImageLike
from fastiris.pipeline import extract
from fastiris.threads import get_num_threads, in_order, parallel_map, set_num_threads

T = TypeVar("T")
R = TypeVar("R")

CHUNK = 8  # images to a hand-over between processes
CLUSTER_CHUNK = 32
LEAST_FOR_PROCESSES = 32  # starting them takes about as long as ten images

_work: Any = None  # in a forked worker: what to call on a chunk


def _attempt(function: Callable[[T], R], item: T) -> R | FastIrisError:
    try:
        return function(item)
    except FastIrisError as error:
        error.__cause__ = error.__context__ = None  # their frames would keep the image alive
        return error.with_traceback(None)


def _attempt_all(function: Callable[[T], R], items: Sequence[T]) -> list[R | FastIrisError]:
    return [_attempt(function, item) for item in items]


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of `size` items, and what is left."""
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, size)), [])


def _can_fork() -> bool:
    """Only where it is safe: on Linux, with no thread but ours and tqdm's, and not inside a pool's worker."""
    import multiprocessing

    threads = [each for each in threading.enumerate() if not type(each).__module__.startswith("tqdm")]
    others = [each for each in threads if not each.name.startswith("fastiris")]
    return sys.platform == "linux" and len(others) == 1 and not multiprocessing.current_process().daemon


def _start_worker(work: Any) -> None:
    import multiprocessing
    import signal

    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    global _work
    _work = work
    set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the batch
    threading.Thread(target=end_with_parent, daemon=True).start()


def _run_in_worker(chunk: list[Any]) -> Any:
    return _work(chunk)


def _in_processes(work: Callable[[list[T]], list[R]], items: Iterable[T]) -> Iterator[R]:
    """Segmentation holds the GIL for about half its time, between its many small kernels, so threads gain little."""
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    workers = get_num_threads()
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (work,)) as pool:
        try:
            with closing(in_order(pool, _run_in_worker, chunks(items, CHUNK), 3 * workers)) as results:
                yield from chain.from_iterable(results)
        except BrokenExecutor as error:
            raise FastIrisError("a worker process was killed, perhaps for lack of memory") from error


def map_images(function: Callable[[T], R], items: Iterable[T], scheduler: Any = None) -> Iterator[R | FastIrisError]:
    """The result for each item in order, or the `FastIrisError` that it raised."""
    work = partial(_attempt_all, function)
    if scheduler is not None:
        with closing(Cluster(scheduler)) as cluster:
            yield from chain.from_iterable(cluster.map(work, chunks(items, CLUSTER_CHUNK)))
        return
    iterator = iter(items)
    first = list(islice(iterator, LEAST_FOR_PROCESSES))
    if len(first) == LEAST_FOR_PROCESSES and get_num_threads() > 1 and _can_fork():
        yield from _in_processes(work, chain(first, iterator))
    else:
        yield from parallel_map(partial(_attempt, function), first if len(first) < 2 else chain(first, iterator))


def extract_many(
    images: Iterable[ImageLike],
    *,
    model: ModelLike = None,
    scheme: str | Scheme = "fastiris",
    scheduler: Any = None,
) -> Iterator[Template | FastIrisError]:
    """`extract` on every core, or on a Dask `scheduler` (an address or a client) whose workers see the same paths.

    Yields, in order, each image's template or the error that says why it has none. It reads ahead, so give each
    image in an array of its own.
    """
    encoder_of(scheme)
    chosen = as_model(model)
    return map_images(
        partial(extract, model=None if chosen is default_model() else chosen, scheme=scheme), images, scheduler
    )
