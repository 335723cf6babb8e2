"""Named tokens: their file, their roles, and their attempts."""

import base64
import gzip
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from service_client import BLANK, Client, refusal

import fastiris
from fastiris import platforms
from fastiris.service import guard, token_file
from fastiris.service.app import create_app
from fastiris.service.operations import Settings
from fastiris.service.tokens import Tokens


@pytest.fixture
def path(gallery):
    return gallery.path.with_name("gallery.tokens")


@pytest.fixture
def service(gallery, path, photo):
    gallery.add("ada", gallery.extract(photo(1)))
    with Client(create_app(gallery, Tokens("full", "door", path), Settings(attempts=3))) as client:
        yield client


@pytest.fixture
def clock(monkeypatch):
    """The guard's time, which stands still until it is moved."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(guard, "time", clock)
    return clock


def test_a_token_is_added_and_revoked_under_a_running_service(service, command, gallery, path, photo, caplog):
    caplog.set_level(logging.INFO, "fastiris.service")
    north, south = (command("token", "add", gallery.path, name).stdout.strip() for name in ("north", "Tür 2"))
    assert service.ask("identify", photo(1, 1), token=north).json() == {"id": "ada"}
    assert '"token": "north"' in caplog.text and north not in caplog.text
    assert platforms.is_private(path) and north not in path.read_text()
    listed = command("token", "list", gallery.path, "--json").rows
    assert [(row["name"], row["role"]) for row in listed] == [("north", "door"), ("Tür 2", "door")]
    assert "Tür 2" in command("token", "list", gallery.path).stdout
    assert command("token", "revoke", gallery.path, "north").exit_code == 0
    assert refusal(service.ask("identify", photo(1, 1), token=north)) == (401, "unauthorized")
    assert service.ask("identify", photo(1, 1), token=south).status_code == 200
    stored_hash = token_file.read(path)[0].sha256
    assert refusal(service.ask("identify", photo(1, 1), token=stored_hash)) == (401, "unauthorized")
    path.unlink()
    assert refusal(service.ask("identify", photo(1, 1), token=south)) == (401, "unauthorized")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "north"], "already"),
        (["add", "door"], "choose another"),
        (["add", ""], "name"),
        (["add", "two\nlines"], "name"),
        (["add", "x", "--attempts", "0"], "attempts"),
        (["revoke", "nort"], "no token named"),
    ],
)
def test_a_mistake_changes_no_token(command, gallery, path, arguments, cause):
    token_file.add(path, "north", "door")
    before = path.read_bytes()
    result = command("token", arguments[0], gallery.path, *arguments[1:])
    assert result.exit_code == 2 and cause in result.stderr and not result.stdout
    assert path.read_bytes() == before


def test_changes_at_the_same_time_all_count(path):
    token_file.add(path, "stolen", "door")
    with ThreadPoolExecutor(4) as pool:
        changes = [pool.submit(token_file.add, path, str(number), "door") for number in range(3)]
        changes.append(pool.submit(token_file.revoke, path, "stolen"))
    assert not any(change.exception() for change in changes)
    assert sorted(token.name for token in token_file.read(path)) == ["0", "1", "2"]


@pytest.mark.parametrize("damage", ["{", "[]", '{"name": 1}', {"role": "root"}, {"attempts": "9"}, {"sha256": None}])
def test_a_damaged_file_admits_none_of_its_tokens(service, path, photo, damage):
    north = token_file.add(path, "north", "door")
    sound = path.read_text()
    assert service.ask("identify", photo(1, 1), token=north).status_code == 200
    path.write_text(sound + (damage if isinstance(damage, str) else json.dumps(json.loads(sound) | damage)))
    assert refusal(service.ask("identify", photo(1, 1), token=north)) == (503, "unavailable")
    assert refusal(service.get("/ready")) == (503, "unavailable")
    assert service.ask("identify", photo(1, 1)).status_code == 200
    path.write_bytes(f"\ufeff{sound.strip()}\r\n\r\n".encode())  # as Notepad saves it
    assert service.ask("identify", photo(1, 1), token=north).status_code == service.get("/ready").status_code == 200


@pytest.mark.parametrize(
    ("role", "allowed"),
    [("door", {"/identify", "/verify"}), ("replica", {"/identify", "/verify", "/changes"}), ("monitor", {"/metrics"})],
)
def test_a_role_opens_its_own_routes_alone(service, path, role, allowed):
    headers = {"Authorization": f"Bearer {token_file.add(path, 'north', role)}"}
    for route, methods in service.get("/openapi.json").json()["paths"].items():
        (method,) = methods
        is_open = route in ("/health", "/ready")
        assert (service.request(method, route).status_code == 401) != is_open
        assert (service.request(method, route, headers=headers).status_code != 403) == (is_open or route in allowed)


@pytest.mark.parametrize("role", ["door", "replica", "FASTIRIS_DOOR_TOKEN"])
@pytest.mark.parametrize("route", ["identify", "verify"])
def test_a_door_can_send_no_template(service, path, photo, route, role):
    token = "door" if role == "FASTIRIS_DOOR_TOKEN" else token_file.add(path, "north", role)
    claim = {"id": "ada"} if route == "verify" else {}
    template = fastiris.extract(photo(1, 1)).to_bytes()
    assert service.ask(route, template, **claim).status_code == 200
    for files in ([template], [photo(2), template], [photo(2)] * 9 + [template]):
        assert refusal(service.ask(route, *files, token=token, **claim)) == (403, "images_only")
    for disguised in (base64.b64encode(template), gzip.compress(template), b"\n" + template):
        assert refusal(service.ask(route, disguised, token=token, **claim)) == (400, "bad_request")
    assert service.ask(route, photo(2) + template, token=token, **claim).json() in ({"id": None}, {"is_match": False})


def test_failed_attempts_are_limited_for_each_token(service, path, photo, clock):
    north = token_file.add(path, "north", "door")
    for _ in range(4):
        assert service.ask("identify", photo(1, 1), token=north).status_code == 200
        assert service.ask("identify", BLANK, token=north).status_code == 422
        assert service.ask("identify", photo(2)).status_code == 200
    assert service.ask("identify", photo(2), token=north).json() == {"id": None}
    assert service.ask("verify", photo(2), id="ada", token=north).json() == {"is_match": False}
    assert service.ask("verify", photo(2), id="bo", token=north).status_code == 404
    refused = service.ask("identify", photo(1, 1), token=north)
    assert refusal(refused) == (429, "too_many_attempts") and refused.headers["Retry-After"] == "20"
    assert service.ask("identify", photo(2), token="door").status_code == 200
    clock.now += 21
    assert [service.ask("identify", photo(2), token=north).status_code for _ in range(2)] == [200, 429]
    clock.now += 3600
    assert [service.ask("identify", photo(2), token=north).status_code for _ in range(4)] == [200, 200, 200, 429]


@pytest.mark.parametrize("role", ["door", "full"])
def test_attempts_sent_together_keep_to_a_tokens_own_limit(service, path, photo, clock, role):
    token = token_file.add(path, "north", role, attempts=2)
    stranger = photo(2)
    with ThreadPoolExecutor(6) as pool:
        statuses = pool.map(lambda _: service.ask("identify", stranger, token=token).status_code, range(6))
    assert sorted(statuses) == [200, 200, 429, 429, 429, 429]
