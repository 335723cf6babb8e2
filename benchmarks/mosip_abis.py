"""Registrations a second through the ABIS and through the plain library, and a kill under that load.

    python benchmarks/mosip_abis.py FOLDER [--people 100000 1000000]

A registration is an insert of both eyes, and then an identify. The library gets the same CBEFF records, in batches of
the ABIS's largest size. The broker and the data share run on the same cores as the ABIS. All eyes are generated, and
the galleries are kept in FOLDER.
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import mosip_stand_ins as mosip
from record_files import cbeff_of

import fastiris
from fastiris import synthetic
from fastiris.compat.mosip.abis.worker import LARGEST_BATCH
from fastiris.threads import parallel_map, spans

PEOPLE_PER_ADD = 25_000
DISTINCT_PEOPLE = 100_000  # beyond, the same templates come again under new ids
WARM_UP = 4  # registrations that bring the gallery into memory


def build_gallery(path, people):
    source = synthetic.TemplateSource()
    with fastiris.Gallery(path) as gallery:
        for first in range(0, min(people, DISTINCT_PEOPLE), PEOPLE_PER_ADD):
            starts = [start for start in range(first, people, DISTINCT_PEOPLE) if str(start) not in gallery]
            drawn = source.draw(2 * min(PEOPLE_PER_ADD, people - first), first) if starts else []
            eyes = [template.with_side(("left", "right")[place % 2]) for place, template in enumerate(drawn)]
            for start in starts:
                added = eyes[: 2 * (people - start)]
                gallery.add([str(start + place // 2) for place in range(len(added))], added)


def record_of(number, kind):
    return cbeff_of(synthetic.eye(1000 + 2 * number).image, synthetic.eye(1001 + 2 * number).image, kind)


def forget(path, records):
    with fastiris.Gallery(path) as gallery:
        gallery.remove(records, skip_unknown=True)


def register_in_library(gallery, records, ids):
    for span in spans(len(ids), LARGEST_BATCH // 2):
        people = list(parallel_map(fastiris.extract_eyes, [records[id] for id in ids[span]]))
        owners = [id for id, eyes in zip(ids[span], people, strict=True) for _ in eyes]
        gallery.add(owners, [eye for eyes in people for eye in eyes])
        assert all(gallery.matches_many(people))


def library_rate(path, records):
    ids = list(records)
    with fastiris.Gallery(path) as gallery:
        register_in_library(gallery, records, ids[:WARM_UP])
        start = time.perf_counter()
        register_in_library(gallery, records, ids[WARM_UP:])
        return len(ids[WARM_UP:]) / (time.perf_counter() - start)


def requests_for(records, server):
    requests = []
    for id, record in records.items():
        requests.append(mosip.abis_request("insert", referenceId=id, referenceURL=server.share(record)))
        requests.append(mosip.abis_request("identify", referenceId=id))
    return requests


def abis_rate(start_abis, registrar, requests):
    timed = requests[2 * WARM_UP :]
    with start_abis():
        registrar.ask(*requests[: 2 * WARM_UP])
        start = time.perf_counter()
        answers = registrar.ask(*timed)
        seconds = time.perf_counter() - start
    assert {answer["returnValue"] for answer in answers} == {"1"}
    return len(timed) / 2 / seconds


def kill_under_load(start_abis, registrar, requests, path):
    """Kill it once a third of the requests are answered, look into the gallery, and let it finish."""
    registrar.send(*requests)
    with start_abis():
        answers = [registrar.answer() for _ in range(len(requests) // 3)]
    time.sleep(1)  # for the answers that are on their way
    answers += [registrar.answer() for _ in range(registrar.frames.qsize())]
    acknowledged = [request["referenceId"] for request in requests[: len(answers) : 2]]
    with fastiris.Gallery(path) as gallery:
        lost = sum(id not in gallery for id in acknowledged)
    with start_abis():
        answers += [registrar.answer() for _ in requests[len(answers) :]]
    assert [answer["requestId"] for answer in answers] == [request["requestId"] for request in requests]
    failed = sum(answer["returnValue"] != "1" for answer in answers)
    with fastiris.Gallery(path) as gallery:
        doubled = sum(len(gallery.templates(request["referenceId"])) > 2 for request in requests[::2])
    return (
        f"killed after {len(acknowledged)} inserts: {lost} lost; after a restart, {doubled} doubled and {failed} failed"
    )


def measure(path, records, registrar, server):
    start_abis = partial(mosip.abis_process, path, server.config(registrar.config))
    forget(path, records)
    plain = library_rate(path, records)
    forget(path, records)
    adapter = abis_rate(start_abis, registrar, requests_for(records, server))
    print(f"  registrations a second: library {plain:.1f}, ABIS {adapter:.1f} ({adapter / plain:.0%})", flush=True)
    forget(path, records)
    print(f"  {kill_under_load(start_abis, registrar, requests_for(records, server), path)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--people", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--registrations", type=int, default=128)
    parser.add_argument("--images", choices=["JPEG2000", "raw"], default="JPEG2000", help="MOSIP's are JPEG 2000")
    arguments = parser.parse_args()
    drawn = parallel_map(partial(record_of, kind=arguments.images), range(WARM_UP + arguments.registrations))
    records = {f"new-{number}": record for number, record in enumerate(drawn)}
    with tempfile.TemporaryDirectory() as folder:
        key_path = Path(folder, "key.pem")
        mosip.write_key(mosip.new_key(), key_path)
        with (
            mosip.Broker(folder) as broker,
            mosip.Registrar(broker) as registrar,
            mosip.DataShareServer(key_path) as server,
        ):
            for people in arguments.people:
                path = arguments.folder / f"abis-{people}"
                build_gallery(path, people)
                print(f"{people:,} people", flush=True)
                measure(path, records, registrar, server)


if __name__ == "__main__":
    main()
