"""A gallery's searches against unmasked Hamming search over the same bits and rotations, one thread each.

Times are for one probe against all the rows. The rows are generated to be like real eyes if FASTIRIS_DATA is set, and
otherwise like drawn ones. The probes are strangers.
"""

import os
import time
from datetime import datetime
from functools import cache
from typing import NamedTuple

import datasets
import faiss
import numpy as np
import pytest
import rivals

import fastiris
from fastiris import synthetic

ROWS = 200_000
# Only our own scheme's time depends on what the rows hold, so the other's, which are slow to generate, repeat.
DISTINCT = {"fastiris": ROWS, "open-iris": 10_000}
EXAMPLES = 400  # with a few, generated strangers would be too unlike one another, and so too easy to dismiss
PROBES = 8
NEW_ROWS = 128


class Case(NamedTuple):
    gallery: fastiris.Gallery
    templates: list
    probes: list
    codes: np.ndarray
    variants: np.ndarray  # of the first probe: the rivals take the same time for any
    since: datetime  # the last NEW_ROWS rows came after this


def usable_templates(images, scheme):
    results = fastiris.extract_many(images, scheme=scheme)
    return [result for result in results if isinstance(result, fastiris.Template)]


def eyes(scheme):
    """Templates of the examples, and of other people."""
    if "FASTIRIS_DATA" in os.environ:
        entries = datasets.entries("interval")
        examples = entries[:EXAMPLES]
        others = entries[2 * EXAMPLES :: 100]
    else:
        examples = (synthetic.eye(i).image for i in range(EXAMPLES))
        others = (synthetic.eye(i).image for i in range(1000, 1000 + 2 * PROBES))
    return usable_templates(examples, scheme), usable_templates(others, scheme)[:PROBES]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    @cache
    def make(scheme):
        examples, probes = eyes(scheme)
        templates = synthetic.templates(DISTINCT[scheme], like=examples) * (ROWS // DISTINCT[scheme])
        gallery = fastiris.Gallery(tmp_path_factory.mktemp("gallery"))
        ids = list(map(str, range(ROWS)))
        gallery.add(ids[:-NEW_ROWS], templates[:-NEW_ROWS])
        time.sleep(1)  # a gallery keeps times to the second
        since = datetime.now()
        gallery.add(ids[-NEW_ROWS:], templates[-NEW_ROWS:])
        code_bytes = gallery.scheme.bits // 8
        codes = np.array([each.record[:code_bytes] for each in templates])
        variants = gallery.scheme.prepare(probes[0].record).variants[:, :code_bytes].copy()
        return Case(gallery, templates, probes, codes, variants, since)

    return make


def race_rival(race, work, runner, case):
    """faiss has two flat scans. Which is quicker depends on the machine."""
    variants = case.variants
    codes = case.codes
    if runner == "faiss, flat index":
        index = faiss.IndexBinaryFlat(8 * codes.shape[1])
        index.add(codes)
        distances = race(work, runner, lambda: index.search(variants, 1)[0])
    else:
        scan = rivals.faiss_hamming if runner == "faiss" else rivals.simsimd_hamming
        distances = race(work, runner, lambda: scan(variants, codes))
    words = codes.view(np.uint64)
    closest = min(np.bitwise_count(words ^ variant).sum(1).min() for variant in variants.view(np.uint64))
    assert distances.min() == closest


@pytest.mark.parametrize("runner", ["fastiris", "faiss", "faiss, flat index"])
def test_identify_a_stranger(race, runner, case):
    work = f"identify a stranger among {ROWS:,}"
    ours = case("fastiris")
    if runner != "fastiris":
        return race_rival(race, work, runner, ours)
    assert race(work, runner, lambda: list(map(ours.gallery.identify, ours.probes)), per=PROBES) == [None] * PROBES


@pytest.mark.parametrize("runner", ["fastiris", "faiss"])
def test_duplicates(race, runner, case):
    work = f"duplicates, a row against {ROWS:,}"
    ours = case("fastiris")
    if runner != "fastiris":
        return race_rival(race, work, runner, ours)
    rows = ours.gallery.pair_count(ours.since) / ROWS
    assert round(rows) == NEW_ROWS
    assert race(work, runner, lambda: ours.gallery.duplicates(since=ours.since), per=rows) == []


@pytest.mark.parametrize("runner", ["fastiris", "faiss", "simsimd"])
@pytest.mark.parametrize("scheme", DISTINCT)
def test_exact_search(race, runner, scheme, case):
    work = f"search of {ROWS:,}, {scheme} code"
    ours = case(scheme)
    if runner != "fastiris":
        return race_rival(race, work, runner, ours)
    probes = ours.probes[:4]
    found = race(work, runner, lambda: list(map(ours.gallery.search, probes)), per=len(probes))
    closest = np.sort(fastiris.distances(probes[:1], ours.templates)[0])[:10]
    assert [each.distance for each in found[0]] == closest.tolist()
