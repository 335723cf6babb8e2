"""A real Dask cluster, with worker processes on loopback."""

import os
import signal

import pytest
from distributed import Client, LocalCluster

import fastiris
from fastiris import cluster as fastiris_cluster
from fastiris.search import scanning


def start(workers):
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    )


@pytest.fixture(scope="module")
def client():
    with start(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def local(tmp_path_factory, captures, strangers):
    gallery = fastiris.Gallery(tmp_path_factory.mktemp("g"))
    gallery.add(
        ["a", *map(str, range(3000)), "b", "twin"], [captures[0][0], *strangers, captures[1][0], captures[0][2]]
    )
    gallery.remove("5")
    return gallery


def test_results_equal_the_local_ones(client, local, captures, eye_folder, monkeypatch, tmp_path, command):
    monkeypatch.setattr(scanning, "SHARD_ROWS", 768)
    address = client.scheduler.address
    probes = [each[1] for each in captures]
    paths = sorted(eye_folder.glob("*/*.png"))
    *templates, failure = fastiris.extract_many([*paths, "absent.png"], scheduler=address)
    assert templates == list(fastiris.extract_many(paths)) and isinstance(failure, fastiris.InputError)
    with fastiris.Gallery(local.path, scheduler=address) as remote:
        assert remote.search_many(probes) == local.search_many(probes)
        assert remote.identify_many(probes, budget=0.01) == local.identify_many(probes, budget=0.01)
    assert command("enroll", tmp_path / "g", eye_folder, "--scheduler", address, "--json").exit_code == 0
    for arguments in (("identify", local.path, eye_folder / "eye001"), ("dedup", tmp_path / "g", "--threshold", 0.45)):
        assert command(*arguments, "--scheduler", address).stdout == command(*arguments).stdout != ""


def test_a_task_that_times_out_is_an_error_and_no_endless_wait(client):
    def time_out(_):
        raise TimeoutError("the share does not answer")

    with pytest.raises(fastiris.FastIrisError, match="the share does not answer"):
        list(fastiris_cluster.Cluster(client).map(time_out, [1]))


def test_a_worker_killed_mid_run_loses_nothing(client, local):
    victims = [next(iter(client.run(os.getpid).values()))]
    found = fastiris.Gallery(local.path, scheduler=client).duplicates(
        progress=lambda _: victims and os.kill(victims.pop(), signal.SIGKILL)
    )
    assert (
        not victims and found == local.duplicates() and [(each.id, each.other_id) for each in found] == [("a", "twin")]
    )


def test_without_workers_there_is_an_error_and_never_no_match(local, captures, monkeypatch):
    monkeypatch.setattr(fastiris_cluster, "WORKER_WAIT_S", 0.2)
    with (
        start(0) as empty,
        fastiris.Gallery(local.path, scheduler=empty.scheduler_address) as remote,
        pytest.raises(fastiris.FastIrisError, match="cluster"),
    ):
        remote.identify(captures[0][1])
