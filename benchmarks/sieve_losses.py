"""What the sieve loses of the full scan's matches, on real eyes: python benchmarks/sieve_losses.py [FOLDER]

Every image of each set is a probe against all its others. Whether a pair survives depends on the limit and not on the
other rows, so this runs at the limits of large galleries without scanning them. With FOLDER, some probes of each set
also search a million rows (crowd.py), once through the sieve and once in full.
"""

import sys

import crowd
import datasets
import numpy as np
import two_eyes
from PIL import Image, ImageFilter

import fastiris
from fastiris.codes.people import two_eye_distances
from fastiris.search.limits import identification_limit
from fastiris.search.people import FEW_ROWS
from fastiris.search.sieve import LEAST_ROWS

COMPARISONS = {"10,000 rows": 10**4, "a million rows": 10**6, "dedup of 100,000": 5 * 10**9}
PROBES_AMONG_A_MILLION = 12  # of each set


def blurred(name, sigma_px):
    def blur(entry):
        return np.asarray(Image.fromarray(fastiris.read_image(entry)).filter(ImageFilter.GaussianBlur(sigma_px)))

    results = fastiris.extract_many(map(blur, datasets.entries(name)))
    return [each for each in results if isinstance(each, fastiris.Template)]


def half_hidden(templates):
    """Each without a random half of its ring, which leaves many mates barely matching."""
    rng = np.random.default_rng(0)
    hidden = []
    for template in templates:
        code, mask = template.to_bits()
        mask[(rng.integers(len(mask)) + np.arange(len(mask) // 2)) % len(mask)] = False
        hidden.append(fastiris.Template.from_bits(code, mask, template.scheme))
    return hidden


def found_table(gallery, probes, limit):
    """Which probes match which of the ids that are numbers."""
    found = np.zeros((len(probes), len(probes)), bool)
    for row, matches in zip(found, gallery.matches_many(probes, threshold=limit), strict=True):
        row[[int(each.id) for each in matches if each.id.isdecimal()]] = True
    return found


def all_pairs(name, templates):
    table = fastiris.distances(templates, templates)
    np.fill_diagonal(table, np.inf)
    gallery = fastiris.Gallery()
    gallery.add("generated", crowd.source().draw(LEAST_ROWS))  # a smaller gallery is not sieved
    gallery.add(map(str, range(len(templates))), templates)
    cells = []
    for comparisons in COMPARISONS.values():
        limit = identification_limit(gallery.scheme, comparisons)
        is_match = table <= limit
        is_lost = is_match & ~found_table(gallery, templates, limit)
        cells.append(f"{is_lost.sum()} of {is_match.sum():,}")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def couples(name):
    """Among visits with half of each eye hidden: the pairs that match only by both eyes together."""
    visits = [visit for own in two_eyes.visits_of(name).values() for visit in own if all(visit)]
    eyes = half_hidden([eye for visit in visits for eye in visit])
    people = [eyes[i : i + 2] for i in range(0, len(eyes), 2)]
    gallery = fastiris.Gallery()
    gallery.add([f"generated {row // 2}" for row in range(FEW_ROWS)], crowd.source().draw(FEW_ROWS))
    gallery.add([str(row // 2) for row in range(len(eyes))], eyes)
    limit = identification_limit(gallery.scheme, 10**5, templates=2)
    tables = fastiris.distances(eyes, eyes).reshape(len(people), 2, len(people), 2).swapaxes(1, 2)
    may_match = (two_eye_distances(gallery.scheme, tables) <= limit) & (tables.min((2, 3)) > limit)
    pairs = [(a, b) for a, b in np.argwhere(may_match) if fastiris.compare(people[a], people[b]).distance <= limit]
    found = found_table(gallery, people, limit)
    lost = sum(not found[pair] for pair in pairs)
    print(f"{name}, half hidden: lost {lost} of {len(pairs):,} pairs of visits that take both eyes", flush=True)


def among_a_million(folder, sets):
    with crowd.gallery(folder, 10**6) as gallery:
        for name, templates in sets.items():
            probes = templates[:: len(templates) // PROBES_AMONG_A_MILLION][:PROBES_AMONG_A_MILLION]
            others = [each for each in templates if not any(each is probe for probe in probes)]
            ids = [f"{name} {i}" for i in range(len(others))]
            gallery.add(ids, others)
            try:
                limit = identification_limit(gallery.scheme, len(gallery))
                closest = gallery.search_many(probes, 40)
                sieved = gallery.matches_many(probes, 40)
            finally:
                gallery.remove(ids)
            matches = [{each for each in own if each.distance <= limit} for own in closest]
            lost = sum(len(own.difference(found)) for own, found in zip(matches, sieved, strict=True))
            total = sum(map(len, matches))
            print(f"{name}: {len(probes)} probes among a million lose {lost} of {total} matches", flush=True)


def main(folder=None):
    sets = {name: crowd.extracted(name).pick(True)[1] for name in datasets.NAMES}
    harder = {"mmu, blurred by 2 px": blurred("mmu", 2), "lamp, half hidden": half_hidden(sets["lamp"])}
    print(f"| Matches lost | {' | '.join(COMPARISONS)} |\n{'|---' * (len(COMPARISONS) + 1)}|")
    for name, templates in (sets | harder).items():
        all_pairs(name, templates)
    for name in two_eyes.NAMES:
        couples(name)
    if folder:
        among_a_million(folder, sets)


if __name__ == "__main__":
    main(*sys.argv[1:])
