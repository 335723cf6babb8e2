"""Replay the iris cases of MOSIP's compliance toolkit: python benchmarks/mosip_replay.py FOLDER

FOLDER lies outside the project. It holds the folder resources/ of the toolkit, and the two files
compliance_test_definitions_{sdk,abis}.json of its test cases. This is a replay, and not a certification.
"""

import json
import sys
import tempfile
import zipfile
from array import array
from collections import Counter
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import httpx2
import jsonschema_rs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import mosip_stand_ins as mosip

from fastiris.inputs.safe_xml import from_base64

PASS_MARK = 60
ARCHIVES = {
    "check-quality": ("CHECK_QUALITY", "Check Quality"),
    "match": ("MATCHER", "Matcher"),
    "extract-template": ("EXTRACT_TEMPLATE", "Extract Template"),
    "convert-format": ("CONVERT_FORMAT", "Convert Format"),
    "insert": ("ABIS_IRIS", "ABIS"),
}
MODALITY_KEYS = {
    "check-quality": "modalitiesToCheck",
    "match": "modalitiesToMatch",
    "extract-template": "modalitiesToExtract",
    "convert-format": "modalitiesToConvert",
}
ACCEPTED_STATUSES = {  # of the validators that look at nothing else
    "QualityCheckInvalidDataValidator": (401, 403),
    "ExtractTemplateInvalidDataValidator": (401, 403),
    "ConvertInvalidDataValidator": (401, 403),
    "MatchInvalidDataValidator": (401, 405),
    "QualityCheckNoDataValidator": (404,),
    "ExtractTemplateNoInputDataValidator": (404,),
    "ConvertNoInputDataValidator": (404,),
    "MatchNoDataValidator": (404,),
    "ExtractTemplateValidator": range(200, 300),
    "MatchMultiGalleryValidator": range(200, 300),
}
FILE_STARTS = {"IMAGE/PNG": b"\x89PNG", "IMAGE/JPEG": b"\xff\xd8"}


class Toolkit:
    """The cases, schemas and inputs in a folder."""

    def __init__(self, folder):
        self._folder = Path(folder)

    def cases(self, kind):
        listed = json.loads((self._folder / f"compliance_test_definitions_{kind}.json").read_text("utf-8"))
        return [case for case in listed if not case.get("inactive")]

    def inputs(self, case):
        """The files of a case by their names. It raises FileNotFoundError if their archive is missing."""
        archive, top = ARCHIVES[case["methodName"][0]]
        prefix = f"{top}/{case['testId']}/"
        with zipfile.ZipFile(self._folder / f"resources/testdata/MOSIP_DEFAULT_{archive}.zip") as files:
            return {name.removeprefix(prefix): files.read(name) for name in files.namelist() if name.startswith(prefix)}

    def faults(self, kind, schema, message):
        """How a message departs from a schema."""
        path = self._folder / f"resources/schemas/{kind}/0.9.0/{schema}.json"
        errors = _validator(path).iter_errors(message)
        return [f"{schema}, at {error.instance_path}: {error.message[-120:]}" for error in errors]


@cache
def _validator(path):
    return jsonschema_rs.Draft201909Validator(json.loads(path.read_text("utf-8")))


def _text(element, path):
    return element.findtext("/".join("{*}" + name for name in path.split("/")), "").strip()


def _registry_id(element, path):
    return {"organization": _text(element, f"{path}/Organization"), "type": _text(element, f"{path}/Type")}


def _version(bir, name):
    return {"major": int(_text(bir, f"{name}/Major")), "minor": int(_text(bir, f"{name}/Minor"))}


def _date(text):
    year, month, day = map(int, text[:10].split("-"))
    hour, minute, second = map(int, text[11:19].split(":"))
    time = {"hour": hour, "minute": minute, "second": second, "nano": 0}
    return {"date": {"year": year, "month": month, "day": day}, "time": time}


def _segment(bir):
    """A BIR as the toolkit's Java writes it in JSON."""
    quality = {
        "algorithm": _registry_id(bir, "BDBInfo/Quality/Algorithm"),
        "score": int(_text(bir, "BDBInfo/Quality/Score")),
        "qualityCalculationFailed": None,
    }
    info = {
        "format": _registry_id(bir, "BDBInfo/Format"),
        "creationDate": _date(_text(bir, "BDBInfo/CreationDate")),
        "type": [_text(bir, "BDBInfo/Type").upper()],
        "subtype": _text(bir, "BDBInfo/Subtype").split() or None,
        "level": _text(bir, "BDBInfo/Level").upper(),
        "purpose": _text(bir, "BDBInfo/Purpose").upper(),
        "quality": quality,
    }
    return {
        "version": _version(bir, "Version"),
        "cbeffversion": _version(bir, "CBEFFVersion"),
        "birInfo": {"integrity": False, "payload": None},
        "bdbInfo": info,
        "bdb": array("b", from_base64(_text(bir, "BDB"))).tolist(),
        "sb": None,
        "sbInfo": None,
        "birs": None,
        "others": None,
    }


def _record(content):
    segments = [_segment(bir) for bir in ElementTree.fromstring(content).findall("{*}BIR")]
    return {"version": None, "cbeffversion": None, "birInfo": None, "segments": segments, "others": {}}


def _sdk_request(toolkit, case, method, earlier_result):
    """A match that follows an extraction has the extracted record as its gallery."""
    if method == "init":
        return {"initParams": {}}
    files = toolkit.inputs(case)
    request = {"sample": _record(files["probe.xml"]), MODALITY_KEYS[method]: ["IRIS"]}
    if method == "convert-format":
        formats = {"sourceFormat": "convertSourceFormat", "targetFormat": "convertTargetFormat"}
        request |= {key: case["otherAttributes"][attribute] for key, attribute in formats.items()}
        return request | {"sourceParams": None, "targetParams": None}
    if earlier_result:
        request |= {"sample": _record(files["match/probe.xml"]), "gallery": [earlier_result]}
    elif method == "match":
        request["gallery"] = [_record(files[name]) for name in sorted(files) if name.startswith("gallery")]
    return request | {"flags": None}


def _sdk_satisfies(validator, case, status, result):
    is_negative = case["isNegativeTestcase"]
    if validator in ACCEPTED_STATUSES:
        return status in ACCEPTED_STATUSES[validator]
    if not 200 <= status < 300:
        return validator == "QualityCheckValidator" and is_negative and status in (403, 406)
    if validator == "QualityCheckValidator":
        return (result["scores"]["IRIS"]["score"] < PASS_MARK) == is_negative
    if validator == "MatchValidator":
        return {each["decisions"]["IRIS"]["match"] for each in result} == {"NOT_MATCHED" if is_negative else "MATCHED"}
    assert validator == "ConvertDataValidator", validator
    start = FILE_STARTS[case["otherAttributes"]["convertTargetFormat"]]
    return all(array("b", segment["bdb"]).tobytes().startswith(start) for segment in result["segments"])


def _further_validators(case, step):
    return [each["name"] for each in case["validatorDefs"][step] if each["name"] != "SchemaValidator"]


def replay_sdk_case(toolkit, case, client):
    """What is wrong with the answers to a case."""
    faults = []
    result = None
    for step, method in enumerate(case["methodName"]):
        request = _sdk_request(toolkit, case, method, result)
        answer = client.post(f"/{method}", json=mosip.sdk_envelope(request)).raise_for_status().json()
        faults += toolkit.faults("sdk", case["responseSchema"][step], answer)
        status = answer["response"].get("statusCode")
        result = answer["response"].get("response")
        for validator in _further_validators(case, step):
            if not _sdk_satisfies(validator, case, status, result):
                faults.append(f"{validator}, with the status {status}")
    return faults


def _spoiled(request, how):
    """The request, made wrong as a case asks. Two of the ways concern the data share, and leave it as it is."""
    url = request.get("referenceURL", "")
    changes = {
        "newUnknownValue": {"newUnknownValue": "a value"},
        "incorrectReferenceURL": {"referenceURL": url.replace("datashare", "datashare1")},
        "invalidReferenceURL": {"referenceURL": url.replace("/", ":", 1)},
        "invalidRequestTime": {"requesttime": "Sun, 29 Mar 2020 07:01:24 GMT"},
        "invalidId": {"id": "abis.invalid.id"},
    }
    renamed = {f"invalid_{key}" if key == how else key: value for key, value in request.items()}
    return renamed | changes.get(how, {})


def _inserts(toolkit, case, server):
    attributes = case["otherAttributes"]
    how = attributes.get("invalidRequestAttribute")
    files = toolkit.inputs(case)
    numbers = range(1, int(attributes["insertCount"]) + 1) if attributes.get("bulkInsert") else [""]
    for number in numbers:
        key = mosip.new_key() if how == "incorrectPartnerId" else server.key
        content = mosip.sealed(files[f"cbeff{number}.xml"], key)
        url = server.url_of(mosip.mosip_error("DAT-SER-006") if how == "expireDataShareUrl" else content)
        id = attributes.get("insertReferenceId") or f"{case['testId']}_{number}".rstrip("_")
        yield mosip.abis_request("insert", referenceId=id, referenceURL=url)


def _identify(case):
    attributes = case["otherAttributes"]
    request = mosip.abis_request("identify", referenceId=attributes["identifyReferenceId"])
    if attributes.get("identifyGalleryIds"):
        request["gallery"] = {"referenceIds": [{"referenceId": id} for id in attributes["identifyGalleryIds"]]}
    return request


def _abis_satisfies(validator, case, answer, new_tokens):
    attributes = case["otherAttributes"]
    count = answer.get("candidateList", {}).get("count")
    verdicts = {
        "ExpectedFailureReasonValidator": answer.get("failureReason") == attributes.get("expectedFailureReason"),
        "ExpectedDuplicateCountValidator": count == attributes.get("expectedDuplicateCount"),
        "IdentifyDuplicateFoundValidator": count not in (None, "0"),
        "ABISTokenValidator": new_tokens == 0,
    }
    return verdicts[validator]


def replay_abis_case(toolkit, case, registrar, server):
    """What is wrong with the answers to a case. The case's people are deleted afterwards."""
    attributes = case["otherAttributes"]
    token_count = len(server.tokens)
    faults = []
    ids = set()
    for step, method in enumerate(case["methodName"]):
        requests = _inserts(toolkit, case, server) if method == "insert" else [_identify(case)]
        requests = [_spoiled(request, attributes.get("invalidRequestAttribute")) for request in requests]
        ids.update(request["referenceId"] for request in requests if "referenceId" in request)
        answers = registrar.ask(*requests)
        if attributes.get("insertReferenceId"):  # the first insert only takes the reference
            answers = answers[1:]
        for answer in answers:
            faults += toolkit.faults("abis", case["responseSchema"][step], answer)
            for validator in _further_validators(case, step):
                if not _abis_satisfies(validator, case, answer, len(server.tokens) - token_count):
                    faults.append(f"{validator}, with {answer}")
    registrar.ask(*(mosip.abis_request("delete", referenceId=id) for id in ids))
    return faults


def report(name, cases, replay):
    """Print a line for each case, and return how many failed."""
    counts = Counter({"pass": 0, "fail": 0})
    for case in cases:
        try:
            faults = replay(case)
            verdict = "fail" if faults else "pass"
        except FileNotFoundError as error:
            faults = [f"{Path(error.filename).name} is missing"]
            verdict = "cannot run"
        counts[verdict] += 1
        print(case["testId"], verdict, *faults, sep="  ")
    print(f"{name}: " + ", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return counts["fail"]


def replay_sdk(toolkit):
    cases = toolkit.cases("sdk")
    cases = [
        each for each in cases if each["otherAttributes"]["modalities"] == ["iris"] or "init" in each["methodName"]
    ]
    with (
        mosip.fastiris_process("mosip", "sdk", "--port", 0, ready="serving") as process,
        httpx2.Client(base_url=process.log[0].split()[-1], trust_env=False, timeout=60) as client,
    ):
        return report("SDK", cases, lambda case: replay_sdk_case(toolkit, case, client))


def replay_abis(toolkit, folder):
    mosip.write_key(mosip.new_key(), folder / "key.pem")
    with (
        mosip.Broker(folder) as broker,
        mosip.Registrar(broker) as registrar,
        mosip.DataShareServer(folder / "key.pem") as server,
        mosip.abis_process(folder / "gallery", server.config(registrar.config)),
    ):
        return report("ABIS", toolkit.cases("abis"), lambda case: replay_abis_case(toolkit, case, registrar, server))


def main(toolkit_folder):
    toolkit = Toolkit(toolkit_folder)
    with tempfile.TemporaryDirectory() as folder:
        failures = replay_sdk(toolkit) + replay_abis(toolkit, Path(folder))
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
