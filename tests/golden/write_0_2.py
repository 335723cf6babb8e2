"""How release-0.2.tar.xz was written. Only fastiris 0.2.0 may run this, in the folder tests/:

    python -m golden.write_0_2 ARCHIVE PYTHON_OF_0.1

The archive stands for what users have stored, so it is never written again. It has the galleries that 0.1's has, and:

programme/  a gallery with sides, a rename and a removal, its export, and two copies whose writer was killed
migrated/   a gallery of 0.1 to which this release has added a person
scores/     templates of mates and strangers, with their final distances for one eye and for two
views/      the templates that this release and 0.1 make under gaze and oblong pixels
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from golden.views import VIEWED_EYES, VIEWS, seen
from golden.write_0_1 import FOREIGN_SHAPES, MANY, MINE, PEOPLE, anonymous, from_bits, from_images, image, write_gallery

import fastiris
from fastiris import Gallery, Template, synthetic

SCORED_EYES = range(100, 124)
OTHER_EYES = range(200, 700)
BLURS_PX = (2.5, 3.2)
NOISE_LEVELS = range(8, 50, 3)


def save(templates, folder, kind):
    folder.mkdir(parents=True, exist_ok=True)
    for i, template in enumerate(templates):
        (folder / f"{kind}-{i:02}.bin").write_bytes(template.to_bytes())


def write_each_scheme(folder):
    rng = np.random.default_rng(0)
    for scheme in ("fastiris", "ma", "open-iris"):
        write_gallery(folder / scheme, from_images(scheme=scheme))
    write_gallery(folder / "removed", from_images(), removed=["Zoë"])
    own = fastiris.extract(image(1, 0)).scheme
    bare = {id: [Template.from_bits(*each.to_bits(), own) for each in pair] for id, pair in from_images().items()}
    write_gallery(folder / "bare", bare)
    strict = replace(own, threshold=0.3)
    tightened = {id: [each.with_scheme(strict) for each in pair] for id, pair in from_images().items()}
    write_gallery(folder / "strict", tightened, scheme=strict)
    for scheme, shape in FOREIGN_SHAPES.items():
        write_gallery(folder / scheme, from_bits(scheme, shape, PEOPLE, rng))
    ids = [f"p{i:03}" for i in range(MANY)]
    write_gallery(folder / "mine", from_bits(MINE, MINE.shape, ids, rng), removed=["p001", "p255", "p299"])


def write_contents(gallery, folder):
    """Every template and time that a gallery holds."""
    people = []
    for entry in gallery.entries():
        save(gallery.templates(entry.id), folder, f"person-{len(people)}")
        times = [time and time.isoformat() for time in entry.enrolled_at]
        people.append({"id": entry.id, "sides": entry.sides, "enrolled_at": times})
    (folder / "people.json").write_text(json.dumps(people))


def eye(identity, side=None):
    return fastiris.extract(image(identity, 0), side)


def write_programme(folder):
    with Gallery(folder / "gallery") as gallery:
        gallery.enroll("ada", [eye(1, "left"), eye(2, "right")])
        gallery.enroll("erased", [eye(3, "left"), eye(4, "right")])
        gallery.enroll("old name", eye(5, "right"))
        gallery.enroll("007", eye(6))
        gallery.rename("old name", "Zoë")
        gallery.remove("erased")
        gallery.export(folder / "export")
        write_contents(gallery, folder)
    for change in ("add", "remove"):
        path = shutil.copytree(folder / "gallery", folder / f"killed-in-{change}")
        subprocess.run([sys.executable, "-m", __spec__.name, f"--die-in-{change}", path], check=True)


def die_in_add(path):
    """The row is written, but not committed."""
    from fastiris.store.writer import Writer

    Writer.commit = lambda *_: os._exit(0)
    Gallery(path).add("never added", eye(7))
    sys.exit("the writer did not die")


def die_in_remove(path):
    """The removal is committed, but the row is not wiped."""
    from fastiris.store.segments import Segments

    gallery = Gallery(path)
    gallery.add("half erased", eye(7))
    Segments.wipe = lambda *_: os._exit(0)
    gallery.remove("half erased")
    sys.exit("the writer did not die")


def write_migrated(folder):
    with tempfile.TemporaryDirectory() as older:
        shutil.unpack_archive(Path(__file__).with_name("release-0.1.tar.xz"), older)
        shutil.copytree(Path(older, "removed", "gallery"), folder / "gallery").chmod(0o700)
    with Gallery(folder / "gallery") as gallery:
        gallery.enroll("new", eye(5, "left"))
        write_contents(gallery, folder)


def poor_capture(identity, enrolled, distance):
    """The capture, among ever noisier ones, that lies closest to this distance from the enrolled one."""
    settings = itertools.product(BLURS_PX, NOISE_LEVELS)
    images = [synthetic.eye(identity, 2, opening=0.4, blur_px=blur, noise=noise).image for blur, noise in settings]
    templates = [each for each in fastiris.extract_many(images) if isinstance(each, Template)]
    return min(templates, key=lambda each: abs(fastiris.compare(each, enrolled).distance - distance))


def write_scores(folder):
    """The probes are a good capture of each enrolled eye, then a poor one, and then the stranger most like it."""
    from fastiris.codes.schemes import fastiris as own

    enrolled = [eye(identity) for identity in SCORED_EYES]
    good = [fastiris.extract(image(identity, 1)) for identity in SCORED_EYES]
    poor = list(map(poor_capture, SCORED_EYES, enrolled, np.linspace(0.26, 0.42, len(enrolled))))
    others = [eye(identity) for identity in OTHER_EYES]
    lookalikes = [others[i] for i in fastiris.distances(enrolled, others).argmin(axis=1)]
    probes = good + poor + lookalikes
    save(enrolled, folder, "enrolled")
    save(probes, folder, "probe")

    def one_eye():
        return fastiris.distances(probes, enrolled)

    def two_eyes():
        """Neighbours in the lists are one person's eyes."""
        people = [enrolled[i : i + 2] for i in range(0, len(enrolled), 2)]
        visitors = [probes[i : i + 2] for i in range(0, len(probes), 2)]
        return np.array([[fastiris.compare(visitor, person).distance for person in people] for visitor in visitors])

    bare = [Template.from_bits(*each.to_bits(), "fastiris") for each in probes]
    arrays = {"one_eye": one_eye(), "two_eyes": two_eyes(), "without_textons": fastiris.distances(bare, enrolled)}
    least_inner_evidence = own.INNER_LEAST
    own.INNER_LEAST = -np.inf
    arrays["one_eye_without_lens_rule"] = one_eye()
    arrays["two_eyes_without_lens_rule"] = two_eyes()
    own.INNER_LEAST = least_inner_evidence
    arrays["rates"] = np.array([1e-2, 1e-3, 1e-6, 1e-9])
    arrays["thresholds"] = np.array([own.FASTIRIS.threshold_at(rate) for rate in arrays["rates"]])
    np.savez(folder / "expected.npz", **arrays)


def write_views(folder):
    """Either release runs this."""
    for view in VIEWS:
        for kind, capture in (("enrolled", 0), ("probe", 1)):
            templates = [fastiris.extract(seen(view, identity, capture)) for identity in VIEWED_EYES]
            save(templates, Path(folder, view), kind)


def write_all(folder, older_python):
    write_each_scheme(folder)
    write_programme(folder / "programme")
    write_migrated(folder / "migrated")
    write_scores(folder / "scores")
    write_views(folder / "views" / "0.2")
    subprocess.run([older_python, "-m", __spec__.name, "--views", folder / "views" / "0.1"], check=True)


STEPS_IN_OTHER_PROCESSES = {"--views": write_views, "--die-in-add": die_in_add, "--die-in-remove": die_in_remove}

if __name__ == "__main__":
    if sys.argv[1] in STEPS_IN_OTHER_PROCESSES:
        sys.exit(STEPS_IN_OTHER_PROCESSES[sys.argv[1]](sys.argv[2]))
    if fastiris.__version__ != "0.2.0":
        sys.exit("this must run on the released fastiris 0.2.0")
    with tempfile.TemporaryDirectory() as work, tarfile.open(sys.argv[1], "x:xz", preset=9) as archive:
        write_all(Path(work), sys.argv[2])
        for path in sorted(Path(work).iterdir()):
            archive.add(path, path.name, filter=anonymous)
