"""The routes, in this process. test_server.py runs the command."""

import asyncio
import io
import json
import logging
import shutil
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import forgeries
import numpy as np
import pytest
from image_files import encoded, record
from PIL import Image, ImageFile
from service_client import BLANK, FULL, Client, refusal

import fastiris
from fastiris import Gallery
from fastiris.service import lanes, limits
from fastiris.service.app import create_app
from fastiris.service.operations import Settings
from fastiris.service.tokens import Tokens
from fastiris.service.uploads import Uploads


def tiff(*photos):
    pages = [Image.open(io.BytesIO(each)).copy() for each in photos]
    file = io.BytesIO()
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
    assert client.get("/health").json() == {"status": "ok"}
    assert refusal(client.ask("verify", photo(1), id="ada")) == (404, "unknown_id")
    assert refusal(client.get("/changes", headers=FULL)) == (404, "no_gallery")
    assert client.ask("identify", photo(1)).json() == {"id": None}
    assert refusal(client.ask("remove", id="ada")) == (404, "unknown_id")


def test_conflicts(client, gallery, photo):
    taken = client.ask("enroll", photo(1, 1), id="bo")
    other_person = client.ask("enroll", photo(2), id="ada")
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
    eye = photo(2)
    template = fastiris.extract(eye).to_bytes()
    headers = {"Authorization": "Bearer full"}
    multipart = {**headers, "Content-Type": "multipart/form-data; boundary=x"}
    cases = {
        "field id is missing": client.ask("enroll", eye),
        "field image is missing": client.ask("enroll", id="bo"),
        "as a file": client.ask("enroll", id="bo", image="eye.png"),
        "'images' is unknown": client.post(
            "/enroll", data={"id": "bo"}, files=[("image", ("a", eye)), ("images", ("b", eye))], headers=headers
        ),
        "'id' is unknown": client.ask("identify", eye, id="ada"),
        "'side' is unknown": client.ask("remove", id="ada", side="left"),
        "query": client.post("/remove?side=left", data={"id": "ada"}, headers=headers),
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
        claim = {} if route == "identify" else {"id": "ada"}
        for token in (None, "ful", "full full", "FULL"):
            assert refusal(client.ask(route, photo(1), token=token, **claim)) == (401, "unauthorized")
        status = client.ask(route, photo(1), token="door", **claim).status_code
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
    assert client.ask("verify", photo(2), id="ada", threshold="0.9").status_code == 400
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


def test_pixels_are_counted_before_any_image_is_decoded(client, photo, monkeypatch):
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("an image was decoded"))
    huge = b"P5 8000 7000 255 " + bytes(100_000)
    large = b"P5 6000 5000 255 " + bytes(100_000)
    for uploads in ([photo(1), huge], [photo(1), large, large, large]):
        assert refusal(client.ask("identify", *uploads)) == (413, "too_many_pixels")
        assert refusal(client.ask("enroll", *uploads, id="ada")) == (413, "too_many_pixels")


@pytest.fixture
def held_up(monkeypatch):
    """The next extraction sets `started`, and waits for `go_on`."""
    events = SimpleNamespace(started=threading.Event(), go_on=threading.Event())
    extract = Uploads.extract

    def wait_and_extract(*arguments):
        if not events.started.is_set():
            events.started.set()
            events.go_on.wait(30)
        return extract(*arguments)

    monkeypatch.setattr(Uploads, "extract", wait_and_extract)
    return events


def test_a_busy_service_says_so_at_once_and_doors_keep_out_no_erasure(client, photo, held_up, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IN_FLIGHT", 1)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(client.ask, "identify", photo(1, 1), token="door")
        assert held_up.started.wait(30)
        assert refusal(client.ask("identify", photo(1, 1), token="door")) == (429, "busy")
        assert client.ask("remove", id="ada").status_code == client.get("/health").status_code == 200
        held_up.go_on.set()
        assert first.result().json() == {"id": None}
    assert client.ask("identify", photo(1, 1), token="door").status_code == 200


@pytest.mark.parametrize("route", ["identify", "verify", "enroll"])
@pytest.mark.parametrize("kind", ["many pixels", "many images"])
def test_a_large_request_delays_no_small_one(client, gallery, photo, held_up, monkeypatch, route, kind):
    monkeypatch.setattr(lanes, "get_num_threads", lambda: 1)
    monkeypatch.setattr(limits, "MAX_LARGE_IN_FLIGHT", 1)
    wide = encoded(np.pad(fastiris.read_image(photo(1, 1)), 900, "edge"), "BMP")
    uploads = [wide] if kind == "many pixels" else [photo(1, 1)] * 9
    claim = {} if route == "identify" else {"id": "ada"}
    with Client(create_app(gallery, Tokens("full"), Settings())) as one_thread, ThreadPoolExecutor(1) as pool:
        large = pool.submit(one_thread.ask, route, *uploads, **claim)
        assert held_up.started.wait(30)
        assert one_thread.ask("identify", photo(1, 1)).json() == {"id": "ada"}
        assert one_thread.ask("enroll", photo(2), id="bo").json()["added"] == 1
        assert refusal(one_thread.ask("identify", *uploads)) == (429, "busy")
        assert not large.done()
        held_up.go_on.set()
        assert large.result().status_code == 200


def test_an_erasure_of_an_unknown_id_still_reaches_the_gallery(client, monkeypatch):
    asked = []
    monkeypatch.setattr(Gallery, "remove", lambda _, id, skip_unknown: asked.append(id) or 0)
    assert refusal(client.ask("remove", id="bo")) == (404, "unknown_id")
    assert asked == ["bo"]


def test_changes_by_others_and_a_restore_are_seen_at_once(client, gallery, photo, tmp_path):
    with Gallery(gallery.path) as other:
        other.add("bo", other.extract(photo(2)))
        other.backup(tmp_path / "backup")
        assert client.ask("identify", photo(2, 1)).json() == {"id": "bo"}
        other.remove("bo")
        assert client.ask("identify", photo(2, 1)).json() == {"id": None}
    gallery.close()  # Windows deletes no file that is open
    shutil.rmtree(gallery.path)
    responses = [
        client.get("/health"),
        client.get("/ready"),
        client.get("/ids", headers=FULL),
        client.get("/count", headers=FULL),
        client.ask("identify", photo(2, 1)),
        client.ask("verify", photo(2, 1), id="bo"),
        client.ask("enroll", photo(2, 1), id="bo"),
        client.ask("remove", id="bo"),
    ]
    assert [refusal(each) for each in responses] == [(503, "unavailable")] * 8
    assert not gallery.path.exists()
    (tmp_path / "backup").rename(gallery.path)
    assert client.get("/health").json() == {"status": "ok"}
    assert client.ask("identify", photo(2, 1)).json() == {"id": "bo"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows refuses to delete a file that is open")
def test_a_gallery_of_another_scheme_can_take_its_place(client, gallery, photo):
    for scheme, route, claim in [("ma", "identify", {}), ("fastiris", "verify", {"id": "bo"})]:
        gallery.close()
        shutil.rmtree(gallery.path)
        with Gallery(gallery.path, scheme=scheme) as other:
            other.add("bo", other.extract(photo(2)))
        assert client.ask(route, photo(2, 1), **claim).json() in ({"id": "bo"}, {"is_match": True})


def test_an_unknown_id_is_said_whatever_the_images_show(client, photo):
    for image in (photo(1), BLANK, b"no image"):
        assert refusal(client.ask("verify", image, id="bo")) == (404, "unknown_id")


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


def test_only_the_operator_can_allow_a_picture(client, gallery):
    picture = encoded(forgeries.faked(forgeries.screen, 1), "PNG")
    assert refusal(client.ask("identify", picture)) == (422, "paper")
    assert client.ask("identify", picture, allow="paper").status_code in (400, 422)
    with Client(create_app(gallery, Tokens("full"), Settings(allow=frozenset({"paper"})))) as lenient:
        assert lenient.ask("identify", picture).json() == {"id": "ada"}
