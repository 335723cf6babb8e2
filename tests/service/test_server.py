"""``fastiris serve`` as a process on loopback."""

import doctest
import json
import os
import re
import shlex
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
import pytest
from image_files import encoded

from fastiris import FastIrisError, Gallery, InputError, platforms, synthetic
from fastiris.service import token_file
from fastiris.service.tokens import Tokens, stored_token

TOKEN = "a-token-for-these-tests"
ROOT = Path(__file__).parents[2]
CLIENTS = {"curl": ("sh", "client.sh"), "node": ("node", "client.mjs"), "javac": ("java", "Client.java")}


@contextmanager
def serving(folder, *options, token=TOKEN, open_files=None, name="gallery"):
    """The process, and its address. Once the block is left, `process.log` has the lines that followed its start."""
    command = [sys.executable, "-m", "fastiris", "serve", folder / name, "--port", "0", *options]
    if open_files:
        command = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh", *command]
    environment = {**os.environ, "FASTIRIS_TOKEN": token}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        process.log = []
        reader = threading.Thread(target=process.log.extend, args=[process.stderr])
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


@pytest.mark.skipif(platforms.WINDOWS or not shutil.which("curl"), reason="it needs bash and curl")
def test_the_manuals_session(tmp_path):
    eyes = {
        "ada-left": synthetic.eye(1),
        "ada-right": synthetic.eye(2),
        "visitor": synthetic.eye(1, capture=1),
        "closed": synthetic.eye(1, opening=0),
    }
    for name, eye in eyes.items():
        (tmp_path / f"{name}.png").write_bytes(encoded(eye.image, "PNG"))
    page = (ROOT / "docs" / "service.md").read_text("utf-8")
    lines = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL)).splitlines()
    script = [f'fastiris() {{ {shlex.quote(sys.executable)} -m fastiris "$@"; }}', "set -e"]
    script += [f"{line.removeprefix('$ ')}; echo" for line in lines if line.startswith("$ ")]
    expected = [line for line in lines if not line.startswith("$ ")]
    with serving(tmp_path, "--audit-log", tmp_path / "audit.jsonl", token="", name="people") as (_, url):
        command = ["bash", "-c", "\n".join(script).replace("http://127.0.0.1:8000", url)]
        output = subprocess.check_output(command, cwd=tmp_path, env={**os.environ, "no_proxy": "*"}, text=True)
    for wanted, line in zip(expected, filter(None, output.splitlines()), strict=True):
        assert doctest.OutputChecker().check_output(wanted, line, doctest.ELLIPSIS), line


@pytest.mark.skipif(sys.platform == "win32", reason="schemathesis is not installed under Wine")
def test_schemathesis_finds_no_500_and_no_answer_that_is_not_described(tmp_path, captures):
    with Gallery(tmp_path / "gallery") as gallery:
        gallery.add(["ada", "0"], [captures[1][0], captures[2][0]])
    checks = [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
        "unsupported_method",
    ]
    with serving(tmp_path, "--audit-log", tmp_path / "audit") as (process, url):
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
        command += ["run", f"{url}/openapi.json", "--header", f"Authorization: Bearer {TOKEN}"]
        command += ["--checks", ",".join(checks), "--seed", "0", "--max-examples", "15"]
        command += ["--generation-database", "none", "--suppress-health-check", "all"]
        environment = {**os.environ, "no_proxy": "*", "PYTHONUTF8": "1"}
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    assert len(process.log) > 200 and faults_in(process.log) == []


def test_a_kill_loses_no_enrolment_that_was_acknowledged(tmp_path, strangers):
    acknowledged = []
    enough = threading.Event()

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


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """The paths of a certificate for loopback, and of its key."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("tls")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", "certificate.pem", "-keyout", "key.pem"]
    subprocess.run([*request.split(), *files], cwd=folder, check=True, capture_output=True)
    return folder / "certificate.pem", folder / "key.pem"


@pytest.fixture(params=["plain", "TLS"])
def tls(request):
    """The service's options, and the client's context or None."""
    if request.param == "plain":
        return [], None
    certificate, key = request.getfixturevalue("certificate")
    return ["--tls-cert", certificate, "--tls-key", key], ssl.create_default_context(cafile=certificate)


def connect(url, context=None):
    line = socket.create_connection(("127.0.0.1", httpx2.URL(url).port), timeout=30)
    return context.wrap_socket(line, server_hostname="127.0.0.1") if context else line


def begin_enrolment(line, image):
    """Send the head of a request, and give its body once the service waits for that."""
    form = httpx2.Request("POST", "/", data={"id": "ada"}, files={"image": image})
    head = f"POST /enroll HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nExpect: 100-continue\r\n"
    head += "".join(f"{name}: {form.headers[name]}\r\n" for name in ("Content-Type", "Content-Length"))
    line.sendall(f"{head}\r\n".encode())
    assert b"100 Continue" in line.recv(999)
    return form.read()


def faults_in(log):
    return [line for line in map(json.loads, log) if "fault" in line]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_a_stop_finishes_the_request_in_flight(tmp_path, photo):
    with serving(tmp_path) as (process, url), connect(url) as line:
        body = begin_enrolment(line, photo(1))
        process.send_signal(signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        line.sendall(body)
        assert b"200 OK" in line.recv(999) and process.wait(30) == 0
    assert Gallery(tmp_path / "gallery").ids() == ["ada"]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_no_client_holds_up_a_stop(tmp_path, tls, photo):
    options, context = tls
    with (
        serving(tmp_path, *options) as (process, url),
        connect(url),  # it never shakes hands
        connect(url, context),  # it never asks for anything
        connect(url, context) as not_reading,
        connect(url, context) as stalled,
    ):
        not_reading.sendall(b"GET /openapi.json HTTP/1.1\r\nHost: x\r\n\r\n" * 1500)
        begin_enrolment(stalled, photo(1))
        with client_of(url, verify=context or False) as client:
            assert all(client.get("/health").is_success for _ in range(100))  # meanwhile its buffers fill
        process.send_signal(signal.SIGTERM)
        assert process.wait(25) == 0
    assert faults_in(process.log) == []


@pytest.mark.skipif(sys.platform == "win32", reason="it needs ulimit")
def test_idle_connections_lock_nobody_out(tmp_path, tls, photo):
    options, context = tls
    with serving(tmp_path, *options, open_files=64) as (process, url), ExitStack() as lines:
        uploading = lines.enter_context(connect(url, context))
        body = begin_enrolment(uploading, photo(1))
        for _ in range(50):
            lines.enter_context(connect(url))
            lines.enter_context(connect(url, context)).sendall(b"GET /hea")
        uploading.sendall(body)
        assert b"200 OK" in uploading.recv(999)
        with client_of(url, verify=context or False) as client:
            assert client.post("/identify", files={"image": photo(1, 1)}).json() == {"id": "ada"}
    assert faults_in(process.log) == []


@pytest.mark.skipif(sys.platform == "win32", reason="there, libtiff writes its own complaints to standard error")
def test_the_log_is_a_line_of_json_for_each_request_whatever_is_sent(tmp_path):
    pixels = synthetic.eye(1).image
    lzw = encoded(pixels, "TIFF", compression="tiff_lzw")
    damaged = [
        lzw[:100] + b"\xff" * 999 + lzw[1099:],
        lzw[:-40],
        encoded(pixels, "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\x09"),
    ]
    with serving(tmp_path) as (process, url), client_of(url) as client, connect(url) as line:
        line.sendall(b"no request\r\n\r\n")
        assert b"400" in line.recv(999)
        statuses = [client.post("/identify", files={"image": image}).status_code for image in damaged]
        client.get("/health")  # by its answer, the lines before it are written
    assert 400 in statuses
    assert [json.loads(line)["status"] for line in process.log][:3] == statuses


def test_tls_with_a_token_made_at_the_first_start(tmp_path, certificate):
    with serving(tmp_path, "--tls-cert", certificate[0], "--tls-key", certificate[1], token="") as (_, url):
        token = (tmp_path / "gallery.token").read_text()
        with client_of(url, token, ssl.create_default_context(cafile=certificate[0])) as client:
            assert url.startswith("https:") and client.post("/remove", data={"id": "ada"}).status_code == 404


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "needs TLS"),
        (["--host", ""], "needs TLS"),
        (["--fpir", "2"], "fpir"),
        (["--threshold", "-1"], "threshold"),
        (["--allow-origin", "*"], "origin"),
        (["--allow-origin", "https://example.org/kiosk"], "origin"),
        (["--tokens", __file__], "line 1"),
        (["--audit-log", Path(__file__).parent], "audit log"),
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
        for mode in (0o644, 0o444, 0o660):
            path.chmod(mode)
            with pytest.raises(InputError, match="others can read"):
                stored_token(path)


def test_a_token_may_be_a_mounted_secret(tmp_path):
    path = tmp_path / "token"
    token = stored_token(path)
    path.chmod(0o440)
    assert stored_token(path) == token


@pytest.mark.parametrize("tokens", [("same", "same"), ("",), ("two words",), ("full", "é")])
def test_tokens_that_cannot_work_are_refused(tokens):
    with pytest.raises(InputError):
        Tokens(*tokens)


def test_a_replica_syncs_until_its_token_is_revoked(tmp_path, strangers):
    with Gallery(tmp_path / "gallery") as office:
        office.add(map(str, range(200)), strangers[:200])
    tokens = tmp_path / "gallery.tokens"
    north = token_file.add(tokens, "north", "replica")
    south = token_file.add(tokens, "south", "door")
    replica = Gallery()
    with serving(tmp_path) as (_, url):
        with pytest.raises(FastIrisError, match="role"):
            replica.sync(url, token=south)
        replica.sync(url, token=north)
        assert len(replica) == 200
        token_file.revoke(tokens, "north")
        with pytest.raises(FastIrisError, match="revoked"):
            replica.sync(url, token=north)
