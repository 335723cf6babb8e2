"""What the ABIS does with requests, without a broker."""

import json
import shutil
from contextlib import ExitStack, closing

import pytest
from image_files import record
from mosip_stand_ins import abis_request
from record_files import bir, cbeff

from fastiris import FastIrisError, Gallery, GalleryError, synthetic
from fastiris.audit import AuditLog
from fastiris.compat.mosip.abis import journal
from fastiris.compat.mosip.abis.failures import RequestError
from fastiris.compat.mosip.abis.journal import Journal
from fastiris.compat.mosip.abis.messages import read_request
from fastiris.compat.mosip.abis.operations import Job, Operations, batch_length
from fastiris.compat.mosip.abis.people import templates_in
from fastiris.pipeline import ExtractionOptions


def insert(id, eyes):
    """Here a URL is "person/visit"."""
    return abis_request("insert", referenceId=id, referenceURL=eyes)


def identify(id, *gallery, **fields):
    listed = [{"referenceId": each} for each in gallery]
    return abis_request("identify", referenceId=id, gallery={"referenceIds": listed, "url": None}, **fields)


def delete(id):
    return abis_request("delete", referenceId=id)


def summary(result):
    """A failure's reason, the ids of an identify, or else what the answer adds."""
    if isinstance(result, RequestError):
        return result.reason
    if "candidateList" in result:
        return sorted(each["referenceId"] for each in result["candidateList"]["candidates"])
    return result


class Abis:
    def __init__(self, folder, captures):
        self.folder = folder
        self._captures = captures
        self._open = ExitStack()
        self.restart()

    def close(self):
        self._open.close()

    def restart(self):
        self.close()
        self.gallery = self._open.enter_context(Gallery(self.folder / "gallery"))
        self.journal = self._open.enter_context(closing(Journal(self.folder / "journal")))
        self._operations = Operations(self.gallery, self.journal, 1e-3, AuditLog(self.folder / "audit"))

    def _job(self, fields):
        request = read_request(json.dumps(fields).encode())
        if not request.needs_record:
            return Job(request)
        number, visit = map(int, request.url.split("/"))
        return Job(request, [self._captures[2 * number][visit], self._captures[2 * number + 1][visit]])

    def serve(self, *requests):
        jobs = list(map(self._job, requests))
        waiting = jobs
        while waiting:
            length = batch_length(job.request for job in waiting)
            self._operations.serve(waiting[:length], len(waiting) - length)
            waiting = waiting[length:]
        return [summary(job.result) for job in jobs]


@pytest.fixture
def abis(tmp_path, captures):
    with closing(Abis(tmp_path, captures)) as running:
        yield running


@pytest.mark.parametrize("together", [True, False])
def test_a_batch_has_the_results_of_one_request_after_another(abis, together):
    steps = [
        (identify("", referenceURL="0/0"), []),
        (abis_request("referenceCount"), {"count": "0"}),
        (delete("ada"), 12),
        (identify("ada"), 12),
        (insert("ada", "0/0"), {}),
        (identify("ada"), []),
        (identify("ada", "ada2"), 12),
        (insert("ada2", "0/1"), {}),
        (insert("ada2", "1/0"), 10),
        (insert("bo", "1/0"), {}),
        (identify("ada2"), ["ada"]),
        (identify("bo", referenceURL="0/2"), []),
        (identify(None, referenceURL="0/2"), ["ada", "ada2"]),
        (identify(None, "bo", "ada2", referenceURL="0/2"), ["ada2"]),
        (identify(None, referenceURL="0/0", flags={"maxResults": "1", "other": "x"}), ["ada"]),
        (abis_request("referenceCount"), {"count": "3"}),
        (delete("ada"), {}),
        (delete("ada"), 12),
        (identify("ada2"), []),
        (insert("ada", "1/1"), {}),
        (identify("bo"), ["ada"]),
    ]
    requests, expected = zip(*steps, strict=True)
    results = abis.serve(*requests) if together else [abis.serve(request)[0] for request in requests]
    assert results == list(expected)


def test_waiting_identifies_share_a_pass_at_each_requested_rate(abis, monkeypatch):
    passes = []

    def matches_many(probes, fpir, ids):
        passes.append((len(probes), fpir))
        return [[] for _ in probes]

    monkeypatch.setattr(abis.gallery, "matches_many", matches_many)
    strict = identify("ada", flags={"targetFPIR": "50"})
    abis.serve(insert("ada", "0/0"), identify("ada"), strict, insert("bo", "1/0"), identify("bo"))
    assert passes == [(2, 1e-3), (1, pytest.approx(1e-5))]


def test_a_message_that_comes_again_changes_nothing(abis):
    first = insert("ada", "0/0")
    refused = insert("ada", "1/0")
    erasure = delete("ada")
    assert abis.serve(first, first, refused) == [{}, {}, 10]
    abis.restart()
    assert abis.serve(first, refused, erasure, erasure) == [{}, 10, {}, {}]
    assert abis.serve(erasure, first, refused) == [{}, 2, 2] and len(abis.gallery) == 0
    assert abis.serve(insert("ada", "0/1"), erasure) == [{}, 2] and len(abis.gallery) == 2
    events = [json.loads(line)["event"] for line in (abis.folder / "audit").read_text().splitlines()]
    assert events == ["enrolled", "erased", "enrolled"]


@pytest.mark.parametrize("is_made", [False, True])
@pytest.mark.parametrize(
    ("method", "message", "count"), [("add", insert("bo", "1/0"), 4), ("remove", delete("ada"), 0)]
)
def test_a_crash_on_either_side_of_a_change_is_made_good(abis, monkeypatch, is_made, method, message, count):
    abis.serve(insert("ada", "0/0"))
    change = getattr(abis.gallery, method)

    def crash(*arguments, **options):
        if is_made:
            change(*arguments, **options)
        raise OSError

    monkeypatch.setattr(abis.gallery, method, crash)
    with pytest.raises(OSError):
        abis.serve(message)
    abis.restart()
    assert abis.serve(message) == [{}] and len(abis.gallery) == count


def test_a_gallery_that_has_gone_is_not_taken_for_an_empty_one(abis):
    abis.serve(insert("ada", "0/0"))
    shutil.rmtree(abis.gallery.path)
    with pytest.raises(GalleryError):
        abis.serve(insert("ada2", "0/1"), identify("ada2"))


def test_the_journal_has_one_user_and_keeps_the_newest(abis, monkeypatch):
    with pytest.raises(FastIrisError, match="another ABIS"):
        Journal(abis.folder / "journal")
    monkeypatch.setattr(journal, "KEPT_DIGESTS", 3)
    for number in range(8):
        abis.journal.note("begun", [b"%d" % number])
        with open(abis.folder / "journal", "ab") as file:
            file.write(b"cut")
        abis.restart()
    assert [number for number in range(8) if abis.journal.has("begun", b"%d" % number)] == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"id": "abis.invalid.id"}, 14),
        ({"id": ["list"]}, 14),
        ({"version": "1.0"}, 13),
        ({"requestId": None}, 6),
        ({"requesttime": None}, 9),
        ({"requesttime": "Sun, 29 Mar 2020 07:01:24 GMT"}, 15),
        ({"requesttime": "2020-13-29T07:01:24.692Z"}, 15),
        ({"referenceId": " ", "invalid_referenceId": "ada"}, 5),
        ({"id": "mosip.abis.insert"}, 8),
        ({"unknown": 1}, 4),
        ({"referenceId": 7}, 4),
        ({"referenceId": "a\0"}, 4),
        ({"referenceId": "\ud800"}, 4),
        ({"referenceId": "a" * 257}, 4),
        ({"gallery": ["ada"]}, 4),
        ({"gallery": {"url": "elsewhere"}}, 4),
        ({"gallery": {"referenceIds": ["ada"]}}, 4),
        ({"flags": {"targetFPIR": "nan"}}, 4),
        ({"flags": {"maxResults": 0}}, 4),
    ],
)
def test_a_wrong_message_has_its_reason(change, reason):
    assert read_request(json.dumps(identify("ada") | change).encode()).error.reason == reason


def iris(identity, subtype="Left", **look):
    return bir(record(2011, [synthetic.eye(identity, **look).image]), subtype)


def test_a_record_that_could_hide_a_duplicate_is_a_failure():
    reasons = [
        (b"", 11),
        (b"<BIR>", 16),
        (cbeff(), 16),
        (cbeff(bir(b"")), 11),
        (cbeff(bir(b"ridges", kind="Finger")), 11),
        (cbeff(bir(b"FIR\0 ridges")), 11),
        (cbeff(iris(1, opening=0), iris(2, "Right", opening=0)), 18),
        (cbeff(iris(1, blur_px=4.0)), 18),
        (cbeff(iris(1), iris(2), iris(3)), 18),
    ]
    for content, reason in reasons:
        with pytest.raises(RequestError) as failure:
            templates_in(content, ExtractionOptions())
        assert failure.value.reason == reason
    one_eyed = cbeff(bir(b""), iris(1, opening=0), iris(2, "Right"))
    assert [template.side for template in templates_in(one_eyed, ExtractionOptions())] == ["right"]


def test_a_replica_is_refused_since_its_next_sync_would_drop_each_insert(tmp_path):
    office = Gallery()
    office.add("ada", synthetic.templates(1))
    replica = Gallery()
    replica.sync(office)
    with closing(Journal(tmp_path / "journal")) as opened, pytest.raises(GalleryError, match="is a replica"):
        Operations(replica, opened, 0.001, AuditLog())
