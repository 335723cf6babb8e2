"""Whether those whom an older release enrolled are still identified: python benchmarks/upgrades.py PYTHON...

Each PYTHON has a release of fastiris installed. It enrols the first image of each eye, and identifies the later ones.
This version then identifies the same images in the gallery that the release wrote.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import datasets
from PIL import Image

import fastiris

WIDENING = 1.08  # as by a camera with oblong pixels
# Copies of `mmu`, as other cameras would have shown it.
CAMERAS = {
    "mmu-wide": lambda image: image.resize((round(image.width * WIDENING), image.height), Image.Resampling.LANCZOS),
    "mmu-sideways": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "mmu-inverted": lambda image: image.transpose(Image.Transpose.ROTATE_180),
}

# It uses only what every release has, and prints the version and the id that it gives each later image.
IN_THE_RELEASE = """
import json, sys
import fastiris

entries = fastiris.list_inputs(sys.argv[1])
enrolled, answers = set(), {}
results = list(fastiris.extract_many(entries))
with fastiris.Gallery(sys.argv[2]) as gallery:
    for number, (entry, result) in enumerate(zip(entries, results)):
        if entry.id in enrolled:
            answers[number] = None
        elif isinstance(result, fastiris.Template):
            gallery.add([entry.id], [result])
        enrolled.add(entry.id)
    for number in answers:
        if isinstance(results[number], fastiris.Template):
            found = gallery.identify(results[number])
            answers[number] = found and found.id
print(json.dumps([fastiris.__version__, list(answers.items())]))
"""


def altered(name, change, folder):
    """The manifest of a copy of a set, with a change to each image."""
    lines = ["path,id"]
    for number, entry in enumerate(datasets.entries(name)):
        image = Image.fromarray(fastiris.read_image(entry))
        change(image).save(folder / f"{number}.png", compress_level=1)
        lines.append(f"{number}.png,{entry.id}")
    manifest = folder / "altered.csv"
    manifest.write_text("\n".join(lines))
    return manifest


def manifest_of(name, folder):
    if name in CAMERAS:
        return altered("mmu", CAMERAS[name], folder)
    return Path(os.environ["FASTIRIS_DATA"], f"{name}.csv")


def identify(gallery, result):
    found = gallery.identify(result) if isinstance(result, fastiris.Template) else None
    return found and found.id


def report(python, manifest, entries, results, gallery_path):
    run = subprocess.run([python, "-I", "-c", IN_THE_RELEASE, manifest, gallery_path], capture_output=True, check=True)
    version, answers = json.loads(run.stdout)
    before = {number for number, id in answers if id == entries[number].id}
    with fastiris.Gallery(gallery_path) as gallery:
        today = {number: identify(gallery, results[number]) for number, _ in answers}
    after = {number for number, id in today.items() if id == entries[number].id}
    wrong = [number for number, id in today.items() if id and number not in after]
    return (
        f"of {len(answers)} probes, {version} identified {len(before)} and this version {len(after)} in its gallery; "
        f"{len(before - after)} lost, {len(after - before)} gained, {len(wrong)} wrong"
    )


def main(pythons, names):
    for name in names:
        with tempfile.TemporaryDirectory() as work:
            manifest = manifest_of(name, Path(work))
            entries = fastiris.list_inputs(manifest)
            results = list(fastiris.extract_many(entries))
            for number, python in enumerate(pythons):
                print(f"{name}:", report(python, manifest, entries, results, Path(work, f"g{number}")), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+", metavar="PYTHON")
    parser.add_argument("--sets", nargs="+", default=[*datasets.NAMES, *CAMERAS])
    options = parser.parse_args()
    main(options.pythons, options.sets)
