"""What a sync costs: python benchmarks/replicas.py FOLDER [SIZE]

SIZE is a million by default, and FOLDER then needs 16 GB. The service runs as a process on loopback. The bytes are
those of the request and the answer with their headers, without TLS.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from fleet import TOKEN, Relay, serving
from transfer import build

from fastiris import Gallery

REPEATS = 21


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def first_syncs(folder, size, url):
    """Leaves the replica `door`."""
    export = folder / "export"
    Gallery(folder / "source").export(export)
    steps = {
        "import": lambda door: door.import_(export),
        "first sync from an export": lambda door: door.sync(export),
        "first sync from a folder": lambda door: door.sync(folder / "source"),
        "first sync from the service": lambda door: door.sync(url, token=TOKEN),
    }
    print(f"| {size:,} templates | Seconds | Templates a second |\n|---|---|---|")
    for name, step in steps.items():
        shutil.rmtree(folder / "door", ignore_errors=True)
        with Gallery(folder / "door") as door:
            seconds = seconds_of(lambda step=step, door=door: step(door))
        print(f"| {name} | {seconds:.1f} | {size / seconds:,.0f} |", flush=True)
    os.sync()  # or the next commit would wait for the export


def later_syncs(folder, url):
    office = Gallery(folder / "source")
    door = Gallery(folder / "door")
    templates = office.templates("person 0") * 6  # three of each eye

    def replace_person():
        office.remove("new hire", skip_unknown=True)
        office.add("new hire", templates)

    def show(name, change, source, counted_source=None):
        times = []
        for _ in range(REPEATS):
            change()
            times.append(seconds_of(lambda: door.sync(source, token=TOKEN)))
        sent = ""
        if counted_source:
            change()
            sent = f"{counted_source.bytes_of(lambda: door.sync(counted_source.url, token=TOKEN)):,}"
        print(f"| {name} | {1000 * statistics.median(times):.1f} | {sent} |", flush=True)

    print("\n| Sync | Milliseconds, median | Bytes |\n|---|---|---|")
    door.sync(folder / "export")
    with Relay(url) as relay:
        show("unchanged, from an export", lambda: None, folder / "export")
        show("unchanged, from a folder", lambda: None, office.path)
        show("unchanged, from the service", lambda: None, url, relay)
        show("one person of six templates, from a folder", replace_person, office.path)
        show("one person of six templates, from the service", replace_person, url, relay)


def main(parent, size=10**6):
    Path(parent).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as name:
        folder = Path(name)
        build(folder, int(size))
        with serving(folder / "source") as (_, url):
            first_syncs(folder, int(size), url)
            later_syncs(folder, url)


if __name__ == "__main__":
    main(*sys.argv[1:])
