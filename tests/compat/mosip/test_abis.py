"""``fastiris mosip abis`` as a process, on a real ActiveMQ broker."""

import json

import pytest
from mosip_stand_ins import (
    ACTIVEMQ_HOME,
    SECRET_KEY,
    Broker,
    Registrar,
    abis_process,
    abis_request,
    fastiris_process,
    wait_until,
)

from fastiris import Gallery

pytestmark = pytest.mark.skipif(not ACTIVEMQ_HOME.is_dir(), reason="activemq is not installed")


@pytest.fixture(scope="module")
def broker(tmp_path_factory, certificate):
    with Broker(tmp_path_factory.mktemp("broker"), certificate.with_name("store.p12")) as running:
        yield running


@pytest.fixture
def registrar(broker):
    with Registrar(broker) as connected:
        yield connected


@pytest.fixture
def start(tmp_path, server, registrar):
    return lambda: abis_process(tmp_path / "gallery", server.config(registrar.config))


@pytest.fixture
def registration(server, person):
    def requests(id, number, visit=0):
        insert = abis_request("insert", referenceId=id, referenceURL=server.share(person(number, visit)))
        return [insert, abis_request("identify", referenceId=id, referenceURL="", flags={"targetFPIR": "30"})]

    return requests


def reasons(answers):
    return [answer.get("failureReason") for answer in answers]


def candidates(answer):
    return [each["referenceId"] for each in answer["candidateList"]["candidates"]]


def test_a_duplicate_is_found_and_deleted(start, registrar, registration, server):
    requests = [*registration("ada", 0), *registration("bo", 1), *registration("again", 0, visit=1)]
    requests += [abis_request("delete", referenceId="again"), abis_request("referenceCount"), abis_request("ping")]
    with start() as process:
        answers = registrar.ask(*requests)
        (pending,) = registrar.ask(abis_request("pendingJobs"))
        process.terminate()
        assert process.wait() == 0
    assert [(each["id"], each["requestId"], each["returnValue"]) for each in answers] == [
        (each["id"], each["requestId"], "1") for each in requests
    ]
    assert [candidates(answer) for answer in answers[1:6:2]] == [[], [], ["ada"]]
    assert (answers[7]["count"], pending["jobscount"], len(server.tokens)) == ("2", "0", 1)
    log = "".join(process.log)
    assert not any(text in log for text in (SECRET_KEY, server.tokens[0], "again", "/v1/"))


def test_no_message_stops_the_queue_and_each_is_answered_in_its_kind(start, registrar, server):
    broken = [b"", b"\xff\0\xfe", b"[]", b"[" * 100_000, b" " * 2**22 + b"{}", b'{"id": 1' + b"0" * 5000 + b"}"]
    missing = abis_request("insert", referenceId="ada", referenceURL=server.url_of(None))
    with start():
        assert reasons(registrar.ask(*broken, missing, as_bytes=True)) == [*"444444", "7"]
        for text in (b"text\0with\n\nNUL\0", b"a\0MESSAGE\n\n{}", b"a\0RECEIPT\n\n", b"a\0ERROR\n\n"):
            assert reasons(registrar.ask(text, as_bytes=True, **{"amq-msg-type": "text"})) == ["4"]
        for as_bytes in (False, True):
            registrar.send(abis_request("ping"), as_bytes=as_bytes)
            frame = registrar.frames.get(timeout=60)
            assert json.loads(frame.body)["returnValue"] == "1"
            assert ("content-length" in frame.headers, frame.headers["persistent"]) == (as_bytes, "true")


def test_a_kill_under_load_loses_nothing_and_doubles_nothing(start, registrar, registration, tmp_path):
    requests = [request for number in range(100) for request in registration(str(number), number % 10)]
    registrar.send(*requests)
    with start():
        answers = [registrar.answer(), registrar.answer()]
    with Gallery(tmp_path / "gallery") as gallery:
        gallery.check()
        assert "0" in gallery
    with start():
        answers += [registrar.answer() for _ in requests[2:]]
        assert registrar.ask(abis_request("referenceCount"))[0]["count"] == "100"
    assert [(each["requestId"], each["returnValue"]) for each in answers] == [
        (each["requestId"], "1") for each in requests
    ]
    assert set(candidates(answers[-1])) == set(map(str, range(9, 99, 10)))
    with Gallery(tmp_path / "gallery") as gallery:
        assert len(gallery) == 200


def test_a_request_waits_while_the_gallery_is_away(start, registrar, registration, tmp_path):
    with start() as process:
        registrar.ask(*registration("ada", 0))
        (tmp_path / "gallery").rename(tmp_path / "away")
        registrar.send(*registration("again", 0, visit=1))
        wait_until(lambda: "has gone" in process.log[-1])
        assert registrar.frames.empty()
        (tmp_path / "away").rename(tmp_path / "gallery")
        assert registrar.answer()["returnValue"] == "1" and candidates(registrar.answer()) == ["ada"]


def test_an_untrusted_broker_is_not_logged_in_to(broker, server, tmp_path):
    config = server.config({"host": "127.0.0.1", "port": broker.tls_port, "tls": True})
    (tmp_path / "abis.json").write_text(json.dumps(config))
    arguments = ["mosip", "abis", tmp_path / "gallery", "--config", tmp_path / "abis.json"]
    with fastiris_process(*arguments, ready='"time"') as process:
        assert "cannot be reached" in process.log[-1]


def test_it_outlives_a_restart_of_the_broker(broker, registrar, registration, server, certificate, tmp_path):
    over_tls = registrar.config | {"port": broker.tls_port, "tls": True}
    plain = Registrar(broker)
    with (
        abis_process(tmp_path / "tls", server.config(over_tls) | {"ca_file": str(certificate)}),
        abis_process(tmp_path / "plain", server.config(plain.config)),
    ):
        for each in (registrar, plain):
            each.ask(*registration("ada", 0))
        broker.kill()
        broker.start()
        for each in (registrar, plain):
            each.connect()
            requests = registration("again", 0, visit=1)
            each.send(*requests)
            answers = iter(each.answer, None)  # the broker may repeat answers whose acknowledgement it had not kept
            found = next(answer for answer in answers if answer["requestId"] == requests[1]["requestId"])
            assert candidates(found) == ["ada"]
