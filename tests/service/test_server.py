"""``fastiris serve`` as a process on loopback."""

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

from fastiris import Gallery, InputError, platforms
from fastiris.service.tokens import Tokens, stored_token

TOKEN = "a-token-for-these-tests"
ROOT = Path(__file__).parents[2]
CLIENTS = {"curl": ("sh", "client.sh"), "node": ("node", "client.mjs"), "javac": ("java", "Client.java")}


@contextmanager
def serving(folder, *options, token=TOKEN):
    """The process, and its address."""
    command = [sys.executable, "-m", "fastiris", "serve", folder / "gallery", "--port", "0", *options]
    environment = {**os.environ, "FASTIRIS_TOKEN": token}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        reader = threading.Thread(target=process.stderr.read)
        try:
            url = next(line for line in process.stderr if "serving" in line).split()[-1]
            reader.start()
            yield process, url
        finally:
            process.kill()
        reader.join()


def client_of(url, token=TOKEN, verify=False):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx2.Client(base_url=url, headers=headers, verify=verify, trust_env=False, timeout=60)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service")) as (_, address):
        yield address


@pytest.mark.parametrize("need", CLIENTS)
def test_the_manuals_clients(need, request, photo, tmp_path):
    program, name = CLIENTS[need]
    source = ROOT / "examples" / "clients" / name
    assert source.read_text("utf-8").removeprefix("#!/bin/sh\n") in (ROOT / "docs" / "service.md").read_text("utf-8")
    if not (shutil.which(need) and shutil.which(program)):
        pytest.skip(f"{need} is not installed")
    for capture in (0, 1):
        (tmp_path / f"{capture}.bmp").write_bytes(photo(1, capture))
    command = [program, source, request.getfixturevalue("url"), "0.bmp", "1.bmp"]
    output = subprocess.check_output(command, cwd=tmp_path, env={**os.environ, "FASTIRIS_TOKEN": TOKEN})
    answers = [{"id": "ada", "added": 1}, {"id": "ada"}, {"is_match": True}, {"id": "ada", "removed": 1}]
    assert list(map(json.loads, output.splitlines())) == answers


def test_a_kill_loses_no_enrolment_that_was_acknowledged(tmp_path, strangers):
    acknowledged, enough = [], threading.Event()

    def enrol(numbers):
        with client_of(url) as client, suppress(httpx2.TransportError):
            for i in numbers:
                if client.post("/enroll", data={"id": i}, files={"image": strangers[i].to_bytes()}).is_success:
                    acknowledged.append(i)
                if len(acknowledged) >= 60:
                    enough.set()

    with ThreadPoolExecutor(6) as pool, serving(tmp_path) as (_, url):
        runs = [pool.submit(enrol, range(first, len(strangers), 6)) for first in range(6)]
        assert enough.wait(120)
    assert [run.result() for run in runs] == [None] * 6 and len(acknowledged) < len(strangers)
    with Gallery(tmp_path / "gallery") as gallery:
        gallery.check()
        assert all(gallery.templates(str(i))[0].record.tobytes() == strangers[i].record.tobytes() for i in acknowledged)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_a_stop_finishes_the_request_in_flight(tmp_path, photo):
    form = httpx2.Request("POST", "/", data={"id": "ada"}, files={"image": photo(1)})
    head = f"POST /enroll HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nExpect: 100-continue\r\n"
    head += "".join(f"{name}: {form.headers[name]}\r\n" for name in ("Content-Type", "Content-Length"))
    with serving(tmp_path) as (process, url), socket.create_connection(("127.0.0.1", httpx2.URL(url).port)) as line:
        line.sendall(f"{head}\r\n".encode())
        assert b"100 Continue" in line.recv(999)
        process.send_signal(signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        line.sendall(form.read())
        assert b"200 OK" in line.recv(999) and process.wait(30) == 0
    assert Gallery(tmp_path / "gallery").ids() == ["ada"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_with_a_token_made_at_the_first_start(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with serving(tmp_path, "--tls-cert", certificate, "--tls-key", key, token="") as (_, url):
        token = (tmp_path / "gallery.token").read_text()
        with client_of(url, token, ssl.create_default_context(cafile=certificate)) as client:
            assert url.startswith("https:") and client.post("/remove", data={"id": "ada"}).status_code == 404


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "needs TLS"),
        (["--host", ""], "needs TLS"),
        (["--fpir", "2"], "fpir"),
        (["--threshold", "-1"], "threshold"),
        (["--tls-key", __file__], "needs --tls-cert"),
        (["--tls-cert", __file__], "PEM"),
    ],
)
def test_unsafe_or_wrong_options_do_not_start(command, tmp_path, options, cause):
    result = command("serve", tmp_path / "gallery", "--port", 0, *options)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_stored_token_is_private_and_lasts(tmp_path):
    path = tmp_path / "new" / "token"
    token = stored_token(path)
    assert len(token) > 40 and platforms.is_private(path) and stored_token(path) == token
    assert token != stored_token(tmp_path / "other") and token not in repr(Tokens(token))
    path.write_text(" \n")
    with pytest.raises(InputError, match="holds no token"):
        stored_token(path)
    if sys.platform != "win32":
        path.chmod(0o644)
        with pytest.raises(InputError, match="others can read"):
            stored_token(path)


@pytest.mark.parametrize("tokens", [("same", "same"), ("",), ("two words",), ("full", "é")])
def test_tokens_that_cannot_work_are_refused(tokens):
    with pytest.raises(InputError):
        Tokens(*tokens)
