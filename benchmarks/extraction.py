"""An extraction against an older release's, and on two threads: python benchmarks/extraction.py PYTHON

PYTHON has a release of fastiris installed. The sides take turns, so that all meet the same machine. It takes about two
minutes, on Linux with two idle cores. The real sets are used if FASTIRIS_DATA names them; see docs/accuracy.md.
"""

import asyncio
import io
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import datasets
import numpy as np
import service
from PIL import Image

import fastiris
from fastiris import synthetic

REAL_SETS = ("ubiris", "interval", "lamp", "upol")  # from the smallest images to the largest
IMAGES = 24  # of each set
ROUNDS = 5
BATCH = 160  # images in a round on threads

# For each line that it reads, it extracts every image of a file once, and prints the seconds that this took.
TIMER = """
import sys, time
import numpy, fastiris
images = list(numpy.load(sys.argv[1]).values())
for line in sys.stdin:
    start = time.perf_counter()
    for image in images:
        try:
            fastiris.extract(image)
        except fastiris.NoIrisError:
            pass
    print(time.perf_counter() - start, flush=True)
"""


def image_sets():
    """Each set's name, and those of its images that are not refused."""
    generated = [synthetic.eye(identity).image for identity in range(IMAGES)]
    sets = {"generated": generated}
    sets["generated, in a large frame"] = [np.pad(image, ((400, 400), (640, 640)), "edge") for image in generated]
    for name in REAL_SETS if "FASTIRIS_DATA" in os.environ else ():
        entries = datasets.entries(name)
        sets[name] = [fastiris.read_image(entry) for entry in entries[:: len(entries) // IMAGES][:IMAGES]]
    for name, images in sets.items():
        results = zip(images, fastiris.extract_many(images), strict=True)
        yield name, [image for image, result in results if isinstance(result, fastiris.Template)]


def milliseconds_an_image(commands, images, folder):
    """For each command that starts a Python, in its best round."""
    path = Path(folder, "images.npz")
    np.savez(path, *images)
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    timers = [subprocess.Popen([*command, "-c", TIMER, path], **options) for command in commands]
    seconds = np.zeros((2 * ROUNDS, len(timers)))
    for row, column in np.ndindex(seconds.shape):
        print(file=timers[column].stdin, flush=True)
        seconds[row, column] = float(timers[column].stdout.readline())
    for timer in timers:
        timer.communicate()
    return 1e3 * seconds.min(axis=0) / len(images)


def gain_in_a_batch(images):
    batch = list(islice(cycle(images), BATCH))
    seconds = np.zeros((ROUNDS, 2))
    for row, column in np.ndindex(seconds.shape):
        fastiris.set_num_threads(column + 1)
        start = time.perf_counter()
        list(fastiris.extract_many(batch))
        seconds[row, column] = time.perf_counter() - start
    return np.median(seconds[:, 0] / seconds[:, 1])


def as_jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=92)
    return file.getvalue()


async def gains_in_the_service(images, ports):
    """The rate of /extract at the first port, over that at each of the others."""
    files = [as_jpeg(image) for image in images]
    results = zip(files, fastiris.extract_many(files), strict=True)
    usable = [file for file, result in results if isinstance(result, fastiris.Template)]
    requests = [service.request("extract", file, service.FULL_TOKEN) for file in usable]
    rates = np.zeros((ROUNDS, len(ports)))
    for row, column in np.ndindex(rates.shape):
        rates[row, column], _ = await service.load(ports[column], requests, BATCH)
    return np.median(rates[:, :1] / rates[:, 1:], axis=0)


def main(release_python):
    print("| Images | Size | ms | The release's | Ratio | Two threads, batch | Service | Against one core |")
    print("|---|---|---|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        service.serving(Path(folder, "two"), 2) as (_, two_threads),
        service.serving(Path(folder, "one"), 1) as (_, one_thread),
        service.serving(Path(folder, "pinned"), 1) as (pid, one_core),
    ):
        # With one thread for extraction, the service still reads HTTP on a second core, unless it is kept to one.
        os.sched_setaffinity(pid, {min(os.sched_getaffinity(0))})
        for name, images in image_sets():
            ours, theirs = milliseconds_an_image([[sys.executable], [release_python, "-I"]], images, folder)
            in_service = asyncio.run(gains_in_the_service(images, [two_threads, one_thread, one_core]))
            figures = [ours, theirs, ours / theirs, gain_in_a_batch(images), *in_service]
            height, width = images[0].shape
            print(f"| {name} | {width}×{height} |", *(f"{figure:.2f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
