import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastiris
from fastiris import InputError, NoIrisError, extract
from fastiris.batch import map_images


def test_threads_and_batches_agree(eye_folder):
    paths = sorted(eye_folder.glob("*/*.png"))[:40]
    expected = [extract(path) for path in paths]
    results = list(fastiris.extract_many([*paths[:5], eye_folder / "absent.png", np.zeros((99, 99)), *paths[5:]]))
    assert [type(results.pop(5)) for _ in range(2)] == [InputError, NoIrisError] and results == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(extract, paths)) == list(fastiris.extract_many(paths)) == expected


def halved(number):
    if number % 2:
        raise InputError(f"{number} is odd")
    return number // 2


@pytest.mark.parametrize("as_items", [list, iter, np.array])
def test_a_long_batch_keeps_its_order_and_its_errors(as_items):
    threads = fastiris.get_num_threads()
    fastiris.set_num_threads(2)
    try:
        results = list(map_images(halved, as_items(range(301))))
    finally:
        fastiris.set_num_threads(threads)
    assert results[::2] == list(range(151))
    assert [str(error) for error in results[1::2]] == [f"{number} is odd" for number in range(1, 301, 2)]


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only there")
def test_a_forked_child_gets_a_pool_of_its_own(captures, eye_folder):
    list(fastiris.extract_many(sorted(eye_folder.glob("*/*.png"))[:4]))
    templates = [each for eye in captures for each in eye]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        in_child = pool.apply(fastiris.distances, (templates * 4, templates))
    assert np.array_equal(in_child, fastiris.distances(templates * 4, templates))


OTHER_THREADS_SHARE = """
import sys, time, fastiris, numpy
image = fastiris.synthetic.eye(1).image
flicker = 1 + 0.05 * numpy.sin(0.4 * numpy.arange(len(image)))[:, None]
striped = (image * flicker).clip(0, 255).astype(numpy.uint8)
templates = [fastiris.extract(image, scheme=sys.argv[1])] * 200
time.sleep(0.5)  # BLAS's threads spin for a while after the eye was drawn
process, thread = time.process_time(), time.thread_time()
for _ in range(10):
    fastiris.extract(image, scheme=sys.argv[1])
    fastiris.extract(striped)
    fastiris.distances(templates[:8], templates)
print(1 - (time.thread_time() - thread) / (time.process_time() - process))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems count a thread's time coarsely")
@pytest.mark.parametrize("scheme", ["fastiris", "ma"])
def test_one_thread_means_one_thread(scheme):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", OTHER_THREADS_SHARE, scheme]
    assert float(subprocess.check_output(command, env={**environment, "FASTIRIS_NUM_THREADS": "1"})) < 0.02
