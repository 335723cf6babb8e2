"""Replicas of a service, on loopback."""

import shutil
import subprocess
import sys
import threading
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import fleet
import pytest
from fleet import TOKEN, Relay
from galleries import contents, flip, noise, people
from service_client import Client

from fastiris import FastIrisError, Gallery, GalleryError, InputError, platforms
from fastiris.enrolment.replication import Update
from fastiris.service.app import create_app
from fastiris.service.operations import Settings
from fastiris.service.tokens import Tokens, stored_token


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("service") / "office") as gallery:
        gallery.add(*people(range(300)))
        yield gallery


@pytest.fixture(scope="module")
def url(office):
    with fleet.serving(office.path) as (_, address):
        yield address


@pytest.fixture
def door(url, monkeypatch):
    monkeypatch.setenv("FASTIRIS_TOKEN", TOKEN)
    gallery = Gallery()
    gallery.sync(url + "/")
    return gallery


def test_little_travels(office, url, door):
    with Relay(url) as relay:
        assert relay.bytes_of(lambda: door.sync(relay.url)) < 1000
        office.remove("person 0.")
        office.add("person 0.", map(noise, range(1000, 1006)))
        assert relay.bytes_of(lambda: door.sync(relay.url)) < 25_000
    assert contents(door) == contents(office)


def test_a_cut_connection_changes_nothing(office, url, door):
    office.rename("person 1.", "renamed")
    before = door.bookmark, door.synced_at
    with Relay(url) as relay:
        for size in (0, 10, 100, 400, 2000, 4000):
            relay.cut_after = lambda size=size: size
            with pytest.raises(FastIrisError, match=r"cut short|cannot be reached"):
                door.sync(relay.url)
            assert (door.bookmark, door.synced_at) == before
        relay.cut_after = lambda: sys.maxsize
        assert door.sync(relay.url) == Update(added=1, removed=1)


def test_damage_at_the_office_ends_the_answer(office, url, door):
    office.add("damaged", noise(2000))
    (rows,) = (path for path in office.path.glob("rows-*") if noise(2000).record.tobytes() in path.read_bytes())
    flip(rows, rows.read_bytes().index(noise(2000).record.tobytes()))
    with pytest.raises(InputError, match="cut short"):
        door.sync(url)
    office.remove("damaged")
    assert door.sync(url) == Update(added=0, removed=0)


def test_a_door_needs_the_role_and_loses_it_when_revoked(office, url, door, command):
    tokens = {}
    for role in ("door", "replica"):
        tokens[role] = command("token", "add", office.path, f"{role}-1", "--role", role).stdout
    with pytest.raises(GalleryError, match="role replica"):
        door.sync(url, token=tokens["door"])
    assert door.sync(url, token=tokens["replica"]) == Update(added=0, removed=0)
    command("token", "revoke", office.path, "replica-1")
    with pytest.raises(GalleryError, match="revoked"):
        door.sync(url, token=tokens["replica"])
    assert len(door) == len(office)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_needs_a_certificate_that_is_trusted(office, tmp_path, monkeypatch):
    certificate = tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=office -days 1"
    files = ["-keyout", tmp_path / "key.pem", "-out", certificate, "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    with fleet.serving(office.path, "--tls-cert", certificate, "--tls-key", tmp_path / "key.pem") as (_, address):
        with pytest.raises(GalleryError, match="certificate verify failed"):
            Gallery().sync(address, token=TOKEN)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert Gallery().sync(address, token=TOKEN).added == len(office)


@contextmanager
def answering(answer):
    """A server that is no service: its address, and the paths that it was asked for."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.wfile.write(answer.replace("TOKEN", self.headers["Authorization"]).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", paths
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("HTTP/1.0 307 TOKEN\r\nLocation: /elsewhere\r\n\r\n", "redirects"),
        ("HTTP/1.0 500 TOKEN\r\n\r\nTOKEN", "has failed"),
        ("HTTP/1.0 204 No Content\r\n\r\n", "does not answer as"),
        ("HTTP/1.0 200 OK\r\n\r\n<h1>Welcome to the hotel</h1>", "does not answer as"),
        ("HTTP/1.0 200 OK\r\nFastiris-Age: 0\r\nTransfer-Encoding: chunked\r\n\r\nTOKEN\r\n", "cut short"),
        ("TOKEN\r\n", "cannot be reached"),
    ],
)
def test_another_server_gets_one_request_and_is_not_quoted(door, answer, cause):
    before = door.bookmark, door.synced_at
    with answering(answer) as (address, paths), pytest.raises(GalleryError, match=cause) as refusal:
        door.sync(address)
    assert len(paths) == 1
    assert TOKEN not in "".join(traceback.format_exception(refusal.value))
    assert (door.bookmark, door.synced_at) == before


def test_a_wrong_address_or_token_is_refused_before_any_connection(url, monkeypatch):
    monkeypatch.setattr("socket.create_connection", None)
    monkeypatch.delenv("FASTIRIS_TOKEN", raising=False)
    cases = [
        ("http://office.example", TOKEN, "use https"),
        (url.replace("//", f"//door:{TOKEN}@"), TOKEN, "has a user"),
        (f"{url}/?token={TOKEN}", TOKEN, "a query"),
        (url.replace("http", "ftp"), TOKEN, "no valid"),
        (f"{url}{TOKEN}", TOKEN, "no valid"),
        (url, None, "needs a token"),
        (url, f"{TOKEN}\r\nX: y", "no header can hold it"),
    ]
    for address, token, cause in cases:
        with pytest.raises(GalleryError, match=cause) as refusal:
            Gallery().sync(address, token=token)
        assert TOKEN not in "".join(traceback.format_exception(refusal.value))


def test_a_fleet_ends_equal_to_its_office(tmp_path):
    """The long form is benchmarks/fleet.py."""
    tally = fleet.run(tmp_path, replicas=4, changes=20)
    assert tally["replica equal to the office"] == 4
    assert tally["search for the erased"] and tally["replica killed"] and tally["service killed"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_token_s_file_as_windows_saves_it(url, tmp_path, command, encoding):
    path = tmp_path / "token"
    path.write_text(f"{TOKEN}\r\n", encoding)
    platforms.make_private(path)
    assert stored_token(path) == TOKEN
    assert command("sync", tmp_path / "door", url, "--token-file", path).exit_code == 0


def test_a_hub_refuses_changes_that_its_next_sync_would_undo(door, photo):
    with Client(create_app(door, Tokens("full"), Settings())) as client:
        for answer in (client.ask("enroll", photo(1), id="ada"), client.ask("remove", id="person 9.")):
            assert answer.status_code == 400
            assert "is a replica" in answer.json()["detail"]
    assert "ada" not in door and "person 9." in door
