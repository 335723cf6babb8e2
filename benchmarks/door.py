"""The figures of docs/door.md, from simulated visits: python benchmarks/door.py PART [--recordings CSV]

The parts are those of `PARTS`. `reflex`, `fakes` and `replays` need the recordings that docs/door.md names.
`cost` is the only one that depends on the machine. The lamp's moments are seeded here, so that runs agree.
"""

import argparse
import itertools
import multiprocessing
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
from datasets import entries
from real_visitors import RealVisitor, RecordedPupil, Recordings, WavedStill, captures_by_eye

import fastiris
from fastiris import synthetic
from fastiris.door import challenge, looks

FPS = 30
ENROLLED_CAPTURES = 3
CAPTURES_PER_VISIT = 3
VISIT_S = 1.2
FRAME_SHAPE = (480, 640)


@cache
def enrolment(eye):
    return [fastiris.extract(path) for path in captures_by_eye()[eye][:ENROLLED_CAPTURES]]


def gallery_of(eyes):
    gallery = fastiris.Gallery()
    for eye in eyes:
        gallery.add(eye, enrolment(eye))
    return gallery


def later_captures(eye):
    return captures_by_eye()[eye][ENROLLED_CAPTURES:]


def halves():
    """The eyes of the odd subjects, and of the even ones."""
    odd = [eye for eye in captures_by_eye() if int(eye.split("/")[1]) % 2]
    return odd, [eye for eye in captures_by_eye() if eye not in odd]


def later_visits(_):
    """Every later capture is in one visit."""
    gallery = gallery_of(captures_by_eye())
    tally = Counter()
    usable_frames = []
    for eye in captures_by_eye():
        paths = later_captures(eye)
        for start in range(0, len(paths), CAPTURES_PER_VISIT):
            visitor = RealVisitor(paths[start : start + CAPTURES_PER_VISIT], seed=tally["visits"])
            decided = list(fastiris.visits(gallery, visitor.frames(VISIT_S), FPS))
            ids = [visit.id for visit in decided]
            tally["visits"] += 1
            tally["missed"] += eye not in ids
            tally["given a wrong id"] += bool(set(ids) - {eye, None})
            tally["with two decisions"] += len(decided) > 1
            usable_frames += [visit.usable_frames for visit in decided]
    print(f"later visits: {dict(tally)}; {tally['missed'] / tally['visits']:.2%} missed")
    print(f"usable frames until the decision: median {np.median(usable_frames):g}, most {max(usable_frames)}")


def queue(_):
    """Every eye comes once, with no empty frame between. Half are enrolled."""
    enrolled, _strangers = halves()
    order = list(captures_by_eye())
    random.Random(0).shuffle(order)
    stays = (RealVisitor(later_captures(eye)[::-1], seed).frames(VISIT_S) for seed, eye in enumerate(order))
    decided = list(fastiris.visits(gallery_of(enrolled), itertools.chain.from_iterable(stays), FPS))
    is_right = [visit.id for visit in decided] == [eye if eye in enrolled else None for eye in order]
    print(f"a queue of {len(order)}: {len(decided)} visits; each right, and in order: {is_right}")


def strangers(_):
    """Each eye stays for 10 s, through all its captures, before a gallery of the other half of the subjects."""
    rates = (1e-2, 1e-3)
    named = Counter()
    doubled = Counter()
    known = {}
    extract = looks.extractions_of_frame

    def extract_once(frame, options):
        key = hash(frame.pixels[::7].tobytes())
        if key not in known:
            known[key] = extract(frame, options)
        return known[key]

    for enrolled, others in itertools.permutations(halves()):
        gallery = gallery_of(enrolled)
        for seed, eye in enumerate(others):
            frames = list(RealVisitor(captures_by_eye()[eye], seed).frames(10, FPS / 2))
            known.clear()
            for fpir in rates:
                with mock.patch.object(looks, "extractions_of_frame", extract_once):
                    decided = list(fastiris.visits(gallery, frames, FPS / 2, fpir=fpir))
                named[fpir] += any(visit.id for visit in decided)
                doubled[fpir] += len(decided) != 1
    for fpir in rates:
        stays = len(captures_by_eye())
        print(f"fpir {fpir:g}: of {stays} strangers, {named[fpir]} named, {doubled[fpir]} not given just one decision")


def challenged(make_visitor, count, first_seed=0, **options):
    """The first visit of each of some visitors, all of whom would match without a lamp."""
    eyes = list(captures_by_eye())
    results = []
    for seed in range(first_seed, first_seed + count):
        eye = eyes[seed % len(eyes)]
        paths = later_captures(eye)
        visitor = make_visitor(paths[seed // len(eyes) % len(paths)], seed)
        with mock.patch.object(challenge, "chance", random.Random(seed)):
            decided = fastiris.visits(gallery_of([eye]), visitor.frames(15), FPS, visitor.lamp, **options)
            results.append(next(decided))
            decided.close()
    return results


def outcomes(results):
    return dict(Counter(visit.outcome for visit in results))


def reflex(arguments):
    recordings = Recordings(arguments.recordings)
    results = challenged(lambda path, seed: RecordedPupil(path, seed, recordings, narrowing=0.1), arguments.count)
    times_s = [visit.decided_s for visit in results if visit.outcome == "match"]
    in_time = sum(time_s <= 3 for time_s in times_s)
    print(f"living, narrowing by a tenth: {outcomes(results)}; median {np.median(times_s):.1f} s from the first frame")
    print(f"passed within 3 s: {in_time} of {len(results)}, {in_time / len(results):.1%}")


def fakes(arguments):
    """The pictures are flawless, so that the inspector is of no help."""
    recordings = Recordings(arguments.recordings)
    makers = {
        "waved stills": WavedStill,
        "plain replays": lambda path, seed: RecordedPupil(path, seed, recordings, narrowing=0),
    }
    for name, make_visitor in makers.items():
        print(f"{name}: {outcomes(challenged(make_visitor, arguments.count))}")


def replays(arguments):
    """Each holds a deep reflex, whose lamp came on at a moment between these two."""
    recordings = Recordings(arguments.recordings)
    kinds = {"somewhere in 10 s": (0, 10), "timed by someone who knows the door": (0.5, 1.7)}
    for name, moments_s in kinds.items():

        def make_replay(path, seed, moments_s=moments_s):
            reflex_s = np.random.default_rng(seed).uniform(*moments_s)
            return RecordedPupil(path, seed, recordings, narrowing=0.3, reflex_s=reflex_s)

        passed = outcomes(challenged(make_replay, arguments.count)).get("match", 0)
        print(f"replays with a reflex {name}: {passed} of {arguments.count} passed, {passed / arguments.count:.1%}")


def tracker(_):
    for entry in entries("tracker"):
        with fastiris.read_video(entry.path) as frames:
            decided = list(fastiris.visits(fastiris.Gallery(), frames))
        print(f"tracker {entry.id}: {outcomes(decided)}")


def in_frame(image):
    margins = [(whole - part) // 2 for whole, part in zip(FRAME_SHAPE, image.shape, strict=True)]
    return np.pad(image, [(margin, margin) for margin in margins], "edge")


def room(seconds, is_moving):
    """Generated furniture, under a camera's noise. If it moves, every frame differs from the last."""
    rng = np.random.default_rng(0)
    furniture = np.kron(rng.integers(40, 200, (12, 16)), np.ones((40, 40)))
    frames = [np.roll(furniture, 7 * step * is_moving, 1) + rng.normal(0, 3, FRAME_SHAPE) for step in range(10)]
    return itertools.islice(itertools.cycle([frame.astype(np.uint8) for frame in frames]), round(seconds * FPS))


def generated_gallery():
    gallery = fastiris.Gallery()
    gallery.add(map(str, range(1000)), synthetic.templates(1000))
    gallery.add("ada", fastiris.extract(synthetic.eye(1).image))
    return gallery


def share_of_a_core(gallery, frames, lamp=None):
    """The time that making the frames takes is left out."""
    making_s = 0.0
    count = 0

    def timed_frames():
        nonlocal making_s, count
        start = time.process_time()
        for frame in frames:
            making_s += time.process_time() - start
            count += 1
            yield frame
            start = time.process_time()

    start = time.process_time()
    list(fastiris.visits(gallery, timed_frames(), FPS, lamp))
    return (time.process_time() - start - making_s) / (count / FPS)


def cost(_):
    """At 640×480 and 30 frames a second, among 1,001 people."""
    gallery = generated_gallery()
    share_of_a_core(gallery, synthetic.Visitor(1).frames(1))  # loads the networks
    print(f"an empty scene: {share_of_a_core(gallery, room(60, is_moving=False)):.1%} of a core")
    print(f"an empty scene that moves: {share_of_a_core(gallery, room(60, is_moving=True)):.1%}")
    for name, identity, has_lamp in (("a visit", 1, False), ("a stranger's visit", 2, False), ("with a lamp", 1, True)):
        visitors = [synthetic.Visitor(identity, capture) for capture in range(1, 8)]
        shares = [
            share_of_a_core(gallery, map(in_frame, each.frames(3)), each.lamp if has_lamp else None)
            for each in visitors
        ]
        print(f"{name}, of 3 s: {np.median(shares):.1%}")


def peak_mb():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def watch_for_an_hour(folder):
    """A visit of a second every ten seconds. The frames are decoded once, and held."""
    empty, *stays = (list(fastiris.read_video(f"{folder}/{name}.mkv")) for name in ("empty", "ada", "stranger"))
    peaks_mb = []

    def frames():
        for number in range(360):
            yield from itertools.islice(itertools.cycle(empty), 9 * FPS)
            yield from (frame for frame in stays[number % 2] for _ in range(3))
            if number % 60 == 59:
                peaks_mb.append(peak_mb())

    decided = outcomes(fastiris.visits(fastiris.Gallery(f"{folder}/people"), frames(), FPS))
    print(f"an hour: {decided}; peak memory after each ten minutes, in MB: {peaks_mb}")


def hour(_):
    """The door has a process of its own, which has drawn no eyes."""
    with tempfile.TemporaryDirectory() as folder:
        generated_gallery().backup(f"{folder}/people")
        synthetic.write_video(f"{folder}/empty.mkv", room(10 / FPS, is_moving=False))
        for name, identity in (("ada", 1), ("stranger", 2)):
            synthetic.write_video(f"{folder}/{name}.mkv", map(in_frame, synthetic.Visitor(identity).frames(1, 10)))
        door = multiprocessing.get_context("spawn").Process(target=watch_for_an_hour, args=[folder])
        door.start()
        door.join()


PARTS = {part.__name__: part for part in (later_visits, queue, strangers, reflex, fakes, replays, tracker, cost, hour)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*PARTS, "all"])
    parser.add_argument("--recordings", help="Warsaw-BioBase-Pupil-Dynamics-v2.1-excerpt.csv")
    parser.add_argument("--count", type=int, default=250, help="visits of each kind, with a lamp")
    arguments = parser.parse_args()
    if arguments.part in ("reflex", "fakes", "replays", "all") and not arguments.recordings:
        parser.error("this part needs --recordings")
    if arguments.part != "all":
        return PARTS[arguments.part](arguments)
    for part in PARTS:
        options = ["--recordings", arguments.recordings, "--count", str(arguments.count)]
        subprocess.run([sys.executable, __file__, part, *options], check=True)


if __name__ == "__main__":
    main()
