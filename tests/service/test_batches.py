import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fastiris.service.batches import LARGEST_BATCH, Batches


@pytest.mark.parametrize("threads", [1, 3])
def test_waiting_requests_go_together_and_keep_their_own_results_and_faults(threads):
    go = threading.Event()
    searches = []

    def prepare(text):
        go.wait(30)
        return int(text)

    def search(numbers):
        searches.append(numbers)
        return [ValueError("conflict") if number == 5 else 60 // number for number in numbers]

    with ThreadPoolExecutor(threads) as pool:
        batches = Batches(pool, prepare, search)
        futures = [batches.submit(text) for text in [*map(str, range(20)), "unreadable"]]
        go.set()
        faults = {i: type(each.exception(30)) for i, each in enumerate(futures) if each.exception(30)}
        assert faults == {0: ZeroDivisionError, 5: ValueError, 20: ValueError}
        assert all(each.result() == 60 // i for i, each in enumerate(futures) if i not in faults)
        assert max(map(len, searches)) == LARGEST_BATCH
        assert batches.submit("6").result(30) == 10 and searches[-1] == [6]
