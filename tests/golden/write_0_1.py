"""How release-0.1.tar.xz was written. Only fastiris 0.1.0 may run this: python write_0_1.py ARCHIVE

The archive stands for what users have stored, so it is never written again. A later release adds one of its own.
"""

import json
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import fastiris
from fastiris import BitScheme, Gallery, Template, synthetic

PEOPLE = {"007": 1, "Zoë": 2, "ada, b": 3}  # an id, and the identity of its generated eye
FOREIGN_SHAPES = {"osiris": (6, 64, 512), "usit": (10240,), "masek": (20, 480)}
MINE = BitScheme(name="mine", shape=(4, 64), angular_axis=1, rotation_step=2, max_shift=3, threshold=0.2)
MANY = 300  # rows, which take more than one file


def image(identity, capture):
    return synthetic.eye(identity, capture).image


def from_images(**settings):
    """For each id, an enrolled template and a later one."""
    return {id: [fastiris.extract(image(eye, c), **settings) for c in (0, 1)] for id, eye in PEOPLE.items()}


def from_bits(scheme, shape, ids, rng):
    """For each id, random bits, and the same turned a little with a twentieth of them flipped."""
    pairs = {}
    for id in ids:
        code, mask = rng.random(shape) < 0.5, np.ones(shape, bool)
        mask[..., 8:24] = False
        later = np.roll(code, 2, -1) ^ (rng.random(shape) < 0.05)
        pairs[id] = [Template.from_bits(bits, mask, scheme) for bits in (code, later)]
    return pairs


def write_gallery(folder, pairs, removed=(), **settings):
    """A gallery, the bytes of some of its templates and of a probe for each, and what the release says of them."""
    with Gallery(folder / "gallery", **settings) as gallery:
        gallery.add(list(pairs), [first for first, _ in pairs.values()])
        if removed:
            gallery.remove(removed)
        ids, rows = gallery.ids(), len(gallery)
    shown = ids if len(ids) <= 3 else [ids[0], ids[len(ids) // 2], ids[-1]]
    enrolled, probes = zip(*(pairs[id] for id in shown), strict=True)
    for kind, templates in (("enrolled", enrolled), ("probe", probes), ("removed", [pairs[id][0] for id in removed])):
        for i, template in enumerate(templates):
            (folder / f"{kind}-{i}.bin").write_bytes(template.to_bytes())
    scheme, records = enrolled[0].scheme, np.array([each.record for each in enrolled])
    arrays = {"records": records, "distances": fastiris.distances(probes, enrolled)}
    if isinstance(scheme, BitScheme):
        arrays["short"] = scheme.shorten(records)
        arrays["code"], arrays["mask"] = (np.packbits(bits) for bits in enrolled[0].to_bits())
    np.savez(folder / "expected.npz", **arrays)
    facts = {"ids": ids, "rows": rows, "shown": shown, "scheme": [scheme.name, scheme.version]}
    facts |= {"threshold": scheme.threshold, "rotation_deg": fastiris.compare(enrolled[0], probes[0]).rotation_deg}
    facts |= {name: getattr(enrolled[0], name) for name in ("category", "quality", "dimensions")}
    (folder / "expected.json").write_text(json.dumps(facts))


def write_strips(folder):
    for identity in (1, 2):
        Image.fromarray(image(identity, 0)).save(folder / f"eye-{identity}.png")
        strip = fastiris.normalize(image(identity, 0), fastiris.segment(image(identity, 0)))
        made = {scheme: fastiris.encode(strip, scheme=scheme) for scheme in ("fastiris", "ma", "open-iris")}
        arrays = {scheme: template.record for scheme, template in made.items()}
        arrays |= {"histograms": made["fastiris"].histograms, "dimensions": made["fastiris"].dimensions}
        np.savez(folder / f"strip-{identity}.npz", pixels=strip.pixels, mask=strip.mask, **arrays)


def write_all(folder):
    rng = np.random.default_rng(0)
    write_strips(folder)
    pairs = [(eye, capture) for eye in range(10, 20) for capture in (0, 1)]
    model = fastiris.fit([image(*pair) for pair in pairs], [str(eye) for eye, _ in pairs], learn_textons=True)
    model.save(folder / "model.npz")
    for scheme in ("fastiris", "ma", "open-iris"):
        write_gallery(folder / scheme, from_images(scheme=scheme))
    write_gallery(folder / "removed", from_images(), removed=["Zoë"])
    write_gallery(folder / "fitted", from_images(model=model), model=model)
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


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    if fastiris.__version__ != "0.1.0" or hasattr(Template, "with_side"):
        sys.exit("this must run on the released fastiris 0.1.0")
    with tempfile.TemporaryDirectory() as work, tarfile.open(sys.argv[1], "x:xz", preset=9) as archive:
        write_all(Path(work))
        for path in sorted(Path(work).iterdir()):
            archive.add(path, path.name, filter=anonymous)
