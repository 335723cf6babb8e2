"""How well eyes are found on the real sets: python benchmarks/segmentation.py [PART...] [--sets ...]

Pairs are scored by the first look alone, the distance of version 0.1, so that only segmentation differs from that.
"""

import argparse
import io
from collections import Counter
from functools import cache, partial
from pathlib import Path

import artefacts
import datasets
import numpy as np
from PIL import Image
from scipy import ndimage, stats

import fastiris
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.evaluation import ErrorCurve

MOST_ALTERED = 100  # eyes of each set

extracted = cache(datasets.Extracted)


def first_look(probes, references):
    """A table of distances, in which a refused image (None) matches nothing."""
    rows, columns = ([i for i, each in enumerate(templates) if each] for templates in (probes, references))
    records = np.array([references[i].record for i in columns])
    table = np.full((len(probes), len(references)), np.inf, np.float32)
    table[np.ix_(rows, columns)] = FASTIRIS.scan([FASTIRIS.prepare(probes[i].record) for i in rows], records, True)[0]
    return table


def recognition(name, options):
    """All pairs; and the mates missed by the quarter of the images that scores lowest, and by the highest."""
    data = extracted(name)
    table = first_look(data.templates, data.templates)
    whole, even = (ErrorCurve.of(*data.pairs(table, which)) for which in (True, data.subjects % 2 == 0))
    refused = [entry for entry, usable in zip(datasets.entries(name), data.usable, strict=True) if not usable]
    reasons = Counter(error.reason for error in fastiris.extract_many(refused))
    yield f"EER {whole.eer():.3%} (even subjects {even.eer():.3%}), {len(refused)} refused {dict(reasons)}"

    first, second = np.nonzero(np.triu((data.ids[:, None] == data.ids) & np.outer(data.usable, data.usable), 1))
    quality = np.array([each.quality if each else 0 for each in data.templates])
    poorer, distances = np.minimum(quality[first], quality[second]), table[first, second]
    missed = np.array_split(distances[np.argsort(poorer)] > FASTIRIS.threshold_at(), 4)
    by_quarter = ", ".join(f"{quarter.mean():.1%}" for quarter in missed)
    correlation = stats.spearmanr(poorer, distances)[0]
    yield f"mates missed, by quarter of quality: {by_quarter}; rank correlation with distance {correlation:.2f}"


def masks(name, options):
    """The mean F1 against masks in a folder, which are named as their images are and white on the iris."""
    scores = []
    for entry in datasets.entries(name):
        for path in options.masks.glob(f"{Path(entry).stem}.*") if options.masks else ():
            truth, found = fastiris.read_image(path) > 127, fastiris.find_eyes(entry)
            ours = found[0].mask if found else np.zeros_like(truth)
            scores.append(2 * (ours & truth).sum() / (ours.sum() + truth.sum()))
    if scores:
        yield f"mask F1 {np.mean(scores):.3f} over {len(scores)} images"


def from_the_side(image, found, degrees=40):
    size = round(image.shape[1] * np.cos(np.radians(degrees))), image.shape[0]
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.LANCZOS))


def tilted(image, found, degrees):
    return np.array(Image.fromarray(image).rotate(degrees, Image.Resampling.BICUBIC, expand=True))


def cropped_and_masked(image, found):
    """Image type 7 of ISO/IEC 19794-6: grey lids and a white sclera with soft borders, and margins of 0.6 and 0.2."""
    (y, x), iris, (upper, lower) = np.indices(image.shape), found.iris, found.eyelids
    painted = image.astype(float)
    sclera, lids = np.hypot(x - iris.x, y - iris.y) > 1.03 * iris.radius, (y < upper.height(x)) | (y > lower.height(x))
    for region, grey in ((sclera, 200), (lids, 128)):
        painted += ndimage.gaussian_filter(region.astype(float), 1.2) * (grey - painted)
    kept = np.ix_(abs(y[:, 0] - iris.y) < 1.2 * iris.radius, abs(x[0] - iris.x) < 1.6 * iris.radius)
    return np.rint(painted[kept]).astype(np.uint8)


def interlaced(image, found):
    frame = image.copy()
    frame[1::2] = np.roll(image, round(0.15 * found.iris.radius), axis=1)[1::2]
    return frame


def with_a_light_pupil(image, found):
    y, x = np.indices(image.shape)
    inside_px = found.pupil.radius - np.hypot(x - found.pupil.x, y - found.pupil.y)
    cover = np.clip(1 + inside_px / 2, 0, 1)
    return np.rint(image + cover * (230.0 - image)).astype(np.uint8)


def in_a_4k_frame(image, found):
    frame = np.full((2160, 3840), np.median(image), np.uint8)
    frame[700 : 700 + image.shape[0], 1100 : 1100 + image.shape[1]] = image
    return frame


ALTERATIONS = {
    "40° from the side": from_the_side,
    "60° from the side": partial(from_the_side, degrees=60),
    "cropped and masked": cropped_and_masked,
    "tilted 35°": partial(tilted, degrees=35),
    "tilted 50°": partial(tilted, degrees=-50),
    "on its side": partial(tilted, degrees=90),
    "upside down": partial(tilted, degrees=180),
    "interlaced": interlaced,
    "light pupil": with_a_light_pupil,
    "blurred": artefacts.blur,
    "in a 4K frame": in_a_4k_frame,
}


def alterations(name, options):
    """Of the eyes whose first two images match, how many still do once the second is altered."""
    data, listed = extracted(name), datasets.entries(name)
    seconds = [i for i, first in enumerate(data.firsts) if i == first + 1 and data.usable[[first, i]].all()]
    seconds = [i for i in seconds if fastiris.compare(data.templates[i - 1], data.templates[i]).is_match][:MOST_ALTERED]
    images = [fastiris.read_image(listed[i]) for i in seconds]
    found = [fastiris.segment(image) for image in images]
    references = [data.templates[i - 1] for i in seconds]

    def share_that_match(probes):
        return np.mean(
            [
                isinstance(probe, fastiris.Template) and fastiris.compare(probe, reference).is_match
                for probe, reference in zip(probes, references, strict=True)
            ]
        )

    shares = {
        what: share_that_match(fastiris.extract_many(map(how, images, found))) for what, how in ALTERATIONS.items()
    }
    pairs = (np.hstack([image, images[0][: len(image)]]) if len(image) == len(images[0]) else image for image in images)
    eyes = fastiris.extract_many(pairs, eyes=True)
    shares["beside another eye"] = share_that_match(each[0] if isinstance(each, list) else each for each in eyes)
    yield f"of {len(seconds)} eyes, still match: " + ", ".join(f"{what} {share:.0%}" for what, share in shares.items())


def thumbnails(name, options):
    """The share of enlarged thumbnails that are refused as too small, by four methods, each with and without JPEG."""
    listed = datasets.entries(name)
    chosen = [entry for entry in listed[:: len(listed) // 12] if fastiris.find_eyes(entry)]
    shares = {}
    for across_px in (16, 24, 32, 44, 60):
        results = fastiris.extract_many(each for entry in chosen for each in enlargements(entry, across_px))
        shares[across_px] = np.mean([getattr(each, "reason", None) == "too_small" for each in results])
    yield "too small, by pixels across: " + ", ".join(
        f"{across_px}: {share:.0%}" for across_px, share in shares.items()
    )


def enlargements(entry, across_px):
    image = Image.fromarray(fastiris.read_image(entry))
    scale = across_px / (2 * fastiris.segment(image).iris.radius)
    thumbnail = image.resize((round(scale * image.width), round(scale * image.height)), Image.Resampling.LANCZOS)
    for method in ("NEAREST", "BILINEAR", "BICUBIC", "LANCZOS"):
        enlarged = thumbnail.resize(image.size, Image.Resampling[method])
        file = io.BytesIO()
        enlarged.save(file, "JPEG", quality=85)
        yield from (enlarged, file.getvalue())


PARTS = {"recognition": recognition, "masks": masks, "alterations": alterations, "thumbnails": thumbnails}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--sets", nargs="+", default=datasets.NAMES)
    parser.add_argument("--masks", type=Path, help="a folder of true masks")
    options = parser.parse_args()
    for name in options.sets:
        for part in options.parts:
            for line in PARTS[part](name, options):
                print(f"{name}: {line}", flush=True)
