"""What is cached is prepared by one thread, and no two threads are inside LAPACK at once."""

import ast
import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

import fastiris
from fastiris.kernels import isa
from fastiris.threads import call_lapack, parallel_map, prepared_once

LAPACK = re.compile(r"linalg\.(eig\w*|svd\w*|lstsq|solve|p?inv|qr|cholesky|\w*det|matrix_rank)$|\.polyfit$")


class Watched:
    """A function that lingers, so that other threads can enter it, and counts how many are inside."""

    def __init__(self, function):
        self.function = function
        self.inside = []
        self.crowds = []  # for each call, how many threads were inside

    def __call__(self, *args):
        self.inside.append(threading.get_ident())
        time.sleep(0.05)
        self.crowds.append(len(self.inside))
        self.inside.pop()
        return self.function(*args)


@pytest.fixture(autouse=True)
def four_threads():
    before = fastiris.get_num_threads()
    fastiris.set_num_threads(4)
    yield
    fastiris.set_num_threads(before)


def test_threads_that_miss_a_cache_together_share_one_result():
    prepare = Watched(lambda key: [key])
    results = list(parallel_map(prepared_once()(prepare), [1, 1, 2, 2]))
    assert prepare.crowds == [1, 1]
    assert results == [[1], [1], [2], [2]]
    assert results[0] is results[1]


def test_a_failure_is_not_cached_and_frees_the_lock():
    divisors = [1, 0]
    prepare = prepared_once()(lambda: 1 / divisors.pop())
    with pytest.raises(ZeroDivisionError):
        prepare()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(prepare).result(timeout=60) == 1


def test_lapack_takes_one_thread_at_a_time():
    routine = Watched(abs)
    assert list(parallel_map(lambda x: call_lapack(routine, x), [-1, -2, -3, -4])) == [1, 2, 3, 4]
    assert routine.crowds == [1, 1, 1, 1]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_process_does_not_inherit_a_held_lock():
    entered = threading.Event()
    finished = threading.Event()

    def hold():
        entered.set()
        finished.wait()

    holder = threading.Thread(target=call_lapack, args=[hold])
    holder.start()
    entered.wait()
    child = get_context("fork").Process(target=call_lapack, args=[abs, -1])
    child.start()
    finished.set()
    child.join(timeout=60)
    child.kill()
    assert child.exitcode == 0


def test_a_classifier_prepares_its_textons_once(monkeypatch):
    if not isa.core.QUICK_16_BIT:
        pytest.skip("this tier does not project the textons")
    eigh = Watched(np.linalg.eigh)
    monkeypatch.setattr(np.linalg, "eigh", eigh)
    strips = np.random.default_rng(12).integers(0, 256, (4, 80, 512), np.uint8)
    monkeypatch.setattr("fastiris.coarse.texton.DICTIONARY_VECTORS", 1000)
    fastiris.TextonClassifier(n_textons=32, n_categories=2, step=4).fit(strips)
    assert eigh.crowds == [1]


def test_the_package_reaches_lapack_only_through_call_lapack():
    direct_calls = []
    for path in Path(fastiris.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and LAPACK.search(ast.unparse(node.func)):
                direct_calls.append(f"{path.name}:{node.lineno}")
    assert direct_calls == []
