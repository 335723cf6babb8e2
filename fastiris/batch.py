"""Many images at once, on every core or on a cluster. One bad image never stops a batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fastiris.cluster import Cluster
from fastiris.coarse.model import ModelLike
from fastiris.codes.registry import encoder_of
from fastiris.codes.scheme import Scheme
from fastiris.errors import FastIrisError, without_traceback
from fastiris.eye.inspector import Allow, as_allowed
from fastiris.inputs.images import ImageLike
from fastiris.inputs.sending import for_another_host
from fastiris.pipeline import ExtractionOptions, extract_all, extract_one
from fastiris.threads import get_num_threads, parallel_map

T = TypeVar("T")
R = TypeVar("R")

CLUSTER_CHUNK = 32  # images to a hand-over between hosts
THREAD_CHUNK = 8  # and between threads: each hand-over wakes the caller's thread, which takes a core and the GIL
LEAST_CHUNKS = 8  # for each thread, so that all finish at about the same time


def _attempt(function: Callable[[T], R], item: T) -> R | FastIrisError:
    if isinstance(item, FastIrisError):  # it could not even be sent
        return item
    try:
        return function(item)
    except MemoryError:
        return FastIrisError("there is not enough memory for this image")
    except FastIrisError as error:
        return without_traceback(error)


def _attempt_all(function: Callable[[T], R], items: Sequence[T]) -> list[R | FastIrisError]:
    return [_attempt(function, item) for item in items]


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of `size` items, and what is left."""
    iterator = iter(items)
    for first in iterator:
        yield [first, *islice(iterator, size - 1)]


def _map_on_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R | FastIrisError]:
    """The images of a stream are handed over one by one, so that few of them wait in memory."""
    threads = get_num_threads()
    count = len(items) if isinstance(items, list | tuple | np.ndarray) else 0
    size = min(count // (LEAST_CHUNKS * threads), THREAD_CHUNK)
    if threads == 1 or size < 2:
        yield from parallel_map(partial(_attempt, function), items)
        return
    for results in parallel_map(partial(_attempt_all, function), chunks(items, size)):
        yield from results


def map_images(function: Callable[[T], R], items: Iterable[T], scheduler: Any = None) -> Iterator[R | FastIrisError]:
    """The result for each item in order, or the `FastIrisError` that it raised."""
    if scheduler is None:
        yield from _map_on_threads(function, items)
        return
    sendable = (_attempt(for_another_host, item) for item in items)
    with closing(Cluster(scheduler)) as cluster:
        for results in cluster.map(partial(_attempt_all, function), chunks(sendable, CLUSTER_CHUNK)):
            yield from results


def extract_many(
    images: Iterable[ImageLike],
    *,
    model: ModelLike = None,
    scheme: str | Scheme = "fastiris",
    allow: Allow = (),
    scheduler: Any = None,
    eyes: bool = False,
) -> Iterator[Any]:
    """`extract` on every core, or on a Dask `scheduler` (an address or a client) whose workers see the same paths.

    Yields, in order, each image's template or the error that says why it has none. It reads ahead, so give each
    image in an array of its own.

    Parameters
    ----------
    images, model, scheme, allow
        As for `extract`.
    eyes : bool
        Yield for each image the list from `extract_eyes`. Without it, two usable eyes are an error, "several_eyes".

    Examples
    --------
    >>> from fastiris import synthetic
    >>> [type(each).__name__ for each in extract_many([synthetic.eye(1).image, "absent.png"])]
    ['Template', 'InputError']
    """
    encoder_of(scheme)  # a wrong scheme is one error now, and not one for each image
    function: Callable[..., Any] = extract_all if eyes else extract_one
    options = ExtractionOptions(model, scheme, as_allowed(allow))
    return map_images(partial(function, options=options), images, scheduler)
