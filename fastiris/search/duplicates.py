"""A gallery against itself: the pairs of ids that hold the same eye."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from fastiris.checks import Array
from fastiris.codes.scheme import Scheme
from fastiris.errors import InputError
from fastiris.search.comparers import Pass, StoredProbe
from fastiris.search.duplicate_list import Duplicate, DuplicateList
from fastiris.search.hits import Hits
from fastiris.search.limits import identification_limit
from fastiris.search.people import candidate_limit
from fastiris.search.scanning import PROBES_PER_PASS, Scanner, run_here
from fastiris.search.sieve import comparer_for_matches
from fastiris.search.stranger_check import StrangerCheck
from fastiris.search.two_eyed_rows import SharedIds
from fastiris.store import Snapshot
from fastiris.threads import spans

FACT_ROWS = 8192


@dataclass(frozen=True)
class _Task:
    """Some rising slots, whose rows are to be compared with those below `end`."""

    slots: Array
    end: int
    limit: float
    is_new: bool  # a new row leaves out the new ones after it, which will meet it in their turn


def _is_new(snapshot: Snapshot, rows: slice, since: datetime | None) -> Array:
    """Which rows came into the gallery at or after a time; all of them, without one."""
    if since is None:
        return np.ones(rows.stop - rows.start, np.bool_)
    if not isinstance(since, datetime):
        raise InputError(f"since is {since!r}; expected a datetime")
    pieces = snapshot.pieces(rows.start, rows.stop, FACT_ROWS)
    return np.concatenate([snapshot.read("arrived_at", piece) >= int(since.timestamp()) for piece in pieces])


def _old_and_new(snapshot: Snapshot, since: datetime | None) -> tuple[Array, Array]:
    """The live slots of the rows that came into the gallery before a time, and of the others."""
    everything = slice(0, snapshot.end)
    live = snapshot.live_in(everything)
    if not len(live):
        return live, live
    is_new = _is_new(snapshot, everything, since)[live]
    return live[~is_new], live[is_new]


def _pairs_among(rows: int) -> int:
    return rows * (rows - 1) // 2


def pair_count(snapshot: Snapshot, since: datetime | None = None) -> int:
    """The pairs of rows of which at least one is new."""
    old, new = _old_and_new(snapshot, since)
    return len(new) * len(old) + _pairs_among(len(new))


def _later_new_rows(snapshot: Snapshot, task: _Task, since: datetime | None) -> Callable[[Array, Array], Array]:
    """A `Pass.left_out`: the new rows from each probe's own on."""
    start = int(task.slots[0])
    is_new = _is_new(snapshot, slice(start, task.end), since)
    return lambda probes, slots: (slots >= task.slots[probes]) & is_new.take(slots - start, mode="clip")


def _run_task(keep: int, since: datetime | None, snapshot: Snapshot, task: _Task) -> list[Hits]:
    rows = slice(0, task.end)
    probes = list(map(StoredProbe, snapshot.read("codes", task.slots), snapshot.read("descriptor", task.slots)))
    comparer = comparer_for_matches(snapshot, rows)
    left_out = _later_new_rows(snapshot, task, since) if task.is_new else None
    job = Pass(comparer, probes, keep=keep, limit=task.limit, rows=rows, by_id=True, left_out=left_out)
    return run_here(snapshot, job)


def _tasks(slots: Array, least_end: int, limit: float, is_new: bool) -> list[_Task]:
    groups = [slots[span] for span in spans(len(slots), PROBES_PER_PASS)]
    return [_Task(group, end=max(int(group[-1]) + 1, least_end), limit=limit, is_new=is_new) for group in groups]


def find_duplicates(
    scanner: Scanner,
    scheme: Scheme,
    fpir: float,
    threshold: float | None = None,
    since: datetime | None = None,
    settled: Iterable[tuple[str, str]] = (),
    progress: Callable[[int], Any] | None = None,
) -> list[Duplicate]:
    """Compare each new row with the old rows and with the new ones before it, so that each pair is met once.

    Two eyes can match together where neither does alone, so the rows of an id with two eyes get a laxer limit. If such
    an id has gained a row, its old rows are compared again, for one of them may be the closer eye.
    """
    snapshot = scanner.snapshot
    old, new = _old_and_new(snapshot, since)
    shared = SharedIds(snapshot, snapshot.end)
    comparisons = _pairs_among(snapshot.count) + _pairs_among(len(shared.slots))  # two eyes together are a chance more
    limit = identification_limit(scheme, comparisons, fpir, threshold)
    found = DuplicateList(StrangerCheck(snapshot, scheme, is_on=threshold is None), limit, settled)

    two_eyed = shared.two_eyed_slots(scheme, among=new)
    eye_limit = candidate_limit(scheme, limit)
    end_of_old = int(old.max(initial=0)) + 1
    tasks = [
        *_tasks(np.setdiff1d(new, two_eyed, assume_unique=True), end_of_old, limit, is_new=True),
        *_tasks(np.intersect1d(new, two_eyed, assume_unique=True), end_of_old, eye_limit, is_new=True),
        *_tasks(np.intersect1d(old, two_eyed, assume_unique=True), snapshot.end, eye_limit, is_new=False),
    ]
    for task, hits in zip(tasks, scanner.map(partial(_run_task, found.ids_needed, since), tasks), strict=True):
        hits_by_slot = dict(zip(task.slots.tolist(), hits, strict=True))
        found.enter_couples(hits_by_slot)
        if task.is_new:
            found.enter_matches(hits_by_slot)
            earlier_new_rows = new.searchsorted(task.slots)
            if progress:
                progress(len(task.slots) * len(old) + int(earlier_new_rows.sum()))
    return found.result()
