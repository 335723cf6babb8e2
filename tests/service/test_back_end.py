"""What a back end expects: listing, comparing, extracting, metrics, origins and the audit log."""

import base64
import json
import shutil

import numpy as np
import pytest
from image_files import encoded
from prometheus_client.parser import text_string_to_metric_families
from service_client import BLANK, FULL, Client, refusal

import fastiris
from fastiris import Template, synthetic
from fastiris.audit import AuditLog
from fastiris.service.app import create_app
from fastiris.service.operations import Settings
from fastiris.service.tokens import Tokens


def compare(client, images, other_images, **fields):
    files = [("image", ("a", each)) for each in images] + [("other_image", ("b", each)) for each in other_images]
    return client.post("/compare", data=fields, files=files, headers=FULL)


def test_two_people_are_compared_without_a_gallery(gallery, photo):
    client = Client(create_app(gallery, Tokens("full"), Settings(show_distances=True)))
    expected = fastiris.compare(fastiris.extract(photo(1)), fastiris.extract(photo(1, 1)))
    assert compare(client, [photo(1)], [photo(1, 1)]).json() == {"is_match": True, "distance": expected.distance}
    strangers = compare(client, [photo(1)], [BLANK, photo(2)], other_side=["", "left"]).json()
    assert not strangers["is_match"] and "refused" not in strangers
    assert [each["image"] for each in strangers["other_refused"]] == [0]
    assert compare(client, [BLANK], [photo(1)]).status_code == compare(client, [photo(1)], [BLANK]).status_code == 422
    assert "other_image 0" in compare(client, [photo(1)], [b"no image"]).json()["detail"]
    assert "other_image is missing" in compare(client, [photo(1)], []).json()["detail"]
    assert refusal(compare(client, [BLANK] * 17, [BLANK] * 16)) == (413, "too_many_images")
    assert not gallery.exists()


def test_extracting_gives_templates_quality_and_reasons(client, gallery, photo):
    pair = encoded(np.hstack([synthetic.eye(2).image, synthetic.eye(3).image]), "BMP")
    doubtful = encoded(synthetic.eye(4, blur_px=3).image, "BMP")
    answer = client.ask("extract", BLANK, photo(1, 1), pair, doubtful).json()
    eyes = answer["eyes"]
    assert [(eye["image"], eye["side"]) for eye in eyes] == [(1, None), (2, "right"), (2, "left"), (3, None)]
    assert [eye["doubt"] and eye["doubt"]["reason"] for eye in eyes] == [None, None, None, "blurred"]
    assert [(each["image"], each["reason"]) for each in answer["refused"]] == [(0, "not_an_eye")]
    file = base64.b64decode(eyes[0]["template"])
    expected = gallery.extract(photo(1, 1))
    assert Template.from_bytes(file) == expected and eyes[0]["quality"] == expected.quality
    assert client.ask("identify", file).json() == {"id": "ada"}
    assert client.ask("extract", BLANK).json()["eyes"] == []


def test_each_image_may_have_its_own_side(client, gallery, photo):
    def sides(*given):
        answer = client.ask("extract", photo(2), photo(3), photo(4), side=list(given)).json()
        return [eye["side"] for eye in answer["eyes"]]

    assert sides("left") == ["left"] * 3
    assert sides("Right", "", "left") == ["right", None, "left"]
    assert refusal(client.ask("enroll", photo(2), photo(3), photo(4), id="bo", side=["left"] * 2))[0] == 400
    client.ask("enroll", photo(2), photo(3), id="bo", side=["right", "left"])
    stored = {each.side: each for each in gallery.templates("bo")}
    assert fastiris.compare(stored["left"], gallery.extract(photo(3, 1))).is_match


def test_an_id_that_stays_is_on_exactly_one_page(gallery, strangers):
    client = Client(create_app(gallery, Tokens("full"), Settings()), headers=FULL)
    assert client.get("/count").json() == {"ids": 0, "templates": 0}
    assert client.get("/ids").json() == {"entries": [], "next": None}
    staying = [f"é/{number}" for number in range(25)]
    gallery.add(["leaver", *staying, *staying], strangers[:51])
    assert client.get("/count").json() == {"ids": 26, "templates": 51}
    pages = [client.get("/ids?limit=10").json()]
    gallery.remove("leaver")
    gallery.add(staying[-1], strangers[51])
    while pages[-1]["next"] is not None:
        pages.append(client.get("/ids", params={"limit": 10, "after": pages[-1]["next"]}).json())
    listed = [entry["id"] for page in pages for entry in page["entries"] if entry["id"] != "leaver"]
    assert sorted(listed) == sorted(staying) and [len(page["entries"]) for page in pages[:2]] == [10, 10]


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "limit=ten", "after=ada", f"after={2**63}", "cursor=1"])
def test_a_page_that_makes_no_sense_is_refused(client, query):
    assert refusal(client.get(f"/ids?{query}", headers=FULL)) == (400, "bad_request")


def test_metrics_count_requests_and_hold_none_of_their_text(client, gallery, photo):
    for identity in (1, 1, 2):
        client.ask("verify", photo(identity, 1), id="ada", token="door")
    client.request("ADA", "/ada", headers=FULL)
    text = client.get("/metrics", headers=FULL).text
    families = text_string_to_metric_families(text)
    values = {(each.name, *sorted(each.labels.values())): each.value for family in families for each in family.samples}
    assert values["fastiris_requests_total", "/verify", "200", "match"] == 2
    assert values["fastiris_requests_total", "404", "not_found", "other"] == 1
    assert values["fastiris_request_seconds_count", "/verify"] == 3
    assert values["fastiris_templates",] == 1
    assert "ada" not in text.lower() and "door" not in text


def test_only_pages_of_the_allowed_origins_may_call(client, gallery):
    def preflight(service, origin):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        response = service.options("/identify", headers={"Origin": origin, **asked})
        return response.is_success and response.headers["Access-Control-Allow-Origin"] == origin

    allowing = Client(create_app(gallery, Tokens("full"), Settings(origins=("https://Kiosk.example:443/",))))
    assert preflight(allowing, "https://kiosk.example")
    assert not preflight(allowing, "https://other.example") and not preflight(client, "https://kiosk.example")
    refused = allowing.post("/identify", headers={"Origin": "https://kiosk.example"})
    assert refused.status_code == 401 and refused.headers["Access-Control-Allow-Origin"] == "https://kiosk.example"


@pytest.fixture
def audit_path(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs" / "audit"


@pytest.fixture
def audited(gallery, audit_path):
    settings = Settings(show_distances=True)
    with Client(create_app(gallery, Tokens("full", "door"), settings, AuditLog(audit_path, via="serve"))) as client:
        yield client


def test_the_audit_log_has_each_change_and_each_match(audited, audit_path, photo):
    for _ in range(2):
        audited.ask("enroll", photo(1), id="ada")
    audited.ask("enroll", photo(1, 1), id="bo")
    for identity in (1, 2):
        audited.ask("identify", photo(identity, 1), token="door")
        audited.ask("verify", photo(identity, 1), id="ada")
    audited.ask("identify", *[photo(1, 1)] * 9, token="door")  # on the large lane
    for _ in range(2):
        audited.ask("remove", id="ada")
    lines = [json.loads(line) for line in audit_path.read_text().splitlines()]
    assert [(line["event"], line["token"]) for line in lines] == [
        ("enrolled", "full"),
        ("named", "door"),
        ("named", "full"),
        ("named", "door"),
        ("erased", "full"),
    ]
    assert all(
        line["id"] == "ada" and set(line) == {"time", "event", "id", "token", "via", "account"} for line in lines
    )


def test_nothing_is_done_that_cannot_be_recorded(audited, audit_path, gallery, photo):
    audited.ask("enroll", photo(1), id="ada")
    shutil.rmtree(audit_path.parent)
    responses = [
        audited.ask("identify", photo(1, 1)),
        audited.ask("verify", photo(1, 1), id="ada"),
        audited.ask("enroll", photo(2), id="bo"),
        audited.ask("remove", id="ada"),
        audited.get("/ready"),
    ]
    assert [refusal(each) for each in responses] == [(503, "unavailable")] * 5
    assert gallery.ids() == ["ada"]
    audit_path.parent.mkdir()
    assert audited.get("/ready").json() == {"status": "ok"}
