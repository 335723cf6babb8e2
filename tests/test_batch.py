import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import fastiris
from fastiris import InputError, NoIrisError, extract


def test_threads_processes_and_batches_agree(eye_folder):
    paths = sorted(eye_folder.glob("*/*.png"))[:40]
    expected = [extract(path) for path in paths]
    results = list(fastiris.extract_many([*paths[:5], eye_folder / "absent.png", np.zeros((99, 99)), *paths[5:]]))
    assert [type(results.pop(5)) for _ in range(2)] == [InputError, NoIrisError] and results == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(extract, paths)) == list(fastiris.extract_many(paths)) == expected
    with multiprocessing.get_context("fork").Pool(1) as pool:  # after our own pool has run
        assert np.array_equal(
            pool.apply(fastiris.distances, (expected * 4, expected)), fastiris.distances(expected * 4, expected)
        )
