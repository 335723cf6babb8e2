"""The routes, in this process. test_server.py runs the command."""

import asyncio
import io
import json
import logging
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fastapi.testclient import TestClient
from image_files import encoded, record
from PIL import Image

import fastiris
from fastiris import Gallery
from fastiris.service import limits, uploads
from fastiris.service.app import create_app
from fastiris.service.operations import Settings
from fastiris.service.tokens import Tokens

BLANK = b"P5 320 240 255 " + bytes([128]) * 320 * 240


class Client(TestClient):
    def ask(self, route, *images, token="full", **fields):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        files = [("image", ("eye", each)) for each in images] or None
        return self.post(f"/{route}", data=fields, files=files, headers=headers)


@pytest.fixture
def gallery(tmp_path):
    with Gallery(tmp_path / "gallery") as opened:
        yield opened


@pytest.fixture
def client(gallery, photo):
    """A service that holds ada."""
    with Client(create_app(gallery, Tokens("full", "door"), Settings())) as client:
        assert client.ask("enroll", photo(1), id="ada").json() == {"id": "ada", "added": 1}
        yield client


def refusal(response):
    assert response.json()["detail"]
    return response.status_code, response.json()["reason"]


def tiff(*photos):
    pages, file = [Image.open(io.BytesIO(each)).copy() for each in photos], io.BytesIO()
    pages[0].save(file, "TIFF", save_all=True, append_images=pages[1:])
    return file.getvalue()


def test_a_person_is_enrolled_known_and_erased(client, photo):
    assert client.ask("enroll", photo(1), id="ada").json() == {"id": "ada", "added": 0}
    assert [client.ask("identify", photo(i, 1)).json() for i in (1, 2)] == [{"id": "ada"}, {"id": None}]
    assert client.ask("verify", photo(1, 1), id="ada").json() == {"is_match": True}
    assert client.ask("verify", photo(2, 1), id="ada").json() == {"is_match": False}
    assert client.ask("remove", id="ada").json() == {"id": "ada", "removed": 1}
    assert client.ask("identify", photo(1, 1)).json() == {"id": None}
    assert refusal(client.ask("remove", id="ada")) == (404, "unknown_id")
    assert refusal(client.ask("verify", photo(1), id="ada")) == (404, "unknown_id")


def test_a_new_gallery_knows_nobody(gallery, photo):
    client = Client(create_app(gallery, Tokens("full"), Settings()))
    assert client.ask("identify", photo(1)).json() == {"id": None}
    assert refusal(client.ask("remove", id="ada")) == (404, "unknown_id")


def test_conflicts(client, gallery, photo):
    taken, other_person = client.ask("enroll", photo(1, 1), id="bo"), client.ask("enroll", photo(2), id="ada")
    assert refusal(taken) == refusal(other_person) == (409, "conflict")
    assert taken.json()["ids"] == ["ada"] and len(gallery) == 1


def test_templates_files_of_several_images_and_sides(client, gallery, photo):
    assert client.ask("identify", fastiris.extract(photo(1, 1)).to_bytes()).json() == {"id": "ada"}
    assert client.ask("enroll", tiff(photo(2), photo(3)), id="Zoë & co").json()["added"] == 2
    assert [client.ask("identify", photo(i, 1)).json()["id"] for i in (2, 3)] == ["Zoë & co"] * 2
    client.ask("enroll", photo(4), id="bo", side="left")
    assert [each.side for each in gallery.templates("bo")] == ["left"]
    assert client.ask("remove", id="Zoë & co").json()["removed"] == 2


def test_a_record_and_a_frame_of_two_eyes(client, gallery, photo):
    right, left = (fastiris.read_image(photo(i)) for i in (2, 3))
    assert client.ask("enroll", record(2011, [right, left]), id="bo").json()["added"] == 2
    assert sorted(each.side for each in gallery.templates("bo")) == ["left", "right"]
    frame = np.hstack([fastiris.read_image(photo(i, 1)) for i in (2, 3)])
    assert client.ask("identify", encoded(frame, "BMP")).json() == {"id": "bo"}
    assert refusal(client.ask("identify", photo(1, 1), photo(2, 1))) == (409, "conflict")


def test_a_refused_image_gives_its_reason_and_hint(client, photo):
    with pytest.raises(fastiris.NoIrisError) as expected:
        fastiris.extract(BLANK)
    why = {"reason": expected.value.reason, "hint": expected.value.hint}
    response = client.ask("identify", BLANK)
    assert response.status_code == 422 and response.json() == {"detail": str(expected.value), **why}
    assert client.ask("identify", photo(1, 1), BLANK).json() == {"id": "ada", "refused": [{"image": 1, **why}]}


def test_bad_input_is_a_4xx_that_names_the_cause_and_changes_nothing(client, gallery, photo):
    eye, template = photo(2), fastiris.extract(photo(2)).to_bytes()
    headers = {"Authorization": "Bearer full"}
    multipart = {**headers, "Content-Type": "multipart/form-data; boundary=x"}
    cases = {
        "field id is missing": client.ask("enroll", eye),
        "field image is missing": client.ask("enroll", id="bo"),
        "as a file": client.ask("enroll", id="bo", image="eye.png"),
        "field side": client.ask("enroll", eye, id="bo", side="up"),
        "more than once": client.ask("remove", id=["ada", "bo"]),
        "as text": client.post("/remove", files={"id": b"ada"}, headers=headers),
        "image 1": client.ask("enroll", eye, eye[:999], id="bo"),
        "image 0": client.ask("enroll", b"", id="bo"),
        "checksum": client.ask("enroll", template[:-9], id="bo"),
        "cannot be compared": client.ask("enroll", fastiris.extract(eye, scheme="ma").to_bytes(), id="bo"),
        "bytes": client.ask("enroll", eye, id="b" * 9999),
        "multipart/form-data": client.post("/remove", json={"id": "ada"}, headers=headers),
        "multipart": client.post("/enroll", content=b"--y\r\nno form", headers=multipart),
        "not found": client.get("/gallery", headers=headers),
        "not allowed": client.get("/remove", headers=headers),
    }
    for cause, response in cases.items():
        assert 400 <= response.status_code < 500 and cause in response.json()["detail"].lower(), cause
    assert gallery.ids() == ["ada"]


def test_tokens(client, photo):
    for route in ("enroll", "identify", "verify", "remove"):
        for token in (None, "ful", "full full", "FULL"):
            assert refusal(client.ask(route, photo(1), id="ada", token=token)) == (401, "unauthorized")
        status = client.ask(route, photo(1), id="ada", token="door").status_code
        assert status == (200 if route in ("identify", "verify") else 403)
    assert client.get("/health").json() == {"status": "ok"}


def test_the_description_needs_no_token_and_gives_the_forms(client):
    description = client.get("/openapi.json").json()
    enroll = description["paths"]["/enroll"]["post"]
    form = enroll["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert enroll["operationId"] == "enroll" and enroll["security"] == [{"token": []}]
    assert description["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    assert form["required"] == ["id", "image"] and form["properties"]["image"]["items"]["format"] == "binary"


def test_distances_and_thresholds_are_the_operators_choice(client, gallery, photo):
    assert client.ask("verify", photo(2), id="ada", threshold="0.9").json() == {"is_match": False}
    distance = gallery.verify("ada", gallery.extract(photo(1, 1))).distance
    showing = Client(create_app(gallery, Tokens("full"), Settings(show_distances=True, threshold=distance / 2)))
    assert showing.ask("verify", photo(1, 1), id="ada").json() == {"is_match": False, "distance": distance}
    assert showing.ask("identify", photo(1, 1)).json() == {"id": None, "distance": None}


def test_a_large_upload_touches_no_temporary_file(client, photo, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("it went to a file"))
    assert client.ask("identify", photo(1, 1) + bytes(limits.MAX_BODY_BYTES - 2**20)).json() == {"id": "ada"}


def test_limits_of_size(client):
    assert refusal(client.ask("identify", bytes(limits.MAX_BODY_BYTES))) == (413, "too_large")
    start = b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
    headers = {"Authorization": "Bearer full", "Content-Type": "multipart/form-data; boundary=x"}
    chunked = client.post("/identify", content=iter([start, bytes(limits.MAX_BODY_BYTES)]), headers=headers)
    assert refusal(chunked) == (413, "too_large")
    many = [BLANK] * (limits.MAX_IMAGES + 1)
    assert refusal(client.ask("identify", *many)) == (413, "too_many_images")
    assert refusal(client.ask("identify", tiff(*many))) == (413, "too_many_images")


def test_a_busy_service_says_so_at_once_and_doors_keep_out_no_erasure(client, photo, monkeypatch):
    started, go_on, templates_of = threading.Event(), threading.Event(), uploads.templates_of

    def held_up(*arguments):
        started.set()
        go_on.wait(30)
        return templates_of(*arguments)

    monkeypatch.setattr(limits, "MAX_IN_FLIGHT", 1)
    monkeypatch.setattr(uploads, "templates_of", held_up)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(client.ask, "identify", photo(1, 1), token="door")
        assert started.wait(30)
        assert refusal(client.ask("identify", photo(1, 1), token="door")) == (429, "busy")
        assert client.ask("remove", id="ada").status_code == client.get("/health").status_code == 200
        go_on.set()
        assert first.result().json() == {"id": None}
    assert client.ask("identify", photo(1, 1), token="door").status_code == 200


def test_changes_by_others_and_a_restore_are_seen_at_once(client, gallery, photo, tmp_path):
    with Gallery(gallery.path) as other:
        other.add("bo", other.extract(photo(2)))
        other.backup(tmp_path / "backup")
        assert client.ask("identify", photo(2, 1)).json() == {"id": "bo"}
        other.remove("bo")
        assert client.ask("identify", photo(2, 1)).json() == {"id": None}
    gallery.close()  # Windows deletes no file that is open
    shutil.rmtree(gallery.path)
    for route in ("identify", "enroll"):
        assert refusal(client.ask(route, photo(2, 1), id="bo")) == (503, "unavailable")
    (tmp_path / "backup").rename(gallery.path)
    assert client.ask("identify", photo(2, 1)).json() == {"id": "bo"}


def test_one_line_is_logged_for_each_request(client, photo, caplog):
    caplog.set_level(logging.INFO, "fastiris.service")
    client.ask("verify", photo(1, 1), id="ada", token="door")
    client.ask("remove", id="ada", token="wrong")
    client.get("/ada%0A")
    lines = [record.message for record in caplog.records if record.name == "fastiris.service"]
    verify, remove, other = map(json.loads, lines)
    assert [(each["request"], each["status"], each["outcome"]) for each in (verify, remove, other)] == [
        ("POST /verify", 200, "match"),
        ("POST /remove", 401, "unauthorized"),
        ("other", 401, "unauthorized"),
    ]
    assert list(verify["ms"]) == ["receive", "wait", "extract", "gallery", "total"]
    assert not any(word in "".join(lines) for word in ("ada", "wrong", "distance"))


def test_a_stalled_or_cut_upload_gives_up_its_place(client, monkeypatch):
    headers = [(b"authorization", b"Bearer full"), (b"content-type", b"multipart/form-data; boundary=x")]
    scope = {"type": "http", "method": "POST", "path": "/identify", "query_string": b"", "headers": headers}
    statuses = []

    async def disconnect():
        return {"type": "http.disconnect"}

    async def send(message):
        statuses.append(message.get("status"))

    asyncio.run(client.app(dict(scope), disconnect, send))
    monkeypatch.setattr(limits, "MAX_UPLOAD_S", 0.01)
    asyncio.run(client.app(dict(scope), lambda: asyncio.sleep(30), send))
    assert statuses == [400, None, 408, None]
