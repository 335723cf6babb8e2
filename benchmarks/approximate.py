"""The default identify beside faiss's approximate binary indexes: python benchmarks/approximate.py FOLDER [SIZE]

The gallery is that of crowd.py, and the probes are real ones whose mate the full comparison accepts. faiss gets the
codes without their masks, and each probe's 21 rotations. It has a hit if the mate is among the neighbours of any
rotation, and is not charged for comparing those. Its effort doubles until it has as many hits as `identify`.
"""

import sys
import time
from functools import partial

import crowd
import faiss
import numpy as np
from crowd import median_ms, seconds

import fastiris
from fastiris.search.limits import identification_limit

NEIGHBOURS = 10
LISTS = 256
TRAINING_ROWS = 10_000  # faiss asks for 39 rows a list
LINKS = 32
MOST_MS = 300  # about a flat scan of the default size: beyond, an index has lost its point
TIMED_PROBES = 5


def ivf(codes):
    """An inverted file: the index, the name of its setting of effort, what sets that, and the efforts to try."""
    bits = 8 * codes.shape[1]
    index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(bits), bits, LISTS)
    index.train(codes[-TRAINING_ROWS:])
    index.add(codes)
    return index, "nprobe", partial(setattr, index, "nprobe"), 2 ** np.arange(9)


def hnsw(codes):
    """A graph of neighbours, with the same four results as `ivf`."""
    index = faiss.IndexBinaryHNSW(8 * codes.shape[1], LINKS)
    index.add(codes)
    return index, "efSearch", partial(setattr, index.hnsw, "efSearch"), 16 * 2 ** np.arange(11)


def tune(build, codes, queries, mates, strangers, wanted):
    """`mates` are places in `codes`. A probe that has had its hit is taken to keep it at any greater effort."""
    faiss.omp_set_num_threads(1)
    start = time.perf_counter()
    index, setting, set_effort, efforts = build(codes)
    print(f"faiss {build.__name__}: built in {time.perf_counter() - start:.0f} s on one thread")
    search = partial(index.search, k=NEIGHBOURS)
    missed = range(len(queries))
    for effort in efforts.tolist():
        set_effort(effort)
        missed = [i for i in missed if mates[i] not in index.search(queries[i], NEIGHBOURS)[1]]
        mate_ms = median_ms(search, queries[:TIMED_PROBES])
        stranger_ms = median_ms(search, strangers)
        hits = len(queries) - len(missed)
        print(
            f"  {setting}={effort}: {hits} hits; {mate_ms:.1f} ms with a mate, {stranger_ms:.1f} ms a stranger",
            flush=True,
        )
        if hits >= wanted or mate_ms > MOST_MS:
            break


def main(folder, size="200000"):
    gallery = crowd.gallery(folder, int(size))
    enrolled_ids, enrolled = crowd.enrolled()
    mated_ids, mated = crowd.mated()
    scheme = gallery.scheme
    code_bytes = scheme.bits // 8
    limit = identification_limit(scheme, len(gallery))
    mates = []
    probes = []
    for name, probe in zip(mated_ids[::6], mated[::6], strict=True):
        if name not in enrolled_ids:
            continue
        mate = enrolled_ids.index(name)
        if fastiris.compare(probe, enrolled[mate]).distance <= limit:
            mates.append(mate)
            probes.append(probe)
    strangers = crowd.examples()[::100][:TIMED_PROBES]

    fastiris.set_num_threads(1)
    found = gallery.identify_many(probes)
    hits = sum(each is not None and each.id == enrolled_ids[mate] for each, mate in zip(found, mates, strict=True))
    mean_ms = 1e3 * seconds(lambda: list(map(gallery.identify, probes))) / len(probes)
    stranger_ms = median_ms(gallery.identify, strangers)
    print(
        f"identify: {hits} hits of {len(probes)}; {mean_ms:.1f} ms with a mate (mean), {stranger_ms:.1f} ms a stranger"
    )

    def rotated(templates):
        return [scheme.prepare(each.record).variants[:, :code_bytes].copy() for each in templates]

    snapshot = gallery._store.snapshot()
    codes = np.concatenate([snapshot.read("codes", at)[:, :code_bytes] for at in snapshot.pieces(0, snapshot.end)])
    for build in (ivf, hnsw):
        tune(build, codes, rotated(probes), mates, rotated(strangers), hits)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
