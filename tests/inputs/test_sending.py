"""A worker on another host gets the image that the caller meant, over the cluster that the manual sets up."""

import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest
from PIL import Image

import fastiris

distributed, psutil = pytest.importorskip("distributed"), pytest.importorskip("psutil")
pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificates")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The manual's scheduler and one worker, on loopback, in a folder of their own."""
    folder = tmp_path_factory.mktemp("cluster")
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a -keyout key -out ca.pem"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    recipe = (Path(__file__).parents[2] / "docs/cluster.md").read_text().split("```sh")[1].split("fastiris dedup")[0]
    recipe = re.sub(r"\w+\.key", "key", re.sub(r"\w+\.pem", "ca.pem", recipe))
    recipe = recipe.replace("head", "127.0.0.1").replace("8786", str(port))
    recipe = recipe.replace("--nworkers -1", "--no-nanny --host 127.0.0.1")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    files = {"tls_ca_file": "ca.pem", "tls_client_cert": "ca.pem", "tls_client_key": "key"}
    security = distributed.Security(
        require_encryption=True, **{name: str(folder / file) for name, file in files.items()}
    )
    with subprocess.Popen(["sh", "-c", recipe + "wait"], cwd=folder, env=environment, start_new_session=True) as shell:
        try:
            with distributed.Client(
                f"tls://127.0.0.1:{port}", security=security, set_as_default=False, timeout=120
            ) as client:
                client.wait_for_workers(1, timeout=120)
                yield client, folder, psutil.Process(shell.pid)
        finally:
            os.killpg(shell.pid, signal.SIGKILL)


def test_relative_paths_and_open_files_are_the_callers(cluster, eye_folder, monkeypatch):
    client, workers_folder, _ = cluster
    shutil.copy(eye_folder / "eye002/0.png", workers_folder / "0.png")
    monkeypatch.chdir(eye_folder / "eye001")
    content = Path("0.png").read_bytes()
    with open("0.png", "rb") as file:
        forms = ["0.png", Path("0.png"), *fastiris.list_inputs("0.png"), file, memoryview(content), Image.open("0.png")]
        cut = Image.open(io.BytesIO(content[:5000]))
        failure, *templates = fastiris.extract_many([cut, *forms], scheduler=client)
    assert isinstance(failure, fastiris.InputError) and templates == [fastiris.extract("0.png")] * len(forms)


def test_the_recipe_serves_nothing_over_plain_http(cluster):
    client, _, shell = cluster
    sockets = [each for process in shell.children(recursive=True) for each in process.net_connections()]
    listening = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
    assert {each.ip for each in listening} == {"127.0.0.1"}
    with_tls = {int(address.rpartition(":")[2]) for address in (client.scheduler.address, *client.nthreads())}
    plain = [each for each in listening if each.port not in with_tls]
    assert len(plain) == 2
    for address in plain:
        for page in ("/health", "/info/main/logs.html", "/metrics"):
            connection = HTTPConnection(*address, timeout=30)
            connection.request("GET", page)
            assert connection.getresponse().status == 404
            connection.close()
