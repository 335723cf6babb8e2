"""One office and its replicas under random changes and faults: python benchmarks/fleet.py FOLDER [REPLICAS] [CHANGES]

The service and each `fastiris sync --every` are processes on loopback. The office enrols, renames, erases, gives the
ids of leavers to new hires, and goes back to a backup. Meanwhile replicas and the service are killed, and connections
are cut. Every fourth replica lives in memory, with an encrypted file. It fails unless no replica that has synced since
an erasure names that person, and every replica ends equal to the office.
"""

import os
import random
import select
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pyrage

from fastiris import Gallery, synthetic

TOKEN = "a-token-for-the-replicas"
EVERY_S = 0.5
PATIENCE_S = 300
FIRST_PEOPLE = 30


def start(*arguments, **options):
    command = [sys.executable, "-m", "fastiris", *map(str, arguments)]
    return subprocess.Popen(command, env={**os.environ, "FASTIRIS_TOKEN": TOKEN}, text=True, **options)


@contextmanager
def serving(gallery_path, *options):
    """The service's process and its address."""
    with start("serve", gallery_path, "--port", 0, *options, stderr=subprocess.PIPE) as process:
        draining = threading.Thread(target=process.stderr.read)
        try:
            url = next(line for line in process.stderr if "serving" in line).split()[-1]
            draining.start()
            yield process, url
        finally:
            process.kill()
        draining.join()


class Relay(socketserver.ThreadingTCPServer):
    """Stands before a service on loopback, counts the bytes, and cuts an answer after as many as `cut_after` gives."""

    request_queue_size = 128

    def __init__(self, service_url):
        super().__init__(("127.0.0.1", 0), None)
        self.service_url = service_url
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.cut_after = lambda: sys.maxsize
        self.bytes = 0
        self.cuts = 0
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def bytes_of(self, call):
        before = self.bytes
        call()
        return self.bytes - before

    def finish_request(self, client, address):
        allowed = self.cut_after()
        service_address = ("127.0.0.1", urlsplit(self.service_url).port)
        with suppress(OSError), socket.create_connection(service_address) as service:
            while True:
                sender = select.select([client, service], [], [])[0][0]
                data = sender.recv(2**16)
                self.bytes += len(data)
                if not data:
                    return
                if sender is client:
                    service.sendall(data)
                    continue
                client.sendall(data[:allowed])
                allowed -= len(data)
                if allowed < 0:
                    self.cuts += 1
                    return


class Door:
    """A replica, and the process that syncs it."""

    def __init__(self, path, url, key):
        self.path = path
        self._key = key
        self._arguments = ["sync", path, url, "--every", EVERY_S, "--key-file", key]
        self._start()

    def _start(self):
        self.process = start(*self._arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        assert self.process.poll() is None, f"the sync of {self.path.name} has ended by itself"
        self.kill()
        self._start()

    def opened(self):
        if self.path.suffix != ".age":
            return Gallery(self.path)
        gallery = Gallery()
        if self.path.exists():
            gallery.sync(self.path, key=self._key)
        return gallery

    def synced_at(self):
        with self.opened() as gallery:
            return gallery.synced_at.timestamp() if gallery.synced_at else 0

    def wait_for_sync_after(self, moment):
        while self.synced_at() <= moment:
            assert time.time() < moment + PATIENCE_S, f"{self.path.name} does not catch up"
            time.sleep(EVERY_S / 2)


class Office:
    """The gallery, with what has been done to it."""

    def __init__(self, folder, rng, changes):
        self.gallery = Gallery(folder / "office")
        self.erased = []  # the time by which each template had been erased, and the template
        self._rng = rng
        self._backup = folder / "backup"
        self._fresh = synthetic.templates(FIRST_PEOPLE + 2 * changes)
        self._names = (f"person {number}." for number in range(sys.maxsize))
        self.gallery.add([next(self._names) for _ in range(FIRST_PEOPLE)], self._take(FIRST_PEOPLE))
        self.gallery.backup(self._backup)

    def _take(self, count):
        return [self._fresh.pop() for _ in range(count)]

    def _anyone(self):
        return self._rng.choice(self.gallery.ids())

    def enrolment(self):
        self.gallery.add(next(self._names), self._take(2))

    def rename(self):
        self.gallery.rename(self._anyone(), next(self._names))

    def erasure(self):
        name = self._anyone()
        templates = self.gallery.templates(name)
        self.gallery.remove(name)
        self.erased += [(time.time(), template) for template in templates]
        return name

    def reuse(self):
        self.gallery.add(self.erasure(), self._take(1))

    def restore(self):
        self.gallery.restore(self._backup)
        self.enrolment()

    def changes(self, count):
        kinds = [self.enrolment] * 8 + [self.rename] * 4 + [self.erasure] * 3 + [self.reuse] * 4 + [self.restore]
        return self._rng.sample(kinds * -(-count // len(kinds)), count)


def contents(gallery):
    return {name: sorted(each.to_bytes() for each in gallery.templates(name)) for name in gallery.ids()}


def search_for_the_erased(door, office):
    """Returns how many were searched for."""
    synced_at = door.synced_at()
    probes = [template for erased_at, template in office.erased if erased_at < synced_at]
    if probes:
        with door.opened() as gallery:
            assert not any(gallery.identify_many(probes)), f"{door.path.name} names someone who was erased"
    return len(probes)


def require_nothing_left(door, office):
    """A folder holds nothing of the erased, and an encrypted file nothing of anyone."""
    gone = [template for _, template in office.erased]
    files = list(door.path.iterdir()) if door.path.is_dir() else [door.path]
    data = b"".join(path.read_bytes() for path in files)
    assert not any(template.record[:64].tobytes() in data for template in gone)
    assert data.count(b"person ") == (len(office.gallery) if door.path.is_dir() else 0)


def run(folder, replicas, changes, seed=0):
    """Returns how often each thing has happened."""
    rng = random.Random(seed)
    tally = Counter()
    key = folder / "key"
    key.write_text(str(pyrage.x25519.Identity.generate()))
    office = Office(folder, rng, changes)
    with ExitStack() as running:
        service, url = running.enter_context(serving(office.gallery.path))
        relay = running.enter_context(Relay(url))
        doors = []
        for number in range(replicas):
            doors.append(Door(folder / (f"door-{number}" if number % 4 else f"door-{number}.age"), relay.url, key))
            running.callback(doors[-1].kill)
        doors[0].wait_for_sync_after(time.time())
        relay.cut_after = lambda: random.randrange(5000) if random.random() < 0.3 else sys.maxsize

        for step, change in enumerate(office.changes(changes)):
            change()
            tally[change.__name__] += 1
            time.sleep(rng.uniform(0, EVERY_S))
            if step % 5 == 2:
                rng.choice(doors).restart()
                tally["replica killed"] += 1
            if step % 50 == 10:
                service.kill()
                service, relay.service_url = running.enter_context(serving(office.gallery.path))
                tally["service killed"] += 1
            tally["search for the erased"] += search_for_the_erased(rng.choice(doors), office)

        finished_at = time.time()
        for door in doors:
            door.wait_for_sync_after(finished_at)
            door.kill()
            tally["search for the erased"] += search_for_the_erased(door, office)
            require_nothing_left(door, office)
            with door.opened() as gallery:
                gallery.check()
                assert contents(gallery) == contents(office.gallery), f"{door.path.name} differs from the office"
            tally["replica equal to the office"] += 1
        tally["connection cut"] = relay.cuts
    return tally


def main(parent, replicas=20, changes=120):
    Path(parent).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as name:
        for what, count in sorted(run(Path(name), int(replicas), int(changes)).items()):
            print(f"{count:8,}  {what}")


if __name__ == "__main__":
    main(*sys.argv[1:])
