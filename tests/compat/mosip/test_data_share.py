"""The configuration of the ABIS, and its fetches."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from mosip_stand_ins import SECRET_KEY, DataShareServer, mosip_error, new_key, sealed, write_key

from fastiris import InputError
from fastiris.compat.mosip.abis.config import Config, read_config
from fastiris.compat.mosip.abis.data_share import DataShare
from fastiris.compat.mosip.abis.failures import RequestError
from fastiris.service import limits

BROKER = {"host": "127.0.0.1"}


def client_of(server, auth=(), ca_file=None, **data_share):
    config = server.config(BROKER) | {"ca_file": ca_file}
    config["auth"].update(auth)
    config["data_share"].update(data_share)
    return DataShare(Config.model_validate(config))


def reason_for(client, url):
    with pytest.raises(RequestError) as failure:
        client.record_at(url)
    assert not re.search(rf"{SECRET_KEY}|token\.|/v1/", str(failure.value))
    return failure.value.reason


def redirect_to(url):
    return lambda handler: handler.reply(b"", 307, Location=url)


def test_one_token_serves_all_until_it_is_refused(server):
    client = client_of(server)
    urls = [server.share(b"record")] * 8
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(client.record_at, urls)) == {b"record"} and len(server.tokens) == 1
        server.tokens.append("another")
        assert set(pool.map(client.record_at, urls)) == {b"record"} and len(server.tokens) == 3


@pytest.mark.parametrize("old_nonce_bytes", [None, 16, 32])
def test_each_envelope_opens_with_any_of_the_keys(server, old_nonce_bytes, tmp_path):
    write_key(new_key(), tmp_path / "next.pem")
    client = client_of(server, private_keys=[tmp_path / "next.pem", server.key_path])
    assert client.record_at(server.url_of(sealed(b"record", server.key, old_nonce_bytes))) == b"record"


def test_a_record_may_be_unencrypted_only_if_no_key_is_configured(server):
    url = server.url_of(b"<BIR/>")
    assert client_of(server, private_keys=[]).record_at(url) == b"<BIR/>"
    assert reason_for(client_of(server), url) == 11


def test_each_failure_has_its_reason(server, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY_BYTES", 2000)
    reasons = [
        (mosip_error("DAT-SER-006"), 17),
        (mosip_error("DAT-SER-003"), 11),
        (mosip_error("KER-ATH-401"), 7),
        (mosip_error("KER-ATH-403"), 7),
        (mosip_error(f"{SECRET_KEY} is wrong"), 7),
        (mosip_error(None), 7),
        (b"", 11),
        (sealed(b"record", new_key()), 11),
        (sealed(b"record", server.key)[:-4], 11),
        (sealed(bytes(2000), server.key), 7),
        (None, 7),
        (lambda handler: handler.reply(b"cut", **{"Content-Length": 9}), 7),
        (lambda handler: handler.wfile.write(handler.headers["Cookie"].encode()), 7),
        (lambda handler: handler.reply(b"", 302, Location=handler.path), 7),
    ]
    client = client_of(server)
    assert [reason_for(client, server.url_of(content)) for content, _ in reasons] == [each for _, each in reasons]
    assert reason_for(client_of(server, auth={"secret_key": "wrong"}), server.share(b"record")) == 7


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nSlow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_reply_that_never_ends_is_given_up(server, start):
    def drip(handler):
        handler.wfile.write(start)
        with suppress(OSError):
            while True:
                handler.wfile.write(b"a")
                time.sleep(0.02)

    assert reason_for(client_of(server, timeout_s=0.3, private_keys=[]), server.url_of(drip)) == 7


def test_nothing_goes_to_a_host_that_is_not_configured(server, key_path, monkeypatch):
    with DataShareServer(key_path) as other:
        monkeypatch.setenv("http_proxy", other.origin)
        elsewhere = other.share(b"record")
        disguised = elsewhere.replace("http://", f"{server.origin}@")
        redirects = [server.url_of(redirect_to(url)) for url in (elsewhere, elsewhere.removeprefix("http:"))]
        client = client_of(server)
        for url in (elsewhere, disguised, *redirects, key_path.as_uri(), "http://[", server.origin + "/a b"):
            assert reason_for(client, url) == 7
        moved_auth = {"url": server.url_of(redirect_to(elsewhere))}
        assert reason_for(client_of(server, auth=moved_auth, hosts=[other.origin]), elsewhere) == 7
        assert client.record_at(server.url_of(redirect_to(server.share(b"record")))) == b"record"
        assert other.paths == []


def test_a_certificate_must_be_trusted(key_path, certificate):
    with DataShareServer(key_path, certificate) as server:
        url = server.share(b"record")
        assert reason_for(client_of(server), url) == 7 and server.paths == []
        assert client_of(server, ca_file=certificate).record_at(url) == b"record"


@pytest.fixture
def manuals_config(monkeypatch):
    monkeypatch.setenv("FASTIRIS_MOSIP_SECRET_KEY", SECRET_KEY)
    page = (Path(__file__).parents[3] / "docs" / "mosip.md").read_text("utf-8")
    return json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_manuals_configuration(manuals_config, tmp_path, encoding):
    (tmp_path / "abis.json").write_text(json.dumps(manuals_config), encoding)
    config = read_config(tmp_path / "abis.json")
    assert config.data_share.private_keys == [tmp_path / "abis.pem"]
    assert config.auth.secret_key.get_secret_value() == SECRET_KEY and SECRET_KEY not in repr(config)


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("broker", {"tls": False}, "unencrypted"),
        ("auth", {"url": "http://mosip.example/auth"}, "unencrypted"),
        ("data_share", {"hosts": ["http://mosip.example"]}, "unencrypted"),
        ("data_share", {"hosts": ["https://mosip.example/v1"]}, "no path"),
        ("data_share", {"hosts": []}, "data_share.hosts"),
        ("auth", {"url": f"https://abis:{SECRET_KEY}@mosip.example"}, "auth.url"),
        ("auth", {"secretKey": SECRET_KEY}, "auth.secretKey"),
        ("auth", {"secret_key": ""}, "FASTIRIS_MOSIP_SECRET_KEY"),
        ("broker", {"answer_queue": "mosip-to-abis1"}, "the same"),
    ],
)
def test_a_wrong_configuration_names_the_key_and_no_secret(manuals_config, tmp_path, section, change, message):
    manuals_config[section].update(change)
    (tmp_path / "abis.json").write_text(json.dumps(manuals_config))
    with pytest.raises(InputError, match=message) as error:
        read_config(tmp_path / "abis.json")
    assert SECRET_KEY not in str(error.value)
