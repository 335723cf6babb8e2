"""MOSIP's SDK service."""

import base64
import io
from array import array
from functools import cache

import httpx2
import numpy as np
import pytest
from image_files import encoded, record
from mosip_stand_ins import fastiris_process, sdk_envelope, sdk_segment
from PIL import Image
from starlette.testclient import TestClient

import fastiris
from fastiris import Template, synthetic
from fastiris.compat.mosip import samples
from fastiris.compat.mosip.sdk import calls
from fastiris.compat.mosip.sdk.app import create_app
from fastiris.pipeline import ExtractionOptions

CALLS = ("check-quality", "match", "extract-template", "convert-format")
TO_PNG = {"sourceFormat": "ISO19794_6_2011", "targetFormat": "IMAGE/PNG"}
FINGER = sdk_segment(b"FIR\0 ridges", "Left", "FINGER")


@cache
def iris(identity, capture=0, subtype="Left", **look):
    return sdk_segment(record(2011, [synthetic.eye(identity, capture, **look).image]), subtype)


def of(*segments):
    return {"segments": list(segments)}


def data_of(segment):
    return array("b", segment["bdb"]).tobytes()


@pytest.fixture(scope="module")
def client():
    return TestClient(create_app(ExtractionOptions()), base_url="http://127.0.0.1")


@pytest.fixture
def call(client):
    """The status and the result of a call."""

    def post(name, sample, **fields):
        answer = client.post(f"/biosdk-service/{name}", json=sdk_envelope({"sample": sample, **fields}))
        assert answer.status_code == 200 and answer.json()["errors"] == []
        return answer.json()["response"]["statusCode"], answer.json()["response"]["response"]

    return post


def decisions(results):
    assert [result["galleryIndex"] for result in results] == list(range(len(results)))
    return [result["decisions"]["IRIS"]["match"] for result in results]


def test_quality_passes_a_record_only_if_each_eye_is_good(call):
    def scored(*segments):
        return call("check-quality", of(*segments), modalitiesToCheck=["IRIS"])[1]["scores"]["IRIS"]

    assert 60 < scored(FINGER, iris(1), iris(2))["score"] <= 100
    assert 0 < scored(iris(1, blur_px=4.0))["score"] < 60
    closed = scored(iris(1), iris(2, opening=0))
    assert closed["score"] == 0 and closed["errors"]


def test_each_record_of_a_gallery_gets_its_own_decision(call):
    gallery = [of(iris(3)), of(FINGER, iris(2), iris(1)), of(iris(1, opening=0)), of(sdk_segment(b"abc")), of(FINGER)]
    status, results = call("match", of(iris(1, 1)), gallery=gallery)
    assert (status, decisions(results)) == (200, ["NOT_MATCHED", "MATCHED", "ERROR", "ERROR", "ERROR"])


def test_templates_take_the_place_of_images(call):
    sample = of(FINGER, iris(1), iris(2, subtype="Right"), iris(3, opening=0))
    status, extracted = call("extract-template", sample, modalitiesToExtract=None)
    finger, left, right = extracted["segments"]
    assert (status, finger, left["bdbInfo"]["level"], left["sb"]) == (200, FINGER, "PROCESSED", None)
    assert Template.from_bytes(data_of(left)) == fastiris.extract(synthetic.eye(1).image, "left")
    assert Template.from_bytes(data_of(right)).side == "right"
    assert decisions(call("match", of(iris(2, 1)), gallery=[extracted])[1]) == ["MATCHED"]
    assert decisions(call("match", extracted, gallery=[of(iris(3)), extracted])[1]) == ["NOT_MATCHED", "MATCHED"]
    assert call("check-quality", of(left)) == call("check-quality", of(iris(1)))


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_conversion_gives_a_bare_image(call, kind):
    _, converted = call("convert-format", of(iris(1)), **TO_PNG | {"targetFormat": f"IMAGE/{kind}"})
    image = Image.open(io.BytesIO(data_of(converted["segments"][0])))
    assert image.format == kind and np.abs(np.array(image, int) - synthetic.eye(1).image).mean() < 2


def test_data_may_come_in_base64(call):
    in_base64 = iris(1) | {"bdb": base64.b64encode(data_of(iris(1))).decode()}
    assert call("check-quality", of(in_base64)) == call("check-quality", of(iris(1)))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("sample", "status"),
    [
        (None, 402),
        (of(), 404),
        (of(FINGER), 404),
        (of(sdk_segment(b"")), 404),
        (of(sdk_segment(b"FAC\0 a face")), 401),
        (of(sdk_segment(b"IIR\0")), 401),
        (of(sdk_segment(encoded(np.zeros((3000, 3000), bool), "PNG"))), 401),
        (of(sdk_segment(b"x") | {"bdb": [200]}), 401),
        (of(sdk_segment(b"x") | {"bdb": 7}), 401),
        (of(sdk_segment(b"x") | {"bdbInfo": [1]}), 401),
        (of(*[sdk_segment(b"x")] * 33), 401),
        ({"segments": [7]}, 401),
        ("text", 401),
    ],
)
def test_a_bad_sample_gets_its_status(call, name, sample, status):
    assert call(name, sample, gallery=[sample], **TO_PNG) == (status, None)


def test_the_other_failures(call, monkeypatch):
    good = of(iris(1))
    closed = of(iris(1, opening=0))
    assert call("match", closed, gallery=[good]) == (405, None)
    assert call("match", good, gallery=[]) == (402, None)
    assert call("match", good, gallery=[of(sdk_segment(b""))]) == (404, None)
    assert call("match", good, gallery=[good], modalitiesToMatch=["FACE"]) == (404, None)
    assert call("extract-template", closed) == (406, None)
    assert call("convert-format", good, **TO_PNG | {"targetFormat": "IMAGE/GIF"}) == (401, None)
    assert call("segment", good) == (500, None)
    monkeypatch.setattr(calls, "MAX_CONVERTED_BYTES", 100)
    assert call("convert-format", good, **TO_PNG) == (401, None)
    monkeypatch.setattr(samples, "MAX_REQUEST_IMAGES", 2)
    assert call("match", good, gallery=[good, good]) == (401, None)


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"[" * 9999, b'{"request": 1}', b'{"request": "!"}', b'{"request": "W10"}']
)
def test_a_broken_envelope_is_an_error(client, body):
    answer = client.post("/biosdk-service/match", content=body).json()
    assert (answer["response"], answer["errors"][0]["code"]) == ("", "INVALID_REQUEST_BODY")


def test_the_command_serves_on_loopback_and_logs_no_sample():
    with fastiris_process("mosip", "sdk", "--port", 0, ready="serving") as process:
        url = process.log[0].split()[-1]
        with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
            assert client.get("/").is_success
            info = client.post("/init", json=sdk_envelope({"initParams": {"secret": "hidden"}})).json()["response"]
        process.terminate()
        assert process.wait() == 0
    assert url.startswith("http://127.0.0.1:") and "hidden" not in "".join(process.log)
    assert (info["apiVersion"], info["supportedMethods"]["MATCH"]) == ("0.9", ["IRIS"])


def test_any_other_address_needs_a_private_network(command, monkeypatch):
    monkeypatch.setattr("fastiris.service.server.listen", lambda *_, **__: pytest.fail("it would listen"))
    result = command("mosip", "sdk", "--host", "0.0.0.0")
    assert result.exit_code == 2 and "--private-network" in result.stderr
