"""The service against the same calls in Python, on Linux: python benchmarks/service.py [TEMPLATES [REQUESTS]]

With REQUESTS, such as 100000, it also shows how the service's memory grows over so many.

The client is a few lines over sockets, so that it takes little of the CPU that it shares with the service. It has a
door's named token, whose attempts are counted, and the service keeps its metrics and an audit log.
"""

import asyncio
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import httpx2
import numpy as np
from PIL import Image

import fastiris
from fastiris import Gallery, synthetic
from fastiris.service import token_file

PEOPLE = 40
CONNECTIONS = 16
FULL_TOKEN = "a-token-for-this-benchmark"
DOOR_TOKEN = "a-door-token-for-this-benchmark"


def jpeg(identity, capture):
    file = io.BytesIO()
    Image.fromarray(synthetic.eye(identity, capture).image).save(file, "JPEG", quality=92)
    return file.getvalue()


def request(route, upload, token=DOOR_TOKEN, **fields):
    form = httpx2.Request("POST", "/", data=fields, files={"image": upload})
    lines = [f"POST /{route} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {token}"]
    lines += [f"{name}: {form.headers[name]}" for name in ("Content-Type", "Content-Length")]
    return "\r\n".join([*lines, "", ""]).encode() + form.read()


async def ask(connection, data):
    reader, writer = connection
    writer.write(data)
    head = await reader.readuntil(b"\r\n\r\n")
    answer = json.loads(await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1])))
    assert head.startswith(b"HTTP/1.1 200"), answer
    return answer


@contextmanager
def serving(path, threads):
    door = token_file.Token("gate", "door", token_file.hash_of(DOOR_TOKEN.encode()), attempts=token_file.MAX_ATTEMPTS)
    path.with_suffix(".tokens").write_text(json.dumps(asdict(door)))
    environment = {**os.environ, "FASTIRIS_TOKEN": FULL_TOKEN, "FASTIRIS_NUM_THREADS": str(threads)}
    log = path.with_suffix(".log")
    listening = re.compile(r"127.0.0.1:(\d+)\n")
    command = [
        sys.executable,
        "-m",
        "fastiris",
        "serve",
        path,
        "--port",
        "0",
        "--audit-log",
        path.with_suffix(".audit"),
    ]
    with (
        log.open("w") as file,
        subprocess.Popen(command, env=environment, stderr=file) as process,
    ):
        while not listening.search(log.read_text()):
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        try:
            yield process.pid, int(listening.search(log.read_text())[1])
        finally:
            process.terminate()


def quantiles_ms(seconds):
    return "median {:6.2f} ms, 99th percentile {:6.2f} ms".format(*1e3 * np.quantile(seconds, [0.5, 0.99]))


async def one_at_a_time(name, port, calls, rounds=400):
    """`calls` are (request, the same in Python). They take turns, so that both meet the same machine."""
    connection = await asyncio.open_connection("127.0.0.1", port)
    times = []
    for data, call in islice(cycle(calls), rounds):
        start = time.perf_counter()
        expected = call()
        middle = time.perf_counter()
        answer = await ask(connection, data)
        times.append((middle - start, time.perf_counter() - middle))
        assert list(answer.values()) == [expected]
    in_python, by_request = np.transpose(times[len(calls) :])
    print(f"{name}\n  in Python {quantiles_ms(in_python)}\n  a request {quantiles_ms(by_request)}")
    print(f"  added     {quantiles_ms(by_request - in_python)}")


async def load(port, requests, count):
    """The requests answered in a second, and each one's time."""
    waiting = islice(cycle(requests), count)
    times = []

    async def client():
        connection = await asyncio.open_connection("127.0.0.1", port)
        for data in waiting:
            sent = time.perf_counter()
            await ask(connection, data)
            times.append(time.perf_counter() - sent)

    start = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(CONNECTIONS)))
    return count / (time.perf_counter() - start), times


async def against_a_batch(name, port, gallery, images, count=400, rounds=3):
    rates = []
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        gallery.identify_many(fastiris.extract_many(islice(cycle(images), count)))
        batch_rate = count / (time.perf_counter() - start)
        rate, each = await load(port, [request("identify", image) for image in images], count)
        rates.append((rate, batch_rate, 100 * rate / batch_rate))
        times += each
    print("{}: {:.0f} a second, a batch {:.0f}: {:.0f}%;".format(name, *np.median(rates, axis=0)), quantiles_ms(times))


async def memory(pid, port, images, count):
    """One request in 20 is an image to identify; the others are templates to verify, which are quick."""
    templates = [fastiris.extract(image).to_bytes() for image in images]
    requests = [request("verify", each, FULL_TOKEN, id=str(i)) for i, each in enumerate(templates)] * 19
    requests += [request("identify", image) for image in images]
    sizes = []
    for _ in range(5):
        await load(port, requests, count // 5)
        sizes.append(int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024)
    print(f"MB of its own after each fifth of {count:,} requests:", *(f"{size:.1f}" for size in sizes))


async def measure(gallery, pid, port, requests):
    mates = [jpeg(i, 1) for i in range(PEOPLE)]
    strangers = [jpeg(1000 + i, 1) for i in range(PEOPLE)]

    def identify(image):
        found = gallery.identify(fastiris.extract_eyes(image))
        return found and found.id

    def verify(id, image):
        return gallery.verify(id, fastiris.extract_eyes(image)).is_match

    for name, images in (("mates", mates), ("strangers", strangers)):
        calls = [(request("identify", image), partial(identify, image)) for image in images]
        await one_at_a_time(f"identify, {name}", port, calls)
        await against_a_batch(f"  {CONNECTIONS} connections", port, gallery, images)
    calls = [(request("verify", each, id=str(i)), partial(verify, str(i), each)) for i, each in enumerate(mates)]
    await one_at_a_time("verify", port, calls)
    if requests:
        await memory(pid, port, mates, requests)


async def extraction_rates(ports, count=300, rounds=5):
    """The rates of /extract, a row for each round. The services take turns, so that all meet the same machine."""
    requests = [request("extract", jpeg(i, 1), FULL_TOKEN) for i in range(PEOPLE)]
    rates = np.zeros((rounds, len(ports)))
    for row, column in np.ndindex(rates.shape):
        rates[row, column], _ = await load(ports[column], requests, count)
    return rates


def gain_of_two_threads(folder):
    """With one thread for extraction, the service still reads HTTP on a second core, unless it is kept to one."""
    with (
        serving(Path(folder, "two"), 2) as (_, two_threads),
        serving(Path(folder, "one"), 1) as (_, one_thread),
        serving(Path(folder, "pinned"), 1) as (pid, one_core),
    ):
        os.sched_setaffinity(pid, {min(os.sched_getaffinity(0))})  # the threads that it starts later inherit this
        rates = asyncio.run(extraction_rates([two_threads, one_thread, one_core]))
    print(f"extract on two threads: {np.median(rates[:, 0]):.0f} a second")
    for column, name in ((1, "one thread"), (2, "one thread on one core")):
        print(f"  {np.median(rates[:, 0] / rates[:, column]):.2f} times {name}")


def main(templates=100_000, requests=0):
    with tempfile.TemporaryDirectory() as folder, Gallery(Path(folder, "gallery")) as gallery:
        for start in range(PEOPLE, templates, 20_000):
            numbers = range(start, min(start + 20_000, templates))
            gallery.add(map(str, numbers), synthetic.templates(len(numbers), seed=start))
        gallery.add(map(str, range(PEOPLE)), [gallery.extract(jpeg(i, 0)) for i in range(PEOPLE)])
        print(f"{len(gallery):,} templates, {fastiris.get_num_threads()} threads")
        with serving(gallery.path, fastiris.get_num_threads()) as (pid, port):
            asyncio.run(measure(gallery, pid, port, requests))
        gain_of_two_threads(folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
