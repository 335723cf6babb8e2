"""One eye against two, on the real sets: python benchmarks/two_eyes.py [GALLERY]

A visit is the n-th image of both of a person's eyes. The first is enrolled, and each later one is a probe. A GALLERY
that benchmarks/scale.py made is also searched, and holds the same templates afterwards as before.
"""

import sys
import time
from collections import defaultdict

import crowd
import numpy as np

import fastiris
from fastiris.codes.matching import person_distance
from fastiris.codes.people import better_eye_limit, chances
from fastiris.codes.schemes.fastiris import FASTIRIS

NAMES = ("interval", "lamp", "lashes", "mmu")
RATES = (1e-3, 1e-4, 1e-5, 1e-6)
SAMPLE = 60  # probes for what takes a pass over a large gallery each
TWO_EYED_ROWS = 100_000


def visits_of(name):
    """For each person with two visits: a list of (left, right) templates, with None for a refused image."""
    data = crowd.extracted(name)
    eyes = defaultdict(list)
    people = defaultdict(list)
    for id, template in zip(data.ids.tolist(), data.templates, strict=True):
        eyes[id].append(template)
    for id, templates in eyes.items():
        people[f"{name}/{id.split('/')[0]}"].append(templates)
    visits = {id: list(zip(*own, strict=False)) for id, own in people.items() if len(own) == 2}
    return {id: own for id, own in visits.items() if len(own) > 1}


def usable(visit):
    return [each for each in visit if each]


def enrol(gallery, people):
    gallery.add(*zip(*((id, each) for id, own in people.items() for each in usable(own[0])), strict=True))


def named(gallery, probes):
    """The id for each probe, or None for no match, a conflict or no template."""
    answers = iter(gallery.identify_many([probe for probe in probes if probe]))
    return [getattr(next(answers), "id", None) if probe else None for probe in probes]


def misses(gallery, people):
    """The missed and all probes, for one eye and for two."""
    later = [(id, visit) for id, own in people.items() for visit in own[1:]]
    ones = [(id, usable([eye])) for id, visit in later for eye in visit]
    counts = []
    for probes in (ones, [(id, usable(visit)) for id, visit in later]):
        found = named(gallery, [probe for _, probe in probes])
        counts += [sum(each != id for each, (id, _) in zip(found, probes, strict=True)), len(probes)]
    return np.array(counts)


def strangers_named(gallery, people, most):
    """Half of the people are enrolled, and the others' visits are probes."""
    enrolled, others = (dict(list(people.items())[half::2]) for half in (0, 1))
    visits = [usable(visit) for own in others.values() for visit in own]
    visits = visits[:: -(-len(visits) // most)]
    enrol(gallery, enrolled)
    try:
        ones = [[eye] for visit in visits for eye in visit]
        counts = [(sum(map(bool, named(gallery, probes))), len(probes)) for probes in (ones, visits)]
    finally:
        gallery.remove(enrolled)
    return "strangers named: one eye {} of {}, two eyes {} of {}".format(*counts[0], *counts[1])


def false_matches(people):
    """How many pairs of visits by different people match at each rate, and how many there are."""
    owners, visits = zip(*((id, visit) for id, own in people.items() for visit in own if all(visit)), strict=True)
    eyes = [eye for visit in visits for eye in visit]
    table = fastiris.distances(eyes, eyes).reshape(len(visits), 2, len(visits), 2).swapaxes(1, 2)
    apart = np.triu(np.array(owners)[:, None] != np.array(owners))
    limits = np.array([FASTIRIS.threshold_at(fmr / chances(2, 2)) for fmr in RATES])
    hopeful = apart & (table.min((2, 3)) <= better_eye_limit(FASTIRIS, limits[0]))
    found = [person_distance(FASTIRIS, visits[a], visits[b], table[a, b]) for a, b in np.argwhere(hopeful)]
    return np.append((np.array(found)[:, None] <= limits).sum(0), apart.sum())


def fnir(counts):
    return "FNIR: one eye {:.2%} ({} of {}), two eyes {:.2%} ({} of {})".format(
        counts[0] / counts[1], *counts[:2], counts[2] / counts[3], *counts[2:]
    )


def cost(gallery, visits):
    """The median time for two eyes over the mean of those for each alone."""
    times = []
    for visit in visits:
        for probe in (visit[0], visit[1], list(visit)):
            start = time.perf_counter()
            gallery.identify_many([probe])
            times.append(time.perf_counter() - start)
    left, right, both = np.median(np.reshape(times, (-1, 3)), axis=0)
    return f"{both * 1e3:.2f} ms, {2 * both / (left + right):.2f} times one eye"


def among(gallery, sets):
    everyone = {id: own for people in sets.values() for id, own in people.items()}
    visits = [own[-1] for own in everyone.values() if all(own[-1])]
    visits = visits[:: -(-len(visits) // SAMPLE)]
    print(f"among {len(gallery):,} generated:", strangers_named(gallery, everyone, SAMPLE))
    print("  two eyes of a stranger:", cost(gallery, visits[::6]), flush=True)
    enrol(gallery, everyone)
    try:
        counts = {name: misses(gallery, people) for name, people in sets.items()}
        for name, own in {**counts, "pooled": sum(counts.values())}.items():
            print(f"  {name}: {fnir(own)}")
        print("  two eyes of a mate:", cost(gallery, visits))
    finally:
        gallery.remove(everyone)


def among_two_eyed_people(sets):
    """What the laxer limit for two eyes costs where every id has two, and whether it finds what a full scan does."""
    everyone = {id: own for people in sets.values() for id, own in people.items()}
    gallery = fastiris.Gallery()
    ids = [f"generated {row // 2}" for row in range(TWO_EYED_ROWS)]
    gallery.add(ids, fastiris.synthetic.templates(TWO_EYED_ROWS, like=crowd.enrolled()[1]))
    visits = [own[-1] for own in everyone.values() if all(own[-1])]
    print(f"among {TWO_EYED_ROWS // 2:,} people with two eyes; a stranger:", cost(gallery, visits[::12]))
    enrol(gallery, everyone)
    probes = [usable(visit) for own in sets["lashes"].values() for visit in own[1:] if all(visit)]
    found = gallery.identify_many(probes)
    missed = [probe for probe, answer in zip(probes, found, strict=True) if answer is None]
    lost = [answer for answer in gallery.identify_many(missed, strategy="exhaustive") if answer]
    print(f"  lashes: {len(missed)} of {len(probes)} missed, of whom a full scan finds {len(lost)}", flush=True)


def main(path):
    sets = {name: visits_of(name) for name in NAMES}
    missed = 0
    accepted = 0
    for name, people in sets.items():
        gallery = fastiris.Gallery()
        enrol(gallery, people)
        counts = misses(gallery, people)
        print(f"{name}: {len(people)} people; {fnir(counts)};", strangers_named(fastiris.Gallery(), people, 10**6))
        missed += counts
        accepted += false_matches(people)
    print("pooled:", fnir(missed))
    print(f"  false matches of {accepted[-1]:,} pairs of visits:", dict(zip(RATES, accepted.tolist(), strict=False)))
    print("  two eyes of a mate, in the last gallery:", cost(gallery, [own[-1] for own in people.values()]), flush=True)
    among_two_eyed_people(sets)
    if path:
        gallery = fastiris.Gallery(path)
        real_ids, real = crowd.enrolled()
        gallery.remove(real_ids)  # they are some of the same people, under other ids
        try:
            among(gallery, sets)
        finally:
            gallery.add(real_ids, real)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
